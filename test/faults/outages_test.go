package faults

import (
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// playOutage takes the API down, or hides its health, in a way that Fairlead can't put right, until the alarm is due.
func (s *story) playOutage() {
	s.startServing(nil)
	if s.chance(40) {
		s.drawPassingFaults()
	}
	outages := []func(){s.deleteGroup, s.hangEveryNode, s.deleteBalancerAtQuota, s.overwriteRecord}
	turn := s.inTurn(len(outages) + 1)
	if turn == 0 {
		s.Note("target health can't be read")
		s.whenFaultsStop(s.Intercept(failOn(promise.ErrLasting, "DescribeTargetHealth")))
		time.Sleep(14 * time.Minute)
		return
	}
	if s.chance(25) {
		pick(s, s.emptyTable, s.takeTableDown)()
	}
	s.pause()
	outages[turn-1]()
	s.check.Look()
	s.sleep(6*time.Minute + 45*time.Second)
}

func (s *story) deleteGroup() {
	group, _ := s.Group(rig.Group)
	for _, i := range s.Members(rig.Group) {
		s.check.Lose(i.ID, promise.Killed)
	}
	s.DeleteGroup(rig.Group)
	s.whenFaultsStop(func() {
		size := group.Size
		group.Size = 0
		s.AddGroup(group)
		s.Scale(rig.Group, size)
	})
}

// hangEveryNode leaves the last of three or more healthy until the alarms for the others are due.
func (s *story) hangEveryNode() {
	nodes := s.Instances()
	if len(nodes) >= 3 {
		time.Sleep(5 * time.Minute)
	}
	for at, i := range nodes {
		if at >= 2 && at == len(nodes)-1 {
			time.Sleep(2*time.Duration(s.spec.Nodes.LaunchTimeout)*time.Second + 7*time.Minute)
		}
		s.check.Lose(i.ID, promise.Hung)
		s.SetNode(i.ID, func(n *sim.Node) { n.Sick = true })
	}
	s.whenFaultsStop(s.healNodes)
}

func (s *story) deleteBalancerAtQuota() {
	s.Note("the balancer is deleted, and the quota is used up")
	rig.Must(s.ELB.DeleteLoadBalancer(s.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: new(s.Live("api").ARN)}))
	s.check.Damaged(balancerDeleted)
	s.theirBalancer("the-last-one")
	s.Set(func(set *sim.Settings) { set.Limits.Balancers = 1 })
	s.whenFaultsStop(func() { s.Set(func(set *sim.Settings) { set.Limits.Balancers = 0 }) })
}

func (s *story) overwriteRecord() {
	change := func(action r53types.ChangeAction) error {
		return errOf(s.Route53.ChangeResourceRecordSets(s.T.Context(), &route53.ChangeResourceRecordSetsInput{HostedZoneId: &s.Zone, ChangeBatch: &r53types.ChangeBatch{
			Changes: []r53types.Change{{Action: action, ResourceRecordSet: &r53types.ResourceRecordSet{
				Name: new(apiRecord), Type: "A", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("192.0.2.1")}},
			}}},
		}}))
	}
	s.Note("the record is overwritten")
	s.Check(change("UPSERT"))
	s.check.Damaged(promise.Damage{What: "the record overwritten", Symptoms: []string{"does not resolve"}, MovesName: true})
	s.whenFaultsStop(func() { s.Note("the plain record is deleted (error: %v)", change("DELETE")) })
}
