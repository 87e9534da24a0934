//go:build e2e && linux

package kubeadm_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// client creates ConfigMaps, each over a new connection, and watches them over a long one.
type client struct {
	http *http.Client
	url  string

	lock sync.Mutex
	tally
}

// tally is what a client has seen.
type tally struct {
	// tried counts connection attempts, and failed has those that did not get through the TLS handshake.
	tried  int
	failed []error
	// refused has the API's own errors.
	refused          []string
	written, watched []string
	writtenAt        []time.Time
}

const (
	writeEvery = 200 * time.Millisecond
	// requestTimeout only bounds a run that has gone wrong, so it allows for a busy machine.
	requestTimeout = 30 * time.Second
)

func newClient(config *tls.Config) *client {
	c := &client{url: "https://" + apiName + ":6443/api/v1/namespaces/default/configmaps?labelSelector=writer"}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: requestTimeout}, Config: config}
	c.http = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialTLSContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, balancerAddress)
			c.note(func() { c.tried++ })
			if err != nil {
				c.note(func() { c.failed = append(c.failed, err) })
			}
			return conn, err
		},
	}}
	return c
}

func (c *client) note(change func()) {
	c.lock.Lock()
	defer c.lock.Unlock()
	change()
}

func (c *client) seen() (t tally) {
	c.note(func() { t = c.tally })
	return t
}

// send returns the body of an answer with a wanted status. Anything else gives nil.
func (c *client) send(ctx context.Context, method, query, body string, want ...int) io.ReadCloser {
	request, _ := http.NewRequestWithContext(ctx, method, c.url+query, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}}
	response, err := c.http.Do(request)
	switch {
	case err != nil:
	case slices.Contains(want, response.StatusCode):
		return response.Body
	default:
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		c.note(func() { c.refused = append(c.refused, response.Status+": "+string(text)) })
	}
	return nil
}

// write goes on until stop is closed, and never ends on a write whose fate is unknown.
func (c *client) write(ctx context.Context, stop <-chan struct{}) {
	for n := 0; ctx.Err() == nil; time.Sleep(writeEvery) {
		name := fmt.Sprint("write-", n)
		// A conflict means that the last try was stored before its connection was cut.
		body := c.send(ctx, http.MethodPost, "", fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"writer":"test"}}}`, name), http.StatusCreated, http.StatusConflict)
		if body == nil {
			continue
		}
		body.Close()
		c.note(func() { c.written, c.writtenAt = append(c.written, name), append(c.writtenAt, time.Now()) })
		select {
		case <-stop:
			return
		default:
			n++
		}
	}
}

// watch resumes from the last version that it saw, and never lists again, so a gap would stay a gap.
func (c *client) watch(ctx context.Context) {
	for version := ""; ctx.Err() == nil; time.Sleep(writeEvery) {
		if body := c.send(ctx, http.MethodGet, "&watch=true&resourceVersion="+version, "", http.StatusOK); body != nil {
			version = c.read(body, version)
		}
	}
}

func (c *client) read(body io.ReadCloser, version string) string {
	defer body.Close()
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object struct {
				Message  string
				Metadata struct{ Name, ResourceVersion string }
			}
		}
		if events.Decode(&event) != nil {
			return version
		}
		if event.Type != "ADDED" {
			c.note(func() { c.refused = append(c.refused, event.Type+": "+event.Object.Message) })
			return version
		}
		version = event.Object.Metadata.ResourceVersion
		c.note(func() { c.watched = append(c.watched, event.Object.Metadata.Name) })
	}
}

// list gives the names of the ConfigMaps that are stored, in order; nil if it could not be read.
func (c *client) list(ctx context.Context) (stored []string) {
	body := c.send(ctx, http.MethodGet, "", "", http.StatusOK)
	if body == nil {
		return nil
	}
	defer body.Close()
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	if json.NewDecoder(body).Decode(&list) != nil {
		return nil
	}
	for _, item := range list.Items {
		stored = append(stored, item.Metadata.Name)
	}
	slices.Sort(stored)
	return stored
}
