package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/store"
)

// The indexes let an event about someone else's instance or balancer end after one read of the table.
// The sweep keeps them. They only save calls: what an event misses because of one, the next sweep finds.
const (
	nodeIndexKey     store.Key = "index#nodes#"
	balancerIndexKey store.Key = "index#balancers#"
	// maxIndexedNodes keeps the item within DynamoDB's limit.
	maxIndexedNodes = 20_000
)

// newNodesKey holds the last time that the deployment may have gained a node which the index lacks. It is among register's own items, which it may write.
var newNodesKey = store.FunctionKey(string(events.Register), "")

// nodeIndex lists the Auto Scaling groups that have the consent tag, and their instances.
type nodeIndex struct {
	// Complete is false if others may be nodes too, as when some spec selects lone nodes.
	Complete  bool     `json:"complete"`
	Groups    []string `json:"groups,omitempty"`
	Instances []string `json:"instances,omitempty"`
}

func (s survey) nodeIndex() nodeIndex {
	index := nodeIndex{Complete: true}
	for _, g := range s.groups {
		index.Groups, index.Instances = append(index.Groups, g.Name), slices.AppendSeq(index.Instances, maps.Keys(g.Members))
	}
	for _, c := range s.clusters {
		index.Complete = index.Complete && !c.loneNodes
	}
	if len(index.Instances) > maxIndexedNodes || !index.Complete {
		return nodeIndex{}
	}
	slices.Sort(index.Groups)
	slices.Sort(index.Instances)
	return index
}

// unrelated reports whether the index shows that a change of state is not a node's.
func unrelated(items store.Items, event events.Event) bool {
	index := store.Decode[nodeIndex](items, nodeIndexKey)
	return index.Complete && time.Since(store.Decode[time.Time](items, newNodesKey)) > node.NoticeLife &&
		!slices.Contains(index.Groups, event.Group) && !slices.Contains(index.Instances, event.Instance)
}

// expectNewNodes sets the index aside until the sweeps have had time to add to it.
func (in *invocation) expectNewNodes(ctx context.Context) {
	now := time.Now()
	_ = store.Save(ctx, in.store, newNodesKey, now, now) // the pass reports a table that is down
}

// balancerIndex has the cluster of each balancer and target group, by its name in AWS.
type balancerIndex map[string]string

func (s survey) balancerIndex() balancerIndex {
	index := balancerIndex{}
	for _, cluster := range slices.Sorted(maps.Keys(s.clusters)) {
		for _, b := range s.clusters[cluster].status.Balancers {
			index[b.AWSName] = cluster
			for _, port := range b.Ports {
				index[port.TargetGroup] = cluster
			}
		}
	}
	return index
}

// saveIndex writes an index if it differs from the one that the survey read.
func saveIndex[T nodeIndex | balancerIndex](w *sweepWork, key store.Key, index T, asOf time.Time) error {
	if encode(index) == encode(store.Decode[T](w.items, key)) {
		return nil
	}
	return store.Save(w.cleanup, w.store, key, index, asOf)
}
