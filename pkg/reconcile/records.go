package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/store"
)

// mostWrites is how often a write of the records is tried while other functions keep getting in first.
const mostWrites = 5

// notesKeys are the items in which releases up to 754d068 kept notes on a cluster's nodes, one for each function.
func notesKeys(cluster string) (keys []store.Key) {
	for _, f := range []events.Function{events.Reconcile, events.Register, events.Deregister} {
		keys = append(keys, store.FunctionKey(string(f), cluster))
	}
	return keys
}

// decodeRecords converts an earlier release's notes, until records have been stored in their place.
func decodeRecords(items store.Items, cluster string) node.Records {
	if _, stored := items[store.NodesKey(cluster)]; stored {
		return store.Decode[node.Records](items, store.NodesKey(cluster))
	}
	var notes []node.Note
	for i, key := range notesKeys(cluster) {
		// The functions that ran on events never came back to remove a note, so theirs expire.
		expired := func(n node.Note) bool { return i > 0 && time.Since(n.At) >= node.NoticeLife }
		notes = append(notes, slices.DeleteFunc(store.Decode[[]node.Note](items, key), expired)...)
	}
	return node.FromNotes(notes)
}

// storedRecords is a cluster's records as the table last showed them.
type storedRecords struct {
	node.Records
	item store.Item
	read time.Time
}

func (p *pass) useItems(items store.Items, read time.Time) {
	if item := items[store.NodesKey(p.Name)]; item != p.records.item || item == (store.Item{}) { // a large cluster's are slow to decode
		p.records.Records, p.records.item = decodeRecords(items, p.Name), item
	}
	p.items, p.records.read = items, read
}

// readTable reads the cluster's items again, unless that was done a moment ago.
func (p *pass) readTable(ctx context.Context) {
	if time.Since(p.records.read) < time.Second {
		return
	}
	items, err := p.store.Read(ctx, append(workingKeys(p.Name), store.StatusKey(p.Name))...)
	if err != nil && ctx.Err() != nil {
		return // the table is not to blame, and the status is still to be made from what was read before
	}
	p.tableErr = err
	p.useItems(items, time.Now())
}

// knownRecords adds what the pass's event has told, which counts even while the table is down.
func (p *pass) knownRecords() snapshot.Known[node.Records] {
	records := p.records.Records
	if p.addEvent != nil {
		records = p.addEvent(records)
	}
	return snapshot.Known[node.Records]{Value: records, OK: p.tableErr == nil}
}

// saveRecords stores what next returns, on condition that the records have not changed since they were read. If they have, it reads
// them and calls next again. It uses the time that is kept back, since it may be recording a write that was just made.
func (p *pass) saveRecords(next func(again bool) node.Records) (err error) {
	for try := range mostWrites {
		if p.tableErr != nil || p.accepted.Text+p.ledgerText == "" { // nothing is kept for a cluster that is finished
			return nil
		}
		records := next(try > 0)
		var item store.Item
		if item, err = store.Swap(p.cleanup, p.store, store.NodesKey(p.Name), p.records.item, records); err == nil {
			p.records.Records, p.records.item = records, item
			return nil
		}
		if !errors.Is(err, store.ErrOutdated) {
			p.storeFailures = append(p.storeFailures, tableFinding(p.Cluster, err))
			p.report(tableFinding(p.Cluster, err))
			return err
		}
		p.records.read = time.Time{}
		p.readTable(p.cleanup)
	}
	return err
}

// saveEvent stores what the event has told, without a look at AWS. A failure is reported, and the sweep finds what it can.
func (p *pass) saveEvent() {
	_ = p.saveRecords(func(bool) node.Records { return p.knownRecords().Value })
}

// savePlan stores a plan's records, and so its turns. If that can't be done, the look gets a plan that gives no turn.
func (p *pass) savePlan(l *memberLook) {
	if !l.Snapshot.Groups.OK {
		p.saveEvent()
		return
	}
	err := p.saveRecords(func(again bool) node.Records {
		if again {
			p.planAgain(l)
		}
		return l.plan.Records
	})
	if err != nil || p.tableErr != nil && l.Records.OK {
		l.Unwritable = true
		p.planAgain(l)
	}
}

// dropNotes deletes an earlier release's notes once records stand in their place.
func (p *pass) dropNotes(ctx context.Context) {
	for _, key := range notesKeys(p.Name) {
		if _, exists := p.items[key]; exists && p.records.item != (store.Item{}) {
			if err := p.store.Delete(ctx, key); err != nil {
				p.log.Warn("old notes not deleted", "cluster", p.Name, "error", awsclient.Explain(err))
			}
		}
	}
}
