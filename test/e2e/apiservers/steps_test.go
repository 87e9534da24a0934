//go:build e2e && linux

package apiservers_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

// etcdCluster is three nodes, each with an etcd member and an API server that uses that member alone.
type etcdCluster struct {
	*cluster
	nodes *stacked
}

func newEtcdCluster(t *testing.T, spec string) (c etcdCluster) {
	document := policies.Document(names.Default.BuiltInSteps("kubeadm"))
	c.cluster = startCluster(t, spec, func(w *sim.World, s *servers) func([]sim.Instance) {
		c.nodes = &stacked{etcd: newEtcd(s), nodes: map[string]*node{}}
		t.Cleanup(c.nodes.booting.Wait)
		if err := w.AddDocument(names.Default.BuiltInSteps("kubeadm"), document); err != nil {
			t.Fatal(err)
		}
		w.RunCommands(c.nodes.runCommand)
		w.AddGroup(sim.Group{
			Name: rig.Group, Size: firstNodes, Tags: rig.Consent(), Node: sim.Node{Tags: rig.Consent()}, Subnets: w.AddLoopbackVPC().Private, IPs: nodeAddresses,
		})
		return c.nodes.follow
	})
	return c
}

// whole says that the group is at rest, that its three nodes serve, and that they are etcd's only members and all vote.
func (c etcdCluster) whole() bool {
	hosts := c.nodes.votingHosts()
	if !c.Settled(rig.Group) || !c.serving() || len(hosts) != firstNodes {
		return false
	}
	members := c.nodes.members(hosts[0])
	return slices.Equal(hostsOf(members), hosts) && !slices.ContainsFunc(members, func(m etcdMember) bool { return m.IsLearner })
}

// change does something to the nodes, and waits until some have been replaced and all is whole again. It returns what the client saw meanwhile.
func (c etcdCluster) change(what string, replaced []sim.Instance, start func()) (failed []error) {
	before, began := c.client.seen(), time.Now()
	start()
	for _, old := range replaced {
		c.await(old.ID+" to end", func() bool { now, _ := c.Instance(old.ID); return now.State == "terminated" })
	}
	c.await("three voting members", c.whole)
	after := c.client.seen()
	c.await("another write", func() bool { return len(c.client.seen().written) > len(after.written) })
	var longest time.Duration
	for i := len(before.written); i < len(after.written); i++ {
		longest = max(longest, after.writtenAt[i].Sub(after.writtenAt[i-1]))
	}
	c.t.Logf("%s: %v; %d writes, the longest gap between two %v; %d connections, %d failed; errors from the API: %q", what, time.Since(began).Round(time.Second),
		len(after.written)-len(before.written), longest.Round(time.Millisecond), after.tried-before.tried, len(after.failed)-len(before.failed), after.refused[len(before.refused):])
	return after.failed[len(before.failed):]
}

func TestEtcdKeepsThreeVotersAndEveryWriteThroughRollsAndADeath(t *testing.T) {
	c := newEtcdCluster(t, strings.Replace(spec, "drain:", "steps: kubeadm, drain:", 1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	finish := c.writeAndWatch(ctx)

	for _, strategy := range []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst} {
		if failed := c.change(string(strategy), c.Members(rig.Group), func() { c.Refresh(rig.Group, strategy) }); len(failed) > 0 {
			t.Errorf("%s: failed connections: %v", strategy, failed)
		}
	}

	// The worst node to lose is the leader. Only a sweep records its address, and an event's look does not.
	var leader sim.Instance
	c.await("a leader that the ledger has", func() bool {
		nodes, ledger := c.Members(rig.Group), names.Default.Parameter(names.Ledgers, rig.Cluster)
		if at := slices.IndexFunc(nodes, func(i sim.Instance) bool { return c.nodes.leads(i.IP) }); at >= 0 {
			leader = nodes[at]
		}
		return leader.ID != "" && strings.Contains(c.Parameters(ledger)[ledger], leader.ID)
	})
	failed := c.change("the leader is killed", []sim.Instance{leader}, func() {
		c.nodes.kill(leader.ID)
		c.Terminate(leader.ID)
	})
	// The writer and the watcher may each have been in a handshake with it.
	unreachable := c.forwarder.unreachable()
	if len(failed) > unreachable[leader.ID]+2 || len(unreachable) > 1 {
		t.Errorf("%d connections failed, and %s was killed; those routed to a server that was not there: %v", len(failed), leader.ID, unreachable)
	}

	got := finish()
	if diff := cmp.Diff(got.written, got.watched); diff != "" {
		t.Errorf("the watch did not show each write once and in order (-written +watched):\n%s", diff)
	}
	var stored []string
	c.await("a list of what is stored", func() bool { stored = c.client.list(ctx); return stored != nil })
	if diff := cmp.Diff(slices.Sorted(slices.Values(got.written)), stored); diff != "" {
		t.Errorf("an acknowledged write was lost (-written +stored):\n%s", diff)
	}
	for _, hook := range c.HookOutcomes() {
		if hook.Expired {
			t.Errorf("a hook was not released: %+v", hook)
		}
	}
}

func TestWithoutStepsEtcdRefusesTheSecondSuccessor(t *testing.T) {
	c := newEtcdCluster(t, spec)
	first := c.Members(rig.Group)[0]
	c.Refresh(rig.Group, sim.LaunchFirst)
	c.await("the first node to end", func() bool { now, _ := c.Instance(first.ID); return now.State == "terminated" })
	// etcd also refuses for five seconds after any join, and a node tries once a second.
	var before int
	c.nodes.with(func() { before = c.nodes.refusals })
	c.await("fifteen refusals", func() (enough bool) {
		c.nodes.with(func() { enough = c.nodes.refusals-before >= 15 })
		return enough
	})
	members := hostsOf(c.nodes.members(c.nodes.votingHosts()[0]))
	if want := nodeAddresses[:firstNodes+1]; !slices.Equal(members, want) {
		t.Errorf("the members are %v; want %v, with the dead %s and without the second successor", members, want, first.IP)
	}
}
