package promise

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Spec is the part of the spec format that stories use. Its JSON is a spec, so
// the checker reads one without the product's parser. Times are in seconds.
type Spec struct {
	State         string            `json:"state"`
	VPC           string            `json:"vpc,omitempty"`
	Tags          map[string]string `json:"tags,omitempty"`
	Nodes         Nodes             `json:"nodes"`
	LoadBalancers []Balancer        `json:"loadBalancers"`
	External      []External        `json:"external,omitempty"`
}

// Nodes is a spec's nodes.
type Nodes struct {
	Groups                []string          `json:"autoScalingGroups,omitempty"`
	GroupTags             map[string]string `json:"autoScalingGroupTags,omitempty"`
	InstanceTags          map[string]string `json:"instanceTags,omitempty"`
	ReadyTag              string            `json:"readyTag,omitempty"`
	SecurityGroup         string            `json:"securityGroup,omitempty"`
	Max                   int               `json:"max"`
	Drain                 Seconds           `json:"drain"`
	LaunchTimeout         int               `json:"launchTimeout"`
	LastNodeHold          int               `json:"lastNodeHold"`
	QueueTimeout          int               `json:"queueTimeout"`
	MaxUnavailable        int               `json:"maxUnavailable,omitempty"`
	Steps                 string            `json:"steps,omitempty"`
	ReplaceUnhealthyAfter int               `json:"replaceUnhealthyAfter,omitempty"`
}

// GroupOr is the first group that the nodes name, or else the one given.
func (n Nodes) GroupOr(name string) string { return append(slices.Clone(n.Groups), name)[0] }

// Balancer is an entry of loadBalancers.
type Balancer struct {
	Name          string            `json:"name"`
	AWSName       string            `json:"awsName,omitempty"`
	Type          string            `json:"type"`
	Scheme        string            `json:"scheme"`
	IPAddressType string            `json:"ipAddressType"`
	Subnets       []string          `json:"subnets,omitempty"`
	Allow         []string          `json:"allow"`
	CrossZone     bool              `json:"crossZone"`
	Protected     bool              `json:"deletionProtection"`
	Attributes    map[string]string `json:"attributes,omitempty"`
	DNS           []Record          `json:"dns,omitempty"`
	TargetType    string            `json:"targetType"`
	HealthCheck   HealthCheck       `json:"healthCheck"`
	Listeners     []Listener        `json:"listeners"`
	Replaces      *Replaces         `json:"replaces,omitempty"`
}

// Record is an entry of dns.
type Record struct {
	Name   string `json:"name"`
	ZoneID string `json:"zoneId"`
}

// HealthCheck is a balancer's healthCheck.
type HealthCheck struct {
	Protocol string `json:"protocol"`
	Port     int32  `json:"port,omitempty"`
	Path     string `json:"path,omitempty"`
	Interval int32  `json:"interval"`
}

// Listener is an entry of listeners.
type Listener struct {
	Port        int32  `json:"port"`
	TargetPort  int32  `json:"targetPort"`
	Certificate string `json:"certificate,omitempty"`
	Protocol    string `json:"protocol"`
}

// Replaces is a balancer's replaces.
type Replaces struct {
	Classic      string `json:"classic,omitempty"`
	LoadBalancer string `json:"loadBalancer,omitempty"`
	Hold         int    `json:"hold"`
	Delete       bool   `json:"delete"`
	Revert       bool   `json:"revert"`
}

// External is an entry of external.
type External struct {
	TargetGroup string `json:"targetGroupArn"`
	Attach      bool   `json:"attach"`
}

// Text is the spec as it is stored.
func (s Spec) Text() string {
	text, _ := json.Marshal(s) // plain data can't fail
	return string(text)
}

// parse relies on stories writing every invalid spec as something other than JSON.
func parse(text string) (s Spec, valid bool) {
	err := json.Unmarshal([]byte(text), &s)
	return s, err == nil
}

func (s Spec) ending() bool { return s.State == "absent" || s.State == "released" }

func (s Spec) managesNodes() bool { return s.State == "active" || s.State == "paused" }

func (s Spec) balancer(name string) (Balancer, bool) {
	return first(s.LoadBalancers, func(b Balancer) bool { return b.Name == name })
}

// successor is the entry that replaces one of the spec's own, or a Classic balancer.
func (s Spec) successor(name string) (Balancer, bool) {
	return first(s.LoadBalancers, func(b Balancer) bool {
		return b.Replaces != nil && b.Replaces.Classic+b.Replaces.LoadBalancer == name
	})
}

func (b Balancer) listens(port int32) bool {
	return slices.ContainsFunc(b.Listeners, func(l Listener) bool { return l.Port == port })
}

// Seconds is a time that is written with its unit, as one under a minute must be.
type Seconds int

// MarshalText adds the unit.
func (s Seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%ds", s), nil }

// UnmarshalText takes it off.
func (s *Seconds) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%ds", s)
	return err
}

func seconds[N ~int](n N) time.Duration { return time.Duration(n) * time.Second }

func first[T any](list []T, match func(T) bool) (found T, ok bool) {
	if at := slices.IndexFunc(list, match); at >= 0 {
		return list[at], true
	}
	return found, false
}
