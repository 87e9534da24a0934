package faults

import (
	"regexp"
	"slices"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// stayOnCall answers pages until the groups are still and etcd is whole. A Spot reclaim may be yet to come when they first are.
func (s *story) stayOnCall() {
	restFor := 0
	if s.stacked {
		restFor = 2
	}
	for still, end := 0, time.Now().Add(100*time.Minute); time.Now().Before(end); time.Sleep(time.Minute) {
		down := func(m sim.EtcdMember) bool { return !m.Up }
		if still++; s.check.RemoveStrayMembers() || !s.settled() || slices.ContainsFunc(s.Etcd(rig.EtcdName).Members, down) || slices.ContainsFunc(s.Instances(), hangs) || slices.ContainsFunc(s.Instances(), boots) {
			still = 0
		} else if still > restFor || s.stacked && !slices.ContainsFunc(s.Instances(), mayDie) {
			return
		}
		s.beOnCall()
		s.check.RemoveMembersBeyondReach()
		if slices.ContainsFunc(s.Status().Findings, func(f finding.Finding) bool { return f.Code == finding.RollStalled }) {
			if mend := s.remedy(); mend != nil {
				mend()
			}
		}
	}
}

func hangs(i sim.Instance) bool { return i.Sick && i.State == "running" && i.Lifecycle == "InService" }

// boots is true of an instance that is yet to join etcd.
func boots(i sim.Instance) bool { return i.Etcd != "" && i.State == "running" && !i.Sick && !i.Serving }

func mayDie(i sim.Instance) bool { return !i.SpotNotice.IsZero() && i.State != "terminated" }

func (s *story) settled() bool {
	return !slices.ContainsFunc(s.Groups(), func(g sim.Group) bool { return !s.Settled(g.Name) })
}

var (
	forceCommand   = regexp.MustCompile(`fairlead drain (i-\w+) --force`)
	replaceCommand = regexp.MustCompile(`(?:terminate-instance-in-auto-scaling-group --instance-id|fairlead replace \S+) (i-\w+)`)
)

// beOnCall runs whatever command a page gives, without a thought. It also does what the manual leaves
// to the operator: it restores a lost quorum, and removes the members that Fairlead may only report.
func (s *story) beOnCall() {
	if etcd := s.Etcd(rig.EtcdName); s.stacked && len(etcd.Members) > 0 && !etcd.Quorum {
		s.check.Look() // the checker judges how the quorum was lost
		s.RestoreEtcd(rig.EtcdName)
		s.replaceTheLost()
	}
	s.check.RemoveReportedMembers()
	for _, remedy := range s.check.Remedies() {
		if found := forceCommand.FindStringSubmatch(remedy); found != nil && !s.ran[found[0]] {
			s.ran[found[0]] = true
			s.forceOut(found[1])
		} else if found := replaceCommand.FindStringSubmatch(remedy); found != nil && !s.ran[found[0]] {
			s.ran[found[0]] = true
			s.Note("%s is replaced, as a page says", found[1])
			s.Replace(found[1])
		}
	}
}

// replaceTheLost is the end of a restore: a node that still hangs is no member of the new etcd, and is ended.
func (s *story) replaceTheLost() {
	for _, i := range s.Instances() {
		if i.Sick && i.State == "running" && i.Group != "" && s.theme == etcdSteps {
			s.check.Lose(i.ID, promise.Killed)
			s.Terminate(i.ID)
		}
	}
}

// remedy is for a stalled roll whose floor is out of reach without a person, and whose page can give no command.
func (s *story) remedy() func() {
	standby, rebuilding := s.Members(rig.Group, "Standby"), s.Members(rig.Group, "ReplacingRootVolume:Wait")
	unserved := slices.DeleteFunc(s.TargetGroups(), func(g sim.TargetGroup) bool { return g.HealthCheck.Path != promise.UnservedPath })
	hungUnseen := slices.DeleteFunc(s.Instances(), func(i sim.Instance) bool {
		return !i.Sick || i.Lifecycle != "Terminating:Wait" || !s.check.HungAfterItsDrain(i.ID)
	})
	switch {
	case len(standby) > 0: // they count towards the size
		return func() {
			for _, n := range standby {
				s.Resume(n.ID)
			}
		}
	case s.spec.State == "released" && len(unserved) > 0: // a released balancer is the operator's
		return func() {
			for _, g := range unserved {
				rig.Must(s.ELB.ModifyTargetGroup(s.T.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: &g.ARN, HealthCheckPath: new("/readyz")}))
			}
		}
	case len(hungUnseen) > 0: // "mend the nodes that are not healthy": no check shows that one which has drained is not
		return func() { s.SetNode(hungUnseen[0].ID, func(n *sim.Node) { n.Sick = false }) }
	case len(rebuilding) > 1 && !slices.ContainsFunc(rebuilding, s.registered): // no successor comes, since each is its own
		return func() { s.forceOut(rebuilding[0].ID) }
	}
	return nil
}

func (s *story) registered(n sim.Instance) bool {
	return slices.ContainsFunc(s.Routes(s.apiName(), 6443), func(t sim.Target) bool { return t.ID == n.ID || t.ID == n.IP })
}

// forceOut does as fairlead drain --force does, and as undrain does once the node has left its hook.
func (s *story) forceOut(id string) {
	s.Note("%s is forced", id)
	s.check.Lose(id, promise.Forced)
	s.SetNode(id, func(n *sim.Node) { n.Tags[names.TagExclude] = names.ExcludeForce })
	if n, _ := s.Instance(id); strings.HasPrefix(n.Lifecycle, "Terminating") {
		return
	}
	s.await(func() bool {
		n, _ := s.Instance(id)
		return !strings.HasSuffix(n.Lifecycle, ":Wait") || n.Lifecycle == "Pending:Wait"
	})
	s.SetNode(id, func(n *sim.Node) { delete(n.Tags, names.TagExclude) })
}
