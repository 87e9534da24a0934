package awsclient

import (
	"context"
	"net/netip"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// InstancesAt lists the instances that have a private IPv4 or an IPv6 address. Each VPC may have its own.
func (c *Client) InstancesAt(ctx context.Context, address netip.Addr) ([]snapshot.Instance, error) {
	return c.instancesWhere(ctx, filterFor(address.String()), []string{address.String()})
}
