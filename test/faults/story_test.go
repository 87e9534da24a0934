package faults

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// theme is what a story is mostly about.
type theme string

const (
	churn            theme = "nodes come and go"
	edits            theme = "the spec is edited"
	classicMigration theme = "a Classic balancer is replaced"
	nlbMigration     theme = "an NLB is replaced"
	absent           theme = "the cluster is torn down"
	released         theme = "the cluster is released"
	goodRoll         theme = "a good change to the nodes"
	badImage         theme = "a roll to an image that never serves"
	slip             theme = "a slip, and then a roll"
	outage           theme = "an outage that Fairlead can't end"
	etcdSteps        theme = "steps keep etcd's members"
)

var themes = slices.Concat(
	slices.Repeat([]theme{churn}, 6), []theme{etcdSteps, etcdSteps}, slices.Repeat([]theme{edits}, 5), slices.Repeat([]theme{goodRoll}, 3),
	[]theme{badImage, badImage, slip, outage, classicMigration, classicMigration, nlbMigration, absent, released},
)

func themeOf(seed uint64) theme { return themes[seed%uint64(len(themes))] }

// story is one seed's run. Only its own goroutine draws from dice, so the order of draws is fixed.
type story struct {
	*rig.Rig
	check *promise.Checker
	seed  uint64
	dice  *rand.Rand
	theme theme
	spec  promise.Spec
	// lastMeant is the text of the last spec that was stored on purpose.
	lastMeant string
	// hasRecord says that clients use apiRecord. No edit changes that.
	hasRecord bool
	// ipv6Client says that the client connects over IPv6, so the API's balancer stays dualstack.
	ipv6Client bool
	// stacked says that the nodes run etcd, and zonalShifts that the API's balancer allows one.
	stacked, zonalShifts bool
	// ran has the commands from findings that the operator has run.
	ran map[string]bool
	// protected is every balancer's deletionProtection.
	protected bool
	// shared is someone else's target group, on offer.
	shared string
	// dropped is the public balancer, while the spec lacks it.
	dropped   *promise.Balancer
	zoneIsOut bool
	// theirListeners are the ARNs of those that someone has added to Fairlead's balancers, and deletedByHand is by a balancer's.
	theirListeners []string
	deletedByHand  map[string]bool
	// undos end the lasting faults that are still standing when the faults stop.
	undos                []*pendingUndo
	sweeps               int
	passingFaultsStopped atomic.Bool
}

type outcome struct {
	breaches []promise.Breach
	totals   promise.Totals
	sweeps   int
	length   time.Duration
}

// play runs a plot while the checker watches.
func play(r *rig.Rig, seed uint64, plot func(*story)) (o outcome) {
	s := &story{Rig: r, check: promise.Watch(r.World, r.Stack, rig.Cluster), seed: seed, dice: rand.New(rand.NewPCG(seed, 0)), theme: themeOf(seed), deletedByHand: map[string]bool{}, ran: map[string]bool{}}
	start := time.Now()
	defer func() {
		if s.stacked {
			s.Note("at the end, etcd has %+v", s.Etcd(rig.EtcdName).Members)
		}
		s.check.Disconnect()
		s.check.CheckAlarms(s.RawLog())
		o.breaches, o.totals = s.check.Close()
		o.sweeps, o.length = s.sweeps, time.Since(start)
		if failure := recover(); failure != nil {
			r.T.Error(failure)
		}
	}()
	plot(s)
	return o
}

func (s *story) chance(percent int) bool { return s.dice.IntN(100) < percent }

func pick[T any](s *story, options ...T) T { return options[s.dice.IntN(len(options))] }

// inTurn is for a theme's main choice. Its seeds take the options in turn, so that a short run has each.
func (s *story) inTurn(options int) int {
	round, place := s.seed/uint64(len(themes)), int(s.seed%uint64(len(themes)))
	return (int(round)*countOf(themes, s.theme) + countOf(themes[:place], s.theme)) % options
}

func countOf(list []theme, t theme) int {
	return len(slices.DeleteFunc(slices.Clone(list), func(o theme) bool { return o != t }))
}

func (s *story) upTo(d time.Duration) time.Duration { return time.Duration(s.dice.Int64N(int64(d))) }

// takesRandomSteps is false for the themes that follow a plot of their own.
func (s *story) takesRandomSteps() bool {
	return !slices.Contains([]theme{goodRoll, badImage, slip, outage, etcdSteps}, s.theme)
}

func (s *story) migrating() bool { return s.theme == classicMigration || s.theme == nlbMigration }

func (s *story) playTheme() {
	s.Note("seed %d: %s", s.seed, s.theme)
	s.drawTimings()
	switch s.theme {
	case goodRoll:
		s.playGoodChange()
	case badImage:
		s.playBadImage()
	case slip:
		s.playSlip()
	case outage:
		s.playOutage()
	case etcdSteps:
		s.playEtcd()
	default:
		s.playRandomSteps()
	}
	s.stopFaultsAndConverge()
	if s.stacked {
		s.check.CheckEtcdWhole(rig.Group)
	}
	if s.theme == released {
		s.scaleWithoutFairlead()
	}
}

// startServing builds a cluster with no fault, and waits until Fairlead has seen it serve. Prepare, if given, shapes its group.
func (s *story) startServing(prepare func(*sim.Group)) {
	s.drawCluster(prepare)
	s.store()
	s.connect()
	s.await(s.serving)
	s.await(func() bool {
		return s.check.HasServed() && s.Settled(rig.Group) && !slices.ContainsFunc(s.TargetGroups(), func(g sim.TargetGroup) bool {
			return slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.State != "healthy" })
		})
	})
}

// connect starts the client, over IPv6 if the seed has drawn that.
func (s *story) connect() {
	var address string
	if s.ipv6Client {
		address = netip.MustParsePrefix(s.VPC.IPv6CIDR).Addr().Next().String()
	}
	s.check.Connect(s.apiName, address)
}

func (s *story) playRandomSteps() {
	s.drawCluster(nil)
	early := s.chance(30)
	if early {
		s.drawPassingFaults()
	}
	s.store()
	s.connect()
	// Until a spec has been accepted there is no cluster, and nothing is promised.
	s.await(func() bool { return s.parameter(names.Accepted) != "" })
	if !early {
		s.await(s.serving)
		s.drawPassingFaults()
	}
	if s.theme == nlbMigration {
		s.await(s.serving)
		s.replaceNLB()
	}
	steps := 2 + s.dice.IntN(7)
	if s.migrating() {
		steps += 3
	}
	for range steps {
		s.step()
	}
	if s.theme == edits && s.chance(30) {
		s.mistypeAllow()
	}
	if s.theme == absent || s.theme == released {
		s.endCluster()
		for range s.dice.IntN(3) {
			s.step()
		}
	}
	s.pause()
}

// await gives up quietly after ten minutes: the checker says what is wrong, if anything is.
func (s *story) await(done func() bool) {
	for end := time.Now().Add(10 * time.Minute); !done() && time.Now().Before(end); {
		time.Sleep(5 * time.Second)
	}
}

func (s *story) serving() bool {
	return slices.ContainsFunc(s.Routes(s.apiName(), 6443), func(t sim.Target) bool { return t.State == "healthy" })
}

// pause is often short, so that one step lands in the middle of the last one's handling.
func (s *story) pause() {
	time.Sleep(s.upTo(pick(s, time.Second, 10*time.Second, time.Minute, 2*time.Minute, 3*time.Minute)))
	s.undoDue(time.Now())
}

// sleep lets time pass, and ends the lasting faults whose time comes meanwhile.
func (s *story) sleep(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); s.undoDue(time.Now()) {
		time.Sleep(min(time.Minute, time.Until(end)))
	}
}

func (s *story) step() {
	s.pause()
	kinds := []func(){s.moveNodes, s.moveNodes, s.moveNodes, s.startLastingFault, s.startLastingFault}
	switch {
	case s.spec.State == "absent" || s.spec.State == "released":
	case s.migrating():
		kinds = append(kinds, s.startLastingFault, s.tweakSpec, s.steerMigration)
	case s.theme == edits:
		kinds = append(kinds, s.reshapeSpec, s.reshapeSpec, s.reshapeSpec, s.reshapeSpec, s.tweakSpec, s.tweakSpec, s.mistypeAllow, s.putBadSpec, s.editByHand)
	default:
		kinds = append(kinds, s.moveNodes, s.tweakSpec, s.putBadSpec, s.editByHand, s.editByHand)
	}
	pick(s, kinds...)()
	s.check.Look()
	s.beOnCall()
}

// stopFaultsAndConverge stops the faults. The cluster must then converge, and stay silent even if old events come again.
func (s *story) stopFaultsAndConverge() {
	s.Note("the faults stop")
	s.undoDue(time.Now().Add(24 * time.Hour))
	// A good spec that was spoiled before it was accepted may have left a bad or paused one ruling.
	if text := s.spec.Text(); s.parameter(names.Specs) != text && s.parameter(names.Accepted) != text {
		s.store()
	}
	s.stopPassingFaults()
	stopped := time.Now()
	s.stayOnCall()
	if s.spec.State == "absent" && len(s.theirListeners) > 0 {
		time.Sleep(3 * time.Minute)
		s.removeTheirListeners()
	}
	s.sweeps = s.check.Converge(stopped)
	s.Note("converged after %d sweeps", s.sweeps)
	var lines []rig.Line
	s.check.CheckSilence(func(code string) bool {
		if lines == nil {
			lines = s.Log()
		}
		return slices.ContainsFunc(lines, func(l rig.Line) bool { return string(l.Code) == code })
	})
}

func (s *story) stopPassingFaults() {
	s.passingFaultsStopped.Store(true)
	s.Set(func(set *sim.Settings) { set.Faults = sim.Faults{} })
}

// scaleWithoutFairlead adds a node to a released cluster, with Fairlead gone.
func (s *story) scaleWithoutFairlead() {
	s.Stack.Stop()
	group, _ := s.Group(rig.Group)
	s.Scale(rig.Group, group.Size+1)
	s.check.CheckReleased(rig.Group, s.Endpoint("api"))
}
