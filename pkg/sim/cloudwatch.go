package sim

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

type meterKey struct{ kind, dimension string }

// meter counts a balancer's new connections by Unix minute.
type meter struct {
	since  time.Time
	counts map[int64]float64
}

// metered gives the type of balancer by namespace, metric and dimension.
var metered = map[[3]string]string{
	{"AWS/ELB", "RequestCount", "LoadBalancerName"}:              classic,
	{"AWS/NetworkELB", "NewFlowCount", "LoadBalancer"}:           nlb,
	{"AWS/ApplicationELB", "NewConnectionCount", "LoadBalancer"}: alb,
}

func (w *World) serveCloudWatch() { serve(w, w.getMetricStatistics) }

// getMetricStatistics answers a wrong name as AWS does: with no data, and no error.
func (w *World) getMetricStatistics(c *Call, in *cloudwatch.GetMetricStatisticsInput) (*cloudwatch.GetMetricStatisticsOutput, error) {
	first, end := in.StartTime.Unix()/60, (in.EndTime.Unix()+59)/60
	switch {
	case *in.Period != 60 || !slices.Equal(in.Statistics, []cwtypes.Statistic{"Sum"}):
		return nil, unsimulated("a statistic other than the Sum of a minute")
	case !in.StartTime.Before(*in.EndTime):
		return nil, typed[cwtypes.InvalidParameterValueException]("The parameter StartTime must be less than parameter EndTime.")
	case end-first > 1441:
		return nil, typed[cwtypes.InvalidParameterCombinationException]("You have requested more than the limit of 1440 datapoints.")
	}
	out := &cloudwatch.GetMetricStatisticsOutput{Label: new(*in.MetricName)}
	if len(in.Dimensions) != 1 {
		return out, nil
	}
	key := meterKey{metered[[3]string{*in.Namespace, *in.MetricName, *in.Dimensions[0].Name}], *in.Dimensions[0].Value}
	m, lag := w.meters[key], w.set.Timings.Metrics
	if key.kind == classic {
		lag = w.set.Timings.ClassicMetrics
	}
	for minute := first; m != nil && minute < end; minute++ {
		at := time.Unix(60*minute, 0).UTC()
		published := at.Add(time.Minute + dice(w.seed).with(key.dimension).and(uint64(minute)).within(lag))
		if !w.now.Before(published) && (m.counts[minute] > 0 || key.kind == nlb && at.After(m.since)) {
			out.Datapoints = append(out.Datapoints, cwtypes.Datapoint{Timestamp: &at, Sum: new(m.counts[minute]), Unit: "Count"})
		}
	}
	if c.dice.with("order").under(0.5) {
		slices.Reverse(out.Datapoints)
	}
	return out, nil
}
