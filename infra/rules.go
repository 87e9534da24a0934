package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/events"
)

// addRules uses CfnRule because the CDK's package of rule targets would double the time to compile an app.
func addRules(parent constructs.Construct, s settings, targets map[events.Function]awslambda.IFunction, deadLetters awssqs.IQueue) {
	scope := constructs.NewConstruct(parent, jsii.String("Rules"))
	eventBridge := awsiam.NewServicePrincipal(jsii.String("events.amazonaws.com"), nil)
	var arns []*string
	add := func(name string, target awslambda.IFunction, props awsevents.CfnRuleProps) {
		props.Targets = []*awsevents.CfnRule_TargetProperty{{
			Id:               jsii.String("function"),
			Arn:              target.FunctionArn(),
			RetryPolicy:      &awsevents.CfnRule_RetryPolicyProperty{MaximumEventAgeInSeconds: new(events.MaxAge.Seconds())},
			DeadLetterConfig: &awsevents.CfnRule_DeadLetterConfigProperty{Arn: deadLetters.QueueArn()},
		}}
		rule := awsevents.NewCfnRule(scope, &name, &props)
		target.AddPermission(&name, &awslambda.Permission{Principal: eventBridge, SourceArn: rule.AttrArn()})
		arns = append(arns, rule.AttrArn())
	}
	for _, rule := range events.Rules(string(s.deployment)) {
		add(rule.Name, targets[rule.Function], awsevents.CfnRuleProps{EventPattern: pattern(rule)})
	}
	add("Schedule", targets[events.Reconcile], awsevents.CfnRuleProps{
		ScheduleExpression: awsevents.Schedule_Rate(minutes(s.Schedule)).ExpressionString(),
	})
	deadLetters.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{eventBridge},
		Actions:    jsii.Strings("sqs:SendMessage"),
		Resources:  &[]*string{deadLetters.QueueArn()},
		Conditions: &map[string]any{"ArnEquals": map[string]any{"aws:SourceArn": arns}},
	}))
}

func pattern(rule events.Rule) map[string]any {
	out := map[string]any{"source": []string{rule.Source}, "detail-type": []string{rule.DetailType}}
	var accepted []any
	for _, value := range rule.Values {
		accepted = append(accepted, value)
	}
	if rule.Prefix != "" {
		accepted = append(accepted, map[string]any{"prefix": rule.Prefix})
	}
	if rule.Field != "" {
		out["detail"] = map[string]any{rule.Field: accepted}
	}
	return out
}
