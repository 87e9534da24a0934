package cli

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/forecast"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

var (
	planPairs = flag.Uint64("plans", 20, "how many pairs of specs to plan and apply")
	firstPair = flag.Uint64("plans-from", 0, "the seed of the first pair")
)

// TestThePlanIsTheWholeTruth plans a drawn edit, applies it under traffic, and holds the plan to what the simulator saw.
func TestThePlanIsTheWholeTruth(t *testing.T) {
	var all pairTotals
	for seed := *firstPair; seed < *firstPair+*planPairs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			operateSeeded(t, seed, func(o *operator) { playPair(o, seed, &all) })
			if t.Failed() {
				t.Logf("replay: go test ./pkg/cli -run WholeTruth -plans 1 -plans-from %d", seed)
			}
		})
	}
	t.Logf("%+v", all)
	// A plan that marked everything would pass the checks above.
	if *planPairs >= 20 && (all.Rolled < all.Pairs/5 || all.Marked == 0 || all.OnlyAdding == 0) {
		t.Errorf("the pairs test too little: %+v", all)
	}
}

// TestTheFunctionsHoldWhatThePlanSays stores a drawn edit straight in Parameter Store.
func TestTheFunctionsHoldWhatThePlanSays(t *testing.T) {
	outcomes := map[string]int{}
	for seed := *firstPair; seed < *firstPair+2**planPairs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			operateSeeded(t, seed, func(o *operator) {
				e := drawEdit(o, seed)
				if e.before != "" {
					o.Put(e.before)
					o.comeToRest()
				}
				o.mustRun(e.after, "allow", "prod", "-f", "-")
				time.Sleep(2 * time.Minute)
				var p planReport
				o.stdin = strings.NewReader(e.after)
				o.Check(json.Unmarshal([]byte(o.run("plan", "prod", "-f", "-", "-o", "json").stdout), &p))
				o.Put(e.after)
				time.Sleep(3 * time.Minute)
				specs := rig.Must(o.Engine.Specs(o.T.Context(), rig.Cluster))[0]
				held, accepted := specs.Held != nil, specs.Accepted.Text == e.after || o.Status().Finished
				outcomes[fmt.Sprintf("cuts %t, held %t", len(p.Cuts) > 0, held)]++
				if held != (len(p.Held) > 0) || held == accepted || held && (e.onlyAdds || !strings.Contains(specs.Held.Cause, p.Held[0].String())) {
					o.T.Errorf("%s: the plan holds %v, and the functions %v; accepted: %t\n%s\n%s", e.name, p.Held, specs.Held, accepted, e.before, e.after)
				}
			})
		})
	}
	t.Log(outcomes)
	if *planPairs >= 20 && (outcomes["cuts true, held true"] == 0 || outcomes["cuts false, held false"] == 0) {
		t.Errorf("the pairs test too little: %v", outcomes)
	}
}

type pairTotals struct {
	Pairs, Writes, OnlyAdding, Marked, MarkedAndFailed, Rolled, SafeConnections int
}

func playPair(o *operator, seed uint64, totals *pairTotals) {
	e := drawEdit(o, seed)
	if e.before != "" {
		o.Put(e.before)
		o.comeToRest()
	}
	clients := o.clientsThatGetThrough(e.byRecordOnly)
	portsBefore := o.truePorts()

	o.stdin = strings.NewReader(e.after)
	planned := o.run("plan", "prod", "-f", "-", "-o", "json")
	var p planReport
	if err := json.Unmarshal([]byte(planned.stdout), &p); err != nil {
		o.T.Fatalf("%s: %+v", e.name, planned)
	}
	start, logged := time.Now(), len(o.Log())
	o.stdin = strings.NewReader(e.after)
	applied := o.run("apply", "prod", "-f", "-", "--yes", "--approve", "--no-wait")
	defer func() {
		if o.T.Failed() {
			o.T.Logf("the edit is %q, of:\n%s\n%s", e.name, e.before, applied.stdout)
		}
	}()
	if applied.code != 0 {
		o.T.Fatalf("apply: %s", applied.stderr)
	}
	for line := range strings.Lines(applied.stdout) {
		if utf8.RuneCountInString(line) > 101 && strings.Count(strings.TrimSpace(line), " ") > 0 && !strings.Contains(line, "run: ") || strings.Contains(line, `{"`) {
			o.T.Errorf("this line is too long, or is JSON: %s", line)
		}
	}
	o.comeToRest()

	totals.Pairs++
	totals.Writes += o.checkWritesWerePlanned(p, applied.stdout, start, logged)
	if diff := gocmp.Diff(portsBefore, plannedPorts(p, func(port forecast.Port) *forecast.Path { return port.Before })); diff != "" {
		o.T.Errorf("the ports before (-true +planned):\n%s", diff)
	}
	if diff := gocmp.Diff(o.truePorts(), plannedPorts(p, func(port forecast.Port) *forecast.Path { return port.After })); diff != "" {
		o.T.Errorf("the ports after (-true +planned):\n%s", diff)
	}
	if e.onlyAdds {
		if totals.OnlyAdding++; len(p.Cuts) > 0 || strings.Contains(planned.stdout, `"cuts": true`) {
			o.T.Errorf("an edit that only adds is marked: %v", p.Cuts)
		}
	}
	if len(p.Cuts)+len(p.Risks) == 0 && len(clients) > 0 {
		totals.Rolled++
		o.Refresh(e.rolled, []sim.Strategy{sim.LaunchFirst, sim.TerminateFirst}[seed/uint64(len(planEdits))%2])
		o.MustAwait(90*time.Minute, "the group to settle", func() bool { return o.Settled(e.rolled) })
	}
	cutsNow := slices.ContainsFunc(p.Cuts, func(h forecast.Harm) bool { return h.When == forecast.Now })
	failed := false
	for name, client := range clients {
		counts := client.Stop()
		if failed = failed || counts.Failed > 0; !cutsNow {
			if totals.SafeConnections += counts.Tried; counts.Failed > 0 {
				o.T.Errorf("the plan marked no cut, but for %s: %v", name, counts)
			}
		}
	}
	if len(p.Cuts) > 0 {
		if totals.Marked++; failed {
			totals.MarkedAndFailed++
		}
	}
}

// comeToRest waits until no hold is running, and nothing has been written for longer than any other wait lasts.
func (o *operator) comeToRest() {
	for range 30 {
		start := time.Now()
		time.Sleep(12 * time.Minute)
		held := slices.ContainsFunc(o.Status().Waiting, func(w plan.Wait) bool { return w.Until.After(start) })
		if !held && !slices.ContainsFunc(o.Writes(start), func(c sim.Call) bool { return c.Applied }) {
			return
		}
	}
	o.T.Fatalf("the cluster never came to rest: %+v", o.Status())
}

func (o *operator) clientsThatGetThrough(byRecordOnly bool) map[string]*sim.Traffic {
	clients := map[string]*sim.Traffic{}
	balancers := o.Status().Balancers
	if _, exists := o.Balancer("old"); exists {
		balancers = append(balancers, balancer.Summary{Records: rig.Records[:1], Ports: []balancer.Port{{Port: 443}}})
	}
	for _, b := range balancers {
		hosts := b.Records
		if !byRecordOnly {
			hosts = append(hosts, b.DNSName)
		}
		for _, host := range hosts {
			for _, port := range b.Ports {
				for _, from := range []string{"10.0.255.10", sim.Internet, "198.51.100.9"} {
					clients[fmt.Sprintf("%s:%d from %s", host, port.Port, from)] = o.Connect(sim.Client{Name: host, Port: port.Port, From: from, Every: 5 * time.Second})
				}
			}
		}
	}
	time.Sleep(3 * time.Minute)
	maps.DeleteFunc(clients, func(_ string, c *sim.Traffic) bool { return c.Counts().Failed > 0 && c.Stop().Failed > 0 })
	return clients
}

// checkWritesWerePlanned takes each write's verb and resource from the functions' log and the
// command's output, and checks against the simulator's own record that those leave none out.
func (o *operator) checkWritesWerePlanned(p planReport, output string, start time.Time, logged int) (writes int) {
	planned := map[string]bool{}
	for _, c := range p.Changes {
		planned[fmt.Sprint(c.Verb, " ", c.Resource)] = true
	}
	for _, w := range p.Waiting {
		planned[fmt.Sprint(w.Verb, " ", w.Resource)] = true
	}
	var reported []string
	for _, line := range o.Log()[logged:] {
		onlyReads := line.Action == string(resource.RunStep) && strings.HasPrefix(line.New, "check")
		if line.Action != "" && !onlyReads && resource.Parse(line.Resource).Kind != resource.Parameter {
			reported = append(reported, line.Action+" "+line.Resource)
		}
	}
	for _, match := range regexp.MustCompile(`(?m)^Tagged (\S+):`).FindAllStringSubmatch(output, -1) {
		reported = append(reported, "tag "+match[1])
	}
	for _, write := range reported {
		if !planned[write] {
			o.T.Errorf("the plan did not show: %s", write)
			planned[write] = true
		}
	}
	for _, c := range o.Calls() {
		if c.Write && c.Applied && !c.Start.Before(start) && slices.Contains([]sim.Service{sim.ELB, sim.ELBv2, sim.EC2, sim.AutoScaling, sim.Route53}, c.Service) {
			writes++
		}
	}
	if writes > len(reported) {
		o.T.Errorf("AWS saw %d writes, and only these were reported: %q", writes, reported)
	}
	return writes
}

func describePort(protocol string, admits, nodes []string) string {
	return fmt.Sprint(protocol, " admits ", slices.Compact(slices.Sorted(slices.Values(admits))), " to ", slices.Sorted(slices.Values(nodes)))
}

func plannedPorts(p planReport, side func(forecast.Port) *forecast.Path) map[string]string {
	ports := map[string]string{}
	for _, port := range p.Ports {
		if path := side(port); path != nil {
			ports[fmt.Sprint(resource.Parse(port.Resource).Name, ":", port.Port)] = describePort(string(path.Protocol), path.Admits, path.Nodes)
		}
	}
	return ports
}

var derivedName = regexp.MustCompile(`^fl-prod-(\w+)-\w+$`)

// truePorts reads from the simulator what the plan's table claims.
func (o *operator) truePorts() map[string]string {
	ports := map[string]string{}
	for _, b := range o.Balancers() {
		for _, l := range b.Listeners {
			if l.Tags[names.TagTemporary] != "" {
				continue
			}
			var admits, nodes []string
			for _, g := range o.SecurityGroups() {
				for _, r := range g.Ingress {
					usable := b.IPAddressType == "dualstack" || !strings.Contains(r.Peer, ":")
					if slices.Contains(b.SecurityGroups, g.ID) && r.Protocol == "tcp" && r.From <= l.Port && l.Port <= r.To && usable {
						admits = append(admits, r.Peer)
					}
				}
			}
			for _, target := range l.TargetGroup.Targets {
				if target.State == "healthy" {
					nodes = append(nodes, target.Instance)
				}
			}
			if b.Name == "shared" { // an external target group's balancer is not read
				l.Protocol, admits = "", nil
			}
			ports[fmt.Sprint(derivedName.ReplaceAllString(b.Name, "$1"), ":", l.Port)] = describePort(l.Protocol, admits, nodes)
		}
	}
	return ports
}
