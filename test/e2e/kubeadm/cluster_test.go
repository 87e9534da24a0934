//go:build e2e && linux

package kubeadm_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/demo"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

const (
	apiName = "api.test.example.com"
	apiPort = 6443

	// A drain takes six seconds on the world's clock.
	spec         = "nodes: {autoScalingGroups: [cp], drain: 12s}\nloadBalancers: [{name: api}]\n"
	withoutSteps = "nodes: {autoScalingGroups: [cp], drain: 12s, steps: none}\nloadBalancers: [{name: api}]\n"
)

func shortDelays(s *sim.Settings) {
	s.Timings = s.Timings.Faster(60)
	// Routing lags by up to half a drain, which leaves the last connection time for its handshake on a busy machine.
	s.Timings.Deregister = sim.Span{Min: 2 * time.Second, Max: 3 * time.Second}
	// Fairlead's own clocks stay real, so hooks must outlast its heartbeats, a minute apart: they time out after 150 seconds.
	s.Timings.Second = 500 * time.Millisecond
	// The simulator can't see the forwarder's connections, and would take every drain for idle.
	s.Facts.IdleDrainEndsEarly = false
	// The tests tell etcd's members apart by their addresses.
	s.Facts.ReusesAddresses = false
}

// example is what docs/examples/terraform gives the nodes and the user.
type example struct{ UserData, FetchKubeconfig string }

// renderExample applies the one file of the example that needs no provider.
func renderExample(t *testing.T) (e example) {
	dir := t.TempDir()
	for _, name := range []string{"cluster.tf", "kubeadm-node.sh"} {
		writeText(t, filepath.Join(dir, name), readText(filepath.Join(root, "docs/examples/terraform", name)))
	}
	writeText(t, filepath.Join(dir, "test.tf"), `output "user_data" { value = local.user_data }`)
	writeText(t, filepath.Join(dir, "terraform.tfvars"), "api_name = \""+apiName+"\"\nsubnet_ids = []\nzone_id = \"\"\nimage_id = \"\"\nalarm_email = \"\"\n")
	tofu := filepath.Join(root, ".tools/e2e/bin/tofu")
	run(t, tofu, "-chdir="+dir, "apply", "-auto-approve")
	var state struct {
		Outputs map[string]struct{ Value string }
	}
	if err := json.Unmarshal([]byte(readText(filepath.Join(dir, "terraform.tfstate"))), &state); err != nil {
		t.Fatal(err)
	}
	return example{state.Outputs["user_data"].Value, state.Outputs["fetch_kubeconfig"].Value}
}

// cluster is a simulated Auto Scaling group whose instances are machines, behind the NLB that Fairlead has made.
type cluster struct {
	*sim.World
	network
	example
	aws       *nodesAWS
	forwarder *forwarder
	endpoint  string
	// operator is a machine outside the group.
	operator *machine
	workers  sync.WaitGroup
	// commands is locked to keep Run Command's scripts from starting.
	commands sync.RWMutex

	lock     sync.Mutex
	machines map[string]*machine // by instance id
	// breakNext is a static pod that can't start on the next machine.
	breakNext string
}

// newCluster has the balancer, and no node yet.
func newCluster(t *testing.T, spec string) *cluster {
	w := sim.New(1, shortDelays)
	c := &cluster{
		World: w, network: newNetwork(t), example: renderExample(t), forwarder: newForwarder(w), machines: map[string]*machine{},
		aws: &nodesAWS{world: w, parameters: map[string][]parameter{}, lookedUp: map[string]bool{}},
	}
	c.operator = c.start("operator", "10.0.0.2")
	log := rig.Must(os.Create(filepath.Join(t.TempDir(), "functions.log")))
	t.Cleanup(func() { c.end(log.Name()) })
	go c.aws.resolve(rig.Must(net.ListenPacket("udp", gateway+":53")))
	go func() { _ = http.Serve(rig.Must(net.Listen("tcp", gateway+":80")), c.aws) }()

	w.RunCommands(func(command sim.Command) (int, string) {
		c.commands.RLock()
		defer c.commands.RUnlock()
		return c.machine(command.Instance).shell(command.Script)
	})
	w.AddGroup(sim.Group{Name: rig.Group, Tags: rig.Consent(), Node: sim.Node{Tags: rig.Consent()}})
	w.Probe(c.forwarder.probe)
	c.every(50*time.Millisecond, c.followInstances)
	c.every(time.Second, func() {
		if at := slices.IndexFunc(w.HookOutcomes(), func(h sim.HookOutcome) bool { return h.Expired }); at >= 0 && !t.Failed() {
			t.Errorf("a hook expired: %+v", w.HookOutcomes()[at])
		}
	})
	stack := demo.Install(w, names.Default, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	// The demo's document has no script.
	document := names.Default.BuiltInSteps("kubeadm")
	if err := w.AddDocument(document, policies.Document(document)); err != nil {
		t.Fatal(err)
	}
	// A sweep that watches a hook lasts most of a real minute, so further ones overlap it.
	c.every(time.Second, func() { c.workers.Go(func() { _ = stack.Invoke(events.Reconcile, nil) }) })

	rig.Must(ssm.NewFromConfig(w.Config(sim.Operator)).PutParameter(t.Context(), &ssm.PutParameterInput{
		Name: new(names.Default.Parameter(names.Specs, rig.Cluster)), Value: new(spec), Type: ssmtypes.ParameterTypeString,
	}))
	path := names.Default.Parameter(names.Endpoints, rig.Cluster, "api")
	await(t, "the balancer and the hooks", func() bool {
		group, _ := w.Group(rig.Group)
		c.endpoint = w.Parameters(path)[path]
		return c.endpoint != "" && len(group.Hooks) == 2
	})
	go c.forwarder.serve(rig.Must(net.Listen("tcp", balancerAddress)), c.endpoint)
	return c
}

func (c *cluster) end(functionsLog string) {
	if c.t.Failed() {
		for _, entry := range c.Timeline() {
			c.t.Log(entry)
		}
		for _, command := range c.Commands() {
			c.t.Logf("on %s: %s: %q", command.Instance, command.Comment, command.Output)
		}
		c.t.Logf("the functions' warnings:\n%s", readText(functionsLog))
	}
	for _, m := range c.everyMachine() {
		if m.powerOff(); c.t.Failed() {
			m.logTails()
		}
	}
	c.Close()
	c.workers.Wait()
}

// every repeats f until the test ends.
func (c *cluster) every(interval time.Duration, f func()) {
	c.workers.Go(func() {
		for ; c.t.Context().Err() == nil; time.Sleep(interval) {
			f()
		}
	})
}

// followInstances gives each instance that runs a machine, and cuts the power as soon as the instance starts to shut down.
func (c *cluster) followInstances() {
	// In this order, a drain's cut comes before the shutdown that it allows, however late this runs.
	instances := c.Instances()
	c.forwarder.endDrains()
	c.lock.Lock()
	defer c.lock.Unlock()
	running := map[string]bool{}
	for _, i := range instances {
		if running[i.ID] = i.State == "running"; running[i.ID] && c.machines[i.ID] == nil {
			m := c.start(i.ID, i.IP)
			if c.breakNext != "" {
				writeText(c.t, m.path("etc/broken-"+c.breakNext), "")
			}
			m.runUserData(c.UserData)
			c.machines[i.ID], c.breakNext = m, ""
		}
	}
	for id, m := range c.machines {
		if !running[id] {
			m.powerOff()
		}
	}
}

// machine waits for an instance to get one.
func (c *cluster) machine(id string) (m *machine) {
	for ; m == nil; time.Sleep(10 * time.Millisecond) {
		c.lock.Lock()
		m = c.machines[id]
		c.lock.Unlock()
	}
	return m
}

// everyMachine includes those that have ended.
func (c *cluster) everyMachine() []*machine {
	c.lock.Lock()
	defer c.lock.Unlock()
	return slices.SortedFunc(maps.Values(c.machines), func(a, b *machine) int { return strings.Compare(a.id, b.id) })
}

// nodes are the machines that run.
func (c *cluster) nodes() []*machine {
	return slices.DeleteFunc(c.everyMachine(), func(m *machine) bool { i, _ := c.Instance(m.id); return i.State != "running" })
}

// awaitNode waits for a node of which something is true.
func (c *cluster) awaitNode(what string, holds func(*machine) bool) (found *machine) {
	c.t.Helper()
	await(c.t, what, func() bool {
		return slices.ContainsFunc(c.nodes(), func(m *machine) bool { found = m; return holds(m) })
	})
	return found
}

// kill ends a node as a failure of its hardware would.
func (c *cluster) kill(m *machine) {
	m.powerOff()
	c.Terminate(m.id)
}

// awaitWhole waits until the group is at rest with that many nodes, which all serve, and are etcd's only members and all vote.
func (c *cluster) awaitWhole(size int) (nodes []*machine) {
	c.t.Helper()
	await(c.t, "the members to be the nodes, and all to serve", func() bool {
		routes := c.Routes(c.endpoint, apiPort)
		nodes = c.nodes()
		return c.Settled(rig.Group) && len(nodes) == size && len(routes) == size &&
			!slices.ContainsFunc(routes, func(t sim.Target) bool { return t.State != "healthy" }) &&
			!slices.ContainsFunc(nodes, func(m *machine) bool { return !m.says("published the join secrets") }) &&
			slices.Equal(nodes[0].members(), addressesOf(nodes...))
	})
	return nodes
}

func (c *cluster) boot(size int) []*machine {
	c.t.Helper()
	began := time.Now()
	c.Scale(rig.Group, size)
	nodes := c.awaitWhole(size)
	c.t.Logf("%d nodes serve after %v", size, time.Since(began).Round(time.Second))
	return nodes
}

// awaitEnd has patience for each node, in whichever order they end.
func (c *cluster) awaitEnd(nodes ...*machine) {
	c.t.Helper()
	for left := len(nodes) - 1; left >= 0; left-- {
		await(c.t, "an old node to end", func() bool {
			return len(slices.DeleteFunc(slices.Clone(nodes), func(m *machine) bool { now, _ := c.Instance(m.id); return now.State == "terminated" })) <= left
		})
	}
}

// inits counts the runs of kubeadm init, on all machines.
func (c *cluster) inits() (count int) {
	for _, m := range c.everyMachine() {
		count += m.ran(kubeadmInit)
	}
	return count
}

// fetchKubeconfig runs the command that the example outputs.
func (c *cluster) fetchKubeconfig() string {
	return c.operator.must("cd /var/lib; " + c.FetchKubeconfig + "; cat prod.kubeconfig")
}

func (c *cluster) newClient() *client {
	api, ok := connect(c.fetchKubeconfig())
	if !ok {
		c.t.Fatal("what was fetched is no kubeconfig")
	}
	api.tls.ServerName = apiName
	return newClient(api.tls)
}

// writeAndWatch starts a client. finish stops it, and checks that each write was watched and is stored.
func (c *cluster) writeAndWatch() (_ *client, finish func()) {
	client := c.newClient()
	ctx, cancel := context.WithCancel(c.t.Context())
	stop, stopped := make(chan struct{}), make(chan struct{})
	c.workers.Go(func() { client.watch(ctx) })
	c.workers.Go(func() {
		defer close(stopped)
		client.write(ctx, stop)
	})
	await(c.t, "the watch to start", func() bool { return len(client.seen().watched) > 0 })
	return client, func() {
		c.t.Helper()
		defer cancel()
		close(stop)
		await(c.t, "the watch to show the last write", func() bool {
			select {
			case <-stopped:
				seen := client.seen()
				return slices.Contains(seen.watched, seen.written[len(seen.written)-1])
			default:
				return false
			}
		})
		seen := client.seen()
		c.same("the watch's events, against the writes", seen.written, seen.watched)
		c.wantStored(seen.written)
	}
}

func (c *cluster) wantStored(written []string) {
	c.t.Helper()
	var stored []string
	reader := c.newClient()
	await(c.t, "a list of what is stored", func() bool { stored = reader.list(c.t.Context()); return stored != nil })
	c.same("what is stored, against the acknowledged writes", slices.Sorted(slices.Values(written)), stored)
}

// during runs a part of a story, logs what the client saw meanwhile, and gives its failed connections.
func (c *cluster) during(what string, client *client, part func()) (failed []error) {
	c.t.Helper()
	before, began := client.seen(), time.Now()
	part()
	after := client.seen()
	await(c.t, "another write", func() bool { return len(client.seen().written) > len(after.written) })
	var longest time.Duration
	for i := len(before.written); i < len(after.written); i++ {
		longest = max(longest, after.writtenAt[i].Sub(after.writtenAt[i-1]))
	}
	c.t.Logf("%s: %v; %d writes, the longest gap between two %v; %d connections, %d failed; errors from the API: %q", what, time.Since(began).Round(time.Second),
		len(after.written)-len(before.written), longest.Round(time.Millisecond), after.tried-before.tried, len(after.failed)-len(before.failed), after.refused[len(before.refused):])
	return after.failed[len(before.failed):]
}

func (c *cluster) same(what string, want, got any) {
	c.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
