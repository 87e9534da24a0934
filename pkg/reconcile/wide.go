package reconcile

import (
	"context"
	"maps"
	"time"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/pkg/sweep"
)

// cacheLife is how long a wide cluster with work in flight trusts attributes that it has read.
const cacheLife = 10 * time.Minute

func attributesKey(cluster string) store.Key { return store.Key("attributes#" + cluster) }

// loadAttributes returns what earlier passes have read of a wide cluster, so that a look which did
// not fit in one sweep goes on in the next. Health is always read afresh. It is nil for other clusters.
func (p *pass) loadAttributes() awsclient.AttributeCache {
	if len(p.input().Query().Pools) <= sweep.WidePools || !p.leased {
		return nil
	}
	cache := awsclient.AttributeCache{}
	if p.handEdit.caller == "" {
		maps.Copy(cache, store.Decode[awsclient.AttributeCache](p.items, attributesKey(p.Name)))
	}
	maps.DeleteFunc(cache, func(_ string, a awsclient.CachedAttributes) bool { return time.Since(a.Read) > cacheLife })
	return cache
}

// saveAttributes keeps the cache while there is work left, and drops it afterwards, so that a quiet look checks everything.
func (p *pass) saveAttributes(ctx context.Context, last look, start time.Time) {
	key := attributesKey(p.Name)
	_, stored := p.items[key]
	workLeft := outOfTime(ctx, last.failures) || len(last.actions())+len(last.balancers.Waiting) > 0
	var err error
	switch {
	case workLeft && len(p.attributes) > 0:
		err = store.Save(p.cleanup, p.store, key, p.attributes, time.Now())
		for _, a := range p.attributes {
			p.progressed = p.progressed || err == nil && a.Read.After(start)
		}
	case stored && p.leased:
		err = p.store.Delete(p.cleanup, key)
	}
	if err != nil {
		p.storeFailures = append(p.storeFailures, tableFinding(p.Cluster, err))
	}
}
