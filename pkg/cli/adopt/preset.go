package adopt

import (
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// kopsGroupTag is on every Auto Scaling group that kOps makes.
const kopsGroupTag = "kops.k8s.io/instancegroup"

// withPreset names the distribution, where the nodes or their ports give it away. No listener's setting
// depends on that, since each is stated. It tells a join port from the API's, and kOps's nodes from others.
func (in Input) withPreset(s spec.Spec, entry spec.LoadBalancer) (spec.Spec, error) {
	serves := func(port int32) bool {
		return slices.ContainsFunc(entry.Listeners, func(l spec.Listener) bool { return l.TargetPort == port })
	}
	kops := slices.ContainsFunc(in.roster(s.Nodes).Groups, func(g snapshot.Group) bool { return g.Tags[kopsGroupTag] != "" })
	switch {
	case kops && serves(3988):
		s.Preset = "kops-dns-none"
	case kops:
		s.Preset = "kops"
	case serves(22623):
		s.Preset = "openshift"
	case serves(9345):
		s.Preset = "rke2"
	case serves(8132):
		s.Preset = "k0s"
	default:
		return s, nil
	}
	least, _, err := spec.Parse(fmt.Appendf(nil, "preset: %s\nnodes: {autoScalingGroups: any}\nloadBalancers: {name: any}", s.Preset))
	s.Nodes.LastNodeHold = least.Nodes.LastNodeHold
	return s, err
}
