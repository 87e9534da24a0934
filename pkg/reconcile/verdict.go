package reconcile

import (
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/serving"
)

// judge gives the verdict on a look. A look that never got to the balancers shows nothing.
func (p *pass) judge(l look) serving.Result {
	unknown := serving.Result{Verdict: serving.Unknown, Past: p.ledger.Past}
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
		result := serving.Judge(p.servingInput(l))
		if p.spec.ending() {
			result.Past = p.ledger.Past // the ledger is about to be deleted
		}
		return result
	}
	return unknown
}

func (p *pass) servingInput(l look) serving.Input {
	return serving.Input{Input: l.input, Capacity: l.plan.Capacity, Survivors: l.plan.Survivors, Deleting: l.balancers.Deleting, Past: p.ledger.Past}
}

// mayHaveServed is true unless the ledger shows that the cluster never has.
func (p *pass) mayHaveServed() bool {
	return p.ledger.Served || len(p.ledger.Proven) > 0 || p.parametersErr != nil || p.ledgerErr != nil
}

// setVerdict completes a status with its verdict, and with when that raises the alarm.
func (p *pass) setVerdict(s *statusItem, l look) {
	result, before := p.judge(l), p.lastStatus()
	s.Verdict, s.VerdictReason, s.Served = result.Verdict, result.Reason, p.mayHaveServed() && !result.Ended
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
	// A port that is still waiting for its first node is no outage.
	outage := s.Verdict == serving.Down || s.Verdict == serving.Unknown && s.Served && !result.Starting
	for i, f := range s.Findings {
		if f.Code == finding.NoHealthyTarget && !outage {
			s.Findings[i].Severity = finding.Warning
		}
	}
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
	due := !s.AlarmFrom.IsZero() && !now.Before(s.AlarmFrom)
	return s.Served && (due || len(outages(s.Findings)) > 0 || now.Sub(s.Checked) > staleAfter)
}

// alarmInDoubt reports whether the status raises an alarm that another visit may end: it has no verdict,
// or a critical finding in the middle of a change. In a large roll, the cluster's turn can be an hour away.
func (s statusItem) alarmInDoubt() bool {
	return s.Served && s.Verdict == serving.Unknown || s.InFlight && s.criticalFindings() > 0
}
