package promise

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// GraceSweeps is how many sweeps, untouched by passing faults, may end while a node or a finding is still owed.
// The first may have begun before the debt did.
const GraceSweeps = 3

// reportOverdue reports what has been owed for too long, whatever faults there are.
func (c *Checker) reportOverdue() {
	owedSince := map[string]int{}
	due := func(text string, sweeps int) bool {
		since, known := c.owedSince[text]
		if !known {
			since = sweeps
		}
		owedSince[text] = since
		return sweeps-since > GraceSweeps
	}
	for _, text := range c.owedMembers() {
		if !due(text, c.clean) {
			continue
		}
		if _, valid := parse(c.source); !valid || time.Since(c.lastLastingFault) < maxFactAge {
			c.breach(MembershipStandsAlone, "%s", text)
		} else {
			c.breach(EventsAreHints, "%s", text)
		}
	}
	for _, text := range c.owedFindings() {
		if due(text, c.cleanWithTable) {
			c.breach(NothingIsSilent, "%s", text)
		}
	}
	c.owedSince = owedSince
}

func (c *Checker) owedMembers() (owed []string) {
	s := c.spec()
	if !s.managesNodes() {
		return nil
	}
	for _, p := range c.pools {
		if !p.listed || p.Balancer == "" {
			continue
		}
		for _, n := range c.order {
			_, ready := n.Tags[s.Nodes.ReadyTag]
			if n.staying() && n.State == "running" && (ready || s.Nodes.ReadyTag == "") && p.state(n) == "" && !c.registeredByGroup(n, p) && c.mayRegister(n, p) {
				owed = append(owed, fmt.Sprintf("%s is staying, but is not in %s", n.ID, p.Name))
			}
		}
		for _, t := range p.Targets {
			if t.State != "draining" && !c.zoneIsOut && c.mustGo(p, t) {
				owed = append(owed, fmt.Sprintf("%s is not staying, but is still in %s", t.ID, p.Name))
			}
		}
	}
	if c.zoneIsOut {
		return owed
	}
	return slices.Concat(owed, c.owedHooks(), c.owedCancels())
}

// mayRegister is false where Fairlead can't read the node, or lacks the consent to put it in someone else's pool.
func (c *Checker) mayRegister(n *node, p pool) bool {
	if n.Group == "" || n.Zone == c.zoneThatIsOut {
		return !c.zoneIsOut
	}
	return p.own || hasConsent(c.group(n.Group))
}

func (c *Checker) owedHooks() (owed []string) {
	for _, g := range c.groups {
		ours := slices.DeleteFunc(slices.Clone(g.Hooks), func(h sim.Hook) bool { return !ourHook(h) })
		if hasConsent(g) && c.spec().Nodes.names(g) && len(ours) < 2 && time.Since(c.lastTableLoss) > maxFactAge {
			owed = append(owed, g.Name+" lacks a hook")
		}
	}
	for _, h := range c.holds {
		n := c.nodes[h.Instance]
		if !h.End.IsZero() || n == nil || c.createMayBeUnseen() || followsEarlierWait(c.holds, h) || !hasConsent(c.group(h.Group)) {
			continue
		}
		listed := slices.ContainsFunc(c.pools, func(p pool) bool { return p.state(n) != "" })
		unproven := slices.ContainsFunc(c.pools, func(p pool) bool { return p.state(n) != "healthy" && hasHealthyTarget(p.TargetGroup) })
		if h.Hook == terminateHook && !listed && (n.dead() || !n.wasInService && n.firstHealthy.IsZero() || c.floorSurelyMet(n)) ||
			h.Hook == launchHook && !unproven && (c.lastRefresh(h.Group).ID == "" || c.healthyEverywhere(n)) {
			if !c.stepsAtWork() {
				owed = append(owed, fmt.Sprintf("%s holds %s for no reason", h.Hook, n.ID))
			}
		}
	}
	return owed
}

// followsEarlierWait reports whether a hook took an instance again so soon that no look need have come between.
// It then passes for the wait that was already released, and ends by its timeout.
func followsEarlierWait(holds []sim.HookOutcome, h sim.HookOutcome) bool {
	return slices.ContainsFunc(holds, func(o sim.HookOutcome) bool {
		return o.Instance == h.Instance && o.Hook == h.Hook && o.Destination == "AutoScalingGroup" && !o.End.IsZero() && h.Start.Sub(o.End) < maxFactAge
	})
}

// createMayBeUnseen reports whether a target group that does not exist may seem to Fairlead to have just been made.
// For five minutes after a create that got no answer, NotFound proves nothing, so no hook is released early.
func (c *Checker) createMayBeUnseen() bool {
	return time.Since(c.disturbed) < 5*time.Minute && slices.ContainsFunc(c.spec().LoadBalancers, func(b Balancer) bool {
		return slices.ContainsFunc(b.Listeners, func(l Listener) bool {
			return !slices.ContainsFunc(c.pools, func(p pool) bool {
				return p.Tags[tagBalancer] == b.Name && p.Port == l.TargetPort && p.TargetType == b.TargetType
			})
		})
	})
}

func (c *Checker) mustGo(p pool, t sim.Target) bool {
	n := c.nodes[t.Instance]
	switch {
	case c.isAttached(p), n != nil && n.selected && !n.leaving: // a Spot notice shows nowhere if its event is lost
		return false
	case !p.own && (n == nil || !n.selected): // only a note says that it was ours, and the owner's targets look the same
		return false
	case n != nil && n.State == "terminated" && c.isClassic(p): // its health is no longer listed, and ELB drops it unasked
		return false
	case n == nil || n.dead():
		return true
	case !p.own && !c.offered(n): // without consent, a node is drained from Fairlead's own target groups alone
		return false
	case n.terminating() && (!c.turnHasCome(n) || c.stepsAtWork() || time.Since(c.lastTableLoss) < maxFactAge): // a turn needs the table
		return false
	}
	return c.otherHealthy(p, n, 0) && (n.selected || c.resolves())
}

func (c *Checker) isClassic(p pool) bool {
	return slices.ContainsFunc(c.balancers, func(b sim.Balancer) bool { return b.Type == "classic" && b.Name == p.ARN })
}

// offered reports whether a selected node has consent: its group's, or its own if it is selected by its own tags.
func (c *Checker) offered(n *node) bool {
	return hasConsent(c.group(n.Group)) || matches(n.Tags, c.spec().Nodes.InstanceTags) && n.Tags[tagAllow] == deployment
}

// resolves reports whether every selector names something that may be used.
func (c *Checker) resolves() bool {
	want := c.spec().Nodes
	return !slices.ContainsFunc(want.Groups, func(name string) bool { return !hasConsent(c.group(name)) }) &&
		(len(want.InstanceTags) == 0 || slices.ContainsFunc(c.order, func(n *node) bool { return n.selected && n.Group == "" && !n.dead() }))
}

// status is what the checker reads of a cluster's status.
type status struct {
	Checked             time.Time
	State               string
	Converged, Finished bool
	Waiting             []waiting
	Findings            []struct{ Code, Severity, Resource, Cause, Remedy string }
}

type waiting struct {
	Verb, Resource, For string
	Until               time.Time
}

func (c *Checker) status() status { return c.statusOf(c.cluster) }

func (c *Checker) statusOf(cluster string) status {
	if body := c.stack.Items()["status#"+cluster]["body"]; body != c.lastStatusText {
		c.lastStatusText, c.lastStatus = body, status{}
		_ = json.Unmarshal([]byte(body), &c.lastStatus) // one that is missing is empty
	}
	return c.lastStatus
}

func (s status) has(code string) bool {
	for _, f := range s.Findings {
		if f.Code == code && f.Severity != "" && f.Resource != "" && f.Cause != "" && f.Remedy != "" {
			return true
		}
	}
	return false
}

func (c *Checker) owedFindings() (owed []string) {
	causes := c.causes()
	if len(causes) == 0 || c.zoneIsOut {
		return nil
	}
	s := c.status()
	for _, code := range causes {
		// The write that was refused may have been the neighbour's.
		if !s.has(code) && (code != "write-failed" || c.neighbour == "" || !c.statusOf(c.neighbour).has(code)) {
			owed = append(owed, "the status lacks the finding "+code)
		}
	}
	return owed
}

// causes lists the codes of the findings that the truth calls for.
func (c *Checker) causes() (codes []string) {
	s := c.spec()
	add := func(code string, stands bool) {
		if stands {
			codes = append(codes, code)
		}
	}
	_, valid := parse(c.source)
	add("spec-invalid", c.source != "" && !valid)
	if s.State != "active" {
		return codes
	}
	add("spec-missing", c.source == "")
	add("write-failed", time.Since(c.lastRefusedWrite) < maxFactAge+lookEvery)
	add("consent-missing", slices.ContainsFunc(s.Nodes.Groups, func(name string) bool { return c.group(name).Name != "" && !hasConsent(c.group(name)) }))
	add("name-taken", slices.ContainsFunc(s.LoadBalancers, c.nameTaken))
	for _, b := range c.balancers {
		want, listed := s.balancer(entryName(b))
		add("removal-blocked", c.owns(b.Tags) && !c.unprotected(entryName(b)) && (!listed || slices.ContainsFunc(b.Listeners, func(l sim.Listener) bool {
			return c.owns(l.Tags) && l.Tags[tagTemporary] == "" && !want.listens(l.Port)
		})))
	}
	return codes
}

func (c *Checker) nameTaken(want Balancer) bool {
	return slices.ContainsFunc(c.balancers, func(b sim.Balancer) bool { return b.Name == want.AWSName && !c.owns(b.Tags) })
}
