package spec

import (
	"reflect"
	"strings"
	"time"
)

// The types here are a spec as typed. Parse, Schema and Format all work from them, so a key is
// declared once. A zero value means that the key was left out. The tags are:
//
//	yaml   the key; required unless omitempty
//	form   what a text may be: a name in forms
//	enum   the only texts, in any letter case
//	range  the least and the greatest number or duration
//	unit   what a small bare number was probably meant to count, where that is not seconds
//	most   the greatest number of entries
//	doc    the description that editors show

type document struct {
	Version       int32             `yaml:"version,omitempty" range:"1 1" doc:"The version of the format."`
	Preset        Preset            `yaml:"preset,omitempty" enum:"kubeadm openshift kops kops-dns-none rke2 k3s talos k0s" doc:"The distribution whose listeners and health checks are the defaults. Default: kubeadm."`
	Readyz        bool              `yaml:"readyz,omitempty" doc:"Check the API server's /readyz where the preset checks only TCP. Set the nodes up for it first."`
	State         State             `yaml:"state,omitempty" enum:"active paused frozen released absent" doc:"How much Fairlead may do to the cluster. Default: active."`
	VPC           string            `yaml:"vpc,omitempty" form:"vpc" doc:"The VPC. Default: that of the subnet ids, else that of the nodes."`
	Tags          map[string]string `yaml:"tags,omitempty" form:"tag value" most:"44" doc:"Tags for balancers, target groups, listeners and security groups. Fairlead needs 6 of AWS's 50."`
	Nodes         nodesDoc          `yaml:"nodes" doc:"Which instances are the control plane. The selectors add up."`
	LoadBalancers []balancerDoc     `yaml:"loadBalancers,omitempty" most:"10" doc:"The balancers that Fairlead makes and keeps."`
	External      []externalDoc     `yaml:"external,omitempty" most:"20" doc:"Other people's target groups and Classic balancers, of which Fairlead keeps only the membership."`
}

type nodesDoc struct {
	AutoScalingGroups     []string          `yaml:"autoScalingGroups,omitempty,flow" form:"group name" doc:"Auto Scaling groups, by name."`
	AutoScalingGroupTags  map[string]string `yaml:"autoScalingGroupTags,omitempty" form:"selector value" most:"50" doc:"Auto Scaling groups that have all these tags."`
	InstanceTags          map[string]string `yaml:"instanceTags,omitempty" form:"selector value" most:"50" doc:"Instances outside any group that have all these tags."`
	InstanceIDs           []string          `yaml:"instanceIds,omitempty,flow" form:"instance" doc:"Instances outside any group, by id."`
	Max                   int               `yaml:"max,omitempty" range:"1 500" doc:"With a size over this, nobody is added. Default: 9."`
	ReadyTag              string            `yaml:"readyTag,omitempty" form:"selector key" doc:"A tag key that a node must carry before it is registered."`
	SecurityGroups        []string          `yaml:"securityGroup,omitempty,flow" form:"security group" doc:"The nodes' security groups, where Fairlead keeps rules that admit its balancers."`
	Drain                 *duration         `yaml:"drain,omitempty" range:"0s 1h" unit:"minutes" doc:"The deregistration delay. Default: 5m."`
	LaunchTimeout         *duration         `yaml:"launchTimeout,omitempty" range:"0s 2h" unit:"minutes" doc:"The longest that a launch waits for its node to turn healthy. Default: 8m."`
	LastNodeHold          *duration         `yaml:"lastNodeHold,omitempty" range:"0s 8h" unit:"hours" doc:"Where the floor is 0, the longest that the last healthy nodes serve on while a successor starts. Default: 8h, and 0 for kops."`
	Steps                 *stepsDoc         `yaml:"steps,omitempty" doc:"What takes old nodes out of etcd, through SSM Run Command. By default the preset's built-in steps; or none; or {document: NAME}."`
	MaxUnavailable        int               `yaml:"maxUnavailable,omitempty" range:"1 500" doc:"How many nodes a roll may take out at once. The floor is the cluster's size less this. Default: 1."`
	QueueTimeout          *duration         `yaml:"queueTimeout,omitempty" range:"0s 8h" unit:"hours" doc:"The longest that a terminating node serves on while it waits for its turn. Default: 8h."`
	ReplaceUnhealthyAfter duration          `yaml:"replaceUnhealthyAfter,omitempty" range:"5m 168h" doc:"Have a node that is unhealthy for this long replaced by its group. Default: only when it holds up a roll."`
}

type externalDoc struct {
	TargetGroupARN string `yaml:"targetGroupArn,omitempty" form:"target group" doc:"A target group."`
	Classic        string `yaml:"classic,omitempty" form:"aws name" doc:"A Classic balancer, by name."`
	Port           int32  `yaml:"port,omitempty" range:"1 65535" doc:"The port to register nodes on. Default: the target group's."`
	Attach         bool   `yaml:"attach,omitempty" doc:"Attach it to the Auto Scaling groups, which then register the nodes."`
}

type balancerDoc struct {
	Name               string            `yaml:"name" form:"name" doc:"The balancer's name within this spec."`
	AWSName            string            `yaml:"awsName,omitempty" form:"aws name" doc:"Its exact name in AWS. Default: derived."`
	Type               Type              `yaml:"type,omitempty" enum:"nlb alb" doc:"Default: nlb. An ALB ends TLS, so client certificates don't reach the API server."`
	Scheme             Scheme            `yaml:"scheme,omitempty" enum:"internal internet-facing" doc:"Default: internal."`
	IPAddressType      IPType            `yaml:"ipAddressType,omitempty" enum:"ipv4 dualstack" doc:"Default: ipv4."`
	Subnets            []subnetDoc       `yaml:"subnets,omitempty" most:"50" doc:"One for each zone. Default: chosen from the VPC."`
	Allow              allowDoc          `yaml:"allow,omitempty,flow" form:"source" doc:"Who may connect. Default: vpc on an internal balancer; required on an internet-facing one."`
	SecurityGroups     []string          `yaml:"securityGroups,omitempty,flow" form:"security group" doc:"Security groups to attach beside Fairlead's own."`
	CrossZone          *bool             `yaml:"crossZone,omitempty" doc:"Whether each zone sends to the nodes of all zones. Default: true."`
	DeletionProtection *bool             `yaml:"deletionProtection,omitempty" doc:"Keep a balancer, listener, zone or record that the spec drops. Default: true."`
	AccessLogs         *accessLogsDoc    `yaml:"accessLogs,omitempty" doc:"Where to write access logs."`
	Attributes         map[string]string `yaml:"attributes,omitempty" form:"attribute value" doc:"Balancer attributes that have no field here, by AWS's key."`
	DNS                []recordDoc       `yaml:"dns,omitempty" doc:"Route 53 aliases for the balancer."`
	TargetType         TargetType        `yaml:"targetType,omitempty" enum:"instance ip" doc:"The default for its listeners."`
	PreserveClientIP   *bool             `yaml:"preserveClientIP,omitempty" doc:"The default for its listeners."`
	HealthCheck        checkDoc          `yaml:"healthCheck,omitempty" doc:"Defaults for its listeners."`
	Listeners          []listenerDoc     `yaml:"listeners,omitempty" doc:"Listeners in place of the preset's."`
	ExtraListeners     []listenerDoc     `yaml:"extraListeners,omitempty" doc:"Further listeners."`
	Detach             bool              `yaml:"detach,omitempty" doc:"Replace each target group that the nodes' Auto Scaling groups have attached with one that Fairlead fills."`
	Replaces           *replacesDoc      `yaml:"replaces,omitempty" doc:"The balancer that this one takes over from."`
}

type subnetDoc struct {
	ID                 string      `yaml:"id,omitempty" form:"subnet" doc:"The subnet's id."`
	AllocationID       string      `yaml:"allocationId,omitempty" form:"allocation" doc:"An Elastic IP, for an internet-facing NLB."`
	PrivateIPv4Address string      `yaml:"privateIPv4Address,omitempty" form:"ipv4" doc:"A fixed address, for an internal NLB."`
	IPv6Address        string      `yaml:"ipv6Address,omitempty" form:"ipv6" doc:"A fixed address, for a dualstack NLB."`
	Filters            []filterDoc `yaml:"filters,omitempty" doc:"EC2 filters that the subnets must all match, in place of an id."`
}

type filterDoc struct {
	Name   string   `yaml:"name" form:"filter name" doc:"A filter of DescribeSubnets, such as tag:tier."`
	Values []string `yaml:"values,flow" form:"filter value" most:"200" doc:"The values, of which one must match."`
}

type accessLogsDoc struct {
	Bucket string `yaml:"bucket" form:"bucket" doc:"An S3 bucket in the balancer's region."`
	Prefix string `yaml:"prefix,omitempty" form:"prefix" doc:"The folder within it."`
}

type recordDoc struct {
	Name   string `yaml:"name" form:"dns name" doc:"The record's full name."`
	ZoneID string `yaml:"zoneId" form:"zone" doc:"Its hosted zone."`
}

type replacesDoc struct {
	Classic      string    `yaml:"classic,omitempty" form:"aws name" doc:"A Classic balancer, by name."`
	LoadBalancer string    `yaml:"loadBalancer,omitempty" form:"name" doc:"An entry of this spec, or an NLB or ALB by its AWS name."`
	Hold         *duration `yaml:"hold,omitempty" range:"0s 720h" unit:"minutes" doc:"How long the old balancer serves on after the switch. Default: 15m."`
	Delete       bool      `yaml:"delete,omitempty" doc:"Delete the old balancer once nobody uses it."`
	Narrow       bool      `yaml:"narrow,omitempty" doc:"Switch even though this balancer has fewer ports or admits fewer clients."`
	Revert       bool      `yaml:"revert,omitempty" doc:"Point the records back at the old balancer."`
}

type listenerDoc struct {
	Port                  int32             `yaml:"port" range:"1 65535" doc:"The port that clients connect to."`
	TargetPort            int32             `yaml:"targetPort,omitempty" range:"1 65535" doc:"The port on the nodes. Default: the same."`
	Protocol              Protocol          `yaml:"protocol,omitempty" enum:"TCP TLS HTTP HTTPS" doc:"TCP (default) or TLS on an NLB; HTTPS (default) or HTTP on an ALB."`
	Certificate           string            `yaml:"certificate,omitempty" form:"certificate" doc:"The certificate's ARN, for TLS and HTTPS."`
	SSLPolicy             string            `yaml:"sslPolicy,omitempty" form:"ssl policy" doc:"The security policy, for TLS and HTTPS."`
	TargetType            TargetType        `yaml:"targetType,omitempty" enum:"instance ip" doc:"How nodes are registered. Default: instance."`
	TargetIPType          IPType            `yaml:"targetIPType,omitempty" enum:"ipv4 ipv6" doc:"The address family towards the nodes. Default: ipv4."`
	Allow                 allowDoc          `yaml:"allow,omitempty,flow" form:"source" doc:"Who may connect to this port. Default: the balancer's allow."`
	PreserveClientIP      *bool             `yaml:"preserveClientIP,omitempty" doc:"Whether nodes see the client's address. Default: false."`
	IdleTimeout           duration          `yaml:"idleTimeout,omitempty" range:"1s 6000s" doc:"When a quiet connection is dropped. Default: AWS's on an NLB, 1h on an ALB."`
	TargetGroupAttributes map[string]string `yaml:"targetGroupAttributes,omitempty" form:"attribute value" doc:"Target group attributes that have no field here, by AWS's key."`
	HealthCheck           checkDoc          `yaml:"healthCheck,omitempty" doc:"Default: the preset's for the target port, else TCP."`
}

type checkDoc struct {
	Protocol           Protocol `yaml:"protocol,omitempty" enum:"TCP HTTP HTTPS" doc:"TCP drops an inherited path and codes."`
	Port               string   `yaml:"port,omitempty" form:"check port" doc:"A port, or traffic-port (default)."`
	Path               string   `yaml:"path,omitempty" form:"path" doc:"For HTTP and HTTPS. Default: the preset's, else /."`
	Codes              string   `yaml:"codes,omitempty" form:"codes" doc:"The status codes that pass. Default: 200."`
	Interval           duration `yaml:"interval,omitempty" range:"5s 300s" doc:"The time between checks. Default: 5s."`
	Timeout            duration `yaml:"timeout,omitempty" range:"2s 120s" doc:"The time allowed for an answer. Default: 4s."`
	HealthyThreshold   int32    `yaml:"healthyThreshold,omitempty" range:"2 10" doc:"Passes in a row that make a node healthy again. Default: 2."`
	UnhealthyThreshold int32    `yaml:"unhealthyThreshold,omitempty" range:"2 10" doc:"Failures in a row that make a node unhealthy. Default: 3."`
}

// allowDoc tells an empty list, which admits nobody, from none.
type allowDoc []string

// IsZero keeps omitempty from dropping an empty list.
func (a allowDoc) IsZero() bool { return a == nil }

// duration is a whole number of seconds.
type duration time.Duration

// String has no zero minutes or seconds at the end.
func (d duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalYAML writes 5m rather than nanoseconds.
func (d duration) MarshalYAML() (any, error) { return d.String(), nil }

// keyOf gives a field's key, and whether a document must have it.
func keyOf(field reflect.StructField) (key string, required bool) {
	key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key, !strings.Contains(options, "omitempty")
}

// keysOf gives a document type's keys, in the order of its fields.
func keysOf(t reflect.Type) []string {
	keys := make([]string, t.NumField())
	for i := range keys {
		keys[i], _ = keyOf(t.Field(i))
	}
	return keys
}

// valueOr is what an optional field holds, or its default.
func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
