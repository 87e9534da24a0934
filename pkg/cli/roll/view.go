package roll

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// View is a cluster's status, and its Auto Scaling groups as they are now. The status may be the older of the two.
type View struct {
	reconcile.Status
	Live []Group
	Now  time.Time
}

// Group is an Auto Scaling group with its latest refresh, and the versions of the template that it launches.
type Group struct {
	snapshot.Group
	Versions snapshot.TemplateVersions
}

// launches is the group's template, or while a refresh has one of its own, that.
func (g Group) launches() snapshot.Template {
	if r := g.Refresh.Value; r.Active() && r.OwnTemplate {
		return r.Template
	}
	return g.Template
}

// target is what the group's nodes should run, by number: the version that was asked for, or else the one that the group launches.
func (g Group) target(asked string) snapshot.Template {
	t := g.launches()
	switch t.Version = cmp.Or(asked, t.Version); {
	case t.Version == "$Default":
		t.Version = g.Versions.Default
	case t.Version == "$Latest" && len(g.Versions.All) > 0:
		t.Version = g.Versions.All[len(g.Versions.All)-1]
	}
	return t
}

// staying lists the group's instances that are in service, or on their way there.
func (g Group) staying() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Members)), func(id string) bool { return !g.Members[id].Stays() })
}

func (g Group) behind(target snapshot.Template) []string {
	return slices.DeleteFunc(g.staying(), func(id string) bool { return g.MemberTemplates[id] == target })
}

// Node finds a node in the status.
func (v View) Node(id string) (reconcile.Node, bool) {
	if at := slices.IndexFunc(v.Nodes, func(n reconcile.Node) bool { return n.ID == id }); at >= 0 {
		return v.Nodes[at], true
	}
	return reconcile.Node{ID: id}, false
}

// Refreshing lists the groups whose refresh has yet to end.
func (v View) Refreshing() []Group {
	return slices.DeleteFunc(slices.Clone(v.Live), func(g Group) bool { return !g.Refresh.Value.Active() })
}

// terminating reports whether the node's group is ending it.
func terminating(n reconcile.Node) bool {
	return n.Lifecycle.AtTerminateHook() || n.Lifecycle.Terminating() || n.Lifecycle.PastTerminateHook()
}

// Ending reports whether the node will end with no further request. A node that its group has retained needs another.
func Ending(n reconcile.Node) bool { return terminating(n) && !n.Lifecycle.Retained() }

// lacks says what a node has yet to do, to be a healthy member that stays.
func lacks(n reconcile.Node) string {
	switch {
	case n.Lifecycle.InWarmPool():
	case terminating(n):
		return n.ID + " to terminate"
	case n.Leaving != "":
		return fmt.Sprintf("%s to return to service; it is %s", n.ID, n.Leaving)
	case !n.Healthy:
		return n.ID + " to turn healthy"
	case n.Etcd != "" && n.Etcd != reconcile.Voting && n.Etcd != reconcile.NoEtcd:
		return n.ID + " to pass its etcd check"
	case n.Phase != node.InService:
		return n.ID + " to enter service"
	}
	return ""
}

// stepsWaiting names a step that has yet to succeed, such as the eviction of a node that the status no longer lists.
func (v View) stepsWaiting(about func(id string) bool) string {
	for _, w := range v.Waiting {
		if id := w.Resource.Name; w.Verb == resource.RunStep && about(id) {
			return fmt.Sprintf("%s: %s", id, w.For)
		}
	}
	return ""
}

// Unsettled says what keeps the cluster from being settled: no refresh is under way, each group has its size, and each node is a healthy member.
func (v View) Unsettled() string {
	if follow.Stale(v.Status, v.Now) {
		return "Fairlead to check the cluster, which it has not done lately"
	}
	for _, g := range v.Refreshing() {
		return "the instance refresh of " + g.Name
	}
	for _, n := range v.Nodes {
		if lack := lacks(n); lack != "" {
			return lack
		}
	}
	for _, g := range v.Live {
		for id, state := range g.Members {
			if n, _ := v.Node(id); n.Lifecycle != state {
				return "Fairlead to see the nodes of " + g.Name + " as they are now"
			}
		}
		if g.Count(snapshot.Lifecycle.InService) != g.Desired {
			return fmt.Sprintf("group %s to reach its size of %d", g.Name, g.Desired)
		}
	}
	if !v.Verdict.Reachable() {
		return "the cluster to serve; it is " + follow.DescribeVerdict(v.Status)
	}
	return v.stepsWaiting(everyNode)
}
