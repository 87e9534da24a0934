package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/store"
)

// handEdit is someone else's call about a cluster's balancers, as CloudTrail told of it.
type handEdit struct {
	caller string
	// touched are AWS names.
	touched []string
}

// balancerEvent runs a pass over each cluster whose balancers a call has touched. Without
// the table there is no index, and nothing could be repaired either.
func (in *invocation) balancerEvent(ctx context.Context, event events.Event) {
	edit := handEdit{caller: event.Caller, touched: strings.Fields(event.Touched)}
	if len(edit.touched) == 0 {
		return
	}
	items, _ := in.store.Read(ctx, balancerIndexKey)
	index := store.Decode[balancerIndex](items, balancerIndexKey)
	var clusters []string
	for _, name := range edit.touched {
		if cluster, ours := index[name]; ours && !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	in.handEdit = edit
	for _, cluster := range clusters {
		items, _ := in.store.Read(ctx, store.StatusKey(cluster))
		// If another controller answers each repair at once, answering it at once would spend the account's ELB rate.
		fought := slices.ContainsFunc(store.Decode[statusItem](items, store.StatusKey(cluster)).Findings, func(f finding.Finding) bool {
			return f.Code == finding.RepairRecurring
		})
		if !fought {
			in.recorder.Record(activity.EventReceived{Cluster: cluster, Kind: event.Kind})
			in.passOnEvent(ctx, cluster)
		}
	}
}

// callerOf is who made the hand edit, if a change is to something that it touched.
func (p *pass) callerOf(change plan.Change) string {
	id := change.Resource
	name := id.Name
	if id.Kind == resource.Balancer || id.Kind == resource.Listener {
		if at := slices.IndexFunc(p.ledger.Balancers, func(e balancer.Entry) bool { return e.Name == id.Name }); at >= 0 {
			name = p.ledger.Balancers[at].AWSName
		}
	}
	if slices.Contains(p.handEdit.touched, name) {
		return p.handEdit.caller
	}
	return ""
}
