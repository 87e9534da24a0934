package reach

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

func entry(number int32, allow, egress bool, cidr string, ports Ports) snapshot.ACLEntry {
	return snapshot.ACLEntry{Rule: snapshot.Rule{Egress: egress, Protocol: "tcp", From: ports.From, To: ports.To, CIDR: netip.MustParsePrefix(cidr)}, Number: number, Allow: allow}
}

func TestAnACLMustPassBothTheConnectionAndItsReplies(t *testing.T) {
	api, office := Ports{6443, 6443}, netip.MustParsePrefix("203.0.113.0/24")
	in, out := entry(100, true, false, "0.0.0.0/0", api), entry(100, true, true, "0.0.0.0/0", balancerPorts)
	for want, entries := range map[string][]snapshot.ACLEntry{
		"[]": {entry(200, false, false, "203.0.113.0/24", api), in, out},
		"[the default rule denies outbound traffic to 203.0.113.0/24 on ports 32768-60999]": {in},
		"[rule 90 denies inbound traffic from 203.0.113.0/24 to port 6443]":                 {in, out, entry(90, false, false, "203.0.0.0/16", api)},
		"[rule 90 denies some inbound traffic from 203.0.113.0/24 to port 6443]":            {in, out, entry(90, false, false, "203.0.113.9/32", api)},
		"[the default rule denies inbound traffic from 203.0.113.0/24 to port 6443]":        {out, entry(1, true, false, "::/0", api)},
	} {
		if got := fmt.Sprint(accepting(&snapshot.ACL{Entries: entries}, office, 6443, clientPorts)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnACLIsJudgedAsIfEveryPacketWereTried(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	peer, ports := netip.MustParsePrefix("255.255.255.240/28"), Ports{3, 9}
	for range 2000 {
		var acl snapshot.ACL
		for number := range random.Int32N(6) {
			from := random.Int32N(8)
			cidr := fmt.Sprintf("255.255.255.%d/%d", 224+random.IntN(32), 26+random.IntN(7))
			acl.Entries = append(acl.Entries, entry(number+1, random.IntN(3) > 0, false, cidr, Ports{from, from + random.Int32N(12)}))
		}
		passed := map[bool]bool{}
		for address := peer.Addr(); peer.Contains(address); address = address.Next() {
			for port := ports.From; port <= ports.To; port++ {
				allowed := false
				for _, e := range acl.Entries {
					if e.CIDR.Contains(address) && e.From <= port && port <= e.To {
						allowed = e.Allow
						break
					}
				}
				passed[allowed] = true
			}
		}
		got := denials(&acl, false, peer, ports)
		if (len(got) > 0) != passed[false] || len(got) > 0 && got[0].Partial != passed[true] {
			t.Fatalf("%+v gives %v; packet by packet, some pass: %v, some are dropped: %v", acl.Entries, got, passed[true], passed[false])
		}
	}
}
