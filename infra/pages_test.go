package infra

import (
	"path/filepath"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

func TestCriticalEventsGoToTheAlarmTopic(t *testing.T) {
	plain, full := stacks()
	role := full.arnOf("AWS::IAM::Role", object{"Policies": []any{object{"PolicyDocument": object{
		"Statement": []any{object{"Effect": "Allow", "Action": "sns:Publish", "Resource": topic}},
	}}}})
	full.want(t, 1, "AWS::Events::Rule", object{
		"EventPattern": object{"source": []any{"fairlead"}, "detail": object{"deployment": []any{"blue"}, "severity": []any{"critical"}}},
		"Targets":      []any{object{"Arn": topic, "RoleArn": role, "InputPath": "$.detail.summary"}},
	})
	plain.want(t, 0, "AWS::Events::Rule", object{"EventPattern": object{"source": []any{"fairlead"}}})
}

func TestANestedStackIsProtectedThroughItsParent(t *testing.T) {
	stacks()
	parent := awscdk.NewStack(nil, nil, nil)
	_, err := New(awscdk.NewNestedStack(parent, new("Nested"), nil), "Fairlead", Props{Binaries: filepath.Join(scratch, "binaries"), NoAlarmTopic: true})
	if err != nil || !*parent.TerminationProtection() {
		t.Errorf("the parent has no termination protection: %v", err)
	}
}
