// Package probe connects to a cluster's endpoints from this machine, as a client without credentials would.
// It only reports what happened: package doctor says what that means.
package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/doctor"
)

// Machine is the network as one machine sees it.
type Machine struct {
	Addresses func() []netip.Addr
	Lookup    func(ctx context.Context, network, name string) ([]netip.Addr, error)
	Dial      func(ctx context.Context, network, address string) (net.Conn, error)
	// Timeout bounds each lookup, and each connection from its start to its reply.
	Timeout time.Duration
}

// ThisMachine uses the system's resolver, and no proxy.
func ThisMachine() Machine {
	return Machine{Addresses: localAddresses, Lookup: net.DefaultResolver.LookupNetIP, Dial: new(net.Dialer).DialContext, Timeout: 4 * time.Second}
}

func localAddresses() (all []netip.Addr) {
	found, _ := net.InterfaceAddrs() // with none, the machine counts as outside the VPC
	for _, address := range found {
		if cidr, err := netip.ParsePrefix(address.String()); err == nil {
			all = append(all, cidr.Addr())
		}
	}
	return all
}

// Try tries all the endpoints at once, so it takes at most twice the timeout.
func (m Machine) Try(ctx context.Context, endpoints []doctor.Endpoint) []doctor.Attempt {
	return concurrently(endpoints, func(e doctor.Endpoint) doctor.Attempt {
		a, names := doctor.Attempt{Endpoint: e, Lookups: map[string]doctor.Lookup{}}, slices.Compact(append([]string{e.DNSName}, e.Names()...))
		for i, answer := range concurrently(names, func(name string) doctor.Lookup { return m.lookUp(ctx, name) }) {
			a.Lookups[names[i]] = answer
		}
		for _, port := range e.Ports {
			names := e.Names() // a server may have a certificate for each
			if !port.API {
				names = []string{""}
			}
			for _, address := range a.Lookups[e.DNSName].Addresses {
				for _, name := range names {
					a.Connections = append(a.Connections, doctor.Connection{To: netip.AddrPortFrom(address, uint16(port.Number)), Name: name})
				}
			}
		}
		a.Connections = concurrently(a.Connections, func(c doctor.Connection) doctor.Connection { return m.connect(ctx, c) })
		return a
	})
}

func concurrently[In, Out any](items []In, do func(In) Out) []Out {
	results := make([]Out, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i] = do(item) })
	}
	wg.Wait()
	return results
}

func (m Machine) lookUp(ctx context.Context, name string) doctor.Lookup {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	addresses, err := m.Lookup(ctx, "ip", name)
	if err != nil {
		return doctor.Lookup{Failure: m.explain(ctx, err)}
	}
	var answer doctor.Lookup
	for _, address := range addresses {
		answer.Addresses = append(answer.Addresses, address.Unmap())
	}
	slices.SortFunc(answer.Addresses, netip.Addr.Compare)
	return answer
}

// connect stops after TCP if the connection has no name.
func (m Machine) connect(ctx context.Context, c doctor.Connection) doctor.Connection {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	failed := func(step doctor.Step, err error) doctor.Connection {
		c.FailedAt, c.Failure, c.Unroutable = step, m.explain(ctx, err), unroutable(err)
		return c
	}
	conn, err := m.Dial(ctx, "tcp", c.To.String())
	if err != nil {
		return failed(doctor.TCP, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // on return, or to end a read that hangs
	if c.Name == "" {
		return c
	}
	// The cluster's own authority signs the certificate, and is not known here. Nothing secret is sent, and doctor checks the names.
	secure := tls.Client(conn, &tls.Config{ServerName: c.Name, InsecureSkipVerify: true})
	if err := secure.HandshakeContext(ctx); err != nil {
		return failed(doctor.TLS, err)
	}
	c.Certificate = secure.ConnectionState().PeerCertificates[0]
	if c.Status, err = askReadyz(ctx, secure, net.JoinHostPort(c.Name, fmt.Sprint(c.To.Port()))); err != nil {
		return failed(doctor.Readyz, err)
	}
	return c
}

// unroutable reports whether this machine could send nothing to the address. The last two errors are those of a machine with IPv6 turned off.
func unroutable(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT}, errno)
}

// askReadyz uses the connection alone, so no redirect or proxy setting can take it elsewhere.
func askReadyz(ctx context.Context, conn net.Conn, host string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/readyz", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("User-Agent", "fairlead-doctor")
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// explain leaves out the addresses that Go's errors repeat.
func (m Machine) explain(ctx context.Context, err error) string {
	if ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %s", m.Timeout)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.Err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}
