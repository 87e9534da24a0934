package portable

import (
	"strings"
)

// A resourceRule says how a CloudFormation type is written in Terraform.
type resourceRule struct {
	kind string
	// ref is the attribute that holds what Ref gives.
	ref string
	// unnamed is set where the construct leaves the name to CloudFormation.
	unnamed bool
	// guarded is set for what clusters fail without.
	guarded    bool
	properties properties
}

// properties has a translation for each known property. Any other is an error.
type properties map[string]translation

type translation func(target, *node)

// A target is the block that a resource's properties are written to.
type target struct {
	scope
	id    string
	block *block
}

// resourceRules is a function because a variable would refer to itself, through the translations.
func resourceRules() map[string]resourceRule {
	return map[string]resourceRule{
		"AWS::CloudWatch::Alarm": {kind: "aws_cloudwatch_metric_alarm", ref: "alarm_name", properties: properties{
			"AlarmActions": plain, "AlarmDescription": plain, "AlarmName": plain, "ComparisonOperator": plain, "DatapointsToAlarm": plain,
			"Dimensions": dimensions, "EvaluationPeriods": plain, "MetricName": plain, "Namespace": plain, "OKActions": as("ok_actions"),
			"Period": plain, "Statistic": plain, "Threshold": plain, "TreatMissingData": plain,
		}},
		"AWS::CloudWatch::Dashboard": {kind: "aws_cloudwatch_dashboard", properties: properties{"DashboardBody": plain, "DashboardName": plain}},
		"AWS::DynamoDB::Table": {kind: "aws_dynamodb_table", ref: "name", properties: properties{
			"TableName": as("name"), "BillingMode": plain,
			"AttributeDefinitions": onlyItem(nested("attribute", properties{"AttributeName": as("name"), "AttributeType": as("type")})),
			"KeySchema":            onlyItem(properties{"AttributeName": as("hash_key"), "KeyType": implied("HASH")}.write),
		}},
		"AWS::Events::Rule": {kind: "aws_cloudwatch_event_rule", ref: "name", unnamed: true, properties: properties{
			"EventPattern": asJSON("event_pattern"), "ScheduleExpression": plain,
			"Targets": onlyItem(separate("aws_cloudwatch_event_target", "rule", properties{
				"Id": as("target_id"), "Arn": plain, "RoleArn": plain, "InputPath": plain,
				"DeadLetterConfig": nested("dead_letter_config", properties{"Arn": plain}),
				"RetryPolicy":      retryPolicy,
			})),
		}},
		"AWS::IAM::ManagedPolicy": {kind: "aws_iam_policy", ref: "arn", unnamed: true, properties: properties{
			"Description": plain, "Path": plain, "PolicyDocument": asJSON("policy"),
		}},
		"AWS::IAM::Role": {kind: "aws_iam_role", ref: "name", unnamed: true, properties: properties{
			"AssumeRolePolicyDocument": asJSON("assume_role_policy"), "Description": plain, "PermissionsBoundary": plain,
			"Policies":          onlyItem(separate("aws_iam_role_policy", "role", properties{"PolicyName": as("name"), "PolicyDocument": asJSON("policy")})),
			"ManagedPolicyArns": attachments,
		}},
		"AWS::Lambda::EventInvokeConfig": {kind: "aws_lambda_function_event_invoke_config", properties: properties{
			"FunctionName": plain, "MaximumEventAgeInSeconds": plain, "MaximumRetryAttempts": plain, "Qualifier": plain,
		}},
		"AWS::Lambda::Function": {kind: "aws_lambda_function", ref: "function_name", guarded: true, properties: properties{
			"Architectures": plain, "Code": code, "FunctionName": plain, "Handler": plain, "MemorySize": plain, "Role": plain, "Runtime": plain, "Timeout": plain,
			"DeadLetterConfig": nested("dead_letter_config", properties{"TargetArn": plain}),
			"Environment":      nested("environment", properties{"Variables": plain}),
			"LoggingConfig":    loggingConfig,
		}},
		"AWS::Lambda::Permission": {kind: "aws_lambda_permission", properties: properties{
			"Action": plain, "FunctionName": plain, "Principal": plain, "SourceArn": plain,
		}},
		"AWS::Logs::LogGroup":    {kind: "aws_cloudwatch_log_group", ref: "name", properties: properties{"LogGroupName": as("name"), "RetentionInDays": plain}},
		"AWS::SNS::Subscription": {kind: "aws_sns_topic_subscription", properties: properties{"Endpoint": plain, "Protocol": plain, "TopicArn": plain}},
		"AWS::SNS::Topic":        {kind: "aws_sns_topic", ref: "arn", properties: properties{"TopicName": as("name")}},
		"AWS::SQS::Queue": {kind: "aws_sqs_queue", ref: "url", properties: properties{
			"QueueName": as("name"), "MessageRetentionPeriod": as("message_retention_seconds"), "SqsManagedSseEnabled": plain,
		}},
		"AWS::SQS::QueuePolicy": {kind: "aws_sqs_queue_policy", properties: properties{"PolicyDocument": asJSON("policy"), "Queues": onlyItem(as("queue_url"))}},
		"AWS::SSM::Document": {kind: "aws_ssm_document", ref: "name", properties: properties{
			"Name": plain, "DocumentType": plain, "TargetType": plain, "Content": asJSON("content"), "DocumentFormat": implied("JSON"), "UpdateMethod": implied("NewVersion"),
		}},
		"AWS::SSM::Parameter": {kind: "aws_ssm_parameter", ref: "name", properties: properties{
			"Description": plain, "Name": plain, "Tier": plain, "Type": plain, "Value": as("insecure_value"),
		}},
	}
}

func (p properties) write(t target, n *node) {
	if !t.unconditional(n, object) {
		return
	}
	for _, field := range n.children {
		if translate := p[field.key]; translate != nil {
			translate(t, field)
		} else {
			t.fail("%s: the property %s is not translated; add it to resourceRules", t.id, field.key)
		}
	}
}

// unconditional checks a value that becomes a block or a resource, which an expression can't switch off.
func (t target) unconditional(n *node, kind nodeKind) bool {
	ok := n.kind == kind && len(n.when) == 0 && n.each == nil
	if !ok {
		t.fail("%s: %s depends on the props in a way that is not translated", t.id, n.key)
	}
	return ok
}

// plain is a property whose attribute has the same name, in snake case.
func plain(t target, n *node) { as(snakeCase(n.key))(t, n) }

func as(name string) translation {
	return func(t target, n *node) { t.block.set(name, t.ifThen(n.when, t.expression(n), "null")) }
}

func asJSON(name string) translation {
	return func(t target, n *node) {
		t.block.set(name, t.ifThen(n.when, "jsonencode("+t.expression(n)+")", "null"))
	}
}

// implied is a property whose one translated value is what Terraform does anyway.
func implied(value string) translation {
	return func(t target, n *node) {
		if n.text != value {
			t.fail("%s: %s is translated only when it is %s", t.id, n.key, value)
		}
	}
}

func onlyItem(translate translation) translation {
	return func(t target, n *node) {
		if len(n.children) != 1 {
			t.fail("%s: %s is translated only with one item", t.id, n.key)
		} else if t.unconditional(n, list) {
			translate(t, n.children[0])
		}
	}
}

func nested(name string, fields properties) translation {
	return func(t target, n *node) {
		t.block = t.block.add(name)
		fields.write(t, n)
	}
}

// sibling starts a resource of its own for a part of the target, with the attribute that names the target.
func (t target) sibling(kind, link, count string) target {
	t.block = t.main.add("resource", kind, t.name(t.id))
	if count != "" {
		t.block.set("count", count)
	}
	t.block.set(link, t.attribute(t.id))
	return t
}

func separate(kind, link string, fields properties) translation {
	return func(t target, n *node) {
		var count string
		if when := t.resources.field(t.id).when; len(when) > 0 {
			count = t.ifThen(when, "1", "0")
		}
		fields.write(t.sibling(kind, link, count), n)
	}
}

func attachments(t target, n *node) {
	// No condition is needed: the list is empty whenever the construct leaves it out.
	arns := t.expression(n)
	t.sibling("aws_iam_role_policy_attachment", "role", "length("+arns+")").block.set("policy_arn", "("+arns+")[count.index]")
}

func code(t target, n *node) {
	path := `"${path.module}/` + n.text + `"`
	t.block.set("filename", path).set("source_code_hash", "filebase64sha256("+path+")")
}

// loggingConfig states Lambda's default format, which the provider requires.
func loggingConfig(t target, n *node) {
	t.block = t.block.add("logging_config").set("log_format", `"Text"`)
	properties{"LogGroup": plain}.write(t, n)
}

// retryPolicy states EventBridge's default number of retries, for which the provider would send 0.
func retryPolicy(t target, n *node) {
	t.block = t.block.add("retry_policy").set("maximum_retry_attempts", "185")
	properties{"MaximumEventAgeInSeconds": plain}.write(t, n)
}

func dimensions(t target, n *node) {
	var pairs []string
	for _, item := range n.children {
		if t.unconditional(item, object) {
			pairs = append(pairs, t.expression(item.field("Name"))+" = "+t.expression(item.field("Value")))
		}
	}
	t.block.set("dimensions", "{ "+strings.Join(pairs, ", ")+" }")
}
