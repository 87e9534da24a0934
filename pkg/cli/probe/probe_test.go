package probe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/cli/doctor"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// apiServer has httptest's certificate, which covers example.com and expires in 2084.
func apiServer(status int) func(*testing.T) net.Addr {
	return func(t *testing.T) net.Addr {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/readyz" || r.Header.Get("Authorization") != "" {
				t.Errorf("the request was for %s, with %v", r.URL, r.Header)
			}
			if status == 0 {
				<-r.Context().Done()
				return
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		s.StartTLS()
		t.Cleanup(s.Close)
		return s.Listener.Addr()
	}
}

func listen(t *testing.T) net.Listener {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// mute completes TCP's handshake, as the kernel does for any listener, and says nothing.
func mute(t *testing.T) net.Addr { return listen(t).Addr() }

// closed is a connection's own port: nothing listens there, and no parallel test can be handed it.
func closed(t *testing.T) net.Addr {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", mute(t).String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr()
}

func TestConnectingToLoopbackServers(t *testing.T) {
	const nlb, resolved, connected = "nlb.test", "dns ok, dns ok, ", "dns ok, dns ok, tcp ok, "
	for name, c := range map[string]struct {
		server func(*testing.T) net.Addr
		// record is the name that clients use, and answer what it resolves to: by default the balancer.
		record, answer    string
		outside, joinPort bool
		timeout           time.Duration
		year              int
		want, says        string
	}{
		"sound":                   {server: apiServer(200), want: connected + "certificate ok, readyz ok", says: "covers example.com"},
		"sound, over a VPN":       {server: apiServer(200), outside: true, want: connected + "certificate ok, readyz ok"},
		"refused":                 {server: closed, want: resolved + "tcp broken", says: "127.0.0.1: connection refused"},
		"refused, from outside":   {server: closed, outside: true, want: resolved + "tcp note", says: "outside the VPC"},
		"hanging before TLS":      {server: mute, timeout: 3 * time.Second, want: connected + "certificate broken", says: "no answer within 3s"},
		"hanging after TLS":       {server: apiServer(0), timeout: 3 * time.Second, want: connected + "certificate ok, readyz broken", says: "no answer within 3s"},
		"a wrong name":            {server: apiServer(200), record: "api.other.test", want: connected + "certificate broken, readyz ok", says: "does not cover api.other.test"},
		"expired":                 {server: apiServer(200), year: 2100, want: connected + "certificate broken, readyz ok", says: "expired at 2084"},
		"401":                     {server: apiServer(401), want: connected + "certificate ok, readyz note", says: "answers 401"},
		"not ready":               {server: apiServer(500), want: connected + "certificate ok, readyz broken", says: "answers 500"},
		"a redirect":              {server: apiServer(302), want: connected + "certificate ok, readyz broken", says: "answers 302"},
		"not the API's port":      {server: mute, joinPort: true, want: resolved + "tcp ok"},
		"a name that leads away":  {server: mute, joinPort: true, answer: "127.0.0.9", want: "dns ok, dns broken, tcp ok", says: "127.0.0.9, which is not the balancer"},
		"no such name":            {server: mute, joinPort: true, answer: "none", want: "dns ok, dns broken, tcp ok", says: "no such host"},
		"a private name, outside": {server: mute, joinPort: true, answer: "none", outside: true, want: "dns ok, dns note, tcp ok", says: "outside the VPC"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, record := netip.MustParseAddrPort(c.server(t).String()), spec.Record{Name: cmp.Or(c.record, "example.com"), ZoneID: "Z1"}
			machine := Machine{
				Timeout: cmp.Or(c.timeout, time.Minute),
				Lookup: func(_ context.Context, _, name string) ([]netip.Addr, error) {
					switch {
					case name == nlb || c.answer == "":
						return []netip.Addr{server.Addr()}, nil
					case c.answer == "none":
						return nil, &net.DNSError{Err: "no such host", Name: name}
					}
					return []netip.Addr{netip.MustParseAddr(c.answer)}, nil
				},
				Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
					if address != server.String() {
						t.Errorf("it connected to %s, which is not the balancer", address)
						return nil, net.ErrClosed
					}
					return ThisMachine().Dial(ctx, network, address)
				},
			}
			var in doctor.Input
			in.Snapshot.HostedZones = map[string]snapshot.HostedZone{"Z1": {Private: true}}
			in.Now = time.Date(cmp.Or(c.year, 2026), 1, 1, 0, 0, 0, 0, time.UTC)
			in.Snapshot.Networks = map[string]*snapshot.Network{"vpc-1": {CIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}
			in.Snapshot.Records = map[spec.Record][]snapshot.RecordSet{record: {{Target: nlb}}}
			if !c.outside {
				in.LocalAddresses = ThisMachine().Addresses()
			}
			in.Attempts = machine.Try(t.Context(), []doctor.Endpoint{{
				Balancer: resource.Balancer.Named("api"), DNSName: nlb, Records: []spec.Record{record}, Internal: true,
				Ports: []doctor.Port{{Number: int32(server.Port()), API: !c.joinPort}},
			}})

			links := doctor.Diagnose(in).All()
			var got []string
			for _, l := range links {
				got = append(got, l.Name+" "+string(l.State))
			}
			if strings.Join(got, ", ") != c.want || !strings.Contains(fmt.Sprint(links), c.says) {
				t.Errorf("got %v\nwant %s, and %q", links, c.want, c.says)
			}
		})
	}
}

func TestAnAddressIsUnroutableIfThisMachineCannotSendToIt(t *testing.T) {
	for errno, want := range map[syscall.Errno]bool{
		syscall.ENETUNREACH: true, syscall.EHOSTUNREACH: true, syscall.EADDRNOTAVAIL: true, syscall.EAFNOSUPPORT: true, syscall.ECONNREFUSED: false,
	} {
		machine := Machine{Timeout: time.Minute, Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: errno}
		}}
		if got := machine.connect(t.Context(), doctor.Connection{}); got.Unroutable != want {
			t.Errorf("%v: unroutable is %t", errno, got.Unroutable)
		}
	}
}
