package balancer

import (
	"encoding/json"
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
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

// parameterPlanner publishes a balancer's endpoint and outputs in Parameter Store.
type parameterPlanner struct {
	b          *managed
	balancers  balancers
	parameters snapshot.Known[map[string]string]
	out        *builder
}

func (p parameterPlanner) publish() {
	b := p.b
	if b.live == nil {
		return
	}
	for _, name := range p.endpoints() {
		p.set(names.Endpoints, name, b.live.DNSName)
	}
	own, _ := b.ownSecurityGroup()
	values := outputs{ARN: b.live.ARN, DNSName: b.live.DNSName, ZoneID: b.live.ZoneID, SecurityGroup: own.ID, TargetGroups: map[int32]string{}}
	for _, l := range b.clientListeners() {
		values.TargetGroups[l.Port] = l.TargetGroup
	}
	if p.b.aws.SecurityGroups.OK && len(values.TargetGroups) > 0 && !p.awaitsListener() {
		text, _ := json.Marshal(values) // strings alone can't fail
		p.set(names.Outputs, b.entry.Name, string(text))
	}
}

// unpublish reports whether the parameters are gone. Endpoints that a successor is about to take over stay.
func (p parameterPlanner) unpublish() (gone bool) {
	gone = p.set(names.Outputs, p.b.entry.Name, "")
	if p.b.successor == nil {
		for _, name := range p.endpoints() {
			gone = p.set(names.Endpoints, name, "") && gone
		}
	}
	return gone
}

// awaitsListener holds back the first outputs until they have every listener, since Terraform reads them as soon
// as they exist. A listener that AWS keeps refusing is not waited for long.
func (p parameterPlanner) awaitsListener() bool {
	b := p.b
	published := p.parameters.Value[parameterPath(b.cluster, names.Outputs, b.entry.Name)] != ""
	return b.want != nil && !published && b.timers.now.Before(b.live.Created.Add(warmUp)) &&
		!all(b.want.Listeners, func(l spec.Listener) bool { return b.listenerOn(l.Port) != nil })
}

// endpoints lists the endpoint parameters that lead to this balancer.
func (p parameterPlanner) endpoints() []string {
	b := p.b
	return filter(append([]string{b.entry.Name}, b.entry.Endpoints...), func(name string) bool {
		return !p.balancers.anyOther(b, func(other *managed) bool {
			// In a chain of replacements, the latest has the names of all before it.
			return other.successor != b && other.presence != absent && slices.Contains(other.entry.Endpoints, name)
		})
	})
}

// set deletes the parameter if the value is empty. It reports whether the parameter is known to be right already.
func (p parameterPlanner) set(folder names.Folder, balancer, value string) bool {
	path := parameterPath(p.b.cluster, folder, balancer)
	old := p.parameters.Value[path]
	if !p.parameters.OK || old == value {
		return p.parameters.OK
	}
	verb := resource.Publish
	if value == "" {
		verb = resource.Delete
	}
	p.out.do(Publish{change(verb, resource.Parameter.Named(path), old, value), path, value})
	return false
}
