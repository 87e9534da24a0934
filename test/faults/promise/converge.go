package promise

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/sim"
)

const (
	// MaxSweeps is how many sweeps may run, once the faults have stopped and the groups are still, before the cluster has converged.
	MaxSweeps = 30
	// maxScalingTime is how long the groups may take to be still.
	maxScalingTime = 2 * time.Hour
	// minSweepPause is how many minutes of sweeps are skipped at a time while only a long hold is left.
	minSweepPause = 5 * time.Minute
)

// Converge waits for the cluster to reach what its spec says, and returns how many sweeps that took.
func (c *Checker) Converge(faultsStopped time.Time) (sweeps int) {
	if !c.awaitSettled(maxScalingTime - time.Since(faultsStopped)) {
		defer c.lock()()
		c.breach(FailSafe, "the groups have not finished scaling after %v", maxScalingTime)
		return 0
	}
	start := time.Now()
	unlock := c.lock()
	before := c.all
	unlock()
	for {
		time.Sleep(lookEvery)
		unlock := c.lock()
		c.look()
		sweeps = c.all - before
		s := c.status()
		done := c.finishedConverging(s, start, sweeps >= MaxSweeps)
		unlock()
		if done {
			return sweeps
		}
		// Lost ticks are a fault that the product must bear anyway, and an hour of sweeps is slow to simulate.
		if s.holding() && time.Since(s.Checked) < lookEvery {
			c.stack.Stop(sim.Schedule)
			time.Sleep(min(s.holdLeft()-time.Minute, max(minSweepPause, s.holdLeft()/2)))
			c.stack.Start(sim.Schedule)
		}
	}
}

func (c *Checker) awaitSettled(limit time.Duration) bool {
	for start := time.Now(); !c.groupsSettled(); time.Sleep(lookEvery) {
		if time.Since(start) > limit {
			return false
		}
	}
	return true
}

func (c *Checker) groupsSettled() bool {
	return !slices.ContainsFunc(c.world.Groups(), func(g sim.Group) bool { return !c.world.Settled(g.Name) })
}

func (s status) holdLeft() time.Duration {
	left := openConnections
	for _, w := range s.Waiting {
		left = min(left, time.Until(w.Until))
	}
	return left
}

func (s status) convergedSince(since time.Time) bool {
	return s.Finished || s.Converged && s.Checked.After(since)
}

func (s status) holding() bool { return len(s.Waiting) > 0 && s.holdLeft() > 3*time.Minute }

// finishedConverging reports whether there is nothing more to wait for. At the last call it reports what is still wrong.
func (c *Checker) finishedConverging(s status, start time.Time, last bool) bool {
	convergedSince := s.convergedSince(start) && (c.neighbour == "" || c.statusOf(c.neighbour).convergedSince(start))
	// A pass that was under way may have judged the spec before, and a member that has been removed, or a check that has failed, is a finding until the next check.
	convergedSince = convergedSince && (s.Finished || s.State == c.spec().State) && !s.has("etcd-member-unknown") && !s.has("edit-held") && !s.has("node-unchecked")
	// A target that has changed state since the last pass may give the next one work.
	unseen := !s.Finished && slices.ContainsFunc(c.pools, func(p pool) bool {
		return slices.ContainsFunc(p.Targets, func(t sim.Target) bool { return t.Since.After(s.Checked.Add(-lookEvery)) })
	})
	moving := slices.ContainsFunc(c.pools, func(p pool) bool {
		// An extra listener that was dropped under deletion protection stays as it was, even with a check that no node passes.
		canServe := p.own && p.Balancer != "" && (c.isAPIPool(p) || p.HealthCheck.Path != UnservedPath)
		return slices.ContainsFunc(p.Targets, func(t sim.Target) bool {
			n := c.nodes[t.Instance]
			return t.State == "initial" || t.State == "draining" || canServe && t.State != "healthy" && n != nil && n.staying()
		})
	})
	// The first time that a cluster is seen to serve goes in its ledger.
	moving = moving || c.neighbour != "" && slices.ContainsFunc(c.world.TargetGroups(), func(g sim.TargetGroup) bool {
		return g.Tags[tagCluster] == c.neighbour && slices.ContainsFunc(g.Targets, func(t sim.Target) bool {
			return t.State == "initial" || t.Since.After(c.statusOf(c.neighbour).Checked.Add(-lookEvery))
		})
	})
	// So may a node that has terminated since.
	unseen = unseen || !s.Finished && slices.ContainsFunc(c.order, func(n *node) bool { return n.terminated.After(s.Checked.Add(-lookEvery)) })
	if !last && (!convergedSince || moving || unseen || c.nodeAboutToDie()) {
		return false
	}
	left := c.differences()
	if last {
		if !convergedSince {
			c.breach(StopAnywhere, "not converged after %d sweeps: waiting for %+v", MaxSweeps, s.Waiting)
		}
		if convergedSince && moving && len(left) == 0 {
			c.breach(StopAnywhere, "after %d sweeps, a staying node is not healthy", MaxSweeps)
		}
		for _, b := range left {
			c.breach(b.Promise, "after %d sweeps, %s", MaxSweeps, b.Text)
		}
	}
	return last || len(left) == 0
}

// nodeAboutToDie reports whether a node is yet to die of something that the story did.
func (c *Checker) nodeAboutToDie() bool {
	return slices.ContainsFunc(c.order, func(n *node) bool {
		return !n.SpotNotice.IsZero() && !n.dead() || n.State == "shutting-down" || n.State == "stopping"
	}) || !c.groupsSettled()
}

// CheckSilence lets two sweeps pass, which may write nothing but status and leases. Each finding must be in the log too.
func (c *Checker) CheckSilence(logged func(code string) bool) {
	unlock := c.lock()
	c.silent, c.silentSince = true, time.Now()
	unlock()
	time.Sleep(2 * time.Minute)
	defer c.lock()()
	c.silent = false
	for _, f := range c.status().Findings {
		if !logged(f.Code) {
			c.breach(NothingIsSilent, "the finding %s is not in the log", f.Code)
		}
	}
}

type item struct {
	body string
	at   time.Time
}

func (c *Checker) judgeSilence(call sim.Call) {
	if call.Service != sim.DynamoDB {
		if c.silent {
			c.breach(ConvergedMeansSilent, "%s:%s", call.Service, call.Operation)
		}
		return
	}
	put, ok := call.Input.(*dynamodb.PutItemInput)
	if !ok || !call.Applied {
		return
	}
	key, body := text(put.Item["pk"]), text(put.Item["body"])
	if strings.HasPrefix(key, "status#") || strings.HasPrefix(key, "lease") {
		return
	}
	// Dropping a note or a hold that has run out is work, and can happen only once for each.
	// Two invocations that overlap may both do it.
	last := c.lastItem[key]
	if body == last.body && call.End.Sub(last.at) < maxReadAge {
		return
	}
	// A late event is news: it leaves a note, which the next sweep copies.
	if call.Function != "reconcile" || key == "notes#register#" {
		c.lateEvent = call.End
	}
	news := (strings.HasPrefix(key, "nodes#") || key == "notes#register#") && time.Since(c.lateEvent) < 2*time.Minute
	// An event may have made the last change, and then the next sweep brings the indexes up to date.
	catchingUp := strings.HasPrefix(key, "index#") && !slices.ContainsFunc(c.ended, func(s endedSweep) bool { return s.start.After(c.silentSince) })
	if c.silent && !news && !catchingUp && len(body) >= len(last.body) {
		c.breach(ConvergedMeansSilent, "the item %s went from %s to %s", key, last.body, body)
	}
	c.lastItem[key] = item{body, call.End}
}

func text(value ddbtypes.AttributeValue) string {
	if s, ok := value.(*ddbtypes.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

// CheckReleased waits for a group of a released cluster to be still. Its nodes must then all be behind the balancer.
func (c *Checker) CheckReleased(group, balancer string) {
	c.awaitSettled(maxScalingTime)
	defer c.lock()()
	b, _ := c.world.Balancer(balancer)
	l, built := listenerOn(b, apiPort)
	for _, i := range c.world.Members(group, "InService") {
		if built && !slices.ContainsFunc(l.TargetGroup.Targets, func(t sim.Target) bool { return t.ID == i.ID }) {
			c.breach(FailSafe, "%s is not a target of the released cluster", i.ID)
		}
	}
}
