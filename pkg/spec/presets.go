package spec

import (
	"cmp"
	"slices"
	"time"
)

const defaultPreset Preset = "kubeadm"

// presetPort is a port that a distribution's control plane serves.
type presetPort struct {
	port int32
	// check is the default health check, and readyz the one that readyz: true puts in its place. That can't be
	// the default: a balancer's probe has no credentials, and nodes that were not set up for it would all fail.
	check, readyz presetCheck
	// join marks a port that is not the API's.
	join         bool
	internalOnly bool
}

// presetCheck is an HTTP or HTTPS health check. Its zero is a TCP check.
type presetCheck struct {
	protocol Protocol
	port     int32 // 0: the traffic port
	path     string
}

var (
	apiReadyz = presetCheck{protocol: HTTPS, path: "/readyz"}
	// kopsReadyz asks the sidecar that kOps runs beside the API server, which passes the request on with credentials.
	kopsReadyz = presetCheck{protocol: HTTP, port: 3990, path: "/readyz"}
)

type presetPorts []presetPort

var presets = map[Preset]presetPorts{
	"kubeadm":       {{port: 6443, check: apiReadyz}},
	"openshift":     {{port: 6443, check: apiReadyz}, {port: 22623, check: presetCheck{protocol: HTTPS, path: "/healthz"}, join: true, internalOnly: true}},
	"kops":          {{port: 443, readyz: kopsReadyz}},
	"kops-dns-none": {{port: 443, readyz: kopsReadyz}, {port: 3988, join: true}},
	"rke2":          {{port: 6443, readyz: apiReadyz}, {port: 9345, join: true, internalOnly: true}},
	"k3s":           {{port: 6443, readyz: apiReadyz}},
	"talos":         {{port: 6443, readyz: apiReadyz}},
	"k0s":           {{port: 6443, readyz: apiReadyz}, {port: 8132, join: true}, {port: 9443, join: true, internalOnly: true}},
}

// ports lists the preset's ports, each with the check that applies.
func (p Preset) ports(readyz bool) presetPorts {
	ports := slices.Clone(presets[p])
	for i, port := range ports {
		if readyz {
			ports[i].check = cmp.Or(port.readyz, port.check)
		}
	}
	return ports
}

func (ports presetPorts) listeners(scheme Scheme) []listenerDoc {
	var listeners []listenerDoc
	for _, port := range ports {
		if !port.internalOnly || scheme == Internal {
			listeners = append(listeners, listenerDoc{Port: port.port})
		}
	}
	return listeners
}

// port gives the zero value for a port that the preset does not know.
func (ports presetPorts) port(target int32) presetPort {
	for _, port := range ports {
		if port.port == target {
			return port
		}
	}
	return presetPort{}
}

// APIPort is the port on which the distribution's nodes serve the Kubernetes API, or 0 for an unknown preset.
func (p Preset) APIPort() int32 {
	for _, port := range presets[p] {
		if !port.join {
			return port.port
		}
	}
	return 0
}

// JoinPorts are the other ports of the nodes that a node connects to in order to join.
func (p Preset) JoinPorts() (ports []int32) {
	for _, port := range presets[p] {
		if port.join {
			ports = append(ports, port.port)
		}
	}
	return ports
}

// IsKops reports whether kOps rolls the nodes.
func (p Preset) IsKops() bool { return p == "kops" || p == "kops-dns-none" }

// ChecksPort reports whether the preset has a health check on another port for a port that serves.
func (p Preset) ChecksPort(checked, serving int32) bool {
	known := presets[p].port(serving)
	return checked == known.check.port || checked == known.readyz.port
}

// warnOfKopsRolls applies wherever Fairlead, and not an Auto Scaling group, registers the nodes.
func (r *report) warnOfKopsRolls(s Spec) {
	unattached := func(b LoadBalancer) bool {
		return b.Detach || slices.ContainsFunc(b.Listeners, func(l Listener) bool { return l.TargetType == IPTarget })
	}
	if s.Preset.IsKops() && (slices.ContainsFunc(s.LoadBalancers, unattached) || slices.ContainsFunc(s.External, func(e External) bool { return !e.Attach })) {
		r.warn("preset", "kops rolling-update drains only what is attached to a node's group, then terminates the node through EC2, where no hook holds it; "+
			"if the target groups are not attached, roll one control-plane instance group at a time, and run fairlead drain on its node first")
	}
}

func (p Preset) nodes() Nodes {
	nodes := DefaultNodes()
	if p.IsKops() {
		// The successor needs the old node's etcd volume, so it can't start while that one is held.
		nodes.LastNodeHold = 0
	}
	return nodes
}

// DefaultNodes selects nothing, and has the default limits and timeouts.
func DefaultNodes() Nodes {
	return Nodes{Max: 9, Drain: 5 * time.Minute, LaunchTimeout: 8 * time.Minute, LastNodeHold: 8 * time.Hour, QueueTimeout: 8 * time.Hour}
}
