package doctor

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/reach"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Endpoint is a balancer to connect to. Only the addresses of its DNSName, which AWS gave,
// are connected to: a record may lead anywhere, so Records are only looked up.
type Endpoint struct {
	Balancer resource.ID
	DNSName  string
	Records  []spec.Record
	Ports    []Port
	Internal bool
	// External means that it is someone else's, whose clients use names that the spec does not give.
	External bool
}

// Port is a listener's port. Only the API's is asked for a certificate and /readyz.
type Port struct {
	Number int32
	API    bool
}

// Names are those that clients use, and that the certificate must cover.
func (e Endpoint) Names() (names []string) {
	for _, r := range e.Records {
		if !slices.Contains(names, r.Name) {
			names = append(names, r.Name)
		}
	}
	if len(names) == 0 {
		return []string{e.DNSName}
	}
	return names
}

// Attempt is what came of trying an endpoint.
type Attempt struct {
	Endpoint
	Lookups     map[string]Lookup
	Connections []Connection
}

// Lookup is the answer to a DNS query, or why there was none.
type Lookup struct {
	Addresses []netip.Addr
	Failure   string
}

// Connection is one connection to one address of a balancer, under one name.
type Connection struct {
	To   netip.AddrPort
	Name string
	// FailedAt is the step that failed, if one did, and Failure says how.
	FailedAt Step
	Failure  string
	// Unroutable means that this machine has no route to the address, and so sent nothing.
	Unroutable  bool
	Certificate *x509.Certificate
	// Status is the HTTP status of /readyz, or 0.
	Status int
}

// Step is a step of a connection, and the name of its link.
type Step string

// The steps, in order.
const (
	TCP    Step = "tcp"
	TLS    Step = "certificate"
	Readyz Step = "readyz"
)

// Endpoints lists the balancers that exist and lead to the cluster.
func (in Input) Endpoints() (all []Endpoint) {
	for _, want := range in.Spec.LoadBalancers {
		live := in.live(want)
		if live == nil || !in.Cluster.Owns(live.Tags) {
			continue
		}
		e := Endpoint{Balancer: resource.Balancer.Named(want.Name), DNSName: live.DNSName, Internal: live.Scheme == spec.Internal}
		e.Records = slices.DeleteFunc(slices.Clone(want.DNS), func(r spec.Record) bool { return strings.HasPrefix(r.Name, "*") })
		for _, l := range want.Listeners {
			if reach.Of(in.Snapshot, live).Walk(l.Port).Listener != nil {
				e.Ports = append(e.Ports, Port{l.Port, in.isAPI(l.TargetPort) || answersReadyz(l)})
			}
		}
		all = append(all, e)
	}
	for _, pool := range in.externalPools() {
		for _, way := range in.externalEntrances(pool) {
			api := in.isAPI(nodePort(pool))
			if pool.Ref.Classic {
				api = way.Port == 443 || way.Port == 6443
			}
			at := slices.IndexFunc(all, func(e Endpoint) bool { return e.DNSName == way.DNSName })
			if at < 0 {
				at, all = len(all), append(all, Endpoint{Balancer: way.ID(in.Cluster), DNSName: way.DNSName, Internal: !way.Public(), External: true})
			}
			all[at].Ports = append(all[at].Ports, Port{way.Port, api})
		}
	}
	return all
}

// isAPI reports whether a port of the nodes is the one on which their distribution serves the API.
func (in Input) isAPI(port int32) bool {
	return port == 6443 || port == in.Spec.Preset.APIPort()
}

// answersReadyz reports whether a listener's health check shows that its target port is an API server's.
// A Classic balancer has one check for all its ports, so a check that was copied from one may ask another port.
func answersReadyz(l spec.Listener) bool {
	return !l.Join && l.HealthCheck.Path == "/readyz" && (l.HealthCheck.Port == 0 || l.HealthCheck.Port == l.TargetPort)
}

// outside reports whether this machine has no address in the cluster's VPC.
func (c *checker) outside() bool {
	return !slices.ContainsFunc(c.LocalAddresses, func(a netip.Addr) bool { return reach.InVPC(c.Snapshot, a) })
}

func (c *checker) attempt(a Attempt) {
	if own := a.Lookups[a.DNSName]; own.Failure != "" {
		c.check("dns", a.Balancer).broken("check this machine's resolver; a new balancer's name takes a few minutes", "%s does not resolve: %s", a.DNSName, own.Failure)
		return
	}
	c.check("dns", a.Balancer).ok("resolves to %s", joined(a.Lookups[a.DNSName].Addresses))
	for _, r := range a.Records {
		if c.pointsAt(r, a.DNSName) { // if not, the record link has said where it leads
			c.resolves(r, a.Lookups[r.Name])
		}
	}
	for _, port := range a.Ports {
		on := resource.ListenerOf(a.Balancer.Name, port.Number)
		tried := slices.DeleteFunc(slices.Clone(a.Connections), func(n Connection) bool { return int32(n.To.Port()) != port.Number })
		if made := c.connects(c.check(string(TCP), on), a, tried); port.API {
			c.certificates(c.check(string(TLS), on), a, made)
			c.readyz(c.check(string(Readyz), on), made)
		}
	}
}

func (c *checker) resolves(r spec.Record, got Lookup) {
	here, outcome := c.check("dns", resource.Record.Named(r.Name)), "it does not resolve: "+got.Failure
	if got.Failure == "" {
		outcome = fmt.Sprintf("it resolves to %s, which is not the balancer", joined(got.Addresses))
	}
	// A name in both a private and a public zone leads to one balancer or the other.
	ours := slices.IndexFunc(c.Attempts, func(a Attempt) bool {
		return slices.ContainsFunc(a.Lookups[a.DNSName].Addresses, func(address netip.Addr) bool { return slices.Contains(got.Addresses, address) })
	})
	switch {
	case ours >= 0:
		here.ok("resolves to %s", c.Attempts[ours].Balancer)
	case c.Snapshot.HostedZones[r.ZoneID].Private && c.outside():
		here.note("%s. That only means that this machine is outside the VPC: the zone is private", outcome)
	default:
		here.broken("check that the zone is the one that this machine's resolver asks; a change takes a minute", "%s", outcome)
	}
}

// connects returns the connections that were made.
func (c *checker) connects(here check, a Attempt, tried []Connection) (made []Connection) {
	var reached []netip.Addr
	var failures []string
	for _, n := range tried {
		failure := fmt.Sprintf("%s: %s", n.To.Addr(), n.Failure)
		switch {
		case n.FailedAt != TCP:
			made, reached = append(made, n), append(reached, n.To.Addr())
		case n.Unroutable && n.To.Addr().Is6():
			here.note("IPv6 was not tried: this machine has no route for it")
		case !slices.Contains(failures, failure):
			failures = append(failures, failure)
		}
	}
	switch cause := strings.Join(failures, "; "); {
	case len(failures) == 0 && len(made) > 0:
		here.ok("connects to %s", joined(slices.Compact(reached)))
	case len(failures) == 0:
	case len(made) > 0:
		here.broken("other addresses answer, so look at the ACL, the routes and the nodes of that address's zone", "%s", cause)
	case a.Internal && c.outside():
		here.note("%s. That may only mean that this machine is outside the VPC: the balancer is internal", cause)
	default:
		here.broken("mend any link above; or give --from this machine's address, as the balancer sees it, to check that it is admitted", "%s", cause)
	}
	return made
}

func (c *checker) certificates(here check, a Attempt, made []Connection) {
	if c.group(func() {
		for _, n := range made {
			switch {
			case n.FailedAt == TLS:
				here.broken("check that the API server runs, and that the target group sends it no proxy protocol header", "no TLS handshake at %s: %s", n.To.Addr(), n.Failure)
			case n.Certificate.VerifyHostname(n.Name) != nil:
				here.brokenIf(!a.External, "add the name to the API server's certificate: certSANs for kubeadm, tls-san for k3s and RKE2",
					"it does not cover %s; its names are %q", n.Name, n.Certificate.DNSNames)
			case c.Now.After(n.Certificate.NotAfter):
				here.broken("renew the API server's certificate", "it expired at %s", n.Certificate.NotAfter.UTC().Format(time.RFC3339))
			}
		}
	}) && len(made) > 0 {
		here.ok("covers %s", strings.Join(a.Names(), ", "))
	}
}

func (c *checker) readyz(here check, made []Connection) {
	answers := slices.DeleteFunc(slices.Clone(made), func(n Connection) bool { return n.FailedAt == TLS })
	if c.group(func() {
		for _, n := range answers {
			switch {
			case n.FailedAt == Readyz:
				here.broken("look at the API server's load and log", "no reply at %s: %s", n.To.Addr(), n.Failure)
			case n.Status == 401 || n.Status == 403:
				here.note("answers %d: the API server is reached, but shows its readiness only with credentials", n.Status)
			case n.Status != 200:
				here.broken("on a node, run: kubectl get --raw '/readyz?verbose'", "answers %d at %s", n.Status, n.To.Addr())
			}
		}
	}) && len(answers) > 0 {
		here.ok("answers 200 on %s", term.Count(len(answers), "connection"))
	}
}

func joined(addresses []netip.Addr) string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return strings.Join(texts, ", ")
}
