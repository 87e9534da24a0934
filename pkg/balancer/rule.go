package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

func tcp(port int32) snapshot.Rule { return snapshot.Rule{Protocol: "tcp", From: port, To: port} }

// authorize plans the wanted rules that a security group lacks, and reports whether it has them all.
func (out *builder) authorize(group Ref, live, want []snapshot.Rule) bool {
	complete := true
	for _, r := range want {
		if !slices.ContainsFunc(live, r.Same) {
			complete = false
			out.after(unless(group.ID != "", "the group to exist"), SetRule{described: change(resource.Authorize, group.Resource, "", r.String()), Group: group.ID, Rule: r})
		}
	}
	return complete
}

func revoke(group Ref, r snapshot.Rule, cuts bool) SetRule {
	return SetRule{change(resource.Revoke, group.Resource, r.String(), "").cuts(cuts), group.ID, r, true}
}
