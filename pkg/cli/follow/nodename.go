package follow

import (
	"net/netip"
	"regexp"
	"strings"
)

// NodeName is how an operator has named a node: by instance id, or else by address.
type NodeName struct {
	ID      string
	Address netip.Addr
	// Region is set if the name says which region it is in.
	Region string
}

var (
	instanceID = regexp.MustCompile(`^i-[0-9a-f]{8,32}$`)
	regional   = regexp.MustCompile(`^([a-z0-9-]+)\.compute\.internal$`)
)

// ParseNodeName takes an instance id, an address, or a private DNS name, which is what Kubernetes calls a node. EC2
// builds that name from the address or the id, so it needs no lookup, and works with any domain that DHCP has given it.
func ParseNodeName(text string) (NodeName, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return NodeName{Address: address.Unmap().WithZone("")}, true
	}
	host, domain, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(text), "."), ".")
	var name NodeName
	if match := regional.FindStringSubmatch(domain); match != nil {
		name.Region = match[1]
	} else if domain == "ec2.internal" {
		name.Region = "us-east-1"
	}
	if dashed, ok := strings.CutPrefix(host, "ip-"); ok {
		name.Address, _ = netip.ParseAddr(strings.ReplaceAll(dashed, "-", "."))
		return name, name.Address.Is4()
	}
	name.ID = host
	return name, instanceID.MatchString(host)
}

// Target is the name as a target's id: the instance id, or else the address.
func (n NodeName) Target() string {
	if n.ID != "" {
		return n.ID
	}
	return n.Address.String()
}
