package reconcile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	ledgerFormat = 1
	// parameterLag is how long a read may miss a write. After that, a difference is someone's edit.
	parameterLag = 20 * time.Second
)

// ledger is the parameter that lists what a cluster has made or touched. It is
// not in the table, because losing the table must lose no balancer.
type ledger struct {
	Format int `json:"format"`
	// Spec is the write of the spec that was last accepted.
	Spec store.Revision `json:"spec"`
	// Previous is the spec that was in effect before that one, if their texts differ.
	Previous previousSpec `json:"previous,omitzero"`
	// Held is the last write of the spec that was held, until another is accepted.
	Held heldEdit `json:"held,omitzero"`
	node.Ledger
	Balancers balancer.Ledger `json:"balancers,omitempty"`
	serving.Past
}

// previousSpec identifies an accepted copy. The ledger is written before the copy, so that a stale read of an
// older spec is never accepted. If the copy's write then fails, this says which version the copy still holds.
type previousSpec struct {
	store.Revision
	Digest string `json:"digest"`
}

// clusterState is what Fairlead has stored about a cluster.
type clusterState struct {
	names.Cluster
	read             time.Time
	source, accepted store.Parameter
	// approval is read only while the stored spec differs from the accepted one, or a record waits for it.
	approval store.Parameter
	ledger   ledger
	// ledgerText is the ledger's JSON, and ledgerStored is what its parameter holds. They differ if it is large.
	ledgerText, ledgerStored string
	items                    store.Items
	// Each of these failures leaves its part zero.
	parametersErr, approvalErr, ledgerErr, tableErr error
}

// workingKeys are a cluster's items but for its status, which outlives them.
func workingKeys(cluster string) []store.Key {
	return append(notesKeys(cluster), store.NodesKey(cluster), store.HoldsKey(cluster), attributesKey(cluster))
}

// load reads the clusters' parameters and table items, and what mustYield needs.
func (e *Engine) load(ctx context.Context, clusters ...string) []clusterState {
	var keys []store.Key
	for _, cluster := range clusters {
		keys = append(keys, slices.Concat(workingKeys(cluster), []store.Key{store.StatusKey(cluster)}, throttledKeys)...)
	}
	var items store.Items
	var tableErr error
	var wg sync.WaitGroup
	wg.Go(func() { items, tableErr = e.store.Read(ctx, keys...) })
	all := e.loadParameters(ctx, clusters...)
	wg.Wait()
	for i := range all {
		all[i].items, all[i].tableErr = items, tableErr
	}
	return all
}

func (e *Engine) loadParameters(ctx context.Context, clusters ...string) []clusterState {
	var paths []string
	for _, cluster := range clusters {
		for _, folder := range []names.Folder{names.Specs, names.Accepted, names.Ledgers} {
			paths = append(paths, e.deployment.Parameter(folder, cluster))
		}
	}
	read := time.Now()
	parameters, err := e.store.Get(ctx, paths...)
	all := make([]clusterState, len(clusters))
	for i, cluster := range clusters {
		r := clusterState{Cluster: names.Cluster{Deployment: e.deployment, Name: cluster}, read: read, parametersErr: err}
		r.source, r.accepted = parameters[r.path(names.Specs)], parameters[r.path(names.Accepted)]
		r.ledgerStored = parameters[r.path(names.Ledgers)].Text
		if text, err := e.store.Expand(ctx, r.path(names.Ledgers), r.ledgerStored); err != nil {
			// The spec without the ledger would hide the target groups that it has dropped, and a hook could be released early.
			r = clusterState{Cluster: r.Cluster, read: read, parametersErr: err}
		} else {
			r.ledgerText = text
			r.ledger, r.ledgerErr = parseLedger(text)
		}
		if r.source.Text != r.accepted.Text && r.source.Text != "" && r.accepted.Text != "" || r.ledger.Balancers.AwaitsApproval() {
			r.loadApproval(ctx, e.store)
		}
		all[i] = r
	}
	return all
}

func (r *clusterState) loadApproval(ctx context.Context, from *store.Store) {
	found, err := from.Get(ctx, r.path(names.Approved))
	r.approval, r.approvalErr = found[r.path(names.Approved)], err
}

func parseLedger(text string) (l ledger, err error) {
	if text == "" {
		return ledger{}, nil
	}
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return ledger{}, err
	}
	if l.Format != ledgerFormat {
		return ledger{}, fmt.Errorf("it has format %d, and this release reads %d", l.Format, ledgerFormat)
	}
	return l, nil
}

func (r *clusterState) path(folder names.Folder) string {
	return r.Deployment.Parameter(folder, r.Name)
}

// parameterID is what findings and the log call one of the cluster's parameters.
func (r *clusterState) parameterID(folder names.Folder) resource.ID {
	return resource.Parameter.Named(r.path(folder))
}

func (r *clusterState) lastStatus() statusItem {
	return store.Decode[statusItem](r.items, store.StatusKey(r.Name))
}

// acceptedRevision is the write of the spec that the accepted copy was made from.
func (r *clusterState) acceptedRevision() store.Revision {
	if r.ledger.Previous.Digest == digestOf(r.accepted.Text) {
		return r.ledger.Previous.Revision
	}
	return r.ledger.Spec
}

func (r *clusterState) digest() string { return digestOf(r.ledgerText + r.accepted.Text) }

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// parametersStale reports whether Parameter Store has yet to show what the last pass wrote
// there. Building on such a read would drop that pass's entries from the ledger.
func (r *clusterState) parametersStale() bool {
	last := r.lastStatus()
	return r.parametersErr == nil && last.Digest != "" && last.Digest != r.digest() && r.read.Sub(last.Checked) < parameterLag
}

// saveLedger stores the ledger if it has changed, and reports whether it had.
func (p *pass) saveLedger(ctx context.Context, next ledger) (changed bool, err error) {
	next.Format = ledgerFormat
	text := encode(next)
	if text == p.ledgerText {
		return false, nil
	}
	if p.ledgerStored, err = p.store.PutLarge(ctx, p.path(names.Ledgers), p.ledgerStored, text); err != nil {
		return false, err
	}
	p.ledger, p.ledgerText = next, text
	return true, nil
}

// saveHolds uses the time that is kept back, since it may be recording a write that was just made.
func (p *pass) saveHolds(next balancer.Holds) error {
	if encode(next) == encode(p.holds) {
		return nil
	}
	if err := store.Save(p.cleanup, p.store, store.HoldsKey(p.Name), next, time.Now()); err != nil {
		return err
	}
	p.holds = next.Current(time.Now())
	return nil
}

// deleteState removes the state of a cluster that has been released or torn down. The accepted
// spec goes last: while it is there, a sweep comes back to finish this.
func (p *pass) deleteState(ctx context.Context) error {
	if p.ledgerText+p.accepted.Text == "" {
		return nil
	}
	for _, key := range workingKeys(p.Name) {
		if err := p.store.Delete(ctx, key); err != nil {
			return err
		}
	}
	if _, err := p.store.PutLarge(ctx, p.path(names.Ledgers), p.ledgerStored, ""); err != nil {
		return err
	}
	if _, err := p.store.Put(ctx, p.path(names.Accepted), ""); err != nil {
		return err
	}
	p.ledgerText, p.accepted.Text = "", ""
	return nil
}

func encode[T ledger | balancer.Holds | nodeIndex | balancerIndex](value T) string {
	text, _ := json.Marshal(value) // plain data can't fail
	return string(text)
}
