//go:build e2e

package e2e_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// proxy sits in front of moto and adds what it lacks: wait states, the calls that
// end or renew them, a hook's metadata, a target group's default attributes,
// a Classic balancer's hosted zone, forgetting a deleted balancer, and alarms in CBOR. It can also make a balancer older.
type proxy struct {
	moto http.Handler

	mu sync.Mutex
	// states overrides an instance's lifecycle state, and metadata is by hook name.
	states, metadata map[string]string
	// hostedZones and created override what moto says of a balancer, by its name.
	hostedZones, created map[string]string
	completions          []completion
	deleted              []string
	alarms               alarms
	// writes names the query-protocol calls (EC2, ELB, Auto Scaling) that were not reads.
	writes []string
}

type completion struct{ Instance, Hook, Result string }

func newProxy(moto *url.URL) *proxy {
	return &proxy{
		moto: httputil.NewSingleHostReverseProxy(moto), states: map[string]string{}, metadata: map[string]string{},
		hostedZones: map[string]string{}, created: map[string]string{}, alarms: alarms{},
	}
}

// classicZone is the hosted zone of the region's Classic balancers.
const classicZone = "Z35SXDOTRQ7X7K"

func (p *proxy) backdate(balancer string, age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.created[balancer] = time.Now().Add(-age).UTC().Format(time.RFC3339)
}

func (p *proxy) setState(instance, state string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.states[instance] = state
}

// takeCalls gives the completions and the writes since it was last called.
func (p *proxy) takeCalls() (completions []completion, writes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	completions, writes, p.completions, p.writes = p.completions, p.writes, nil, nil
	return completions, writes
}

// ServeHTTP passes on one call at a time, because moto takes no locks.
func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	call, _ := url.ParseQuery(string(body))
	action := call.Get("Action")
	p.mu.Lock()
	defer p.mu.Unlock()
	// moto lacks these two calls. No agent is online there, so both lists are empty.
	if target := r.Header.Get("X-Amz-Target"); target == "AmazonSSM.DescribeInstanceInformation" || target == "AmazonSSM.ListCommandInvocations" {
		fmt.Fprint(w, "{}")
		return
	}
	if r.Header.Get("Smithy-Protocol") == cborProtocol {
		p.alarms.answer(w, path.Base(r.URL.Path), body)
		return
	}
	if action != "" && !strings.HasPrefix(action, "Describe") {
		p.writes = append(p.writes, action)
	}
	switch action {
	case "CompleteLifecycleAction", "RecordLifecycleActionHeartbeat":
		p.answerHookCall(w, call)
	case "DescribeLifecycleHooks":
		p.editAnswer(w, r, func(e *element) { e.set("LifecycleHookName", "NotificationMetadata", p.metadata) })
	case "DescribeAutoScalingGroups", "DescribeAutoScalingInstances":
		p.editAnswer(w, r, func(e *element) { e.set("InstanceId", "LifecycleState", p.states) })
	case "DescribeLoadBalancers":
		p.editAnswer(w, r, func(e *element) {
			e.set("LoadBalancerName", "CanonicalHostedZoneNameID", p.hostedZones)
			e.set("LoadBalancerName", "CreatedTime", p.created)
		})
	case "DescribeTargetGroups":
		p.editAnswer(w, r, func(e *element) {
			e.Children = slices.DeleteFunc(e.Children, func(c element) bool { return slices.Contains(p.deleted, c.Text) })
		})
	case "DescribeTargetGroupAttributes":
		p.editAnswer(w, r, addDefaultAttributes)
	case "CreateLoadBalancer":
		if call.Has("LoadBalancerName") { // for the newer kinds it is Name
			p.hostedZones[call.Get("LoadBalancerName")] = classicZone
		}
		p.moto.ServeHTTP(w, r)
	case "DeleteLoadBalancer":
		p.deleted = append(p.deleted, call["LoadBalancerArn"]...)
		p.moto.ServeHTTP(w, r)
	case "PutLifecycleHook":
		p.metadata[call.Get("LifecycleHookName")] = call.Get("NotificationMetadata")
		fallthrough
	default:
		p.moto.ServeHTTP(w, r)
	}
}

func (p *proxy) answerHookCall(w http.ResponseWriter, call url.Values) {
	action, instance, hook := call.Get("Action"), call.Get("InstanceId"), call.Get("LifecycleHookName")
	next, waits := map[[2]string]string{
		{"Pending:Wait", "fairlead-launch"}:        "InService",
		{"Terminating:Wait", "fairlead-terminate"}: "Terminating:Proceed",
	}[[2]string{p.states[instance], hook}]
	if !waits {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>No active Lifecycle Action found with instance ID %s</Message></Error></ErrorResponse>", instance)
		return
	}
	if action == "CompleteLifecycleAction" {
		p.states[instance] = next
		p.completions = append(p.completions, completion{instance, hook, call.Get("LifecycleActionResult")})
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult/></%[1]sResponse>", action)
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// set gives the element a field, if its key has an entry in values.
func (e *element) set(key, field string, values map[string]string) {
	at := slices.IndexFunc(e.Children, func(c element) bool { return c.XMLName.Local == key && values[c.Text] != "" })
	if at >= 0 {
		value := element{XMLName: xml.Name{Local: field}, Text: values[e.Children[at].Text]}
		e.Children = append(slices.DeleteFunc(e.Children, func(c element) bool { return c.XMLName.Local == field }), value)
	}
}

// addDefaultAttributes lists what AWS lists for an NLB's target group even when nobody has set it.
func addDefaultAttributes(e *element) {
	for _, attribute := range [][2]string{
		{"deregistration_delay.connection_termination.enabled", "false"},
		{"target_group_health.dns_failover.minimum_healthy_targets.count", "1"},
		{"target_health_state.unhealthy.connection_termination.enabled", "true"},
		{"target_health_state.unhealthy.draining_interval_seconds", "0"},
	} {
		listed := func(member element) bool {
			return slices.ContainsFunc(member.Children, func(c element) bool { return c.Text == attribute[0] })
		}
		if e.XMLName.Local == "Attributes" && !slices.ContainsFunc(e.Children, listed) {
			e.Children = append(e.Children, element{XMLName: xml.Name{Local: "member"}, Children: []element{
				{XMLName: xml.Name{Local: "Key"}, Text: attribute[0]}, {XMLName: xml.Name{Local: "Value"}, Text: attribute[1]},
			}})
		}
	}
}

// editAnswer passes on moto's answer, with each of its elements edited.
func (p *proxy) editAnswer(w http.ResponseWriter, r *http.Request, edit func(*element)) {
	answer := httptest.NewRecorder()
	p.moto.ServeHTTP(answer, r)
	var top element
	if err := xml.Unmarshal(answer.Body.Bytes(), &top); err != nil {
		http.Error(w, answer.Body.String(), http.StatusBadGateway)
		return
	}
	var walk func(*element)
	walk = func(e *element) {
		for i := range e.Children {
			walk(&e.Children[i])
		}
		edit(e)
	}
	walk(&top)
	w.WriteHeader(answer.Code)
	_ = xml.NewEncoder(w).Encode(top)
}
