package demo

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Who speaks in the timeline.
const (
	byOperator = "operator"
	byAWS      = "AWS"
	byClient   = "client"
	byFairlead = "Fairlead"
)

var instanceID = regexp.MustCompile(`\bi-[0-9a-f]{17}\b`)

// narrator prints the timeline: the functions' records, and what it sees change in the world.
type narrator struct {
	world *sim.World
	start time.Time

	lock  sync.Mutex
	out   io.Writer
	nodes map[string]string // short names, by instance id
	told  map[string]string // the last thing said about each subject
}

func newNarrator(out io.Writer, w *sim.World) *narrator {
	return &narrator{world: w, start: time.Now(), out: out, nodes: map[string]string{}, told: map[string]string{}}
}

func (n *narrator) clock(at time.Time) string {
	s := int(at.Sub(n.start) / time.Second)
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

func (n *narrator) print(text string) {
	text = n.shorten(text)
	n.lock.Lock()
	defer n.lock.Unlock()
	fmt.Fprint(n.out, text)
}

// shorten numbers the nodes in a text, in the order in which they come up.
func (n *narrator) shorten(text string) string {
	n.lock.Lock()
	defer n.lock.Unlock()
	return instanceID.ReplaceAllStringFunc(text, func(id string) string {
		if n.nodes[id] == "" {
			n.nodes[id] = fmt.Sprint("node-", len(n.nodes)+1)
		}
		return n.nodes[id]
	})
}

func (n *narrator) say(who, format string, args ...any) {
	margin := fmt.Sprintf("%s  %-8s  ", n.clock(time.Now()), who)
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n"+strings.Repeat(" ", len(margin)))
	n.print(margin + text + "\n")
}

// news records what is true of a subject, and reports whether that has changed.
func (n *narrator) news(subject, state string) bool {
	n.lock.Lock()
	defer n.lock.Unlock()
	was := n.told[subject]
	n.told[subject] = state
	return was != state
}

// Record tells what a function has done or found. A finding that lasts is told once.
func (n *narrator) Record(record activity.Record) {
	switch r := record.(type) {
	case activity.SpecAccepted:
		n.say(byFairlead, "accepts version %d of the spec", r.Cluster.SpecVersion)
	case activity.Finding:
		if f := r.Finding; f.Severity != finding.Info && n.news(string(f.Code)+f.Resource.String(), f.Cause) {
			n.say(byFairlead, "%s", describeFinding(f))
		}
	case activity.Action:
		if text := describeAction(r); text != "" && r.Result == activity.Done {
			n.say(byFairlead, "%s", text)
		}
	}
}

// watch tells what no record does: nodes turning healthy, and what a repair or a migration waits for.
func (n *narrator) watch(status reconcile.Status) {
	for _, b := range status.Balancers {
		if m := b.Migration; m != nil && m.WaitingFor != "" && m.Phase != balancer.Unknown && n.news(m.From, m.WaitingFor) {
			n.say(byFairlead, "%s: waits for %s", m.Phase, m.WaitingFor)
		}
		for _, port := range b.Ports {
			for _, t := range port.Targets {
				n.watchReturn(t, status.Waiting)
			}
		}
	}
	for _, group := range n.world.TargetGroups() {
		for _, t := range group.Targets {
			if n.news(t.ID, t.State) && t.State == "healthy" {
				n.say(byAWS, "%s passes the NLB's health check", t.ID)
			}
		}
	}
}

// watchReturn tells of a draining target that is to be registered again.
func (n *narrator) watchReturn(t snapshot.Target, waiting []plan.Wait) {
	for _, wait := range waiting {
		if t.Health == snapshot.Draining && wait.Verb == resource.Register && wait.New == t.String() && n.news(wait.String(), wait.For) {
			n.say(byFairlead, "will register %s again, but waits for %s", t.ID, wait.For)
		}
	}
}
