package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/fairlead/fairlead/pkg/plan"
)

// account is a Work that spends the pace as the real one would, and notes what it was asked.
type account struct {
	pace *rate.Limiter
	// answer gives a look's outcome. Without it, a look asks for no other.
	answer func(cluster string, nth int) Seen
	// hangs is a cluster whose jobs make no call, and last until the sweep's end.
	hangs string
	// visitSendsStep and renewalFails are for every cluster.
	visitSendsStep, renewalFails bool

	start time.Time
	lock  sync.Mutex
	done  map[string][]call
}

type call struct {
	cluster string
	at      time.Duration
}

func (a *account) do(ctx context.Context, what, cluster string, elbCalls int) (nth int) {
	a.lock.Lock()
	a.done[what] = append(a.done[what], call{cluster, time.Since(a.start)})
	nth = len(a.times(what, cluster))
	a.lock.Unlock()
	if cluster == a.hangs {
		<-ctx.Done()
	}
	for range elbCalls {
		if a.pace.Wait(ctx) != nil {
			<-ctx.Done()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nth
}

func (a *account) LoadLooks(ctx context.Context, clusters []string) {
	a.do(ctx, "load looks", fmt.Sprint(len(clusters)), 2)
}

func (a *account) LoadVisits(ctx context.Context, clusters []string) {
	a.do(ctx, "load visits", fmt.Sprint(len(clusters)), 4+len(clusters))
}

func (a *account) Look(ctx context.Context, cluster string) Seen {
	if nth := a.do(ctx, "look", cluster, 1); a.answer != nil {
		return a.answer(cluster, nth)
	}
	return Seen{Read: true, Synced: true}
}

func (a *account) Visit(ctx context.Context, cluster string) bool {
	a.do(ctx, "visit", cluster, 3)
	return a.visitSendsStep
}

func (a *account) Renew(ctx context.Context, cluster string, _ plan.LifecycleAction) bool {
	a.do(ctx, "renew", cluster, 0)
	return !a.renewalFails
}

func (a *account) order(what string) (clusters []string) {
	for _, c := range a.done[what] {
		clusters = append(clusters, c.cluster)
	}
	return clusters
}

func (a *account) times(what, cluster string) (times []time.Duration) {
	for _, c := range a.done[what] {
		if c.cluster == cluster {
			times = append(times, c.at.Truncate(time.Second))
		}
	}
	return times
}

// sweep runs a leader's, and waits for the next minute.
func (a *account) sweep(before Memory, clusters ...Cluster) Memory {
	return a.run(Sweep{Clusters: clusters, Before: before, Leader: true})
}

func (a *account) run(s Sweep) Memory {
	a.pace, a.start, a.done = NewPace(), time.Now(), map[string][]call{}
	s.Pace, s.Start, s.End = a.pace, a.start, a.start.Add(50*time.Second)
	ctx, cancel := context.WithDeadline(context.Background(), s.End)
	defer cancel()
	defer func() { time.Sleep(time.Until(s.Start.Add(time.Minute))) }()
	return s.Run(ctx, a)
}

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

func quiet(name string) Cluster { return Cluster{Name: name, Pools: 1, Checked: ago(time.Minute)} }

func rolling(name string) Cluster {
	c := quiet(name)
	c.HookWaiting, c.Fingerprint, c.Hooks = true, "now", []plan.LifecycleAction{{Instance: name}}
	return c
}

func many(count int, prefix string, kind func(string) Cluster) (clusters []Cluster) {
	for i := range count {
		clusters = append(clusters, kind(fmt.Sprintf("%s%03d", prefix, i)))
	}
	return clusters
}

func lookAgainIn(d time.Duration) func(string, int) Seen {
	return func(string, int) Seen { return Seen{Read: true, Synced: true, Serving: true, Next: time.Now().Add(d)} }
}

func same[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v; want %v", what, got, want)
	}
}

func TestLooksGoByWhenTheyAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		drains, drained := rolling("drains"), rolling("drained")
		drains.Drains, drained.Drains = Drains{End: time.Now().Add(time.Minute), Only: true}, Drains{End: time.Now(), Only: true}
		before := Memory{Looks: map[string]LastLook{
			"drains":    {At: ago(4 * time.Minute), Fingerprint: "now"},
			"waits":     {At: ago(time.Minute), Fingerprint: "now"},
			"changed":   {At: ago(30 * time.Second), Fingerprint: "before"},
			"drained":   {At: ago(time.Minute), Fingerprint: "now"},
			"neglected": {At: ago(10 * time.Minute), Fingerprint: "now"},
			"stepping":  {At: ago(15 * time.Second), Fingerprint: "now", InStep: true},
		}}
		var a account
		a.sweep(before, drains, rolling("waits"), rolling("changed"), drained, rolling("neglected"), rolling("stepping"), quiet("quiet"))
		same(t, "the looks", a.order("look"), "stepping", "neglected", "drained", "changed", "waits", "drains")
		same(t, "the batches", a.order("load looks"), "6")
		if looks := a.done["look"]; a.done["visit"][0].at < looks[len(looks)-1].at {
			t.Error("a visit came before the nodes")
		}
	})
}

func TestAHookIsWatchedUntilTheSweepsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const s = time.Second
		a := account{answer: lookAgainIn(15 * s)}
		a.sweep(Memory{}, rolling("a"))
		same(t, "every 15 s, and once more at the end", a.times("look", "a"), 0, 15*s, 30*s, 45*s, 47*s)

		a.run(Sweep{Clusters: []Cluster{rolling("a")}})
		same(t, "without the lease", a.times("look", "a"), 0)
		same(t, "its visits", a.order("visit"))

		a.answer = func(_ string, nth int) (seen Seen) {
			if seen.Read = true; nth == 1 {
				seen.Next, seen.Drains.End = time.Now().Add(15*s), a.start.Add(4*s)
			}
			return seen
		}
		a.sweep(Memory{}, rolling("a"))
		same(t, "at a drain's end", a.times("look", "a"), 0, 4*s)
	})
}

func TestTheEndOfAStepBringsTheNextLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const s = time.Second
		polls := 0
		stepOf := func(length time.Duration) func(string, int) Seen {
			return func(_ string, nth int) Seen {
				if nth > 1 {
					return Seen{Read: true}
				}
				return Seen{Read: true, Next: time.Now().Add(time.Minute), AwaitStep: func(ctx context.Context) bool {
					polls++
					return sleepUntil(ctx, time.Now().Add(length))
				}}
			}
		}
		a := account{answer: stepOf(5 * s)}
		if a.sweep(Memory{}, rolling("a")).Looks["a"].InStep {
			t.Error("a step that was seen to end is remembered")
		}
		same(t, "the looks", a.times("look", "a"), 0, 5*s)

		a.answer = stepOf(time.Hour)
		if !a.sweep(Memory{}, rolling("a")).Looks["a"].InStep {
			t.Error("the next sweep is not told of a step that still runs")
		}

		polls, a.answer = 0, stepOf(5*s)
		a.sweep(Memory{}, many(2*crowd, "r", rolling)...)
		if times := a.times("look", a.order("look")[0]); polls > 0 || len(times) != 2 || times[1] != usualStep {
			t.Errorf("in a crowd, Run Command was polled %d times, and the looks came at %v", polls, times)
		}

		a = account{answer: lookAgainIn(40 * s), visitSendsStep: true}
		a.sweep(Memory{}, rolling("a"))
		same(t, "after a visit's step", a.times("look", "a")[:2], 0, firstLooks+usualStep)
	})
}

func TestALookThatReadNothingLeavesTheClusterDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := LastLook{At: ago(lookLate), Fingerprint: "before"}
		a := account{answer: func(string, int) Seen { return Seen{Synced: true, Renewed: rolling("a").Hooks} }}
		after := a.sweep(Memory{Looks: map[string]LastLook{"a": last}}, rolling("a"))
		if behind := (Sweep{Start: time.Now(), Before: after}).Behind(rolling("a")); after.Looks["a"] != last || len(behind) != 1 {
			t.Errorf("it is remembered as %+v, with the findings %v", after.Looks["a"], behind)
		}
		same(t, "the heartbeats", a.order("renew"), "a")
	})
}

func TestChangedNodesGetOneLookBeforeTheirVisit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changed := many(maxNodesChanged+5, "c", func(name string) Cluster {
			return Cluster{Name: name, Pools: 1, NodesChanged: true, Fingerprint: "now"}
		})
		var a account
		var memory Memory
		var looks []int
		for range 3 {
			memory = a.sweep(memory, changed...)
			looks = append(looks, len(a.done["look"]))
		}
		same(t, "the looks in each sweep", looks, maxNodesChanged, 5, 0)
	})
}

func TestTheOrderOfVisits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		with := func(name string, edit func(*Cluster)) Cluster {
			c := quiet(name)
			edit(&c)
			return c
		}
		var a account
		a.sweep(Memory{},
			with("retired", func(c *Cluster) { c.Retired, c.Checked = true, time.Time{} }),
			quiet("recent"),
			with("wide", func(c *Cluster) { c.InFlight, c.Pools, c.Checked = true, WidePools+1, ago(2*time.Minute) }),
			with("oldest", func(c *Cluster) { c.Checked = ago(5 * time.Minute) }),
			with("in flight", func(c *Cluster) { c.InFlight = true }),
			with("changed", func(c *Cluster) { c.NodesChanged = true }),
			with("in doubt", func(c *Cluster) { c.AlarmInDoubt = true }),
			with("edited", func(c *Cluster) { c.Edited = true }))
		same(t, "the visits", a.order("visit"), "edited", "in doubt", "changed", "in flight", "oldest", "wide", "recent", "retired")
		same(t, "the batch, which lacks the edited and the wide", a.order("load visits"), "6")
	})
}

func TestStuckClustersDoNotStarveTheRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := many(100, "stuck", func(name string) Cluster {
			return Cluster{Name: name, Pools: 1, Checked: ago(time.Minute), InFlight: true, AlarmInDoubt: true}
		})
		var a account
		a.sweep(Memory{}, append(stuck, Cluster{Name: "oldest", Pools: 1, Checked: ago(5 * time.Minute)})...)
		if at := slices.Index(a.order("visit"), "oldest"); at != maxInDoubt+maxInFlight {
			t.Errorf("%d went ahead of the longest unvisited", at)
		}
	})
}

func TestAJobThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := account{hangs: "hangs"}
		a.sweep(Memory{}, append(many(10, "q", quiet), Cluster{Name: "hangs", Pools: 1})...)
		if visits := a.order("visit"); len(visits) != 11 || visits[0] != "hangs" {
			t.Errorf("the visits were %v", visits)
		}
	})
}

func TestShortCallsAreShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			name                 string
			clusters             []Cluster
			fewestLooks          int
			fewestVisits, visits int
		}{
			{"a quiet fleet", many(500, "q", quiet), 0, 38, 42},
			{"some roll", slices.Concat(many(50, "r", rolling), many(450, "q", quiet)), 120, 7, 12},
			{"a crowd rolls beside others", slices.Concat(many(250, "r", rolling), many(250, "q", quiet)), 110, 7, 12},
			{"all roll", many(500, "r", rolling), 150, 0, 0},
		} {
			a := account{answer: lookAgainIn(6 * time.Second)}
			a.sweep(Memory{}, c.clusters...)
			if looks, visits := len(a.done["look"]), len(a.done["visit"]); looks < c.fewestLooks || visits < c.fewestVisits || visits > c.visits {
				t.Errorf("%s: %d looks and %d visits", c.name, looks, visits)
			}
		}
	})
}

func TestInACrowdOnlyTroubleBringsARollingClusterAVisit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		edited, unvisited := rolling("edited"), rolling("unvisited")
		edited.Edited, unvisited.Checked = true, ago(longestWithoutVisit)
		before := Memory{Looks: map[string]LastLook{"down": {At: ago(time.Minute), Served: ago(5 * time.Minute), Fingerprint: "now"}}}
		var a account
		a.sweep(before, append(many(crowd, "r", rolling), edited, unvisited, rolling("down"))...)
		same(t, "the visits", a.order("visit"), "edited", "unvisited", "down")
	})
}

func TestWithNoMemoryEveryClusterStillHasItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clusters, visited := many(200, "q", func(name string) Cluster { return Cluster{Name: name, Pools: 1} }), map[string]bool{}
		var a account
		for range 10 {
			a.sweep(Memory{}, clusters...)
			for _, name := range a.order("visit") {
				visited[name] = true
			}
		}
		if len(visited) != len(clusters) {
			t.Errorf("ten sweeps visited %d", len(visited))
		}
	})
}

func TestHooksThatNoLookGetsToAreRenewedEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clusters := many(600, "r", rolling)
		a := account{answer: func(string, int) Seen { return Seen{} }}
		memory := a.sweep(Memory{}, clusters...)
		for range 8 {
			for _, c := range clusters {
				if age := time.Since(memory.Renewed[c.Hooks[0].String()]); age >= renewLate {
					t.Fatalf("the hook of %s has had no heartbeat for %s", c.Name, age)
				}
			}
			if memory = a.sweep(memory, clusters...); len(a.done["renew"]) > len(clusters)/2 {
				t.Errorf("one sweep sent %d heartbeats", len(a.done["renew"]))
			}
		}
	})
}

func TestALookCountsAsARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := account{answer: func(cluster string, _ int) Seen { return Seen{Read: true, Renewed: rolling(cluster).Hooks} }}
		memory := a.sweep(Memory{}, rolling("a"))
		same(t, "the heartbeats", a.order("renew"))
		if !memory.WorthStoring() || a.sweep(memory, quiet("a")).WorthStoring() {
			t.Error("the memory is not kept for just as long as the hook waits")
		}
	})
}

func TestHeartbeatsThatKeepFailingAreReportedBeforeTheHookTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := account{renewalFails: true}
		var memory Memory
		var findings []int
		for range 4 {
			findings = append(findings, len(Sweep{Start: time.Now(), Before: memory}.Behind(rolling("a"))))
			memory = a.sweep(memory, rolling("a"))
			same(t, "the heartbeats", a.order("renew"), "a")
		}
		same(t, "the findings at each minute", findings, 0, 0, 0, 1)
	})
}

func TestTwoSweepsAtOnceKeepEachOthersHeartbeats(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	got := Memory{Renewed: map[string]time.Time{"a": early, "b": late}}.With(Memory{Renewed: map[string]time.Time{"a": late, "b": early, "ended": late}})
	if want := map[string]time.Time{"a": late, "b": late}; !maps.Equal(got.Renewed, want) {
		t.Errorf("got %v", got.Renewed)
	}
}

func TestALateLookPagesOnlyOnceTheQueueCannotExplainIt(t *testing.T) {
	for _, c := range []struct {
		queue    int
		waited   time.Duration
		findings int
	}{{1, 14 * time.Minute, 0}, {1, 15 * time.Minute, 1}, {200, 15 * time.Minute, 1}, {500, 32 * time.Minute, 0}, {500, 33 * time.Minute, 1}} {
		s := Sweep{Start: time.Now(), Before: Memory{Looks: map[string]LastLook{}}}
		crowd := many(c.queue, "r", rolling)
		for _, cluster := range crowd {
			s.Before.Looks[cluster.Name] = LastLook{At: s.Start.Add(-c.waited)}
		}
		if got := s.Behind(crowd[0]); len(got) != c.findings {
			t.Errorf("after %v among %d: %v", c.waited, c.queue, got)
		}
	}
}

func TestChangedNodesDoNotKeepAQuietClusterWaitingUntilItIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clusters := many(100, "c", func(name string) Cluster { c := quiet(name); c.NodesChanged = true; return c })
		old := quiet("old")
		old.Checked = ago(Sweep{Clusters: clusters}.StaleAfter() - 3*time.Minute)
		var a account
		a.sweep(Memory{}, append(clusters, old)...)
		same(t, "the first visit", a.order("visit")[:1], "old")
	})
}
