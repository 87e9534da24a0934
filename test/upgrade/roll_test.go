package upgrade_test

import (
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// drain is the default of nodes.drain, which the captured specs have.
const drain = 5 * time.Minute

// finishesTheRoll judges outcomes, since today's code may send other steps than the release did, and at other times.
func finishesTheRoll(r *rig.Rig, story string, c capture, u upgrade) {
	if story == "killed" {
		// Connections to a node that died unannounced fail until the balancer has noticed.
		time.Sleep(time.Until(epoch.Add(replaceAt + 2*time.Minute)))
	}
	client := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
	time.Sleep(time.Until(epoch.Add(c.End)))
	awaitEtcdWhole(r)
	convergesUnpaged(r)
	r.Unbroken(client)

	today := writes(r, 0)
	for _, hold := range r.HookOutcomes() {
		if hold.End.Sub(epoch) >= u.At {
			checkHold(r, story, hold, u, c.Writes, today)
		}
	}
	released, cancelled := firstWrite(c.Writes, "CancelInstanceRefresh", ""), firstWrite(today, "CancelInstanceRefresh", "")
	if (released - cancelled).Abs() > leeway {
		r.T.Errorf("the refresh was cancelled at %s, and under the release at %s (0s is never)", cancelled, released)
	}
	sameWrites(r, notOnNodes(changes(c.Writes, u.At)), notOnNodes(changes(today, u.At)))
}

// awaitEtcdWhole fails unless the group's three nodes are soon etcd's only members, and etcd has never lost its quorum.
func awaitEtcdWhole(r *rig.Rig) {
	finished := r.Await(15*time.Minute, func() bool {
		var nodes []string
		for _, node := range r.Members(rig.Group, "InService") {
			nodes = append(nodes, node.ID)
		}
		slices.Sort(nodes)
		voters, whole := r.Voters()
		return r.Settled(rig.Group) && whole && len(nodes) == 3 && slices.Equal(voters, nodes)
	})
	if etcd := r.Etcd(rig.EtcdName); !finished || len(etcd.QuorumLosses) > 0 {
		r.T.Fatalf("etcd has the members %+v, and lost its quorum at %v", etcd.Members, etcd.QuorumLosses)
	}
}

// checkHold fails if a hook was released too soon, or if a drain that the release had begun started again.
func checkHold(r *rig.Rig, story string, hold sim.HookOutcome, u upgrade, release, today []write) {
	end, deregistered := hold.End.Sub(epoch), firstWrite(today, "DeregisterTargets", hold.Instance)
	waited := hold.Start.Sub(epoch) < u.At
	released := firstWrite(release, "CompleteLifecycleAction", hold.Instance, hold.Hook)
	evicted := slices.ContainsFunc(r.Etcd(rig.EtcdName).Evictions, func(e sim.Eviction) bool {
		return e.Instance.ID == hold.Instance && !e.At.After(hold.End)
	})
	// In these two stories the node that goes is dead, or has never served.
	drained := hold.Terminate && story != "killed" && story != "bad-refresh"
	switch {
	case hold.Expired:
		r.T.Errorf("%s of %s timed out", hold.Hook, hold.Instance)
	case waited && (!drained || deregistered < u.At) && end < released-leeway:
		r.T.Errorf("%s of %s ended at %s, and under the release only at %s", hold.Hook, hold.Instance, end, released)
	case drained && (!evicted || end < deregistered+drain):
		r.T.Errorf("%s was deregistered at %s and let go at %s; evicted by then: %t", hold.Instance, deregistered, end, evicted)
	case drained && deregistered < u.At && end > released+leeway:
		r.T.Errorf("%s, which was draining, was let go at %s, and under the release at %s", hold.Instance, end, released)
	}
}

// firstWrite is the time of the first write of an operation whose input has these texts, or 0.
func firstWrite(all []write, operation string, texts ...string) time.Duration {
	for _, w := range all {
		lacks := func(text string) bool { return !strings.Contains(string(w.Input), text) }
		if strings.HasSuffix(w.Operation, ":"+operation) && !slices.ContainsFunc(texts, lacks) {
			return w.At
		}
	}
	return 0
}

// notOnNodes leaves out the writes that move a node, or end a refresh.
func notOnNodes(all []write) []write {
	return slices.DeleteFunc(all, func(w write) bool {
		return slices.Contains([]string{
			"elbv2:RegisterTargets", "elbv2:DeregisterTargets", "autoscaling:CompleteLifecycleAction", "autoscaling:CancelInstanceRefresh",
		}, w.Operation)
	})
}
