package sim_test

import (
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/sim"
)

// BenchmarkCall is the cost of one call through the SDK, with no latency.
func BenchmarkCall(b *testing.B) {
	w := sim.New(1, func(s *sim.Settings) { s.Timings.Call = sim.Span{} })
	defer w.Close()
	client := elb.NewFromConfig(w.Config(sim.Operator))
	must(client.CreateLoadBalancer(b.Context(), &elb.CreateLoadBalancerInput{Name: new("api"), Subnets: w.VPC.Public}))
	for b.Loop() {
		must(client.DescribeLoadBalancers(b.Context(), &elb.DescribeLoadBalancersInput{Names: []string{"api"}}))
	}
}
