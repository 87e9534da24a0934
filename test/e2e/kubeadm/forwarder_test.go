//go:build e2e && linux

package kubeadm_test

import (
	"crypto/tls"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
)

// forwarder is the data plane of the simulated NLB. Like an NLB, it tries one target for each connection and no other.
type forwarder struct {
	world   *sim.World
	checker *http.Client

	lock sync.Mutex
	// open has the instance behind each connection.
	open map[net.Conn]string
	// missed counts the connections that were routed to an instance on which nothing listened.
	missed map[string]int
}

// The kernel answers a dial, however busy the machine is.
var dialer = net.Dialer{Timeout: time.Second}

func newForwarder(w *sim.World) *forwarder {
	return &forwarder{
		world: w, open: map[net.Conn]string{}, missed: map[string]int{},
		// An NLB's health check verifies no certificate.
		checker: &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
	}
}

// probe makes the health check that Fairlead has configured, without credentials.
func (f *forwarder) probe(target sim.Target, check sim.HealthCheck) bool {
	instance, _ := f.world.Instance(target.Instance)
	if instance.State != "running" {
		return false
	}
	response, err := f.checker.Get(strings.ToLower(check.Protocol) + "://" + instance.IP + ":" + check.Port + check.Path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

// serve forwards connections to the balancer of that name, until the listener closes.
func (f *forwarder) serve(listener net.Listener, name string) {
	for {
		front, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer front.Close()
			if routes := f.world.Routes(name, apiPort); len(routes) > 0 {
				f.forward(front, routes[rand.IntN(len(routes))].Instance)
			}
		}()
	}
}

func (f *forwarder) forward(front net.Conn, instance string) {
	node, _ := f.world.Instance(instance)
	back, err := dialer.Dial("tcp", node.IP+":6443")
	f.lock.Lock()
	if err != nil {
		f.missed[instance]++
		f.lock.Unlock()
		return
	}
	f.open[front] = instance
	f.lock.Unlock()

	// Whichever side ends first, for whatever reason, ends the other.
	go func() {
		_, _ = io.Copy(back, front)
		back.Close()
	}()
	_, _ = io.Copy(front, back)

	f.lock.Lock()
	defer f.lock.Unlock()
	delete(f.open, front)
}

// endDrains cuts the connections to targets whose drain has ended, if the target group says to.
func (f *forwarder) endDrains() {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, group := range f.world.TargetGroups() {
		for front, instance := range f.open {
			listed := slices.ContainsFunc(group.Targets, func(t sim.Target) bool { return t.Instance == instance })
			if !listed && group.Attributes["deregistration_delay.connection_termination.enabled"] == "true" {
				front.Close()
				delete(f.open, front)
			}
		}
	}
}

func (f *forwarder) unreachable() map[string]int {
	f.lock.Lock()
	defer f.lock.Unlock()
	return maps.Clone(f.missed)
}
