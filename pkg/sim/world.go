package sim

import (
	"net/netip"
	"reflect"
	"sync"
	"time"
)

// Where the world is.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// Settings are what may differ between two worlds of one seed.
type Settings struct {
	Timings Timings
	Facts   Facts
	Faults  Faults
	Limits  Limits
	// LaunchBeforeTerminate is Auto Scaling's account setting of that name. Here it applies to the replacement of unhealthy instances.
	LaunchBeforeTerminate bool
}

// World is one AWS account in one region. Its methods are safe for concurrent
// use, and panic when a scenario names something that does not exist.
type World struct {
	// VPC is the ready-made network.
	VPC VPC

	mu      sync.Mutex
	seed    uint64
	set     Settings
	began   time.Time
	now     time.Time
	timers  timerQueue
	wake    chan struct{}
	closed  chan struct{}
	workers sync.WaitGroup
	serials map[string]int

	standIns     map[reflect.Type]func(*Call) request
	operations   map[reflect.Type]operation
	buckets      map[string]*bucket
	interceptors []*func(Call) Fault
	observers    []*func(Call)
	roles        map[string]*role        // by ARN
	sessions     map[string]*roleSession // by access key
	iamObservers []*func(IAMDecision)
	policies     map[string]*policy
	calls        []Call
	timeline     []Entry

	deployments []*Deployment
	invocations []*invocation
	running     int
	trail       bool

	vpcs           index[*network]
	subnets        index[*subnet]
	securityGroups index[*securityGroup]
	prefixLists    map[string][]netip.Prefix
	elasticIPs     map[string]netip.Addr
	instances      index[*instance]
	byAddress      map[netip.Addr]*instance
	groups         index[*group]
	launchedBy     map[string][]*instance // by the group's name
	hookOutcomes   []*HookOutcome
	failedZones    []string
	shiftedZones   []string
	snapshots      []*volumeSnapshot

	balancers    index[*balancer] // network and application, by name
	classics     index[*balancer]
	byDNSName    map[string]*balancer
	targetGroups index[*pool] // by name
	listeners    map[string]*listener
	targetsByID  map[string][]*target
	probed       bool
	clients      []*Traffic

	hostedZones index[*hostedZone]
	changes     map[string]zoneVersion
	meters      map[meterKey]*meter
	parameters  index[*parameter]
	tables      map[string]*index[item]
	bus         eventBus
	logGroups   index[*logGroup]

	documents  index[*document]
	commands   []*command
	runCommand func(Command) (exit int, output string)
	etcds      index[*etcdCluster]
}

// New makes a world with one VPC. The seed draws its Facts and every delay.
// It has no Faults and no Limits until adjust, or Set, gives it some.
func New(seed uint64, adjust ...func(*Settings)) *World {
	w := &World{
		seed: seed, began: time.Now(), now: time.Now(),
		wake: make(chan struct{}, 1), closed: make(chan struct{}),
		serials: map[string]int{}, operations: map[reflect.Type]operation{}, buckets: map[string]*bucket{},
		roles: map[string]*role{}, sessions: map[string]*roleSession{},
		policies: map[string]*policy{}, prefixLists: map[string][]netip.Prefix{}, elasticIPs: map[string]netip.Addr{},
		byAddress: map[netip.Addr]*instance{}, byDNSName: map[string]*balancer{}, listeners: map[string]*listener{},
		launchedBy: map[string][]*instance{}, targetsByID: map[string][]*target{}, changes: map[string]zoneVersion{}, meters: map[meterKey]*meter{},
		tables: map[string]*index[item]{},
	}
	w.set = Settings{Timings: awsTimings(), Facts: w.drawFacts()}
	for _, f := range adjust {
		f(&w.set)
	}
	for _, install := range []func(){
		w.serveNetwork, w.servePaths, w.serveInstances, w.serveSecurityGroups, w.serveGroups, w.serveHooks, w.serveAttachments,
		w.serveBalancers, w.serveTargetGroups, w.serveListeners, w.serveTargets, w.serveAttributes, w.serveBalancerTags,
		w.serveClassic, w.serveRoute53, w.serveRoles, w.serveCloudWatch, w.serveLogs, w.serveEventBus,
		w.serveParameters, w.serveTables, w.serveCommands, w.serveSnapshots,
	} {
		install()
	}
	w.VPC = w.AddVPC()
	w.workers.Go(w.runTimers)
	return w
}

// Set changes the settings from now on. The change must not call the world.
func (w *World) Set(change func(*Settings)) {
	defer w.lock()()
	change(&w.set)
}

// Settings returns the settings in force.
func (w *World) Settings() Settings {
	defer w.lock()()
	return w.set
}

// Close kills what is running and waits for every goroutine of the world. Views still work afterwards.
func (w *World) Close() {
	unlock := w.lock()
	if !w.isClosed() {
		close(w.closed)
		for _, inv := range w.invocations {
			w.finish(inv, ErrKilled)
		}
	}
	unlock()
	w.workers.Wait()
}

func (w *World) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}

// Await lets time pass until done is true, and says whether that was within the limit.
func (w *World) Await(limit time.Duration, done func() bool) bool {
	step := w.Settings().Timings.Second
	for end := time.Now().Add(limit); !done(); time.Sleep(step) {
		if !time.Now().Before(end) {
			return false
		}
	}
	return true
}
