package awsclient

import (
	"context"
	"maps"
	"time"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// AttributeCache holds the attributes of target groups and listeners that earlier looks have read, by ARN. They take a
// call each, which is half of a look at a cluster with many listeners. It is for paced reads, which run one at a time.
type AttributeCache map[string]CachedAttributes

// CachedAttributes are one resource's attributes, and when they were read.
type CachedAttributes struct {
	Values map[string]string `json:"values"`
	Read   time.Time         `json:"read"`
}

// UseCache has the looks through this catalog take attributes from a cache, and add to it those that they read.
func (cat *Catalog) UseCache(cache AttributeCache) { cat.attributes = cache }

func (c *Client) cachedAttributes(ctx context.Context, cat *Catalog, ref balancer.Ref, f *failures) snapshot.Known[map[string]string] {
	if cached, ok := cat.attributes[ref.ID]; ok {
		return snapshot.Is(maps.Clone(cached.Values))
	}
	read := c.attributes(ctx, ref, f)
	if read.OK && cat.attributes != nil {
		cat.attributes[ref.ID] = CachedAttributes{maps.Clone(read.Value), time.Now()}
	}
	return read
}
