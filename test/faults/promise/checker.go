// Package promise watches a simulated account for breaches of Fairlead's promises 1 to 11.
// It shares no code with the product: it goes by the simulator's true state, the
// calls that the functions make, and what their reads showed them.
package promise

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// Promise is one of them, by its number.
type Promise int

// The promises, and the aim that they serve.
const (
	NoFailedConnection Promise = iota
	EventsAreHints
	DrainBeforeRelease
	MakeBeforeBreak
	FailedIsNotEmpty
	OnlyOurs
	MembershipStandsAlone
	ConvergedMeansSilent
	StopAnywhere
	FailSafe
	NothingIsSilent
	BadChangeStops
)

func (p Promise) String() string {
	return [...]string{
		"no failed connection", "1 events are hints", "2 drain before release", "3 make before break",
		"4 a failed read is not an empty answer", "5 only what is ours", "6 membership stands alone",
		"7 converged means silent", "8 stop anywhere", "9 fail safe", "10 nothing is silent", "11 a bad change stops",
	}[p]
}

// Breach is one way in which a promise was broken.
type Breach struct {
	Promise Promise
	Text    string
}

func (b Breach) String() string { return fmt.Sprintf("promise %q: %s", b.Promise, b.Text) }

// The outside contract, spelled out again so that a change to it shows here.
const (
	deployment    = "fairlead"
	tagCluster    = "fairlead:cluster"
	tagBalancer   = "fairlead:balancer"
	tagAllow      = "fairlead:allow"
	tagExclude    = "fairlead:exclude"
	tagTemporary  = "fairlead:temporary"
	launchHook    = "fairlead-launch"
	terminateHook = "fairlead-terminate"
)

const (
	// lookEvery is how often the truth is sampled, besides before each write.
	lookEvery = 15 * time.Second
	// MaxStaleness is how old a story's stale reads may be.
	MaxStaleness = 25 * time.Second
	// maxFactAge is how old the facts behind a write can be: a whole invocation, and a stale read at its start.
	maxFactAge = time.Minute + MaxStaleness
)

// Checker watches one cluster.
type Checker struct {
	// lastStatus spares decoding the same text at each look.
	lastStatus     status
	lastStatusText string

	world   *sim.World
	stack   *sim.Deployment
	cluster string
	done    chan struct{}

	mu       sync.Mutex
	breaches []Breach
	truth
	history
	sweeps
	alarms
	etcdWatch
	totals    Totals
	owedSince map[string]int
	foreign   []foreignResource
	client    client
	neighbour string
	// unapproved are the texts of the specs that must be held.
	unapproved []string
	silent     bool
	lastItem   map[string]item
}

// Watch starts to watch a cluster. Call it before anything else intercepts calls.
func Watch(w *sim.World, stack *sim.Deployment, cluster string) *Checker {
	c := &Checker{
		world: w, stack: stack, cluster: cluster, done: make(chan struct{}), owedSince: map[string]int{}, lastItem: map[string]item{},
		truth: truth{nodes: map[string]*node{}}, history: newHistory(), sweeps: sweeps{runs: map[int]*run{}, unreadableSince: map[string]time.Time{}}, totals: NewTotals(),
	}
	w.Intercept(c.before)
	w.Observe(c.after)
	go func() {
		for {
			select {
			case <-c.done:
				return
			case <-time.After(lookEvery):
				c.Look()
			}
		}
	}()
	return c
}

// Close ends the watch and returns the breaches, oldest first, and what was counted.
func (c *Checker) Close() ([]Breach, Totals) {
	defer c.lock()()
	close(c.done)
	return c.breaches, c.totals
}

// Look samples the truth now. A story calls it after each step, so that no brief change is missed.
func (c *Checker) Look() {
	defer c.lock()()
	c.lookAndJudge()
}

func (c *Checker) lookAndJudge() {
	c.look()
	c.countSweeps()
	c.judgeExpiries()
	c.judgeEtcd()
	c.judgeEdits()
	c.watchConditions()
	c.reportOverdue()
	c.judgeConnections()
}

func (c *Checker) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

func (c *Checker) breach(p Promise, format string, args ...any) {
	if b := (Breach{p, fmt.Sprintf(format, args...)}); !slices.Contains(c.breaches, b) {
		c.breaches = append(c.breaches, b)
		c.world.Note("BROKEN: %s", b)
		c.world.Note("Fairlead waits for %+v, and has the records %s", c.status().Waiting, c.stack.Items()["nodes#"+c.cluster]["body"])
	}
}

// before samples the truth that a write is about to change.
func (c *Checker) before(call sim.Call) sim.Fault {
	defer c.lock()()
	c.run(call).unanswered++
	if call.Write && call.Service != sim.DynamoDB && call.Operation != "RecordLifecycleActionHeartbeat" {
		c.look()
	}
	return sim.Fault{}
}

func (c *Checker) after(call sim.Call) {
	defer c.lock()()
	if call.Function == "" {
		if strings.HasPrefix(call.Operation, "Delete") {
			c.lastDisowned = call.End
		}
		return
	}
	c.record(call)
	if !call.Write {
		return
	}
	c.judgeSilence(call)
	if call.Service == sim.DynamoDB {
		return
	}
	c.judgeOwnership(call)
	c.judgeCreate(call)
	if call.Applied {
		c.judgeHook(call)
		c.judgeStep(call)
		c.judgeRepair(call)
		c.judgeTargets(call)
		c.judgeRemoval(call)
	}
}

// unjustified reports a write that the truth does not bear out. After a failed read, that breaks the fourth promise too.
func (c *Checker) unjustified(call sim.Call, p Promise, format string, args ...any) {
	text := fmt.Sprintf("%s#%d ", call.Function, call.Invocation) + fmt.Sprintf(format, args...)
	c.breach(p, "%s", text)
	if r := c.run(call); r.failedRead != "" {
		c.breach(FailedIsNotEmpty, "%s, after its %s failed", text, r.failedRead)
	}
}
