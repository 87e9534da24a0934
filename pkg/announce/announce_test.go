package announce

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

var prod = names.Cluster{Deployment: names.Default, Name: "prod"}

// story passes memory from one pass to the next through JSON, as the table does.
type story struct {
	*testing.T
	stored []byte
}

func (s *story) pass(in Input, want ...events.DetailType) []events.Published {
	s.Helper()
	var before Memory
	_ = json.Unmarshal(s.stored, &before) // nothing is stored at first
	in.Cluster, in.Served = prod, true
	added, next := Changes(before, in)
	s.stored, _ = json.Marshal(next)
	if !slices.EqualFunc(added, want, func(e events.Published, kind events.DetailType) bool { return e.Type == kind }) {
		s.Fatalf("got %+v, want %v", added, want)
	}
	return added
}

// serves is one running node, which an ip target group knows by its address.
func serves(health snapshot.Health) Input {
	in := node.Input{Cluster: prod, Now: time.Unix(1, 0)}
	in.Spec.Nodes.InstanceIDs, in.Spec.Nodes.Max = []string{"i-1"}, 9
	in.Snapshot = snapshot.Members{
		Groups:    snapshot.Is([]snapshot.Group{}),
		Instances: snapshot.Is([]snapshot.Instance{{ID: "i-1", IPv4: "10.0.0.4", Power: snapshot.Running, Tags: map[string]string{names.TagAllow: "fairlead"}}}),
		Pools:     []snapshot.Pool{{Exists: snapshot.Is(true), ByIP: true, Targets: snapshot.Is([]snapshot.Target{{ID: "10.0.0.4", Health: health}})}},
	}
	return Input{Members: in}
}

func TestANodeJoinsWhenHealthyAndLeavesWhenDraining(t *testing.T) {
	s := &story{T: t}
	s.pass(serves(snapshot.Initial))
	s.pass(serves(snapshot.Healthy), events.NodeJoined)
	s.pass(serves(snapshot.Unhealthy))
	s.pass(Input{Partial: true})
	s.pass(serves(snapshot.Healthy))
	drained := serves(snapshot.Draining)
	drained.Members.Snapshot.Instances.Value[0].Tags[names.TagExclude] = "true"
	if left := *s.pass(drained, events.NodeLeft)[0].Detail.Node; left != (events.NodeDetail{ID: "i-1", Reason: "it is tagged fairlead:exclude"}) {
		t.Errorf("it left as %+v", left)
	}
	s.pass(drained)
}

func TestANodeThatServesAtTheFirstLookDoesNotJoin(t *testing.T) {
	s := &story{T: t}
	s.pass(serves(snapshot.Healthy))
	s.pass(serves(snapshot.Draining), events.NodeLeft)
}

func TestAFindingIsOneWhateverItsCauseAndNoFailedReadEndsIt(t *testing.T) {
	stalled := func(cause string) Input {
		return Input{Findings: []finding.Finding{finding.New(finding.RollStalled, resource.Parse("instance/i-1"), "%s", cause)}}
	}
	s := &story{T: t}
	s.pass(stalled("8h left"), events.FindingStarted)
	s.pass(stalled("7h left"))
	s.pass(Input{Partial: true})
	s.pass(stalled("6h left"))
	s.pass(Input{}, events.FindingEnded)
	s.pass(Input{Findings: []finding.Finding{finding.New(finding.TooManyClusters, resource.Parse("deployment/fairlead"), "it has 501")}})
}

func TestAFindingThatTurnsCriticalDoesNotEnd(t *testing.T) {
	hung := finding.New(finding.NodeUnhealthy, resource.Parse("instance/i-1"), "it fails")
	s := &story{T: t}
	s.pass(Input{Served: true, Findings: []finding.Finding{hung}}, events.FindingStarted)
	hung.Severity = finding.Critical
	s.pass(Input{Served: true, Findings: []finding.Finding{hung}}, events.FindingStarted)
	s.pass(Input{Served: true}, events.FindingEnded)
}

func TestEachRefusedVersionIsAnnouncedOnce(t *testing.T) {
	invalid := func(version int64) Input {
		return Input{Stored: version, StoredAt: time.Unix(version, 0), Findings: []finding.Finding{finding.New(finding.SpecInvalid, resource.Parse("parameter/x"), "no")}}
	}
	s := &story{T: t}
	s.pass(invalid(2), events.SpecRefused, events.FindingStarted)
	s.pass(invalid(2))
	s.pass(invalid(3), events.SpecRefused)
	s.pass(invalid(2)) // a stale read
	s.pass(Input{Accepted: 4}, events.SpecAccepted, events.FindingEnded)
}

func migrating(phase balancer.Phase) Input {
	return Input{Balancers: []balancer.Summary{{Name: "next", Migration: &balancer.Migration{From: "classic/old", Phase: phase, WaitingFor: "its hold"}}}}
}

func TestAFailedReadIsNoPhaseOfAMigration(t *testing.T) {
	s := &story{T: t}
	s.pass(migrating(balancer.Holding), events.MigrationPhaseChanged)
	s.pass(migrating(balancer.Unknown))
	s.pass(Input{Partial: true})
	s.pass(migrating(balancer.Holding))
}

func TestASummaryIsOneShortLineOfText(t *testing.T) {
	const odd = "a\x1b[2J\r\n\u009b\u202e%s\""
	f := finding.New(finding.ConsentMissing, resource.Parse("auto-scaling-group/"+odd), "%s", strings.Repeat(odd, 1000))
	in := Input{Findings: []finding.Finding{f}, Verdict: serving.Down, VerdictReason: odd}
	added := (&story{T: t}).pass(in, events.FindingStarted, events.VerdictChanged)
	for _, e := range added {
		summary := e.Detail.Summary
		if !Pages(e) || len(summary) > 2000 || strings.ContainsFunc(summary, func(r rune) bool { return !unicode.IsGraphic(r) }) || !strings.Contains(summary, `a\x1b[2J\r; \u009b\u202e%s"`) {
			t.Errorf("the page is %q", summary)
		}
	}
	if added[0].Detail.Finding.Resource != f.Resource.String() {
		t.Errorf("the resource has become %q", added[0].Detail.Finding.Resource)
	}
}

func TestAFullOutboxKeepsPages(t *testing.T) {
	unsent := []events.Published{{Detail: events.Detail{Severity: "critical"}}}
	for i := range 100 {
		unsent = Queue(unsent, []events.Published{{Detail: events.Detail{Summary: fmt.Sprint(i)}}})
	}
	if len(unsent) != maxUnsent+1 || !Pages(unsent[0]) || unsent[maxUnsent].Detail.Summary != "99" {
		t.Errorf("it holds %+v", unsent)
	}
}

func TestTheManualHasEachFieldOfEachEvent(t *testing.T) {
	page, err := os.ReadFile("../../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	s, invalid := &story{T: t}, []finding.Finding{finding.New(finding.SpecInvalid, resource.Parse("parameter/x"), "no")}
	s.pass(serves(snapshot.Initial))
	s.pass(migrating(balancer.Switching), events.MigrationPhaseChanged)
	for _, e := range slices.Concat(
		s.pass(migrating(balancer.Holding), events.MigrationPhaseChanged),
		s.pass(serves(snapshot.Healthy), events.NodeJoined), s.pass(serves(snapshot.Draining), events.NodeLeft),
		s.pass(Input{Stored: 2, StoredAt: time.Unix(2, 0), Findings: invalid}, events.SpecRefused, events.FindingStarted),
		s.pass(Input{Accepted: 3, VerdictBefore: serving.Serving, Verdict: serving.Down, VerdictReason: "why"}, events.SpecAccepted, events.FindingEnded, events.VerdictChanged),
	) {
		e.Detail.Summary = ""
		encoded, _ := json.Marshal(e.Detail)
		var fields []string
		for _, key := range regexp.MustCompile(`"(\w+)":`).FindAllStringSubmatch(string(encoded), -1) {
			fields = append(fields, "`"+key[1]+"`")
		}
		if common := strings.Join(fields[:4], " "); common != "`deployment` `cluster` `severity` `summary`" {
			t.Errorf("%s starts with %s", e.Type, common)
		}
		if row := fmt.Sprintf("| `%s` | %s: %s |", e.Type, fields[4], strings.Join(fields[5:], ", ")); !strings.Contains(string(page), row) {
			t.Errorf("the manual has no row that starts %s", row)
		}
	}
}
