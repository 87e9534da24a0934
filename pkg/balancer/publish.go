package balancer

import (
	"encoding/json"
	"slices"

	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/spec"
)

// outputs is the JSON that Terraform and scripts read.
type outputs struct {
	ARN           string `json:"arn"`
	DNSName       string `json:"dnsName"`
	ZoneID        string `json:"zoneId"`
	SecurityGroup string `json:"securityGroup"`
	// TargetGroups are ARNs, by listener port.
	TargetGroups map[int32]string `json:"targetGroups"`
}

// Summary is a balancer as status shows it.
type Summary struct {
	Name      string     `json:"name"`
	AWSName   string     `json:"awsName"`
	DNSName   string     `json:"dnsName"`
	State     string     `json:"state"`
	Records   []string   `json:"records,omitempty"`
	Ports     []Port     `json:"ports"`
	Migration *Migration `json:"migration,omitempty"`
}

// Port is a listener and its targets.
type Port struct {
	Port        int32           `json:"port"`
	TargetGroup string          `json:"targetGroup"`
	Targets     []member.Target `json:"targets"`
}

func (s *site) publish() {
	if s.live == nil {
		return
	}
	for _, name := range s.endpoints() {
		s.setParameter(names.Endpoints, name, s.live.DNSName)
	}
	own, _ := s.ownGroup()
	out := outputs{ARN: s.live.ARN, DNSName: s.live.DNSName, ZoneID: s.live.ZoneID, SecurityGroup: own.ID, TargetGroups: map[int32]string{}}
	for _, l := range s.served() {
		out.TargetGroups[l.Port] = l.TargetGroup
	}
	if s.Snapshot.SecurityGroups.OK && len(out.TargetGroups) > 0 && !s.awaitsListener() {
		text, _ := json.Marshal(out) // strings alone can't fail
		s.setParameter(names.Outputs, s.entry.Name, string(text))
	}
}

// awaitsListener keeps a reader of the first outputs from taking some listeners for all. One that AWS keeps refusing is not waited for long.
func (s *site) awaitsListener() bool {
	return s.want != nil && s.Snapshot.Parameters.Value[s.parameter(names.Outputs, s.entry.Name)] == "" && s.Now.Before(s.live.Created.Add(warmUp)) &&
		!all(s.want.Listeners, func(l spec.Listener) bool { return s.listenerOn(l.Port) != nil })
}

// endpoints lists the endpoint parameters that lead to this balancer.
func (s *site) endpoints() []string {
	return filter(append([]string{s.entry.Name}, s.entry.Endpoints...), func(name string) bool {
		return !slices.ContainsFunc(s.sites, func(o *site) bool {
			// In a chain of replacements, the latest has the names of all before it.
			return o != s && o.successor != s && o.presence != absent && slices.Contains(o.entry.Endpoints, name)
		})
	})
}

// setParameter deletes the parameter if the value is empty. It reports whether there was nothing to do.
func (s *site) setParameter(folder names.Folder, balancer, value string) bool {
	path := s.parameter(folder, balancer)
	old := s.Snapshot.Parameters.Value[path]
	if !s.Snapshot.Parameters.OK || old == value {
		return s.Snapshot.Parameters.OK
	}
	verb := "publish"
	if value == "" {
		verb = "delete"
	}
	s.do(Publish{change(verb, "parameter"+path, old, value), path, value})
	return false
}

func (s *site) served() []Listener {
	return filter(s.live.Listeners, func(l Listener) bool { return s.owns(l.Tags) && !s.temporary(l) })
}

func (s *site) summary() Summary {
	out := Summary{Name: s.entry.Name, AWSName: s.live.Name, DNSName: s.live.DNSName, State: s.live.State, Ports: []Port{}}
	for _, record := range s.entry.Records {
		if slices.ContainsFunc(s.Snapshot.Records[record], s.pointsHere) {
			out.Records = add(out.Records, record.Name)
		}
	}
	for _, l := range s.served() {
		port := Port{Port: l.Port, Targets: []member.Target{}}
		if group := s.groupByARN(l.TargetGroup); group != nil {
			port.TargetGroup, port.Targets = group.Name, append(port.Targets, group.Targets.Value...)
		}
		out.Ports = append(out.Ports, port)
	}
	if s.migration != nil {
		out.Migration = &s.migration.status
	}
	return out
}
