// Package announce works out which events a pass should publish, by comparing what it
// saw with what has been announced already. It is pure: no SDK, no I/O and no clock.
package announce

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/text"
)

// Input is what a pass saw, beside what the last one did.
type Input struct {
	Cluster names.Cluster
	Now     time.Time
	// Partial means that a read failed, so that what is not seen may still be there.
	Partial bool
	// Served means that clients rely on the cluster. Until they do, and once it is being deleted, nothing pages.
	Served bool

	VerdictBefore, Verdict serving.Verdict
	VerdictReason          string
	// Accepted is the version of the spec that has come into effect since the last pass, or 0.
	Accepted int64
	// Stored and StoredAt are the spec's latest write.
	Stored   int64
	StoredAt time.Time

	Findings  []finding.Finding
	Members   node.Input
	Balancers []balancer.Summary
}

// Memory is what has been announced. It is stored with the cluster's status, and so may be lost.
type Memory struct {
	Findings []findingKey `json:"findings,omitempty"`
	// Nodes is nil until a pass has seen the nodes.
	Nodes []string `json:"nodes,omitzero"`
	// Phases are by the successor's name.
	Phases map[string]balancer.Phase `json:"phases,omitempty"`
	// Refused is when the last spec that was refused had been stored. Versions restart at 1 after a delete.
	Refused time.Time `json:"refused,omitzero"`
}

// Changes lists the events for what has changed, causes before their effects, and what to remember of them.
func Changes(before Memory, in Input) ([]events.Published, Memory) {
	a := &announcer{Input: in}
	var next Memory
	next.Refused = a.spec(before.Refused)
	next.Nodes = a.nodes(before.Nodes)
	next.Phases = a.migrations(before.Phases)
	next.Findings = a.findings(before.Findings)
	a.verdict()
	return a.events, next
}

type announcer struct {
	Input
	events []events.Published
}

// add returns the event's detail, for the caller to complete.
func (a *announcer) add(kind events.DetailType, severity finding.Severity, format string, args ...any) *events.Detail {
	summary := Heading(a.Cluster) + text.Printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; "))
	a.events = append(a.events, events.Published{Type: kind, Time: a.Now, Detail: events.Detail{
		Deployment: string(a.Cluster.Deployment), Cluster: a.Cluster.Name, Severity: string(severity), Summary: summary,
	}})
	return &a.events[len(a.events)-1].Detail
}

// Heading is how each summary starts.
func Heading(c names.Cluster) string { return fmt.Sprintf("%s/%s: ", c.Deployment, c.Name) }

// maxText keeps a page short, and ten events far within the size of one call. A spec can have hundreds of errors.
const maxText = 500

func shortened(s string) string {
	if runes := []rune(s); len(runes) > maxText {
		return string(runes[:maxText]) + "..."
	}
	return s
}

func (a *announcer) verdict() {
	if a.Verdict == a.VerdictBefore {
		return
	}
	severity, sentence := finding.Info, "verdict "+string(a.Verdict)
	if a.VerdictReason != "" {
		sentence += ": " + shortened(a.VerdictReason)
	}
	switch a.Verdict {
	case serving.Down:
		severity, sentence = finding.Critical, sentence+". To find the remedy, run: "+a.Cluster.Command("doctor")
	case serving.Degraded, serving.Unknown:
		severity = finding.Warning
	}
	a.add(events.VerdictChanged, severity, "%s", sentence).Verdict =
		&events.VerdictDetail{From: string(a.VerdictBefore), To: string(a.Verdict), Reason: shortened(a.VerdictReason)}
}

func (a *announcer) spec(refused time.Time) time.Time {
	if a.Accepted != 0 {
		a.add(events.SpecAccepted, finding.Info, "spec version %d accepted", a.Accepted).Spec = &events.SpecDetail{Version: a.Accepted}
		refused = time.Time{}
	}
	for _, f := range a.Findings {
		if f.Code == finding.SpecInvalid && a.StoredAt.After(refused) {
			a.add(events.SpecRefused, finding.Warning, "spec refused: %s", shortened(f.Cause)).Spec = &events.SpecDetail{Version: a.Stored, Reason: shortened(f.Cause)}
			return a.StoredAt
		}
	}
	return refused
}

func (a *announcer) migrations(before map[string]balancer.Phase) map[string]balancer.Phase {
	phases := map[string]balancer.Phase{}
	if a.Partial {
		maps.Copy(phases, before)
	}
	for _, b := range a.Balancers {
		if b.Migration == nil {
			continue
		}
		m, from := *b.Migration, before[b.Name]
		if m.Phase == balancer.Unknown { // a failed read is no phase
			m.Phase = from
		}
		if phases[b.Name] = m.Phase; m.Phase == from {
			continue
		}
		severity := finding.Info
		if m.Phase == balancer.Frozen {
			severity = finding.Warning
		}
		a.add(events.MigrationPhaseChanged, severity, "migration from %s to balancer/%s: %s", m.From, b.Name, m.Phase).Migration =
			&events.MigrationDetail{Balancer: b.Name, Replaces: m.From, From: string(from), To: string(m.Phase), WaitingFor: m.WaitingFor}
	}
	return phases
}
