package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/pkg/names"
)

// noSweepAfter is how long no sweep may end before the alarm: a multiple of every schedule.
const noSweepAfter = 6 * time.Minute

func newAlarms(parent constructs.Construct, s settings, deadLetters awssqs.IQueue, topics []*string) []interfacesawscloudwatch.IAlarmRef {
	scope := constructs.NewConstruct(parent, jsii.String("Alarms"))
	add := func(name, description string, props awscloudwatch.AlarmProps) interfacesawscloudwatch.IAlarmRef {
		props.AlarmName, props.AlarmDescription, props.Threshold = jsii.String(s.name(name)), &description, jsii.Number(1)
		alarm := awscloudwatch.NewAlarm(scope, &name, &props)
		if len(topics) > 0 {
			resource := alarm.Node().DefaultChild().(awscloudwatch.CfnAlarm)
			resource.AddPropertyOverride(jsii.String("AlarmActions"), &topics)
			resource.AddPropertyOverride(jsii.String("OKActions"), &topics)
		}
		return alarm
	}
	// Two sweeps in a row must count a problem. If no sweep runs, the alarm keeps its state, and no-sweep starts.
	onTwoSweeps := func(metric string) awscloudwatch.AlarmProps {
		return awscloudwatch.AlarmProps{
			Metric:            sweepMetric(s, metric, "Maximum"),
			EvaluationPeriods: jsii.Number(2),
			TreatMissingData:  awscloudwatch.TreatMissingData_IGNORE,
		}
	}
	status := "fairlead status --deployment " + string(s.deployment)
	return []interfacesawscloudwatch.IAlarmRef{
		add("critical-finding", "A cluster has a critical finding. For its cause and remedy, run: "+status,
			onTwoSweeps(names.MetricCritical)),
		add("no-healthy-target", "A cluster that has served is down, or can't be shown to serve. To see which, run: "+status,
			onTwoSweeps(names.MetricUnserved)),
		add("no-sweep", "No sweep has ended lately, so new nodes may not be registered. Read the log group "+s.logGroup("reconcile"),
			awscloudwatch.AlarmProps{
				Metric:             sweepMetric(s, names.MetricSweeps, "Sum"),
				ComparisonOperator: awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD,
				EvaluationPeriods:  jsii.Number(int(noSweepAfter / s.Schedule)),
				TreatMissingData:   awscloudwatch.TreatMissingData_BREACHING,
			}),
		add(deadLettersName, "An event was not handled; the sweep does its work. Read, then purge, the queue "+s.name(deadLettersName),
			awscloudwatch.AlarmProps{
				Metric:            deadLetters.MetricApproximateNumberOfMessagesVisible(nil),
				EvaluationPeriods: jsii.Number(1),
				TreatMissingData:  awscloudwatch.TreatMissingData_NOT_BREACHING,
			}),
	}
}

func sweepMetric(s settings, name, statistic string) awscloudwatch.IMetric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace:     jsii.String(names.MetricNamespace),
		MetricName:    &name,
		DimensionsMap: &map[string]*string{names.MetricDimension: jsii.String(string(s.deployment))},
		Statistic:     &statistic,
		Period:        minutes(s.Schedule),
	})
}
