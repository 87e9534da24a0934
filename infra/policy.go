package infra

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/events"
)

// holder is a set of the policies that may hold a grant, with one bit for each.
type holder uint8

const (
	register holder = 1 << iota
	deregister
	reconcile
	reader
	// An operator has reader and these four. The last three serve only apply --local.
	operator
	localPass
	localRecords
	localSteps
)

var roleOf = map[events.Function]holder{events.Register: register, events.Deregister: deregister, events.Reconcile: reconcile}

// grant allows some actions: to which policies, on which resources, when which conditions hold, and why.
type grant struct {
	to      holder
	actions []string
	on      []string
	when    []condition
	why     string
	// indirect actions are never called by Fairlead: AWS uses or checks them on its behalf.
	indirect bool
}

type condition struct {
	operator, key string
	values        []string
}

type statement struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition map[string]map[string][]string `json:",omitempty"`
}

// policyJSON writes a policy as JSON. Grants that differ only in their actions share a statement, to save space.
func policyJSON(granted []grant, to holder) []byte {
	var statements []statement
	for _, g := range granted {
		if g.to&to == 0 {
			continue
		}
		next := statement{Effect: "Allow", Resource: g.on, Condition: map[string]map[string][]string{}}
		for _, c := range g.when {
			if next.Condition[c.operator] == nil {
				next.Condition[c.operator] = map[string][]string{}
			}
			next.Condition[c.operator][c.key] = c.values
		}
		at := slices.IndexFunc(statements, func(s statement) bool {
			return slices.Equal(s.Resource, next.Resource) && reflect.DeepEqual(s.Condition, next.Condition)
		})
		if at < 0 {
			at, statements = len(statements), append(statements, next)
		}
		actions := append(statements[at].Action, g.actions...)
		slices.Sort(actions)
		statements[at].Action = slices.Compact(actions)
	}
	out, _ := json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": statements}) // Strings always marshal.
	return out
}

// IAM's limits, in characters.
const (
	roleLimit    = 10240
	managedLimit = 6144
)

var cdkToken = regexp.MustCompile(`\$\{Token\[[^\]]*\]\}`)

// deployedSize is the most characters that a text can have once CloudFormation has filled in its tokens.
// Where a token is the user's own, it is taken to be as long as the longest zone id.
func deployedSize(text string) int {
	longest := strings.NewReplacer(*awscdk.Aws_PARTITION(), "aws-us-gov", *awscdk.Aws_REGION(), "ap-southeast-1", *awscdk.Aws_ACCOUNT_ID(), "123456789012")
	return len(cdkToken.ReplaceAllString(longest.Replace(text), strings.Repeat("x", 32)))
}

// checkSizes refuses at synth what IAM would refuse halfway through a deploy.
func checkSizes(s settings, granted []grant) error {
	check := func(name string, granted []grant, to holder, limit int) error {
		if size := deployedSize(string(policyJSON(granted, to))); size > limit {
			return fmt.Errorf("the props make the %s policy %d characters long, and IAM allows %d; grant names with a *, or use another deployment", name, size, limit)
		}
		return nil
	}
	errs := []error{
		check("reconcile", inlineGrants(granted), reconcile, roleLimit), check("Reader", granted, reader, managedLimit),
		check("Operator", granted, operator, managedLimit), check("LocalPass", granted, localPass, managedLimit),
		check("LocalSteps", granted, localSteps, managedLimit),
	}
	for _, records := range recordPolicies(s) {
		errs = append(errs, check("LocalRecords", records, localRecords, managedLimit))
	}
	return errors.Join(errs...)
}

// inlineGrants leaves out the grants that reconcile gets from the managed policies for records.
func inlineGrants(granted []grant) []grant {
	return slices.DeleteFunc(slices.Clone(granted), func(g grant) bool { return g.to&localRecords != 0 })
}

func policyDocument(granted []grant, to holder) awsiam.PolicyDocument {
	var parsed map[string]any
	_ = json.Unmarshal(policyJSON(granted, to), &parsed) // It has just been marshalled.
	return awsiam.PolicyDocument_FromJson(parsed)
}

// addReasons records in the template why a policy has wildcards, and actions that no code calls.
func addReasons(resource constructs.Construct, granted []grant, to holder) {
	suppress(resource, "AwsSolutions-IAM5", "Describe actions take no resource. The others act on what a spec names at run time, and are bound by a tag, a path or a record name instead.")
	indirect := map[string]any{}
	for _, g := range granted {
		if g.to&to != 0 && g.indirect {
			for _, action := range g.actions {
				indirect[action] = g.why
			}
		}
	}
	if len(indirect) > 0 {
		annotate(resource, "IndirectActions", indirect)
	}
}

func newRole(scope constructs.Construct, s settings, function events.Function, granted []grant, attached []awsiam.IManagedPolicy) awsiam.Role {
	role := awsiam.NewRole(scope, jsii.String("Role"), &awsiam.RoleProps{
		Description:         jsii.String("The function " + s.name(string(function))),
		AssumedBy:           awsiam.NewServicePrincipal(jsii.String("lambda.amazonaws.com"), nil),
		PermissionsBoundary: s.PermissionsBoundary,
		InlinePolicies:      &map[string]awsiam.PolicyDocument{string(function): policyDocument(inlineGrants(granted), roleOf[function])},
	})
	for _, policy := range attached {
		role.AddManagedPolicy(policy)
	}
	addReasons(role, granted, roleOf[function])
	return role
}

// newManagedPolicy leaves the name to CloudFormation: IAM names are shared by all of an account's regions.
// A change to its description would replace the policy, which fails while users have it attached.
func newManagedPolicy(scope constructs.Construct, s settings, id string, granted []grant, to holder, purpose string) awsiam.IManagedPolicy {
	policy := awsiam.NewManagedPolicy(scope, &id, &awsiam.ManagedPolicyProps{
		Description: jsii.Sprintf("Lets the fairlead command %s the deployment %s", purpose, s.deployment),
		Document:    policyDocument(granted, to),
	})
	addReasons(policy, granted, to)
	return policy
}

// newCommandPolicies gives the reader's policy first.
func newCommandPolicies(scope constructs.Construct, s settings, granted []grant) []awsiam.IManagedPolicy {
	policies := []awsiam.IManagedPolicy{
		newManagedPolicy(scope, s, "Reader", granted, reader, "read"),
		newManagedPolicy(scope, s, "Operator", granted, operator, "steer"),
		newManagedPolicy(scope, s, "LocalPass", granted, localPass, "run a pass for"),
	}
	if len(stepGrants(s)) > 0 {
		policies = append(policies, newManagedPolicy(scope, s, "LocalSteps", granted, localSteps, "run node steps for"))
	}
	return policies
}
