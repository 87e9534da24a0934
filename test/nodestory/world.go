// Package nodestory tells stories to the node planners: a small world, a change to it, and the plan that should follow.
package nodestory

import (
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"

	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// World is a planner's input. It starts as a converged cluster: nodes a and b
// of group cp, at 10.0.0.1 and 10.0.0.2, healthy in the target group api.
type World struct{ node.Input }

func Consent() map[string]string { return map[string]string{names.TagAllow: string(names.Default)} }

func New() *World {
	w := &World{node.Input{
		Cluster: names.Cluster{Deployment: names.Default, Name: "prod"}, Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		Spec:     spec.Spec{State: spec.Active, Nodes: spec.DefaultNodes()},
		Snapshot: snapshot.Members{Groups: snapshot.Is([]snapshot.Group{}), Instances: snapshot.Is([]snapshot.Instance{})},
		Records:  snapshot.Is(node.Records{}),
	}}
	w.Spec.Nodes.AutoScalingGroups, w.Spec.Nodes.LastNodeHold = []string{"cp"}, 8*time.Hour
	w.AddGroup("cp")
	w.Group("cp").Desired, w.Ledger.Served = 2, true
	w.AddPool("api", snapshot.Own)
	for _, id := range []string{"a", "b"} {
		w.Node("cp", id, "InService")
		w.Target("api", id, snapshot.Healthy)
	}
	return w
}

// AddGroup adds a group that has the cluster's hooks.
func (w *World) AddGroup(name string) {
	var hooks []snapshot.Hook
	for _, on := range []snapshot.Transition{snapshot.Launch, snapshot.Terminate} {
		hooks = append(hooks, snapshot.Hook{Name: on.Hook(names.Default), Transition: on, Metadata: "prod", DefaultResult: "CONTINUE", Timeout: 5 * time.Minute})
	}
	w.Snapshot.Groups.Value = append(w.Snapshot.Groups.Value, snapshot.Group{Name: name, Tags: Consent(), Members: map[string]snapshot.Lifecycle{}, Hooks: snapshot.Is(hooks), Refresh: snapshot.Is(snapshot.Refresh{})})
	w.Ledger.Groups = append(w.Ledger.Groups, name)
}

func (w *World) AddPool(name string, role snapshot.Role) *snapshot.Pool {
	tags := Consent()
	if role == snapshot.Own {
		tags = map[string]string{names.TagDeployment: string(names.Default), names.TagCluster: "prod"}
	}
	w.Snapshot.Pools = append(w.Snapshot.Pools, snapshot.Pool{
		Ref: snapshot.PoolRef{Role: role, Key: name}, Exists: snapshot.Is(true), ID: name, Name: name, Tags: tags, Port: 6443, InUse: true, Targets: snapshot.Is([]snapshot.Target{}),
	})
	return w.Pool(name)
}

func (w *World) Pool(name string) *snapshot.Pool {
	return &w.Snapshot.Pools[slices.IndexFunc(w.Snapshot.Pools, func(p snapshot.Pool) bool { return p.Name == name })]
}

func (w *World) Group(name string) *snapshot.Group {
	return &w.Snapshot.Groups.Value[slices.IndexFunc(w.Snapshot.Groups.Value, func(g snapshot.Group) bool { return g.Name == name })]
}

// Instance finds one, or adds it running.
func (w *World) Instance(id string) *snapshot.Instance {
	all := &w.Snapshot.Instances.Value
	if at := slices.IndexFunc(*all, func(i snapshot.Instance) bool { return i.ID == id }); at >= 0 {
		return &(*all)[at]
	}
	*all = append(*all, snapshot.Instance{ID: id, Power: snapshot.Running, IPv4: fmt.Sprint("10.0.0.", len(*all)+1), Tags: map[string]string{}})
	return &(*all)[len(*all)-1]
}

func (w *World) Node(group, id string, state snapshot.Lifecycle) *snapshot.Instance {
	w.Group(group).Members[id] = state
	w.Instance(id).Tags[snapshot.GroupTag] = group
	return w.Instance(id)
}

// Target sets a target's health. With none it removes the target.
func (w *World) Target(pool, id string, health snapshot.Health) {
	targets := &w.Pool(pool).Targets.Value
	*targets = slices.DeleteFunc(*targets, func(t snapshot.Target) bool { return t.ID == id })
	if health != "" {
		*targets = append(*targets, snapshot.Target{ID: id, Port: w.Pool(pool).Port, Health: health})
	}
}

// ByIP makes api a target group of addresses.
func (w *World) ByIP() {
	w.Pool("api").ByIP = true
	for i, t := range w.Pool("api").Targets.Value {
		w.Pool("api").Targets.Value[i].ID = w.Instance(t.ID).IPv4
	}
}

// OnlyNodeLeaves leaves a, healthy and at its terminate hook, alone in the cluster.
func (w *World) OnlyNodeLeaves() {
	delete(w.Group("cp").Members, "b")
	w.Group("cp").Desired = 1
	w.Target("api", "b", "")
	w.Node("cp", "a", "Terminating:Wait")
}

// Plan is the nodes' plan for the world as it is.
func (w *World) Plan() node.Result { return node.Plan(w.Input) }

// After plans, stores the records as a pass would, and lets time pass. It carries out releases only.
func (w *World) After(d time.Duration) {
	result := w.Plan()
	for _, a := range result.Actions {
		if release, ok := a.(plan.Release); ok {
			result.Records = result.Records.WithRelease(release.LifecycleAction, w.Now)
		}
	}
	if w.Records.OK {
		w.Records.Value = result.Records
	}
	w.Now = w.Now.Add(d)
}

// TableDown makes the records unknown.
func (w *World) TableDown() { w.Records = snapshot.Known[node.Records]{} }

// Record edits a node's stored record.
func (w *World) Record(id string, edit func(*node.Record)) {
	if w.Records.Value.Nodes == nil {
		w.Records.Value.Nodes = map[string]node.Record{}
	}
	r := w.Records.Value.Nodes[id]
	edit(&r)
	w.Records.Value.Nodes[id] = r
}

// SpotNotice tells of one that came so long ago.
func (w *World) SpotNotice(id string, age time.Duration) {
	w.Records.Value = w.Records.Value.WithSpotNotice(id, w.Now.Add(-age))
}

var brief = strings.NewReplacer("target-group/", "", "auto-scaling-group/", "", "instance/", "", ":6443", "", ": ", " ", "-hook/", " ")

// Story is a change to the world, and every action and finding that should follow.
type Story = struct {
	Name  string
	Given func(*World)
	Want  string
}

func Tell(t *testing.T, stories []Story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.Name, func(t *testing.T) {
			w := New()
			s.Given(w)
			var got, want []string
			nodes := w.Plan()
			for _, p := range []plan.Plan{nodes.Plan, nodes.PlanGroups().Plan} {
				for _, a := range p.Actions {
					change := a.Change()
					if _, ok := a.(plan.Release); ok {
						change.New = ""
					}
					got = append(got, brief.Replace(change.String()))
				}
				for _, f := range p.Findings {
					if f.Code != finding.TwoNodes { // the usual world has two; TestCapacity covers it
						got = append(got, brief.Replace(string(f.Code)+" "+f.Resource.String()))
					}
				}
			}
			if s.Want != "" {
				want = strings.Split(s.Want, "; ")
			}
			if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
				t.Errorf("the plan (-want +got):\n%s", diff)
			}
		})
	}
}

// ThreeNodes adds c to the usual world, which makes the floor 2.
func (w *World) ThreeNodes() {
	w.Group("cp").Desired = 3
	w.Node("cp", "c", "InService")
	w.Target("api", "c", snapshot.Healthy)
}

func (w *World) Terminating(ids ...string) {
	for _, id := range ids {
		w.Node("cp", id, "Terminating:Wait")
	}
}

func OnThreeNodes(stories []Story) []Story {
	for i, s := range stories {
		stories[i].Given = func(w *World) { w.ThreeNodes(); s.Given(w) }
	}
	return stories
}

// WithSteps turns steps on for three nodes that have passed their checks.
// Only a and b have an agent online, so that a step about either has one node to run on.
func (w *World) WithSteps() {
	w.ThreeNodes()
	w.Spec.Nodes.Steps.Preset = "kubeadm"
	w.Snapshot.Commands = snapshot.Commands{Known: snapshot.Is(steps.Log{}), Online: []string{"a", "b"}}
	w.Snapshot.Unlisted = snapshot.Is([]snapshot.Instance{})
	for _, id := range []string{"a", "b", "c"} {
		w.Instance(id).Tags[names.TagAllow] = string(names.Default)
		w.Ledger.Steps.Nodes = append(w.Ledger.Steps.Nodes,
			etcd.LedgerEntry{ID: id, Member: etcd.Member{Addresses: []string{w.Instance(id).IPv4}, Since: w.Now.Add(-time.Hour), State: etcd.Voting, Group: "cp"}})
	}
}

// Ran adds a command about a node, and lets the time to a retry pass.
func (w *World) Ran(action steps.Action, state steps.State, id string, outcome steps.Outcome) {
	log := &w.Snapshot.Commands.Value
	*log = append(*log, steps.Command{Step: steps.Step{Action: action, State: state, Node: id}, On: "b", Sent: w.Now, Outcome: outcome})
	w.Now = w.Now.Add(10 * time.Second)
}

// TerminatedUnseen ends node a with no hook, as a hardware failure would. EC2 forgets its address.
func (w *World) TerminatedUnseen() {
	const id = "a"
	delete(w.Group("cp").Members, id)
	w.Target("api", id, "")
	*w.Instance(id) = snapshot.Instance{ID: id, Power: snapshot.NotRunning, Terminated: true}
}
