package cli

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fairlead/fairlead/pkg/cli/probe"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func init() {
	maps.Copy(steps, map[string]func(*operator, *testscript.TestScript, []string){
		// deny-everything gives the public subnets an ACL with no rule, and sets $ACL.
		"deny-everything": func(o *operator, ts *testscript.TestScript, _ []string) {
			ts.Setenv("ACL", o.SetNetworkACL(o.VPC.Public))
		},
		// zone-elsewhere makes $ZONE private to another VPC.
		"zone-elsewhere": func(o *operator, _ *testscript.TestScript, _ []string) { o.SetZoneVPCs(o.Zone, o.AddVPC().ID) },
		// sit ADDRESS [NAME...]: the command runs on a machine with this address. With names, it
		// reaches an API server whose certificate has them; without, its packets are dropped.
		"sit": func(o *operator, _ *testscript.TestScript, args []string) {
			o.machine = o.machineAt(netip.MustParseAddr(args[0]), args[1:])
		},
	})
}

func (o *operator) machineAt(address netip.Addr, certificateNames []string) probe.Machine {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: certificateNames, NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate := tls.Certificate{Certificate: [][]byte{rig.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))}, PrivateKey: private}
	return probe.Machine{
		Timeout:   probe.ThisMachine().Timeout,
		Addresses: func() []netip.Addr { return []netip.Addr{address} },
		Lookup: func(_ context.Context, _, name string) ([]netip.Addr, error) {
			if !slices.ContainsFunc(o.Balancers(), func(b sim.Balancer) bool { return b.DNSName == name }) && len(o.Routes(name, 6443)) == 0 {
				return nil, &net.DNSError{Err: "no such host"}
			}
			return []netip.Addr{netip.MustParseAddr("10.0.8.7"), netip.MustParseAddr("10.0.24.7")}, nil
		},
		Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			if len(certificateNames) == 0 {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			client, server := net.Pipe()
			go func() {
				defer server.Close()
				secure := tls.Server(server, &tls.Config{Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true})
				if _, err := http.ReadRequest(bufio.NewReader(secure)); err == nil {
					fmt.Fprint(secure, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
				}
			}()
			return client, nil
		},
	}
}
