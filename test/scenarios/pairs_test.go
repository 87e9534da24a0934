package scenarios

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/test/rig"
	"github.com/fairlead/fairlead/test/specgen"
)

var specPairs = flag.Uint64("pairs", 8, "how many pairs of specs to draw")

func TestAnEditEndsWhereItsSpecAloneWould(t *testing.T) {
	t.Parallel()
	for seed := range *specPairs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			alone, edited := playSpecs(t, seed, 1), playSpecs(t, seed, 0, 1)
			explained := false
			for _, line := range slices.Concat(alone.beyond(edited, "lacks "), edited.beyond(alone, "keeps ")) {
				if explained = edited.explains(line); !explained {
					t.Errorf("no finding says why the edited account %s", line)
				}
			}
			if t.Failed() {
				t.Logf("findings: %v\nspecs:\n%s", edited.findings, strings.Join(edited.specs, "---\n"))
			}
			t.Log("ended apart, with a finding:", explained)
		})
	}
}

// specsOutcome is where a run of specs ended.
type specsOutcome struct {
	specs, facts []string
	findings     []finding.Finding
}

func playSpecs(t *testing.T, seed uint64, edits ...int) (out specsOutcome) {
	rig.Run(t, seed, func(r *rig.Rig) {
		account := specgen.Furnish(r.World, rig.Group, r.Zone, rig.Records)
		r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: account.Node})
		var last spec.Spec
		var clients []*sim.Traffic
		for i, edit := range edits {
			text := rig.Must(account.Spec(seed, edit))
			out.specs = append(out.specs, text)
			last, _, _ = spec.Parse([]byte(text))
			if i > 0 {
				clients = clientsThatGetThrough(r)
			}
			r.PutApproved(text)
			time.Sleep(time.Minute)
			r.Until(3*time.Hour, "convergence", func(s reconcile.Status) bool { return s.Converged })
			time.Sleep(6 * time.Minute) // for the targets to be checked
			r.Until(3*time.Hour, "convergence", func(s reconcile.Status) bool { return s.Converged })
		}
		var during []sim.Counts
		for _, client := range clients {
			during = append(during, client.Counts())
		}
		r.Silent()
		// Without cross-zone routing, a zone that is given up has nothing for the clients that have cached its address.
		// The plan marks that edit as cutting traffic.
		cuts := !last.LoadBalancers[0].CrossZone && slices.ContainsFunc(r.Log(), func(l rig.Line) bool {
			return l.Action == "set-subnets" && l.Resource == "balancer/api" && len(l.New) < len(l.Old)
		})
		for i, client := range clients {
			if stillAdmitted := client.Stop().Failed == during[i].Failed; stillAdmitted && during[i].Failed > 0 && !cuts {
				r.T.Errorf("the edit broke a path that both specs have: %v\n%s", during[i], strings.Join(out.specs, "---\n"))
			}
		}
		out.facts, out.findings = factsThatMatter(r, last), r.Status().Findings
	})
	return out
}

func clientsThatGetThrough(r *rig.Rig) (clients []*sim.Traffic) {
	for _, l := range r.Live("api").Listeners {
		for _, from := range []string{"10.0.255.10", sim.Internet} {
			clients = append(clients, r.Connect(sim.Client{Name: r.Endpoint("api"), Port: l.Port, From: from, Every: 3 * time.Second}))
		}
	}
	time.Sleep(time.Minute)
	return slices.DeleteFunc(clients, func(c *sim.Traffic) bool { return c.Counts().Failed > 0 })
}

// factsThatMatter leaves out of the account's dump what is meant to depend on its past.
func factsThatMatter(r *rig.Rig, last spec.Spec) []string {
	facts := strings.Split(r.Dump(), "\n")
	for _, b := range last.LoadBalancers {
		name := names.Cluster{Deployment: names.Default, Name: rig.Cluster}.Balancer(b.Name)
		for i, fact := range facts {
			switch live, _ := r.Balancer(name); {
			case !strings.Contains(fact, "-balancer "+name):
			case b.AccessLogs == nil && regexp.MustCompile(`access_logs\.s3\.(bucket|prefix)`).MatchString(fact):
				facts[i] = "" // AWS remembers where logs last went
			case len(b.Subnets) == 0 && strings.Contains(fact, " in [subnet-"):
				facts[i] = fmt.Sprint(fact[:strings.Index(fact, "[")], slices.Sorted(slices.Values(live.Zones))) // a subnet in use stays
			}
		}
	}
	return facts
}

func (o specsOutcome) beyond(other specsOutcome, verb string) (lines []string) {
	for _, fact := range o.facts {
		if !slices.Contains(other.facts, fact) {
			lines = append(lines, verb+fact)
		}
	}
	return lines
}

// explains reports whether a finding says that the thing which a line is about was not changed.
func (o specsOutcome) explains(line string) bool {
	return slices.ContainsFunc(o.findings, func(f finding.Finding) bool {
		kind, name, _ := strings.Cut(f.Resource.String(), "/")
		name, _, _ = strings.Cut(name, ":")
		about := strings.Contains(line, "fl-prod-"+name+"-") || strings.Contains(line, "fairlead/prod/"+name)
		switch {
		case f.Code != finding.ImmutableChange && f.Code != finding.RemovalBlocked:
			return false
		case kind == "record":
			return strings.Contains(line, "record ") && strings.Contains(line, name)
		case strings.Contains(f.Cause, "it keeps subnet-"), strings.Contains(f.Cause, "Elastic IP"):
			return about && strings.Contains(line, " in [")
		}
		return about
	})
}
