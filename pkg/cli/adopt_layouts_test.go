package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func (o *operator) says(text string, wanted ...string) {
	o.T.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			o.T.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func (o *operator) hasTaken(want ...int32) {
	o.T.Helper()
	if got := o.takenPorts(); !slices.Equal(got, want) {
		o.T.Errorf("the listeners on %v are tagged, want those on %v", got, want)
	}
}

// buildWithIngress makes one NLB for three lone controllers and a group of workers, as Typhoon does.
func (o *operator) buildWithIngress() {
	o.AddGroup(sim.Group{Name: "workers", Size: 3})
	o.build(layout{listeners: []theirListener{{port: 443, attachTo: []string{"workers"}}, {port: 6443, nodes: o.loneNodes(sim.Node{})}}})
}

func TestAdoptLeavesAnIngressOnTheSameBalancerToItsOwner(t *testing.T) {
	for name, flags := range map[string][]string{"by itself": nil, "with --port": {"--port", "6443"}} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(o *operator) {
				o.buildWithIngress()
				adopted := o.takeOver(flags...)
				o.hasTaken(6443)
				if tags := o.theirs().Listeners[0].TargetGroup.Tags; len(tags) > 0 || strings.Contains(adopted.stdout, "workers") {
					o.T.Errorf("the ingress's target group has the tags %v, and the spec is\n%s", tags, adopted.stdout)
				}
				if flags == nil {
					o.says(adopted.stderr, "port 443 stays its owner's, untagged: it does not lead to the cluster's nodes")
				}
			})
		})
	}
}

func TestAdoptTakesTheListenerThatLeadsToExactlyTheNamedGroup(t *testing.T) {
	operate(t, func(o *operator) {
		cp := o.AddGroup(sim.Group{Name: rig.Group, Size: 3})
		o.build(layout{listeners: []theirListener{{port: 80, nodes: slices.Concat(cp, o.loneNodes(sim.Node{}))}, {port: 443, nodes: cp}}})
		o.mustRun("", "adopt", "prod", "theirs", "--group", rig.Group, "--yes")
		o.hasTaken(443)
	})
}

func TestAdoptKeepsTargetsOnAnotherPortThanTheirTargetGroups(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.AddGroup(sim.Group{Name: rig.Group, Size: 3, Node: sim.Node{Ports: []int32{6443, 8443}}})
		live := o.build(layout{crossZone: true, listeners: []theirListener{{port: 443, groupPort: 80, targetPort: 6443, nodes: nodes}}})
		text := o.takeOver().stdout
		o.says(text, "targetPort: 6443")

		client := o.Connect(sim.Client{Name: live.DNSName, Port: 443})
		o.Replace(nodes[0])
		o.MustAwait(time.Hour, "the group to settle", func() bool { return o.Settled(rig.Group) })
		o.Converge()
		g := o.theirs().Listeners[0].TargetGroup
		if g.Name != "theirs-443" || len(g.Targets) != 3 || slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.Port != 6443 }) {
			o.T.Errorf("after a node was replaced the target group is %+v", g)
		}

		// A group would register on port 80.
		if got := o.run("release", "prod", "--yes"); got.code == 0 || !strings.Contains(got.stderr, "own port") {
			o.T.Errorf("release gave %+v, want a refusal", got)
		}

		// The old target group keeps its port while its successor warms up.
		o.applySpec(strings.Replace(text, "targetPort: 6443", "targetPort: 8443", 1))
		if g := o.theirs().Listeners[0].TargetGroup; g.Port != 8443 {
			o.T.Errorf("after the edit the target group is %+v", g)
		}
		o.Unbroken(client)
	})
}

func TestAdoptDoesNotSelectAGroupOfWhichOnlySomeAreTargets(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.AddGroup(sim.Group{Name: "mixed", Size: 4})
		o.build(layout{listeners: []theirListener{{port: 6443, nodes: nodes[:3]}}})
		o.says(o.takeOver().stderr, "group mixed is not selected, because that would add "+nodes[3])
	})
}

func TestAdoptSaysWhoJoinsAndLeavesWhenAnotherGroupIsNamed(t *testing.T) {
	operate(t, func(o *operator) {
		old, next := o.AddGroup(sim.Group{Name: "old", Size: 1}), o.AddGroup(sim.Group{Name: "new", Size: 1})
		o.build(layout{listeners: []theirListener{{port: 6443, nodes: old}}})
		got := o.mustRun("", "adopt", "prod", "theirs", "--group", "new", "--yes")
		o.says(got.stderr, "on port 6443 Fairlead will register "+next[0]+" and deregister "+old[0])
	})
}

func TestAdoptDoesNotLeaveOutAListenerThatItTaggedBefore(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.loneNodes(sim.Node{})
		o.build(layout{listeners: []theirListener{{port: 443, nodes: nodes}, {port: 6443, nodes: nodes}}})
		o.mustRun("", "adopt", "prod", "theirs", "--yes")
		got := o.run("adopt", "prod", "theirs", "--port", "6443", "--yes")
		if o.says(got.stderr, "port 443 is not taken, but has this cluster's tags", "aws elbv2 remove-tags"); got.code != 1 || got.stdout != "" {
			o.T.Errorf("got %+v, want a refusal", got)
		}
	})
}

func TestAdoptNamesTheDistribution(t *testing.T) {
	for preset, ports := range map[string][]int32{"kops": {443}, "kops-dns-none": {443, 3988}, "rke2": {6443, 9345}, "openshift": {6443, 22623}, "k0s": {6443, 8132, 9443}} {
		t.Run(preset, func(t *testing.T) {
			operate(t, func(o *operator) {
				group := sim.Group{Name: rig.Group, Size: 3}
				if strings.HasPrefix(preset, "kops") {
					group.Tags = sim.Tags{"kops.k8s.io/instancegroup": "control-plane"}
				}
				o.AddGroup(group)
				var want layout
				for _, port := range ports {
					want.listeners = append(want.listeners, theirListener{port: port, attachTo: []string{rig.Group}})
				}
				o.build(want)
				text := o.takeOver().stdout
				o.hasTaken(ports...)
				if !strings.HasPrefix(text, "preset: "+preset+"\n") || strings.Contains(text, "lastNodeHold") {
					o.T.Errorf("the spec is\n%s", text)
				}
			})
		})
	}
}

func TestAdoptRefusesWhatWouldChange(t *testing.T) {
	type nodes = []string
	for name, c := range map[string]struct {
		listeners func(cp, others nodes) []theirListener
		then      func(o *operator, cp nodes)
		flags     []string
		reason    string
	}{
		"two clusters on one balancer": {reason: "name the control plane's ports with --port", listeners: func(cp, others nodes) []theirListener {
			return []theirListener{{port: 6443, nodes: cp}, {port: 7443, groupPort: 6443, nodes: others}}
		}},
		"no telling which port is the API": {reason: "name the control plane's ports with --port", listeners: func(cp, others nodes) []theirListener {
			return []theirListener{{port: 80, nodes: others}, {port: 443, nodes: cp}}
		}},
		"an ingress on every machine": {reason: "name the control plane's ports with --port", listeners: func(cp, others nodes) []theirListener {
			return []theirListener{{port: 80, nodes: slices.Concat(cp, others)}, {port: 443, nodes: cp}}
		}},
		"the API on two target ports, beside an ingress": {reason: "its targets are on ports 6443, 8443", listeners: func(cp, others nodes) []theirListener {
			return []theirListener{{port: 443, nodes: others}, {port: 6443, nodes: cp, strayPort: 8443}}
		}},
		"TLS to a plain port": {reason: "takes TLS from clients and sends TCP", listeners: func(cp, _ nodes) []theirListener {
			return []theirListener{{port: 6443, protocol: "TLS", groupProtocol: "TCP", nodes: cp}}
		}},
		"--port with other nodes": {flags: []string{"--port", "6443", "--port", "443"}, reason: "port 443 as it is: it does not lead to", listeners: func(cp, others nodes) []theirListener {
			return []theirListener{{port: 443, nodes: others}, {port: 6443, nodes: cp}}
		}},
		"--port with one target group": {flags: []string{"--port", "443,6443"}, reason: "shares the target group of port 6443", listeners: func(cp, _ nodes) []theirListener {
			return []theirListener{{port: 6443, nodes: cp}, {port: 443, shares: 6443}}
		}},
		"--port with no listener": {flags: []string{"--port", "6444"}, reason: "no listener on port 6444"},
		"a stopped target":        {reason: "Fairlead would deregister i-", then: func(o *operator, cp nodes) { o.Stop(cp[0]); time.Sleep(time.Minute) }},
		"other nodes than the stored spec's": {reason: "under the stored spec's nodes", flags: []string{"--name", "second"}, then: func(o *operator, _ nodes) {
			o.Nodes(3)
			o.Boot(rig.Minimal)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(o *operator) {
				cp := o.loneNodes(sim.Node{})
				want := layout{listeners: []theirListener{{port: 6443, nodes: cp}}}
				if c.listeners != nil {
					want.listeners = c.listeners(cp, o.loneNodes(sim.Node{}))
				}
				o.build(want)
				if c.then != nil {
					c.then(o, cp)
				}
				got := o.run(append([]string{"adopt", "prod", "theirs", "--yes"}, c.flags...)...)
				o.says(got.stderr, c.reason)
				if got.code != 1 || got.stdout != "" || o.theirs().Tags[names.TagCluster] != "" {
					o.T.Errorf("got %+v, want a refusal", got)
				}
				o.hasTaken()
			})
		})
	}
}

func TestAdoptRefusesAClassicListenerFromHTTPSToPlainHTTP(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3)
		rig.Must(o.Classic.CreateLoadBalancer(o.T.Context(), &classic.CreateLoadBalancerInput{
			LoadBalancerName: new("theirs"), Scheme: new("internal"), Subnets: o.VPC.Private, Listeners: []classictypes.Listener{
				{Protocol: new("HTTPS"), LoadBalancerPort: 443, InstanceProtocol: new("HTTP"), InstancePort: new(int32(8080)), SSLCertificateId: certificateARN(0)},
				{Protocol: new("TCP"), LoadBalancerPort: 6443, InstancePort: new(int32(6443))},
			},
		}))
		time.Sleep(time.Minute)
		got := o.run("adopt", "prod", "theirs", "--group", rig.Group)
		if o.says(got.stderr, "port 443", "sends plain HTTP to port 8080"); got.code != 1 || got.stdout != "" {
			o.T.Errorf("got %+v, want a refusal", got)
		}
		got = o.mustRun("", "adopt", "prod", "theirs", "--group", rig.Group, "--port", "6443")
		if o.says(got.stderr, "narrow: true"); strings.Contains(got.stdout, "certificate") {
			o.T.Errorf("with --port 6443 the spec is\n%s", got.stdout)
		}
	})
}
