package engine

import (
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/spec"
)

// judge gives the verdict on a look. A look that never got to the balancers shows nothing.
func (p *pass) judge(l look) serving.Result {
	unknown := serving.Result{Verdict: serving.Unknown, Proven: p.ledger.Proven}
	switch {
	case p.parametersErr != nil:
		unknown.Reason = "the spec could not be read"
	case p.ledgerErr != nil:
		unknown.Reason = "the ledger could not be read"
	case p.specLost():
		unknown.Reason = "there is no spec to follow"
	case !p.spec.valid:
		return serving.Result{Verdict: serving.Starting, Reason: "no spec has been accepted"}
	case l.input.Now.IsZero():
		unknown.Reason = "the cluster could not be read"
	default:
		result := serving.Judge(serving.Input{Input: l.input, Size: l.plan.Capacity.Size, Healthy: l.plan.Capacity.Healthy, Proven: p.ledger.Proven})
		if p.spec.ending() {
			result.Proven = p.ledger.Proven // the ledger is about to be deleted
		}
		return result
	}
	return unknown
}

// mayHaveServed is true unless the ledger shows that the cluster never has.
func (p *pass) mayHaveServed() bool {
	return p.ledger.Served || len(p.ledger.Proven) > 0 || p.parametersErr != nil || p.ledgerErr != nil
}

// setVerdict completes a status with its verdict, and with when that raises the alarm.
func (p *pass) setVerdict(s *statusItem, l look) {
	result, before := p.judge(l), p.lastStatus()
	s.Verdict, s.VerdictReason, s.Served = result.Verdict, result.Reason, p.mayHaveServed() && p.spec.State != spec.Absent
	if s.Finished {
		s.Verdict, s.VerdictReason, s.Served = serving.Unknown, "Fairlead no longer looks at it", false
	}
	if s.Served {
		if p.tableErr != nil { // how long it has been unknown is lost, so assume the worst
			before.AlarmFrom = s.Checked
		}
		s.AlarmFrom = s.Verdict.AlarmFrom(before.AlarmFrom, s.Checked)
	}
	s.InFlight = s.InFlight || !s.AlarmFrom.IsZero()
}

// recordVerdict records a change of verdict. Without the table there is no earlier one to compare with.
func (p *pass) recordVerdict(before, now Status) {
	if before.Verdict != now.Verdict && p.tableErr == nil && !now.Finished {
		p.recorder.Record(activity.VerdictChanged{Cluster: p.subject(), From: before.Verdict, To: now.Verdict, Reason: now.VerdictReason})
	}
}

// alarming reports whether a cluster counts towards the no-healthy-target alarm. A status
// that is older than staleAfter shows nothing, whatever kept the sweeps from the cluster.
func (s statusItem) alarming(now time.Time, staleAfter time.Duration) bool {
	return len(outages(s.Findings)) > 0 || !s.AlarmFrom.IsZero() && !now.Before(s.AlarmFrom) || s.Served && now.Sub(s.Checked) > staleAfter
}
