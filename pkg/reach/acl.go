package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

// catchAll is the number that EC2 gives the last rule of every ACL, which the console shows as *.
const catchAll = 32767

// Ports is a range of TCP ports.
type Ports struct{ From, To int32 }

// The ports that connections are made from, and that replies therefore go to.
var (
	clientPorts   = Ports{32768, 60999} // Linux's
	balancerPorts = Ports{1024, 65535}
)

func (p Ports) String() string {
	if p.From == p.To {
		return fmt.Sprint("port ", p.From)
	}
	return fmt.Sprintf("ports %d-%d", p.From, p.To)
}

// Denial is traffic that an ACL drops.
type Denial struct {
	Egress bool
	Peer   netip.Prefix
	Ports  Ports
	// Number is that of a rule that drops it.
	Number int32
	// Partial means that some of these addresses or ports do get through.
	Partial bool
}

func (d Denial) String() string {
	rule, extent, traffic := fmt.Sprint("rule ", d.Number), "", fmt.Sprintf("inbound traffic from %s to %s", d.Peer, d.Ports)
	if d.Number == catchAll {
		rule = "the default rule"
	}
	if d.Partial {
		extent = "some "
	}
	if d.Egress {
		traffic = fmt.Sprintf("outbound traffic to %s on %s", d.Peer, d.Ports)
	}
	return fmt.Sprintf("%s denies %s%s", rule, extent, traffic)
}

// accepting lists what the ACL drops of connections from a peer to a port in its subnet.
func accepting(a *snapshot.ACL, peer netip.Prefix, port int32, peerPorts Ports) []Denial {
	return append(denials(a, false, peer, Ports{port, port}), denials(a, true, peer, peerPorts)...)
}

// connecting lists what the ACL drops of connections from its subnet to a peer's port.
func connecting(a *snapshot.ACL, peer netip.Prefix, port int32, ownPorts Ports) []Denial {
	return append(denials(a, true, peer, Ports{port, port}), denials(a, false, peer, ownPorts)...)
}

// denials has at most one entry. The answer can only change where a rule's range of
// addresses or ports begins or ends, so trying those places is as good as trying every packet.
func denials(a *snapshot.ACL, egress bool, peer netip.Prefix, ports Ports) []Denial {
	entries := slices.DeleteFunc(slices.Clone(a.Entries), func(e snapshot.ACLEntry) bool { return e.Egress != egress || !e.CIDR.Overlaps(peer) })
	slices.SortFunc(entries, func(a, b snapshot.ACLEntry) int { return cmp.Compare(a.Number, b.Number) })
	addresses, numbers := []netip.Addr{peer.Masked().Addr()}, []int32{ports.From}
	for _, e := range entries {
		addresses, numbers = append(addresses, e.CIDR.Masked().Addr(), lastAddress(e.CIDR).Next()), append(numbers, e.From, e.To+1)
	}
	addresses = slices.DeleteFunc(addresses, func(address netip.Addr) bool { return !peer.Contains(address) })
	numbers = slices.DeleteFunc(numbers, func(port int32) bool { return port < ports.From || port > ports.To })

	denial := Denial{Egress: egress, Peer: peer, Ports: ports}
	for _, address := range addresses {
		for _, port := range numbers {
			switch at := slices.IndexFunc(entries, func(e snapshot.ACLEntry) bool { return e.CIDR.Contains(address) && e.Opens(port) }); {
			case at < 0:
				denial.Number = cmp.Or(denial.Number, catchAll)
			case entries[at].Allow:
				denial.Partial = true
			default:
				denial.Number = cmp.Or(denial.Number, min(entries[at].Number, catchAll)) // IPv6's catch-all is one higher
			}
		}
	}
	if denial.Number == 0 {
		return nil
	}
	return []Denial{denial}
}

func lastAddress(cidr netip.Prefix) netip.Addr {
	bytes := cidr.Addr().AsSlice()
	for bit := cidr.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
