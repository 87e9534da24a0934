package roll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Goal says what is still waited for, which is nothing once it is reached, or why it will not be reached.
type Goal func(View) (waitsFor string, err error)

// Reached is the Goal of a roll: every refresh has succeeded, the cluster is settled, and no node is behind.
func (p Plan) Reached(v View) (waitsFor string, err error) {
	var failures []error
	for _, g := range v.Live {
		r := g.Refresh.Value
		switch earlier, started := p.earlier[g.Name]; {
		case !started && !slices.Contains(p.Follows, g.Name):
		case r.Active() && !p.LaunchFirst: // no launch hook holds a bad node then, so Fairlead will not cancel the refresh
			return "the instance refresh of " + g.Name, v.stuck(everyNode)
		case r.Active(), started && r.ID == earlier:
			return "the instance refresh of " + g.Name, nil
		case v.Checked.Before(r.Ended.Add(snapshot.Staleness)):
			waitsFor = "Fairlead to check the nodes of " + g.Name
		case !r.Succeeded():
			failures = append(failures, errors.New(strings.TrimSpace(fmt.Sprintf("the instance refresh of %s has ended as %s. %s", g.Name, r.Status, r.Reason))))
		}
	}
	switch {
	case waitsFor != "":
		return waitsFor, nil
	case len(failures) > 0:
		return "", errors.Join(append(failures, v.causes(func(f finding.Finding) bool { return f.Severity == finding.Critical }))...)
	}
	if waitsFor = v.Unsettled(); waitsFor != "" {
		return waitsFor, v.stuck(everyNode)
	}
	for _, g := range v.Live {
		if behind := g.behind(p.targets[g.Name]); len(behind) > 0 {
			failures = append(failures, fmt.Errorf("group %s is not all on version %s: %s", g.Name, p.targets[g.Name].Version, strings.Join(behind, ", ")))
		}
	}
	return "", errors.Join(failures...)
}

// Replaced is the Goal of ending one node: it is gone, its group has its size, and each successor is a healthy member.
// Another node that was already bad does not count against it.
func Replaced(before View, old reconcile.Node) Goal {
	concerns := func(id string) bool {
		n, known := before.Node(id)
		return id == old.ID || !known || n.Phase == node.Joining && n.Group == old.Group
	}
	return func(v View) (waitsFor string, err error) {
		if n, listed := v.Node(old.ID); listed {
			waitsFor = n.ID + " to terminate"
		}
		for _, g := range v.Live {
			if g.Name != old.Group {
				continue
			}
			for _, id := range g.staying() {
				if n, _ := v.Node(id); concerns(id) {
					waitsFor = cmp.Or(waitsFor, lacks(n))
				}
			}
			if _, member := g.Members[old.ID]; member || len(g.staying()) < g.Desired {
				waitsFor = cmp.Or(waitsFor, "group "+g.Name+" to replace "+old.ID)
			}
		}
		if waitsFor = cmp.Or(waitsFor, v.stepsWaiting(concerns)); waitsFor == "" {
			return "", nil
		}
		// The old node's own pages are why it is being replaced, until it waits at its terminate hook.
		n, listed := v.Node(old.ID)
		return waitsFor, v.stuck(func(id string) bool {
			return concerns(id) && (id != old.ID || terminating(n) || !listed) && v.Checked.After(before.Now)
		})
	}
}

func everyNode(string) bool { return true }

// stuck gives the pages which say that these nodes will get no further without a person.
func (v View) stuck(about func(id string) bool) error {
	return v.causes(func(f finding.Finding) bool {
		pages := f.Code == finding.RollStalled || f.Code == finding.StepFailing || f.Code == finding.NodeUnhealthy
		return pages && f.Severity == finding.Critical && about(f.Resource.Name)
	})
}

func (v View) causes(match func(finding.Finding) bool) error {
	var causes []error
	for _, f := range v.Findings {
		if match(f) {
			causes = append(causes, explain(f))
		}
	}
	return errors.Join(causes...)
}
