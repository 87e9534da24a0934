package sim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	clb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	clbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/fairlead/fairlead/pkg/sim"
)

func TestAClassicBalancerDrainsAndDoesNotFailOpen(t *testing.T) {
	story(t, func(a account) {
		a.Set(func(s *sim.Settings) { s.Facts.ClassicDrains = true })
		ctx, dns, name := a.t.Context(), a.addClassic(), new("old")
		node := []clbtypes.Instance{{InstanceId: new(a.AddInstance(sim.Instance{}))}}
		states := func() []clbtypes.InstanceState {
			return must(a.clb.DescribeInstanceHealth(ctx, &clb.DescribeInstanceHealthInput{LoadBalancerName: name})).InstanceStates
		}
		must(a.clb.RegisterInstancesWithLoadBalancer(ctx, &clb.RegisterInstancesWithLoadBalancerInput{LoadBalancerName: name, Instances: node}))
		time.Sleep(time.Minute)
		is(a, "before ten checks", *states()[0].State, "OutOfService")
		is(a, "routes", len(a.Routes(dns, 6443)), 0)
		time.Sleep(5 * time.Minute)
		is(a, "after them", *states()[0].State, "InService")
		must(a.clb.DeregisterInstancesFromLoadBalancer(ctx, &clb.DeregisterInstancesFromLoadBalancerInput{LoadBalancerName: name, Instances: node}))
		is(a, "draining", *states()[0].Description, "Instance deregistration currently in progress.")
		time.Sleep(5 * time.Minute)
		is(a, "listed after the drain", len(states()), 0)
	})
}

func TestClassicMetricsComeLateAndHaveNoZeros(t *testing.T) {
	story(t, func(a account) {
		start, metrics := time.Now(), cloudwatch.NewFromConfig(a.Config(sim.Operator))
		points := func() []cwtypes.Datapoint {
			return must(metrics.GetMetricStatistics(a.t.Context(), &cloudwatch.GetMetricStatisticsInput{
				Namespace: new("AWS/ELB"), MetricName: new("RequestCount"), Dimensions: []cwtypes.Dimension{{Name: new("LoadBalancerName"), Value: new("old")}},
				StartTime: &start, EndTime: new(time.Now()), Period: new(int32(60)), Statistics: []cwtypes.Statistic{"Sum"},
			})).Datapoints
		}
		a.Connect(sim.Client{Name: a.addClassic()}).Stop()
		time.Sleep(90 * time.Second)
		is(a, "points at first", len(points()), 0)
		time.Sleep(20 * time.Minute)
		is(a, "points later", len(points()), 1)
		is(a, "connections", *points()[0].Sum, 1)
	})
}
