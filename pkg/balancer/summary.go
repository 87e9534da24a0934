package balancer

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/snapshot"
)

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
	Port        int32             `json:"port"`
	TargetGroup string            `json:"targetGroup"`
	Targets     []snapshot.Target `json:"targets"`
}

func (b *managed) summary(records snapshot.Records) Summary {
	summary := Summary{Name: b.entry.Name, AWSName: b.live.Name, DNSName: b.live.DNSName, State: b.live.State, Ports: []Port{}}
	for _, record := range b.entry.Records {
		if slices.ContainsFunc(records[record], b.pointsHere) {
			summary.Records = add(summary.Records, record.Name)
		}
	}
	for _, l := range b.clientListeners() {
		port := Port{Port: l.Port, Targets: []snapshot.Target{}}
		if group := b.behind(l.Port); group != nil {
			port.TargetGroup, port.Targets = group.Name, append(port.Targets, group.Targets.Value...)
		}
		summary.Ports = append(summary.Ports, port)
	}
	if b.migration != nil {
		summary.Migration = &b.migration.status
	}
	return summary
}
