package infra

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/events"
)

// EmailPattern is the regular expression that AlarmEmail must match.
const EmailPattern = `[^@ ,]+@[^@ ,]+\.[^@ ,]+`

func (p Props) checkWhomToPage() error {
	switch {
	case p.AlarmTopic == nil && p.AlarmEmail == "" && !p.NoAlarmTopic:
		return errors.New("say whom to page: set alarmEmail=ADDRESS, alarmTopic=ARN, or alarmTopic=none to page nobody " +
			"(in Go: AlarmEmail, AlarmTopic or NoAlarmTopic)")
	case p.AlarmEmail != "" && !*awscdk.Token_IsUnresolved(p.AlarmEmail) && !regexp.MustCompile("^"+EmailPattern+"$").MatchString(p.AlarmEmail):
		return fmt.Errorf("alarm email %q: give one email address", p.AlarmEmail)
	}
	return nil
}

// addPages has critical events sent to the user's topic and to the stack's own, and gives the ARNs of those topics.
func addPages(scope constructs.Construct, s settings) (topics []*string) {
	add := func(id string, topic awssns.ITopic) {
		addPageRule(constructs.NewConstruct(scope, &id), s, topic.TopicArn())
		topics = append(topics, topic.TopicArn())
	}
	if s.AlarmTopic != nil {
		add("Pages", s.AlarmTopic)
	}
	if s.AlarmEmail != "" {
		add("EmailPages", newEmailTopic(scope, s))
	}
	return topics
}

func newEmailTopic(scope constructs.Construct, s settings) awssns.ITopic {
	topic := awssns.NewTopic(scope, jsii.String("EmailTopic"), &awssns.TopicProps{TopicName: jsii.String(s.name("alarms"))})
	awssns.NewSubscription(scope, jsii.String("Email"), &awssns.SubscriptionProps{
		Topic: topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: &s.AlarmEmail,
	})
	suppress(topic, "AwsSolutions-SNS3", "Only CloudWatch and EventBridge publish here. A policy would replace the default one, which admits the account's alarms.")
	return topic
}

// addPageRule sends the summary of each critical event to a topic. The rule publishes
// with a role, because the policy of the user's topic is not this stack's to change.
func addPageRule(scope constructs.Construct, s settings, topic *string) {
	role := awsiam.NewRole(scope, jsii.String("Role"), &awsiam.RoleProps{
		Description: jsii.String("Sends the critical events of " + string(s.deployment) + " to its alarm topic"),
		AssumedBy: awsiam.NewServicePrincipal(jsii.String("events.amazonaws.com"), &awsiam.ServicePrincipalOpts{
			Conditions: &map[string]any{"StringEquals": map[string]any{"aws:SourceAccount": awscdk.Aws_ACCOUNT_ID()}},
		}),
		PermissionsBoundary: s.PermissionsBoundary,
		InlinePolicies: &map[string]awsiam.PolicyDocument{"pages": awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{
			Statements: &[]awsiam.PolicyStatement{awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
				Actions: jsii.Strings("sns:Publish"), Resources: &[]*string{topic},
			})},
		})},
	})
	awsevents.NewCfnRule(scope, jsii.String("Rule"), &awsevents.CfnRuleProps{
		EventPattern: map[string]any{
			"source": []string{events.Source},
			"detail": map[string]any{"deployment": []string{string(s.deployment)}, "severity": []string{"critical"}},
		},
		// A path passes the summary on as a JSON string. An input template would not escape the quotes in it.
		Targets: []*awsevents.CfnRule_TargetProperty{{Id: jsii.String("topic"), Arn: topic, RoleArn: role.RoleArn(), InputPath: jsii.String("$.detail.summary")}},
	})
}
