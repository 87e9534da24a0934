package targets

import (
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Joining is the plan that puts a staying node in every pool.
type Joining struct {
	plan.Plan
	// LacksReadyTag means that only nodes.readyTag keeps it out of some pool.
	LacksReadyTag bool
	// MissedByGroup are the attached pools in which its group should have registered it by now.
	MissedByGroup []snapshot.Pool
}

// MayJoin reports whether the pool should have the node at all.
func (p Planner) MayJoin(pool snapshot.Pool, n roster.Node) bool {
	return !p.Retiring(pool) && (pool.Ref.Role == snapshot.Own || !n.OwnPoolsOnly)
}

// Join registers a staying node wherever it is missing, or says why not.
func (p Planner) Join(n roster.Node) (j Joining) {
	readyTag := p.Spec.Nodes.ReadyTag
	_, tagged := n.Tags[readyTag]
	for _, pool := range p.Pools {
		register, health := plan.Register{Pool: pool, Target: pool.TargetFor(n.Instance)}, p.Target(pool, n).Health
		switch {
		case !p.MayJoin(pool, n), health != "" && health != snapshot.Draining:
		case n.RegisteredByGroup(pool):
			if health == "" && n.Lifecycle.InService() && n.Power == snapshot.Running && p.usesAttachments(pool) {
				j.MissedByGroup = append(j.MissedByGroup, pool)
			}
		case p.TooMany, pool.Ref.Role == snapshot.Own && p.Spec.State == spec.Absent && !pool.InUse:
		case n.Power != snapshot.Running || n.JustLeft:
			register.Target.ID = n.ID
			j.Postpone(register, "the instance to run", time.Time{})
		case register.Target.ID == "":
			j.Report(finding.New(finding.NodeNoAddress, n.Resource(), "it has no address of the kind that %s takes", pool))
		case !pool.ByIP && pool.InOtherVPCThan(n.Instance):
			j.Report(finding.New(finding.NodeNoAddress, n.Resource(), "it is in %s, and %s takes only instances of %s", n.VPC, pool, pool.VPC).
				WithRemedy("use a target group of ip targets (targetType: ip), which can be in a peered VPC"))
		case health == snapshot.Draining && p.StayingNodeServes(pool, n.ID):
			j.Postpone(register, "its drain to end", time.Time{}) // registering now would undo the drain
		case readyTag != "" && !tagged && snapshot.Count(pool.Targets.Value, snapshot.Healthy) > 0:
			j.Postpone(register, "the tag "+readyTag, time.Time{})
			j.LacksReadyTag = true
		default:
			j.Do(register)
		}
	}
	return j
}

// usesAttachments is false where nobody relies on a group to register new nodes in the pool.
func (p Planner) usesAttachments(pool snapshot.Pool) bool {
	return pool.InUse && p.Spec.State != spec.Absent && p.Spec.State != spec.Released
}
