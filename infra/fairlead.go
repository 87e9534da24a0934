// Package infra is the CDK construct that installs Fairlead: three functions,
// the rules that feed them, their roles, the table, and the alarms.
package infra

import (
	"cmp"
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/infra/internal/bundle"
	"github.com/fairlead/fairlead/pkg/names"
)

// Fairlead is one deployment.
type Fairlead struct {
	constructs.Construct
	// Functions holds the three Lambda functions.
	Functions map[events.Function]awslambda.IFunction
	// ReaderPolicy lets the fairlead command look: status, plan, doctor and wait.
	ReaderPolicy awsiam.IManagedPolicy
	// OperatorPolicies together allow every command. IAM caps a policy's size, so there are several.
	OperatorPolicies []awsiam.IManagedPolicy
}

// New adds a deployment to a stack, and turns on that stack's termination protection. The deployment
// owns no spec and no balancer, but without it each cluster would fail at its next roll.
func New(scope constructs.Construct, id string, props Props) (*Fairlead, error) {
	s, err := props.toSettings()
	if err != nil {
		return nil, err
	}
	granted := grants(s)
	if err := checkSizes(s, granted); err != nil {
		return nil, err
	}
	// The CDK copies an asset when its function is made, so the folder can go afterwards.
	scratch, err := os.MkdirTemp("", "fairlead-functions-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if s.Binaries == "" {
		if err := buildBinaries(scratch); err != nil {
			return nil, fmt.Errorf("building the functions (or set Binaries to prebuilt ones): %w", err)
		}
	}
	zips, err := bundle.Zip(cmp.Or(s.Binaries, scratch), scratch)
	if err != nil {
		return nil, err
	}

	f := &Fairlead{Construct: constructs.NewConstruct(scope, &id), Functions: map[events.Function]awslambda.IFunction{}}
	table, deadLetters := newTable(f.Construct, s), newDeadLetters(f.Construct, s)
	records := newRecordPolicies(f.Construct, s)
	attached := map[events.Function][]awsiam.IManagedPolicy{events.Reconcile: records}
	addZoneRoles(f.Construct, s)
	for _, name := range functions {
		function := newFunction(f.Construct, s, name, zips[name], granted, attached[name], deadLetters)
		function.Node().AddDependency(table)
		f.Functions[name] = function
	}
	for _, steps := range builtIn(s) {
		addStepDocument(f.Construct, s, steps)
	}
	addRules(f.Construct, s, f.Functions, deadLetters)
	alarms := newAlarms(f.Construct, s, deadLetters, addPages(f.Construct, s))
	if s.Dashboard {
		addDashboard(f.Construct, s, f.Functions, alarms)
	}
	f.OperatorPolicies = append(newCommandPolicies(f.Construct, s, granted), records...)
	f.ReaderPolicy = f.OperatorPolicies[0]
	topStack(scope).SetTerminationProtection(jsii.Bool(true))
	return f, nil
}

// topStack is the stack whose deletion takes the scope with it. A nested stack has no termination protection of its own.
func topStack(scope constructs.Construct) awscdk.Stack {
	stack := awscdk.Stack_Of(scope)
	for stack.NestedStackParent() != nil {
		stack = stack.NestedStackParent()
	}
	return stack
}

func newTable(scope constructs.Construct, s settings) awsdynamodb.Table {
	table := awsdynamodb.NewTable(scope, jsii.String("Table"), &awsdynamodb.TableProps{
		TableName:     jsii.String(s.deployment.Table()),
		PartitionKey:  &awsdynamodb.Attribute{Name: jsii.String(names.TableKey), Type: awsdynamodb.AttributeType_STRING},
		BillingMode:   awsdynamodb.BillingMode_PAY_PER_REQUEST,
		RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	})
	suppress(table, "AwsSolutions-DDB3", "The table holds only status, leases and the starts of holds. Losing it loses no balancer and no spec, and an old copy would shorten holds.")
	return table
}

func newDeadLetters(scope constructs.Construct, s settings) awssqs.Queue {
	queue := awssqs.NewQueue(scope, jsii.String("DeadLetters"), &awssqs.QueueProps{
		QueueName:       jsii.String(s.name(deadLettersName)),
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      jsii.Bool(true),
		RetentionPeriod: awscdk.Duration_Days(jsii.Number(14)),
	})
	suppress(queue, "AwsSolutions-SQS3", "This is the dead-letter queue.")
	return queue
}
