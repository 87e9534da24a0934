package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// offer is what one port of a balancer gives its clients, and what the nodes receive from it.
type offer struct {
	// read is false if a part of this could not be read.
	read bool
	// forwards is false for a listener that redirects, answers by itself or splits its traffic.
	forwards     bool
	protocol     spec.Protocol
	certificates []string
	alpn         string
	mutualTLS    string

	nodePorts []int32
	// encrypts means that the balancer speaks TLS of its own to the nodes.
	encrypts bool
	// proxyProtocol is the version of the header that goes first on each connection, or 0 for none.
	proxyProtocol int

	// A difference in these fails no client outright, so it is shown and does not block.
	tlsPolicy        string
	idleTimeout      time.Duration // 0 if unknown
	preservesAddress bool
}

func speaksTLS(p spec.Protocol) bool { return p == spec.TLS || p == spec.HTTPS }

func offerOf(path reach.Path) offer {
	switch {
	case path.Listener == nil:
		return offer{}
	case path.Classic != nil:
		return classicOffer(path.ClassicListener, path.Classic.IdleTimeout)
	}
	return listenerOffer(path)
}

func classicOffer(l snapshot.ClassicListener, idleTimeout time.Duration) offer {
	o := offer{read: true, forwards: true, protocol: l.Protocol, nodePorts: []int32{l.InstancePort}, encrypts: speaksTLS(l.InstanceProtocol), idleTimeout: idleTimeout}
	if l.Certificate != "" {
		o.certificates = []string{l.Certificate}
	}
	if l.ProxyProtocol {
		o.proxyProtocol = 1
	}
	return o
}

func listenerOffer(path reach.Path) offer {
	l, group := path.Listener, path.TargetGroup
	o := offer{read: true, forwards: l.TargetGroup != "", protocol: l.Protocol, alpn: l.ALPNPolicy, mutualTLS: l.MutualTLS, tlsPolicy: l.SSLPolicy}
	if speaksTLS(l.Protocol) {
		o.read, o.certificates = l.Certificates.OK, append([]string{l.Certificate}, l.Certificates.Value...)
	}
	idle := cmp.Or(path.Attributes.Value[attribute.ALBIdleTimeout], l.Attributes.Value[attribute.TCPIdleTimeout])
	if l.Protocol == spec.TLS {
		idle = attribute.Balancer[attribute.TCPIdleTimeout].Default // a TLS listener can have no other
	}
	o.idleTimeout = time.Duration(count(idle)) * time.Second
	if group == nil {
		o.read = o.read && !o.forwards
		return o
	}
	o.read = o.read && group.Attributes.OK && group.Targets.OK
	o.nodePorts, o.encrypts = portsInUse(group), speaksTLS(group.Protocol)
	o.preservesAddress = group.Attributes.Value[attribute.PreserveClientIP] == "true"
	if group.Attributes.Value[attribute.ProxyProtocol] == "true" {
		o.proxyProtocol = 2
	}
	return o
}

// portsInUse are those of the healthy targets, which may each be registered on another port than their target group's.
func portsInUse(g *snapshot.TargetGroup) (ports []int32) {
	for _, t := range g.Targets.Value {
		if t.Health == snapshot.Healthy {
			ports = add(ports, cmp.Or(t.Port, g.Port))
		}
	}
	if ports == nil {
		return []int32{g.Port}
	}
	return sorted(ports)
}

// lostBy says what clients or nodes would no longer get from the successor, if anything.
func (old offer) lostBy(next offer) string {
	// Where the old balancer spoke HTTP itself, one that passes the same bytes on serves its clients as well.
	passesOn := old.protocol == spec.HTTP && next.protocol == spec.TCP || old.protocol == spec.HTTPS && next.protocol == spec.TLS
	certificate, lacksCertificate := first(old.certificates, func(arn string) bool { return !slices.Contains(next.certificates, arn) })
	port, lacksPort := first(old.nodePorts, func(port int32) bool { return !slices.Contains(next.nodePorts, port) })
	switch {
	case !old.forwards:
		return "the old listener does something other than forward to one target group"
	case old.protocol == spec.TCP && speaksTLS(next.protocol):
		return "the old balancer passes TLS through and this one ends it, so client certificates would be lost"
	case old.protocol != next.protocol && !passesOn:
		return fmt.Sprintf("the old balancer speaks %s, and this one %s", old.protocol, next.protocol)
	case lacksCertificate:
		return "it lacks the certificate " + certificate
	case old.mutualTLS != next.mutualTLS:
		return fmt.Sprintf("mutual TLS is %s on the old balancer, and %s on this one", cmp.Or(old.mutualTLS, "off"), cmp.Or(next.mutualTLS, "off"))
	case old.alpn != "" && old.alpn != next.alpn:
		return "it lacks the ALPN policy " + old.alpn
	case lacksPort:
		return fmt.Sprintf("the old balancer sends to the nodes' port %d, and this one to %d", port, next.nodePorts[0])
	case old.encrypts != next.encrypts || old.proxyProtocol != next.proxyProtocol:
		return fmt.Sprintf("the nodes receive %s from the old balancer, and %s from this one", old.received(), next.received())
	}
	return ""
}

func (o offer) received() string {
	what := "the clients' own bytes"
	switch {
	case o.encrypts:
		what = "TLS"
	case o.protocol != spec.TCP:
		what = "plain text"
	}
	if o.proxyProtocol != 0 {
		what += fmt.Sprintf(" after a version %d proxy protocol header", o.proxyProtocol)
	}
	return what
}

// differences lists what changes for clients without failing them outright.
func (old offer) differences(next offer) (list []string) {
	if next.idleTimeout != 0 && next.idleTimeout < old.idleTimeout {
		list = append(list, fmt.Sprintf("an idle connection lasts %s, and on the old balancer %s", next.idleTimeout, old.idleTimeout))
	}
	if old.preservesAddress && !next.preservesAddress {
		list = append(list, "the nodes no longer see clients' own addresses")
	}
	if old.tlsPolicy != "" && next.tlsPolicy != "" && old.tlsPolicy != next.tlsPolicy {
		list = append(list, fmt.Sprintf("the TLS policy is %s, and on the old balancer %s", next.tlsPolicy, old.tlsPolicy))
	}
	return list
}
