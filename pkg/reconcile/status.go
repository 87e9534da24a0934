package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

// Status is a cluster as its last pass saw it.
type Status struct {
	Cluster string     `json:"cluster"`
	Checked time.Time  `json:"checked"`
	State   spec.State `json:"state,omitempty"`
	// Verdict says whether clients can reach the API: serving, degraded, down, unknown or starting.
	Verdict serving.Verdict `json:"verdict,omitempty"`
	// VerdictReason says why it is not serving.
	VerdictReason string `json:"verdictReason,omitempty"`
	// Spec is the write of the spec that is in effect, and Seen the latest that was read. They differ while that one is refused.
	Spec store.Revision `json:"spec"`
	Seen store.Revision `json:"seen"`
	// Converged means that all was read, and that nothing is left to do or to wait for.
	Converged bool `json:"converged"`
	// Ready means that each listener and external pool has a healthy node.
	Ready bool `json:"ready"`
	// Finished means that a released or absent cluster is no longer Fairlead's.
	Finished  bool               `json:"finished"`
	Balancers []balancer.Summary `json:"balancers"`
	External  []External         `json:"external"`
	// UnknownTargets are the target groups and Classic balancers whose targets could not be read, and so are listed as none.
	UnknownTargets []string          `json:"unknownTargets,omitempty"`
	Waiting        []plan.Wait       `json:"waiting"`
	Findings       []finding.Finding `json:"findings"`
	// Nodes is empty, and Capacity is left out, if the Auto Scaling groups could not be read.
	Nodes    []Node        `json:"nodes,omitzero"`
	Capacity node.Capacity `json:"capacity,omitzero"`
	// Groups are the names of the selected Auto Scaling groups.
	Groups []string `json:"groups,omitempty"`
}

// External is someone else's target group or Classic balancer, and its targets.
type External struct {
	Resource string            `json:"resource"`
	Targets  []snapshot.Target `json:"targets"`
}

// statusItem is the table's item: the status, and what the next sweep needs to order its work.
type statusItem struct {
	Status
	outbox
	// Fingerprint is the nodes' states at the start of the last sweep that got to the cluster.
	Fingerprint string `json:"fingerprint,omitempty"`
	// InFlight means that another look soon is likely to find something to do.
	InFlight bool `json:"inFlight,omitempty"`
	// BalancersUnsettled means that a read had failed, or that something was left to do or to wait for in its balancers.
	BalancersUnsettled bool              `json:"balancersUnsettled,omitempty"`
	Repairs            []balancer.Repair `json:"repairs,omitempty"`
	// Digest is of the ledger and the accepted spec as the pass left them.
	Digest string `json:"digest,omitempty"`
	// Served means that losing the cluster would be an outage, and AlarmFrom is when its verdict starts to count as one.
	Served    bool      `json:"served,omitempty"`
	AlarmFrom time.Time `json:"alarmFrom,omitzero"`
}

// saveStatus turns a pass's last look into its status, and stores that.
func (p *pass) saveStatus(ctx context.Context, l look) (statusItem, error) {
	if outOfTime(ctx, l.failures) || p.parametersErr != nil && ctx.Err() != nil {
		return statusItem{}, awsclient.ErrOutOfTime
	}
	p.dropNotes(ctx)
	finished := l.finished() && p.leased
	if finished {
		if err := p.deleteState(p.cleanup); err != nil {
			p.storeFailed(p.parameterID(names.Accepted), err)
			finished = false
		}
	}
	before := p.lastStatus()
	s := p.status(l)
	s.Finished, s.Fingerprint = finished, before.Fingerprint
	if p.fingerprint != "" && len(l.failures) == 0 {
		s.Fingerprint = p.fingerprint
	}
	s.Digest = p.digest()
	if p.parametersErr != nil {
		s.State, s.Spec, s.Seen, s.Digest = before.State, before.Spec, before.Seen, before.Digest
	}
	if !s.Ready && (p.parametersErr != nil || len(l.failures) > 0) { // a failed read must not end an alarm
		s.Findings = append(s.Findings, outages(before.Findings)...)
	}
	if before.Spec.Equal(s.Spec) { // what follows an edit is no repair
		var recurring []finding.Finding
		s.Repairs, recurring = balancer.Recurring(append(before.Repairs, p.repairs...), s.Checked)
		s.Findings = append(s.Findings, recurring...)
	}
	if finished {
		s.Findings, s.Converged, s.InFlight = nil, true, false
	}
	p.setVerdict(&s, l)
	added := p.queueEvents(&s, before, l)
	asOf := p.read // without the lease, a pass that began later may already know better
	if p.leased {
		asOf = s.Checked
	}
	if err := store.Save(p.cleanup, p.store, store.StatusKey(p.Name), s.normalized(), asOf); err == nil {
		p.recordVerdict(before.Status, s.Status)
		p.publish(ctx, &s, added, asOf)
	} else if !errors.Is(err, store.ErrOutdated) {
		if !s.AlarmFrom.IsZero() {
			s.AlarmFrom = s.Checked // a wait that can't be stored would never end
		}
		s.Findings = append(s.Findings, tableFinding(p.Cluster, err))
	}
	s = s.normalized()
	p.report(s.Findings...)
	return s, nil
}

// normalized gives scripts empty lists rather than nulls.
func (s statusItem) normalized() statusItem {
	s.Verdict = cmp.Or(s.Verdict, serving.Unknown) // no pass has got to it, or an earlier release stored it
	s.Findings = append([]finding.Finding{}, finding.Sorted(s.Findings)...)
	s.Balancers, s.External = append([]balancer.Summary{}, s.Balancers...), append([]External{}, s.External...)
	s.Waiting, s.Nodes = append([]plan.Wait{}, s.Waiting...), append([]Node{}, s.Nodes...)
	return s
}

func (p *pass) status(l look) statusItem {
	s := statusItem{Status: Status{
		Cluster: p.Name, Checked: time.Now().UTC(), State: p.spec.State, Spec: p.spec.revision, Seen: p.source.Revision,
		Ready: l.balancers.Serving, Balancers: l.balancers.Summaries, Nodes: l.nodes(), Capacity: l.plan.Capacity, Groups: l.groupNames(),
		Waiting: slices.Concat(l.plan.Waiting, l.groups.Waiting, l.balancers.Waiting), Findings: p.findings(l),
	}}
	for _, pool := range l.Snapshot.Pools {
		if !pool.Targets.OK && (pool.Exists.Value || !pool.Exists.OK) {
			s.UnknownTargets = append(s.UnknownTargets, pool.String())
		}
		if pool.Ref.Role != snapshot.Own && pool.Exists.Value {
			s.External = append(s.External, External{pool.String(), append([]snapshot.Target{}, pool.Targets.Value...)})
		}
		if pool.Ref.Role == snapshot.External && snapshot.Count(pool.Targets.Value, snapshot.Healthy) == 0 {
			s.Ready = false
		}
		// Health is about to change, and status should show it.
		s.InFlight = s.InFlight || snapshot.Count(pool.Targets.Value, snapshot.Initial)+snapshot.Count(pool.Targets.Value, snapshot.Draining) > 0
	}
	pending := slices.DeleteFunc(l.actions(), p.stepRefused) // which is a finding, and no work in flight
	for _, a := range pending {
		err := p.tried[a.Change()]
		s.InFlight = s.InFlight || err == nil || awsclient.Transient(err)
	}
	failed := len(l.failures)+len(p.storeFailures)+len(p.unjudged) > 0 || p.parametersErr != nil || p.tableErr != nil || p.ledgerErr != nil
	_, held := p.held() // whose approval, if its event is lost, should not wait for the cluster's turn
	s.InFlight = s.InFlight || failed || held || len(s.Waiting) > 0
	s.BalancersUnsettled = !p.spec.valid || failed || len(l.balancers.Actions)+len(l.balancers.Waiting) > 0
	s.Converged = p.spec.valid && !failed && len(pending)+len(s.Waiting) == 0
	return s
}

// actions lists what a look's plans would change. A heartbeat changes nothing.
func (l look) actions() (all []activity.Planned) {
	for _, a := range slices.Concat(l.plan.Actions, l.groups.Actions) {
		if _, isHeartbeat := a.(plan.Heartbeat); !isHeartbeat {
			all = append(all, a)
		}
	}
	for _, a := range l.balancers.Actions {
		all = append(all, a)
	}
	return all
}

func (p *pass) findings(l look) []finding.Finding {
	findings := slices.Concat(p.specFindings(), p.storeFailures, p.fleetFindings, readFindings(l.failures),
		l.plan.Findings, l.groups.Findings, l.balancers.Findings,
		p.memberWriteFindings(l.memberLook), writeFindings(p, l.groups.Actions), writeFindings(p, l.balancers.Actions))
	if p.tableErr != nil {
		findings = append(findings, tableFinding(p.Cluster, p.tableErr))
	}
	return finding.Sorted(findings)
}

// Statuses returns the stored status of some clusters, or of every cluster that
// has a spec if none is named. Checked is zero for one that no pass has got to.
func (e *Engine) Statuses(ctx context.Context, clusters ...string) ([]Status, error) {
	if len(clusters) == 0 {
		var err error
		if clusters, err = e.listClusters(ctx); err != nil {
			return nil, err
		}
	}
	var keys []store.Key
	for _, cluster := range clusters {
		keys = append(keys, store.StatusKey(cluster))
	}
	items, err := e.store.Read(ctx, keys...)
	if err != nil {
		return nil, err
	}
	statuses := make([]Status, len(clusters))
	for i, cluster := range clusters {
		statuses[i] = store.Decode[statusItem](items, keys[i]).normalized().Status
		statuses[i].Cluster = cluster
		if s := &statuses[i]; !s.Checked.IsZero() && !s.Finished && time.Since(s.Checked) > serving.StaleAfter {
			s.Verdict, s.VerdictReason = serving.Unknown, "no pass has checked it lately"
		}
	}
	return statuses, nil
}
