package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/names"
)

func addDashboard(scope constructs.Construct, s settings, deployed map[events.Function]awslambda.IFunction, alarms []interfacesawscloudwatch.IAlarmRef) {
	const width = 24
	graph := func(title string, metrics ...awscloudwatch.IMetric) awscloudwatch.IWidget {
		return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &metrics, Width: jsii.Number(width / 2)})
	}
	var failures, durations []awscloudwatch.IMetric
	var logGroups []*string
	for _, name := range functions {
		function := deployed[name]
		failures = append(failures, function.MetricErrors(nil), function.MetricThrottles(nil))
		durations = append(durations, function.MetricDuration(&awscloudwatch.MetricOptions{Statistic: jsii.String("Maximum")}))
		logGroups = append(logGroups, jsii.String(s.logGroup(string(name))))
	}
	awscloudwatch.NewDashboard(scope, jsii.String("Dashboard"), &awscloudwatch.DashboardProps{
		// Dashboard names are shared by all of an account's regions.
		DashboardName: jsii.String(s.name(*awscdk.Aws_REGION())),
		Widgets: &[]*[]awscloudwatch.IWidget{
			{awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{Alarms: &alarms, Width: jsii.Number(width)})},
			{
				graph("Clusters in trouble", sweepMetric(s, names.MetricCritical, "Maximum"), sweepMetric(s, names.MetricUnserved, "Maximum")),
				graph("Sweeps", sweepMetric(s, names.MetricSweeps, "Sum")),
			},
			{graph("Errors and throttles", failures...), graph("Longest invocation", durations...)},
			{awscloudwatch.NewLogQueryWidget(&awscloudwatch.LogQueryWidgetProps{
				Title:         jsii.String("Actions and findings"),
				LogGroupNames: &logGroups,
				QueryLines:    jsii.Strings("fields @timestamp, cluster, msg, resource", "filter ispresent(cluster)", "sort @timestamp desc", "limit 100"),
				Width:         jsii.Number(width),
			})},
		},
	})
}
