package infra

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/pkg/names"
)

var (
	//go:embed kubeadm-steps.sh
	kubeadmScript string
	//go:embed k3s-steps.sh
	k3sScript string
)

// builtInSteps is a step document that the stack owns.
type builtInSteps struct {
	id, preset, distribution, script string
	// firstArguments go to the script before those of the step.
	firstArguments string
}

func builtIn(s settings) []builtInSteps {
	if s.NoBuiltInSteps {
		return nil
	}
	return []builtInSteps{
		{id: "KubeadmSteps", preset: "kubeadm", distribution: "kubeadm", script: kubeadmScript},
		{id: "Rke2Steps", preset: "rke2", distribution: "RKE2", script: k3sScript, firstArguments: "rke2 "},
		{id: "K3sSteps", preset: "k3s", distribution: "k3s", script: k3sScript, firstArguments: "k3s "},
	}
}

var (
	documentName = regexp.MustCompile(`^[A-Za-z0-9._-]{3,128}$`)
	// SSM keeps these prefixes for AWS's own documents, some of which run any command.
	awsDocument = regexp.MustCompile(`(?i)^(aws|amazon|amzn)`)
)

func checkStepDocuments(documents []string) error {
	var errs []error
	for _, name := range documents {
		switch {
		case *awscdk.Token_IsUnresolved(name):
		case awsDocument.MatchString(name):
			errs = append(errs, fmt.Errorf("step document %q: name one of your own; with one of AWS's, whoever can write a spec could be root on the nodes", name))
		case !documentName.MatchString(name):
			errs = append(errs, fmt.Errorf("step document %q: give its exact name, of 3 to 128 letters, digits, '.', '_' and '-'", name))
		}
	}
	return errors.Join(errs...)
}

// stepGrants go to reconcile alone among the functions: the other two leave steps to the sweep.
func stepGrants(s settings) []grant {
	var documents []string
	for _, steps := range builtIn(s) {
		documents = append(documents, arns("ssm", "document/"+s.deployment.BuiltInSteps(steps.preset))...)
	}
	for _, name := range s.StepDocuments {
		documents = append(documents, arns("ssm", "document/"+name)...)
	}
	if len(documents) == 0 {
		return nil
	}
	const why = "Run a built-in step document, or one in `StepDocuments`, as root, on an instance with the consent tag"
	return []grant{
		{to: reconcile | localSteps, actions: do("ssm", "SendCommand"), on: documents, why: why},
		{to: reconcile | localSteps, actions: do("ssm", "SendCommand"), on: arns("ec2", "instance/*"), why: why,
			when: []condition{equals("ssm:resourceTag/"+names.TagAllow, string(s.deployment))}},
		{to: readsAll, actions: do("ssm", "ListCommandInvocations DescribeInstanceInformation"), on: anything,
			why: "See how node steps ended and whose SSM agent is online; only if a step document is granted"},
	}
}

// addStepDocument uses CfnResource so that an app need not compile the CDK's package for SSM.
func addStepDocument(scope constructs.Construct, s settings, steps builtInSteps) {
	// SSM pastes a parameter into the script as it is, so none may hold a character that the shell would read.
	parameter := func(description, key string, allowed any) map[string]any {
		return map[string]any{"type": "String", "description": description, key: allowed}
	}
	arguments := "set -- " + steps.firstArguments + "'{{ Action }}' '{{ InstanceId }}' '{{ State }}' '{{ Addresses }}'"
	_, body, _ := strings.Cut(steps.script, "\n") // without its #! line
	awscdk.NewCfnResource(scope, &steps.id, &awscdk.CfnResourceProps{
		Type: jsii.String("AWS::SSM::Document"),
		Properties: &map[string]any{
			"Name": s.deployment.BuiltInSteps(steps.preset), "DocumentType": "Command", "TargetType": "/AWS::EC2::Instance",
			// By default CloudFormation would replace the document, which its fixed name rules out.
			"UpdateMethod": "NewVersion",
			"Content": map[string]any{
				"schemaVersion": "2.2",
				"description":   "Checks, hands over and evicts " + steps.distribution + "'s etcd members for Fairlead.",
				"parameters": map[string]any{
					"Action":     parameter("What to do.", "allowedValues", []string{"check", "leave", "evict"}),
					"InstanceId": parameter("The node that the step is about.", "allowedPattern", `^i-[0-9a-f]{8,32}$`),
					"State":      parameter("That node's state.", "allowedValues", []string{"joining", "terminating", "drained", "terminated", "replaced"}),
					"Addresses":  parameter("Its private addresses.", "allowedPattern", `^[0-9a-f.:,]{3,1000}$`),
				},
				"mainSteps": []any{map[string]any{
					"action": "aws:runShellScript", "name": "step",
					"inputs": map[string]any{"timeoutSeconds": "120", "runCommand": []string{arguments, body}},
				}},
			},
		},
	})
}
