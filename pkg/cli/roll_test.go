package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// controlPlane is one way to lay nodes out.
type controlPlane struct {
	name   string
	groups []sim.Group
	// nodes is more of the spec's nodes section.
	nodes string
}

func etcdGroup(name string, size int, zones ...string) sim.Group {
	return sim.Group{Name: name, Size: size, Zones: zones, Tags: rig.Consent(), Node: rig.EtcdNode()}
}

func volumeGroup(name, zone string) sim.Group {
	return sim.Group{Name: name, Size: 1, Zones: []string{zone}, Tags: rig.Consent(), MixedInstances: true, Node: sim.Node{NeedsVolume: true}}
}

var (
	oneGroup      = controlPlane{name: "one group", groups: []sim.Group{etcdGroup(rig.Group, 3)}}
	groupEachZone = controlPlane{name: "a group for each zone", groups: []sim.Group{etcdGroup("a", 1, sim.ZoneA), etcdGroup("b", 1, sim.ZoneB), etcdGroup("c", 1, sim.ZoneC)}}
	oneNode       = controlPlane{name: "one node", groups: []sim.Group{etcdGroup(rig.Group, 1)}}
	ownVolumes    = controlPlane{"successors need the old volumes", []sim.Group{volumeGroup("a", sim.ZoneA), volumeGroup("b", sim.ZoneB), volumeGroup("c", sim.ZoneC)}, ", lastNodeHold: 0, steps: none"}
)

func goodImage(*sim.Node)  {}
func badImage(n *sim.Node) { n.Sick = true }

// bootLayout gives each group's template a version 2, which the group does not use yet. It returns the nodes, and a client.
func (o *operator) bootLayout(l controlPlane, version2 func(*sim.Node)) (ids []string, client *sim.Traffic) {
	var groups []string
	for _, g := range l.groups {
		ids, groups = append(ids, o.AddGroup(g)...), append(groups, g.Name)
		o.AddTemplateVersion(g.Name, version2)
	}
	o.Boot(fmt.Sprintf("nodes: {autoScalingGroups: [%s]%s}\nloadBalancers: [{name: api}]\n", strings.Join(groups, ", "), l.nodes))
	o.expect(0, "wait prod --for settled")
	return ids, o.Connect(sim.Client{Name: o.Endpoint("api")})
}

// expect runs a command line, and fails unless it has the exit code and prints each text.
func (o *operator) expect(code int, line string, texts ...string) result {
	o.T.Helper()
	got := o.run(strings.Fields(line)...)
	printed := strings.Join(strings.Fields(got.stdout+got.stderr), " ")
	if got.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(printed, text) }) {
		o.T.Fatalf("%s: want exit code %d and %q, got %d:\n%s%s", line, code, texts, got.code, got.stdout, got.stderr)
	}
	return got
}

// printedCommand is the command with that verb which a run has offered, without the word fairlead.
func (o *operator) printedCommand(r result, verb string) string {
	o.T.Helper()
	found := regexp.MustCompile(`: fairlead (` + verb + ` [\w -]+)`).FindStringSubmatch(r.stdout + r.stderr)
	if found == nil {
		o.T.Fatalf("no %s command is offered:\n%s%s", verb, r.stdout, r.stderr)
	}
	return found[1]
}

// atRestOn fails unless each group is at rest on a version, with that many refreshes behind it, and etcd is whole and always was.
func (o *operator) atRestOn(version, refreshes int) {
	o.T.Helper()
	var members []string
	for _, g := range o.Groups() {
		if !o.Settled(g.Name) || g.TemplateVersion != fmt.Sprint(version) || len(o.Refreshes(g.Name)) != refreshes {
			o.T.Errorf("group %s: settled %t, version %s, refreshes %+v", g.Name, o.Settled(g.Name), g.TemplateVersion, o.Refreshes(g.Name))
		}
		for _, n := range o.Members(g.Name) {
			if n.TemplateVersion != version || !n.Serving {
				o.T.Errorf("%s runs version %d; serving: %t", n.ID, n.TemplateVersion, n.Serving)
			}
			if n.Etcd != "" {
				members = append(members, n.ID)
			}
		}
	}
	slices.Sort(members)
	if voters, whole := o.Voters(); !whole || !slices.Equal(voters, members) || len(o.Etcd(rig.EtcdName).QuorumLosses) > 0 {
		o.T.Errorf("the nodes are %v, and etcd is %+v", members, o.Etcd(rig.EtcdName))
	}
}

func (o *operator) wroteNothing() {
	o.T.Helper()
	for _, c := range o.Calls() {
		if c.Write && strings.HasPrefix(c.Caller, "cli/") {
			o.T.Errorf("the command called %s", c.Operation)
		}
	}
}

// inLayouts runs a story on another seed in each layout, since the simulator decides by seed what AWS leaves open.
func inLayouts(t *testing.T, story func(*operator, controlPlane), layouts ...controlPlane) {
	for i, l := range layouts {
		t.Run(l.name, func(t *testing.T) { operateSeeded(t, uint64(i%2+1), func(o *operator) { story(o, l) }) })
	}
}

const toVersion2 = "roll prod --yes --launch-template-version 2"

func TestRollTakesEachLayoutToANewVersion(t *testing.T) {
	inLayouts(t, func(o *operator, l controlPlane) {
		ids, client := o.bootLayout(l, goodImage)
		got := o.expect(0, toVersion2, ids[0]+" "+l.groups[0].Name+" 1 -> 2", ids[0]+" (version 1) is Draining", "Every node of cluster prod is current and healthy.")
		o.atRestOn(2, 1)
		o.Unbroken(client)
		if strings.Contains(got.stderr, "node-unhealthy") || strings.Contains(got.stderr, "roll-stalled") {
			o.T.Errorf("a good roll paged:\n%s", got.stderr)
		}
		if strings.Contains(got.stdout+got.stderr, "\x1b") {
			o.T.Error("a pipe got an escape sequence")
		}
		o.expect(0, toVersion2, "No node is behind")
		o.atRestOn(2, 1)
	}, oneGroup, groupEachZone, oneNode, ownVolumes)
}

func TestRollToABadImageFailsAndLeavesTheGoodNodes(t *testing.T) {
	inLayouts(t, func(o *operator, l controlPlane) {
		ids, client := o.bootLayout(l, badImage)
		got := o.expect(1, toVersion2+" -o json", "fails its health check: Target.FailedHealthChecks", "has ended as Cancelled", "is on version 1")
		var result rolled
		if o.Check(json.Unmarshal([]byte(got.stdout), &result)); result.Outcome != "failed" || !strings.Contains(result.Cause, "it never turned healthy") {
			o.T.Errorf("outcome %q, cause %q", result.Outcome, result.Cause)
		}
		o.expect(0, "wait prod --for settled", ids...)
		o.expect(0, o.printedCommand(got, "roll"), "No node is behind")
		o.atRestOn(1, 1)
		o.Unbroken(client)
	}, oneGroup, groupEachZone, oneNode)
}

func TestRollToABadImageThatNeedsTheOldVolumeStopsAtOneNode(t *testing.T) {
	operate(t, func(o *operator) {
		_, client := o.bootLayout(ownVolumes, badImage)
		o.expect(1, toVersion2, "error: roll-stalled")
		o.Unbroken(client)
	})
}

func TestRollReplacesOnlyWhatIsBehindUnlessToldAll(t *testing.T) {
	operate(t, func(o *operator) {
		g := etcdGroup(rig.Group, 3)
		g.TemplateVersion = "$Latest"
		ids, client := o.bootLayout(controlPlane{groups: []sim.Group{g}}, goodImage)
		o.expect(0, "replace prod --yes "+ids[0])
		current := o.Members(rig.Group)[2].ID
		o.stdin, o.typing = strings.NewReader("y\n"), true
		o.expect(0, "roll prod", "Replacing 2 nodes", "Roll cluster prod? [y/N]")
		if o.Members(rig.Group)[0].ID != current {
			o.T.Errorf("%s was current, and was replaced", current)
		}
		o.expect(0, "roll prod --all --yes", "Replacing 3 nodes")
		if n, _ := o.Instance(current); n.State != "terminated" {
			o.T.Errorf("--all left %s", current)
		}
		o.Unbroken(client)
	})
}

func TestRollKilledAtAnyCallStartsNoSecondRoll(t *testing.T) {
	// Each kill is one call later, until a run has made a whole poll. Then the kills are minutes apart.
	inLayouts(t, func(o *operator, l controlPlane) {
		_, client := o.bootLayout(l, goodImage)
		const line = toVersion2 + " --all"
		for at, polls := int32(1), 0; polls < 2; at++ {
			ctx, kill := context.WithCancel(o.T.Context())
			var calls atomic.Int32
			stop := o.Observe(func(c sim.Call) {
				// A write is always a run's last call, so that each of the groups is left started once, and the next not.
				if strings.HasPrefix(c.Caller, "cli/") && (calls.Add(1) == at || c.Write) {
					kill()
				}
			})
			o.ctx = ctx
			if got := o.expect(1, line); strings.Contains(got.stderr, "Only the watching has stopped") && strings.Contains(got.stderr, "(version ") {
				polls++
			}
			stop()
			kill()
		}
		o.ctx = nil
		for o.run(strings.Fields(line+" --timeout 2m")...).code != 0 {
			if !slices.ContainsFunc(o.Groups(), func(g sim.Group) bool { return !o.Settled(g.Name) }) {
				break // the roll has ended unwatched, and --all would now be a new request
			}
		}
		o.expect(0, toVersion2)
		o.atRestOn(2, 1)
		o.Unbroken(client)
	}, groupEachZone, ownVolumes)
}

func TestRollSurvivesALostReplyAndStaleReads(t *testing.T) {
	operate(t, func(o *operator) {
		o.bootLayout(oneGroup, goodImage)
		o.expect(0, "roll prod --all --yes")
		var lost atomic.Bool
		o.Intercept(func(c sim.Call) (f sim.Fault) {
			if f.LoseReply = c.Operation == "StartInstanceRefresh" && !lost.Swap(true); c.Operation == "DescribeInstanceRefreshes" {
				f.Stale = 20 * time.Second
			}
			return f
		})
		o.expect(0, "roll prod --all --yes", "is Draining")
		o.atRestOn(1, 2)
	})
}

func TestRollFollowsARefreshThatSomeoneElseStarted(t *testing.T) {
	operate(t, func(o *operator) {
		_, client := o.bootLayout(oneGroup, goodImage)
		o.SetTemplate(rig.Group, goodImage)
		o.Refresh(rig.Group, sim.TerminateFirst)
		o.expect(1, toVersion2, "group cp is already rolling to version 3")
		o.expect(0, "status prod", "Refresh of cp to version 3: InProgress", "old, ami-", "version 1, etcd: voting")
		o.expect(1, "wait prod --for settled --timeout 1m", "still waiting for the instance refresh of cp")
		got := o.expect(1, "roll prod --timeout 5m", "Following the roll that is under way in cp")
		o.expect(0, o.printedCommand(got, "roll"))
		o.wroteNothing()
		o.atRestOn(3, 1)
		o.Unbroken(client)
	})
}

func TestAbortLeavesNoBadNodeInAndSaysWhatRunsWhat(t *testing.T) {
	inLayouts(t, func(o *operator, l controlPlane) {
		ids, client := o.bootLayout(l, badImage)
		o.expect(0, "roll prod --abort", "No instance refresh is under way")
		o.expect(1, toVersion2+" --timeout 3m", "gave up")
		got := o.expect(0, "roll prod --abort", "Cancelled the instance refresh of cp", "Group cp is on version 1", ids[0]+" version 1 InService", "version 2 Pending:Wait")
		o.expect(0, o.printedCommand(got, "wait"))
		o.expect(0, "status prod", ids...)
		o.atRestOn(1, 1)
		o.Unbroken(client)
	}, oneGroup)
}

func TestRollStartsNothingOnAMistakeOrAnUnfitCluster(t *testing.T) {
	operate(t, func(o *operator) {
		ids, _ := o.bootLayout(oneGroup, goodImage)
		for _, verb := range []string{"roll prd --yes", "roll prd --abort", "replace prd " + ids[0], "status prd --watch"} {
			o.expect(1, verb, "the clusters there are: prod")
		}
		o.expect(1, "roll prod --yes --launch-template-version 22", `no version "22"; it has 1, 2`)
		o.expect(1, "roll prod --yes --launch-template-version=", "is empty")
		o.expect(1, "roll prod --abort --all", "--abort goes with neither")
		o.expect(1, "roll prod --all", "give --yes")
		o.expect(1, "replace prod --yes i-0123456789abcdef0", ids...)
		o.expect(1, "replace prod --yes nonsense", ids...)

		o.stdin, o.typing = slowTypist{strings.NewReader("y\n"), func() { o.SetNode(ids[0], badImage); time.Sleep(2 * time.Minute) }}, true
		o.expect(1, "roll prod --all", "Roll cluster prod?", "not fit for a roll", ids[0]+" to turn healthy")
		o.SetNode(ids[0], func(n *sim.Node) { n.Sick = false })
		o.expect(0, "wait prod --for settled")

		o.SetNode(ids[1], func(n *sim.Node) { n.Agent = sim.NoAgent })
		time.Sleep(10 * time.Minute)
		o.expect(1, toVersion2, ids[1]+": its SSM agent is not online")
		o.SetNode(ids[1], func(n *sim.Node) { n.Agent = "" })

		o.Put("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, allow: [192.168.0.0/24]}]\n")
		time.Sleep(3 * time.Minute)
		o.expect(1, toVersion2, "an edit is held")
		o.Put(rig.Minimal)
		o.Converge()

		o.Stack.Stop()
		time.Sleep(30 * time.Minute)
		o.expect(1, "replace prod --yes "+ids[0], "nothing would guard its nodes")
		o.run(strings.Fields(o.printedCommand(o.expect(1, toVersion2, "nothing would guard its nodes"), "doctor"))...)
		o.wroteNothing()
	})
}

func TestWatchDrawsATableOnATerminal(t *testing.T) {
	operate(t, func(o *operator) {
		ids, _ := o.bootLayout(oneGroup, goodImage)
		o.Replace(ids[0])
		ctx, stop := context.WithTimeout(o.T.Context(), 2*time.Minute)
		defer stop()
		o.ctx, o.terminal = ctx, true
		o.expect(0, "status prod --watch", "WAITS FOR", ids[0], "Draining", "its drain")
		time.Sleep(time.Second) // for the library's last tick
	})
}

func TestWatchPrintsEachChangeOnceToAPipe(t *testing.T) {
	operate(t, func(o *operator) {
		ids, _ := o.bootLayout(oneGroup, goodImage)
		o.Replace(ids[0])
		ctx, stop := context.WithTimeout(o.T.Context(), 20*time.Minute)
		defer stop()
		o.ctx = ctx
		got := o.expect(0, "status prod --watch", "is Joining", "is Draining")
		if count := strings.Count(got.stdout, ids[1]); count != 1 {
			o.T.Errorf("a node that did not change has %d lines:\n%s", count, got.stdout)
		}
	})
}
