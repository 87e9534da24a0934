package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"

	"github.com/fairlead/fairlead/infra/internal/bundle"
)

func TestTheREADMEsInstallPagesSomeoneAndSurvivesOneDestroy(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	binaries := t.TempDir()
	if err := bundle.WriteStandIns(binaries); err != nil {
		t.Fatal(err)
	}
	context := map[string]any{"binaries": binaries}
	if err := addStack(awscdk.NewApp(nil), context, stackName); err == nil || !strings.Contains(err.Error(), "say whom to page") {
		t.Errorf("a stack that would page nobody must be refused; got %v", err)
	}

	install := regexp.MustCompile(`(?m)^make bootstrap deploy.*`).FindString(string(readme))
	for _, flag := range regexp.MustCompile(`-c (\w+)=([^ ']+)`).FindAllStringSubmatch(install, -1) {
		context[flag[1]] = flag[2]
	}
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir())})
	if err := addStack(app, context, stackName); err != nil {
		t.Fatalf("%s: %v", install, err)
	}
	stack := app.Synth(nil).GetStackByName(new("Fairlead"))
	if protected := stack.TerminationProtection(); protected == nil || !*protected {
		t.Error("one cdk destroy would delete the stack")
	}
	type object = map[string]any
	template := assertions.Template_FromJSON(new(stack.Template().(object)), nil)
	topic := object{"Ref": *template.GetResourceId(new("AWS::SNS::Topic"), nil)}
	for _, want := range []struct {
		count      int
		kind       string
		properties object
	}{
		{1, "AWS::SNS::Subscription", object{"TopicArn": topic, "Protocol": "email", "Endpoint": context["alarmEmail"]}},
		{4, "AWS::CloudWatch::Alarm", object{"AlarmActions": []any{topic}}},
		{1, "AWS::Events::Rule", object{"Targets": []any{object{"Arn": topic}}}},
		{1, "AWS::IAM::Role", object{"Policies": []any{object{"PolicyDocument": object{"Statement": []any{object{"Action": "sns:Publish", "Resource": topic}}}}}}},
	} {
		if got := len(*template.FindResources(&want.kind, object{"Properties": want.properties})); got != want.count {
			t.Errorf("%d of %s have %v, want %d", got, want.kind, want.properties, want.count)
		}
	}
}
