//go:build e2e && linux

package kubeadm_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// roll replaces every node, and wants no connection to fail. meanwhile runs once the refresh has started.
func (c *cluster) roll(what string, client *client, strategy sim.Strategy, meanwhile func()) {
	c.t.Helper()
	old := c.nodes()
	if failed := c.during(what, client, func() {
		if !c.Refresh(rig.Group, strategy) {
			c.t.Fatal("the refresh did not start")
		}
		meanwhile()
		c.awaitEnd(old...)
		c.awaitWhole(len(old))
	}); len(failed) > 0 {
		c.t.Errorf("%s: failed connections: %v", what, failed)
	}
}

func TestKubeadmRollsThreeNodesBothWaysAndAfterADeath(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, spec)
		c.boot(3)
		client, finish := c.writeAndWatch()
		c.roll("launching first", client, sim.LaunchFirst, func() {})

		// The worst node to lose is the leader. Its eviction is kept back until its successor has met the dead member.
		leader := c.awaitNode("a leader", (*machine).leads)
		survivors := slices.DeleteFunc(c.nodes(), func(m *machine) bool { return m == leader })
		failed := c.during("the leader is killed", client, func() {
			c.commands.Lock()
			c.kill(leader)
			successor := c.awaitNode("the successor to wait for etcd", func(m *machine) bool {
				return m != leader && !slices.Contains(survivors, m) && m.says("waiting to join: ") && m.says("check-etcd")
			})
			c.commands.Unlock()
			await(t, "the eviction", func() bool { return !slices.Contains(survivors[0].members(), leader.address) })
			evicted := time.Now()
			await(t, "the successor's member", func() bool { return len(survivors[0].members()) == 3 })
			t.Logf("the successor's member was added %v after the eviction", time.Since(evicted).Round(time.Second))
			c.awaitWhole(3)
			c.same("whether a join of the successor failed", false, successor.says("the join failed"))
		})
		// The writer and the watcher may each have been in a handshake with it.
		if unreachable := c.forwarder.unreachable(); len(failed) > unreachable[leader.id]+2 {
			t.Errorf("%d connections failed, and %s was killed; those routed to a server that was not there: %v", len(failed), leader.id, unreachable)
		}

		c.roll("terminating first", client, sim.TerminateFirst, func() {})
		finish()
		c.same("the number of inits", 1, c.inits())
	})
}

func TestKubeadmRollsOneNodePastALateFailureAndRestoresItsDisk(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, spec)
		only := c.boot(1)[0]
		client, finish := c.writeAndWatch()

		c.lock.Lock()
		c.breakNext = "kube-apiserver"
		c.lock.Unlock()
		c.roll("one node, whose first successor fails late", client, sim.LaunchFirst, func() {
			bad := c.awaitNode("a join to fail late", func(m *machine) bool { return m.says("the join failed after") })
			c.same("the voters", addressesOf(only, bad), only.members())
			await(t, "a write that needs both votes", only.hasQuorum)
			c.same("the bad node's resets", 0, bad.ran(kubeadmReset))
			// The operator takes it out, as fairlead drain does.
			rig.Must(ec2.NewFromConfig(c.Config(sim.Operator)).CreateTags(t.Context(), &ec2.CreateTagsInput{
				Resources: []string{bad.id}, Tags: []ec2types.Tag{{Key: new(names.TagExclude), Value: new("true")}},
			}))
			c.awaitEnd(bad)
		})
		c.lock.Lock()
		c.breakNext = "join"
		c.lock.Unlock()
		c.roll("one node, terminating first, whose successor's join hangs", client, sim.TerminateFirst, func() {})
		c.same("whether the successor finished its join", true, c.nodes()[0].says("kubeadm-node: joined"))
		finish()

		last := c.nodes()[0]
		c.Scale(rig.Group, 0)
		c.awaitEnd(last)
		if !slices.ContainsFunc(c.Snapshots(), func(s sim.Snapshot) bool { return s.Instance == last.id }) {
			t.Fatal("the last node ended with no snapshot")
		}
		restored := c.restore(last)
		c.wantStored(client.seen().written)
		c.same("whether the restored node has the old one's address", false, restored.address == last.address)
		c.boot(2)
	})
}

// restore follows docs/restore.md. The snapshot is a copy of the old machine's disk, as the power cut left it.
func (c *cluster) restore(old *machine) *machine {
	c.Scale(rig.Group, 1)
	m := c.awaitNode("a new node to wait", func(m *machine) bool { return m.says("The cluster exists") })
	m.must("cp -a " + old.disk + " /run/old-disk")
	_, steps, _ := strings.Cut(readText(filepath.Join(root, "docs/restore.md")), "\n## 3.")
	var script string
	for _, block := range strings.Split(steps, "```sh\n")[1:] {
		code, _, _ := strings.Cut(block, "```")
		script += code
	}
	m.must(script)
	return c.awaitWhole(1)[0]
}

func TestKubeadmWithoutStepsARollEndsTheQuorum(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, withoutSteps)
		old := c.boot(1)[0]
		c.Refresh(rig.Group, sim.LaunchFirst)
		c.awaitEnd(old)
		successor := c.nodes()[0]
		c.same("the members", addressesOf(old, successor), successor.members())
		c.same("whether etcd has a quorum", false, successor.hasQuorum())
	})
}

func TestKubeadmWithoutTheDrainConnectionsFail(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, withoutSteps)
		only := c.boot(1)[0]
		client, _ := c.writeAndWatch()
		c.Refresh(rig.Group, sim.TerminateFirst)
		groups := autoscaling.NewFromConfig(c.Config(sim.Operator))
		await(t, "the hook to be released by hand", func() bool {
			_, err := groups.CompleteLifecycleAction(t.Context(), &autoscaling.CompleteLifecycleActionInput{
				AutoScalingGroupName: new(rig.Group), LifecycleHookName: new(names.Default.TerminateHook()),
				InstanceId: &only.id, LifecycleActionResult: new("CONTINUE"),
			})
			return err == nil
		})
		await(t, "the client to count a failed connection", func() bool { return len(client.seen().failed) > 0 })
	})
}
