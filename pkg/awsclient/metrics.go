package awsclient

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

var newConnections = map[spec.Type]struct{ namespace, metric, dimension string }{
	"":       {"AWS/ELB", "RequestCount", "LoadBalancerName"},
	spec.NLB: {"AWS/NetworkELB", "NewFlowCount", "LoadBalancer"},
	spec.ALB: {"AWS/ApplicationELB", "NewConnectionCount", "LoadBalancer"},
}

func (c *Client) traffic(ctx context.Context, meter snapshot.Meter) (snapshot.Traffic, error) {
	m, now := newConnections[meter.Type], time.Now()
	parts := strings.Split(meter.ID, ":loadbalancer/")
	out, err := c.cloudwatch.GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace: &m.namespace, MetricName: &m.metric, Dimensions: []cwtypes.Dimension{{Name: &m.dimension, Value: &parts[len(parts)-1]}},
		StartTime: aws.Time(now.Add(-balancer.QuietWindow)), EndTime: &now, Period: aws.Int32(60), Statistics: []cwtypes.Statistic{cwtypes.StatisticSum},
	})
	if err != nil {
		return snapshot.Traffic{}, err
	}
	traffic := snapshot.Traffic{Datapoints: len(out.Datapoints)}
	for _, point := range out.Datapoints {
		traffic.Connections += aws.ToFloat64(point.Sum)
	}
	return traffic, nil
}
