package roll

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// joinTime is about how long a successor takes to boot, and to pass a Network Load Balancer's first health checks.
const joinTime = 5 * time.Minute

// Request is what the operator has asked for.
type Request struct {
	// Version is a version of each group's launch template. With none, each group rolls to its own.
	Version string
	// All replaces current nodes too.
	All bool
}

// Plan is what one run of the command does.
type Plan struct {
	Request
	Starts []plan.StartRefresh
	// Follows are the groups that are already part of a roll.
	Follows []string
	// Replaces are the nodes that Starts will replace.
	Replaces    []Replacement
	LaunchFirst bool
	Takes       time.Duration
	// earlier is the id of each group's last refresh before the one in Starts. A stale read may still show that as the latest.
	earlier map[string]string
	// targets is what each group's nodes must run in the end.
	targets map[string]snapshot.Template
}

// Replacement is a node, the version that it runs, and the version that its successor will.
type Replacement struct{ Node, Group, From, To string }

// NewPlan refuses to start a refresh on a cluster that can't be trusted to come through it. It never refuses to follow one.
func NewPlan(v View, nodes spec.Nodes, r Request) (Plan, error) {
	// lastNodeHold: 0 is the spec's way to say that a successor needs the old node's volume.
	p := Plan{Request: r, LaunchFirst: nodes.LastNodeHold > 0, earlier: map[string]string{}, targets: map[string]snapshot.Template{}}
	if len(v.Live) == 0 {
		return p, fmt.Errorf("cluster %s has no Auto Scaling group that Fairlead may use, so nothing would launch new nodes", v.Cluster)
	}
	since, underWay := v.rollBegan(nodes.QueueTimeout)
	for _, g := range v.Live {
		refresh := g.Refresh.Value
		p.targets[g.Name] = g.target(r.Version)
		switch {
		case r.Version != "" && len(g.Versions.All) == 0:
			return p, fmt.Errorf("group %s has no launch template", g.Name)
		case r.Version != "" && !slices.Contains(g.Versions.All, r.Version):
			return p, fmt.Errorf("the launch template of group %s has no version %q; it has %s", g.Name, r.Version, strings.Join(g.Versions.All, ", "))
		case refresh.Active() && g.target(r.Version) != g.target(""):
			return p, fmt.Errorf("group %s is already rolling to version %s; let that end, or give --abort", g.Name, g.target("").Version)
		case underWay && (refresh.Active() || refresh.Ended.After(since)):
			p.Follows = append(p.Follows, g.Name)
		default:
			p.add(g)
		}
	}
	p.Takes = p.estimate(nodes.Drain)
	if len(p.Starts) == 0 {
		return p, nil
	}
	return p, v.checkFit(underWay)
}

func (p *Plan) add(g Group) {
	to := p.targets[g.Name]
	old := g.behind(to)
	if p.All {
		old = g.staying()
	}
	if len(old) == 0 && to == g.target("") {
		return
	}
	// One node at a time, whatever the group's own maintenance policy says. AWS rounds both bounds up.
	start := plan.StartRefresh{Group: g.Name, Version: p.Version, MinHealthy: 100, MaxHealthy: 101, SkipMatching: len(old) < len(g.staying())}
	if size := max(g.Desired, 1); !p.LaunchFirst {
		start.MinHealthy, start.MaxHealthy = 100*(size-1)/size, 100
	}
	p.Starts, p.earlier[g.Name] = append(p.Starts, start), g.Refresh.Value.ID
	for _, id := range old {
		p.Replaces = append(p.Replaces, Replacement{id, g.Name, g.MemberTemplates[id].Version, to.Version})
	}
}

// estimate takes it that one node joins while another drains, and that groups which launch first roll side by side.
func (p Plan) estimate(drain time.Duration) time.Duration {
	rounds, inGroup := 0, map[string]int{}
	for _, r := range p.Replaces {
		inGroup[r.Group]++
		rounds = max(rounds, inGroup[r.Group])
	}
	if !p.LaunchFirst {
		rounds = len(p.Replaces)
	}
	return min(joinTime, drain) + time.Duration(rounds)*max(joinTime, drain)
}

// rollBegan is when the roll that is under way began, if one is. AWS may call a refresh
// successful while the roll guard still holds its old nodes, which it can for as long as longestHold.
func (v View) rollBegan(longestHold time.Duration) (since time.Time, underWay bool) {
	for _, g := range v.Live {
		r := g.Refresh.Value
		lingers := r.Succeeded() && v.Now.Sub(r.Ended) < longestHold && slices.ContainsFunc(v.Nodes, func(n reconcile.Node) bool {
			return n.Group == g.Name && (terminating(n) && n.Launched.Before(r.Started) || n.Phase == node.Joining && n.Launched.Before(r.Ended))
		})
		if (r.Active() || lingers) && (!underWay || r.Started.Before(since)) {
			since, underWay = r.Started, true
		}
	}
	return since, underWay
}

// checkFit lists what stands against a roll. Nodes that come and go are no obstacle to the rest of a roll that is under way.
func (v View) checkFit(underWay bool) error {
	var against []error
	if v.State != spec.Active {
		against = append(against, fmt.Errorf("its state is %s", v.State))
	}
	if !v.Verdict.Reachable() {
		against = append(against, fmt.Errorf("it is %s", follow.DescribeVerdict(v.Status)))
	}
	for _, n := range v.Nodes {
		if lack := lacks(n); lack != "" && (!underWay || n.Phase != node.Joining && !terminating(n)) {
			against = append(against, errors.New("it waits for "+lack))
		}
	}
	for _, f := range v.Findings {
		if f.Code == finding.NodeUnchecked || f.Code == finding.StepFailing {
			against = append(against, explain(f))
		}
	}
	if len(against) == 0 {
		return nil
	}
	return fmt.Errorf("cluster %s is not fit for a roll, so nothing was started:\n%w", v.Cluster, errors.Join(against...))
}

func explain(f finding.Finding) error {
	return fmt.Errorf("%s: %s: %s\nremedy: %s", f.Code, f.Resource, f.Cause, f.Remedy)
}
