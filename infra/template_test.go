package infra

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/test/policies"
)

const (
	topic    = "arn:aws:sns:us-east-1:123456789012:pager"
	boundary = "arn:aws:iam::123456789012:policy/boundary"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "fairlead-infra-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	defer jsii.Close()
	m.Run()
}

type object = map[string]any

type synthesised struct {
	stack    awscdk.Stack
	template assertions.Template
}

// stacks synthesises once: a stack with the fewest props, and one with all of them.
var stacks = sync.OnceValues(func() (plain, full synthesised) {
	check := func(_ *Fairlead, err error) {
		if err != nil {
			panic(err)
		}
	}
	binaries := filepath.Join(scratch, "binaries")
	check(nil, policies.WriteBinaries(binaries, elf.EM_AARCH64))
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(filepath.Join(scratch, "out"))})
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	plain.stack, full.stack = awscdk.NewStack(app, jsii.String("Plain"), nil), awscdk.NewStack(app, jsii.String("Full"), nil)
	check(New(plain.stack, "Fairlead", Props{Binaries: binaries, NoAlarmTopic: true}))
	check(New(full.stack, "Fairlead", Props{
		Deployment: "blue",
		HostedZones: []HostedZone{
			{ID: "/hostedzone/Z1", Records: []string{"API.example.com."}},
			{ID: *awscdk.NewCfnParameter(full.stack, jsii.String("Zone"), nil).ValueAsString(), Records: []string{"*.internal"}},
		},
		InternetFacing:      true,
		NoBuiltInSteps:      true,
		Schedule:            3 * time.Minute,
		LogRetention:        awslogs.RetentionDays_ONE_WEEK,
		PermissionsBoundary: awsiam.ManagedPolicy_FromManagedPolicyArn(full.stack, jsii.String("Boundary"), jsii.String(boundary)),
		Binaries:            binaries,
		AlarmTopic:          awssns.Topic_FromTopicArn(full.stack, jsii.String("Topic"), jsii.String(topic)),
		AlarmEmail:          "ops@example.com",
		Dashboard:           true,
	}))
	plain.template, full.template = assertions.Template_FromStack(plain.stack, nil), assertions.Template_FromStack(full.stack, nil)
	return plain, full
})

// want checks how many resources of a type have at least these properties.
func (s synthesised) want(t *testing.T, count int, kind string, properties object) {
	t.Helper()
	if got := len(*s.template.FindResources(&kind, object{"Properties": properties})); got != count {
		t.Errorf("%d of %s have %v, want %d; all are:\n%s", got, kind, properties, count, asJSON(s.template.FindResources(&kind, nil)))
	}
}

// arnOf is how the template refers to the one resource of a type with these properties.
func (s synthesised) arnOf(kind string, properties object) object {
	return object{"Fn::GetAtt": []any{*s.template.GetResourceId(&kind, object{"Properties": properties}), "Arn"}}
}

func asJSON(value any) string {
	out, _ := json.Marshal(value)
	return string(out)
}

func TestTheStackOwnsNothingThatAClusterNeeds(t *testing.T) {
	plain, _ := stacks()
	got := map[string]int{}
	for _, resource := range (*plain.template.ToJSON())["Resources"].(object) {
		kind := resource.(object)["Type"].(string)
		got[kind]++
		if resource.(object)["DeletionPolicy"] == "Retain" {
			t.Errorf("a %s outlives the stack, and would fail the next deploy", kind)
		}
	}
	want := map[string]int{
		"AWS::Lambda::Function": 3, "AWS::Lambda::EventInvokeConfig": 3, "AWS::Logs::LogGroup": 3, "AWS::IAM::Role": 3,
		"AWS::Events::Rule": 11, "AWS::Lambda::Permission": 11, "AWS::DynamoDB::Table": 1, "AWS::SQS::Queue": 1,
		"AWS::SQS::QueuePolicy": 1, "AWS::CloudWatch::Alarm": 4, "AWS::IAM::ManagedPolicy": 4, "AWS::SSM::Document": 3,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFunctionsLeaveRetriesToTheSweep(t *testing.T) {
	plain, _ := stacks()
	for _, name := range []string{"fairlead-register", "fairlead-deregister", "fairlead-reconcile"} {
		plain.want(t, 1, "AWS::Lambda::Function", object{
			"FunctionName": name, "Runtime": "provided.al2023", "Architectures": []any{"arm64"}, "Timeout": events.Timeout.Seconds(),
			"Environment":                  object{"Variables": object{"FAIRLEAD_DEPLOYMENT": "fairlead"}},
			"Role":                         plain.arnOf("AWS::IAM::Role", object{"Policies": []any{object{"PolicyName": strings.TrimPrefix(name, "fairlead-")}}}),
			"DeadLetterConfig":             object{"TargetArn": plain.arnOf("AWS::SQS::Queue", object{"QueueName": "fairlead-dead-letters"})},
			"ReservedConcurrentExecutions": assertions.Match_Absent(),
		})
		plain.want(t, 1, "AWS::Logs::LogGroup", object{"LogGroupName": "/aws/lambda/" + name, "RetentionInDays": 30})
	}
	plain.want(t, 3, "AWS::Lambda::EventInvokeConfig", object{"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": events.MaxAge.Seconds()})
	plain.want(t, 3, "AWS::IAM::Role", object{"ManagedPolicyArns": assertions.Match_Absent()})
	plain.want(t, 1, "AWS::DynamoDB::Table", object{
		"TableName": "fairlead", "BillingMode": "PAY_PER_REQUEST", "KeySchema": []any{object{"AttributeName": "pk", "KeyType": "HASH"}},
	})
}

func TestEachRuleMayInvokeItsFunction(t *testing.T) {
	_, full := stacks()
	match := func(source, detailType string, detail object) object {
		pattern := object{"source": []any{source}, "detail-type": []any{detailType}, "detail": detail}
		if detail == nil {
			pattern["detail"] = assertions.Match_Absent()
		}
		return object{"EventPattern": pattern}
	}
	for function, rules := range map[string][]object{
		"blue-register": {
			match("aws.autoscaling", "EC2 Instance-launch Lifecycle Action", object{"LifecycleHookName": []any{"blue-launch"}}),
			match("aws.autoscaling", "EC2 Instance Launch Successful", nil),
			match("aws.ec2", "EC2 Instance State-change Notification", object{"state": []any{"running"}}),
		},
		"blue-deregister": {
			match("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", object{"LifecycleHookName": []any{"blue-terminate"}}),
			match("aws.ec2", "EC2 Instance State-change Notification", object{"state": []any{"stopping", "stopped", "shutting-down", "terminated"}}),
			match("aws.ec2", "EC2 Spot Instance Interruption Warning", nil),
		},
		"blue-reconcile": {
			match("aws.ssm", "Parameter Store Change", object{"name": []any{object{"prefix": "/blue/clusters/"}}}),
			match("aws.elasticloadbalancing", "AWS API Call via CloudTrail", nil),
			{"ScheduleExpression": "rate(3 minutes)"},
		},
	} {
		target := full.arnOf("AWS::Lambda::Function", object{"FunctionName": function})
		for _, rule := range rules {
			rule["Targets"] = []any{object{"Arn": target, "DeadLetterConfig": object{"Arn": full.arnOf("AWS::SQS::Queue", object{})}}}
			full.want(t, 1, "AWS::Lambda::Permission", object{
				"FunctionName": target, "Principal": "events.amazonaws.com", "SourceArn": full.arnOf("AWS::Events::Rule", rule),
			})
		}
	}
}

func TestSilenceIsAnAlarm(t *testing.T) {
	plain, full := stacks()
	const alarm = "AWS::CloudWatch::Alarm"
	plain.want(t, 1, "AWS::Events::Rule", object{"ScheduleExpression": "rate(1 minute)"})
	plain.want(t, 1, alarm, object{"MetricName": "Sweeps", "ComparisonOperator": "LessThanThreshold", "TreatMissingData": "breaching", "Period": 60, "EvaluationPeriods": 6})
	full.want(t, 1, alarm, object{"MetricName": "Sweeps", "Period": 180, "EvaluationPeriods": 2})
	for _, metric := range []string{"CriticalFindings", "ClustersWithoutHealthyTarget"} {
		full.want(t, 1, alarm, object{
			"Namespace": "Fairlead", "MetricName": metric, "Dimensions": []any{object{"Name": "Deployment", "Value": "blue"}},
			"ComparisonOperator": "GreaterThanOrEqualToThreshold", "Threshold": 1,
		})
	}
	full.want(t, 1, alarm, object{"Namespace": "AWS/SQS", "MetricName": "ApproximateNumberOfMessagesVisible", "Threshold": 1})
	topics := []any{topic, object{"Ref": *full.template.GetResourceId(jsii.String("AWS::SNS::Topic"), nil)}}
	full.want(t, 4, alarm, object{"AlarmActions": topics, "OKActions": topics})
	plain.want(t, 4, alarm, object{"AlarmActions": assertions.Match_Absent()})
}

func TestPropsReachTheTemplate(t *testing.T) {
	plain, full := stacks()
	full.want(t, 5, "AWS::IAM::Role", object{"PermissionsBoundary": boundary})
	full.want(t, 3, "AWS::Logs::LogGroup", object{"RetentionInDays": 7})
	full.want(t, 1, "AWS::CloudWatch::Dashboard", object{})
	full.want(t, 4, "AWS::IAM::ManagedPolicy", object{})
	granted := func(s synthesised) string {
		return asJSON(s.template.FindResources(jsii.String("AWS::IAM::Role"), nil)) + asJSON(s.template.FindResources(jsii.String("AWS::IAM::ManagedPolicy"), nil))
	}
	for text, inPlain := range map[string]bool{
		`"elasticloadbalancing:Scheme":["internal"]`: true,
		`route53:`:                   false,
		`:hostedzone/Z1"`:            false,
		`{"Ref":"Zone"}`:             false,
		`Names":["api.example.com"]`: false,
	} {
		if strings.Contains(granted(plain), text) != inPlain || strings.Contains(granted(full), text) == inPlain {
			t.Errorf("%s: want it only without the props: %t", text, inPlain)
		}
	}
}

func TestCDKNagFindsNothingWithoutAReason(t *testing.T) {
	plain, full := stacks()
	for _, s := range []synthesised{plain, full} {
		annotations, anyText := assertions.Annotations_FromStack(s.stack), assertions.Match_AnyValue()
		for _, message := range append(*annotations.FindError(jsii.String("*"), anyText), *annotations.FindWarning(jsii.String("*"), anyText)...) {
			t.Errorf("%s: %s", *s.stack.StackName(), asJSON(message))
		}
		report, err := os.ReadFile(filepath.Join(scratch, "out", fmt.Sprintf("AwsSolutions--%s-NagReport.csv", *s.stack.StackName())))
		if err != nil || !strings.Contains(string(report), `"Suppressed"`) {
			t.Errorf("cdk-nag did not run: %v\n%s", err, report)
		}
	}
}
