package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/announce"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	// publishTimeout bounds one cluster's sends. After one that fails, or that takes over slowPublish,
	// an invocation sends no more, so that EventBridge can't use up the time that nodes need.
	publishTimeout = 2 * time.Second
	slowPublish    = time.Second
)

// outbox is the part of a status item that is about published events. An event is stored
// here before it is sent, so that neither a crash nor a failed send loses it.
type outbox struct {
	Announced announce.Memory    `json:"announced,omitzero"`
	Unsent    []events.Published `json:"unsent,omitempty"`
	// SendError is why the last send failed.
	SendError string `json:"sendError,omitempty"`
}

// queueEvents fills a status's outbox, and returns the events that are new in it.
func (p *pass) queueEvents(s *statusItem, before statusItem, l look) (added []events.Published) {
	if p.tableErr != nil { // with nothing to compare with, everything would be news at each sweep
		return nil
	}
	in := announce.Input{
		Cluster: p.Cluster, Now: s.Checked, Partial: len(l.failures) > 0 || p.parametersErr != nil || p.ledgerErr != nil,
		Served: s.Served, VerdictBefore: before.Verdict, Verdict: s.Verdict, VerdictReason: s.VerdictReason,
		Stored: s.Seen.Version, StoredAt: s.Seen.Modified, Findings: s.Findings, Members: l.Input, Balancers: s.Balancers,
	}
	if s.Spec.Modified.After(before.Spec.Modified) {
		in.Accepted = s.Spec.Version
	}
	if s.Finished {
		in.Verdict = before.Verdict
	}
	added, s.Announced = announce.Changes(before.Announced, in)
	s.Unsent = announce.Queue(before.Unsent, added)
	s.setSendError(before.SendError)
	return added
}

// publish sends the outbox of a status that has just been stored, and stores what is left. The pass has done all else by now.
func (p *pass) publish(ctx context.Context, s *statusItem, added []events.Published, asOf time.Time) {
	for _, event := range added {
		p.recorder.Record(activity.Event{Cluster: p.subject(), Published: event})
	}
	if len(s.Unsent) == 0 || p.publishStopped.Load() || ctx.Err() != nil {
		return
	}
	send, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	start, cause := time.Now(), ""
	unsent, err := p.cloud.Publish(send, s.Unsent)
	if err != nil || time.Since(start) > slowPublish {
		p.publishStopped.Store(true)
	}
	if err != nil && ctx.Err() == nil {
		cause = awsclient.Explain(err)
	}
	if len(unsent) == len(s.Unsent) && cause == s.SendError {
		return
	}
	s.Unsent = unsent
	s.setSendError(cause)
	// If this fails, the next pass sends the same events again.
	_ = store.Save(p.cleanup, p.store, store.StatusKey(p.Name), s.normalized(), asOf)
}

// setSendError also keeps the finding that says so.
func (s *statusItem) setSendError(cause string) {
	s.SendError = cause
	s.Findings = slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool { return f.Code == finding.EventsUnsent })
	if cause != "" {
		s.Findings = append(s.Findings, finding.New(finding.EventsUnsent, resource.Cluster.Named(s.Cluster), "%s", cause))
		// A page must not wait for the cluster's next turn.
		s.InFlight = s.InFlight || slices.ContainsFunc(s.Unsent, announce.Pages)
	}
}
