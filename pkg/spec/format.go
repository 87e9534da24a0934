package spec

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Format writes s as YAML, leaving out what equals its default. Parse turns the text of a valid
// spec back into an equal one. Format itself checks nothing, so it can print a draft.
func Format(s Spec) ([]byte, error) {
	preset := cmp.Or(s.Preset, defaultPreset)
	doc := document{
		Preset: omitDefault(preset, defaultPreset),
		Readyz: s.Readyz,
		State:  omitDefault(s.State, Active),
		VPC:    s.VPC,
		Tags:   s.Tags,
		Nodes:  formatNodes(s.Nodes, preset.nodes()),
	}
	for _, lb := range s.LoadBalancers {
		doc.LoadBalancers = append(doc.LoadBalancers, formatBalancer(lb, preset.ports(s.Readyz)))
	}
	for _, e := range s.External {
		doc.External = append(doc.External, externalDoc(e))
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(doc), encoder.Close()); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// omitDefault leaves a default out of a field whose zero value means "not given".
func omitDefault[T comparable](value, byDefault T) (given T) {
	if value == byDefault {
		return given
	}
	return value
}

// nilIfDefault leaves a default out of a field for which zero is a value.
func nilIfDefault[T comparable](value, byDefault T) *T {
	if value == byDefault {
		return nil
	}
	return &value
}

func formatNodes(n, defaults Nodes) nodesDoc {
	return nodesDoc{
		AutoScalingGroups:     n.AutoScalingGroups,
		AutoScalingGroupTags:  n.AutoScalingGroupTags,
		InstanceTags:          n.InstanceTags,
		InstanceIDs:           n.InstanceIDs,
		Max:                   omitDefault(n.Max, defaults.Max),
		ReadyTag:              n.ReadyTag,
		SecurityGroups:        n.SecurityGroups,
		Drain:                 nilIfDefault(duration(n.Drain), duration(defaults.Drain)),
		LaunchTimeout:         nilIfDefault(duration(n.LaunchTimeout), duration(defaults.LaunchTimeout)),
		LastNodeHold:          nilIfDefault(duration(n.LastNodeHold), duration(defaults.LastNodeHold)),
		Steps:                 formatSteps(n),
		ReplaceUnhealthyAfter: duration(n.ReplaceUnhealthyAfter),
		MaxUnavailable:        n.MaxUnavailable,
		QueueTimeout:          nilIfDefault(duration(n.QueueTimeout), duration(defaults.QueueTimeout)),
	}
}

func formatBalancer(lb LoadBalancer, preset presetPorts) balancerDoc {
	doc := balancerDoc{
		Name:               lb.Name,
		AWSName:            lb.AWSName,
		Type:               omitDefault(lb.Type, NLB),
		Scheme:             omitDefault(lb.Scheme, Internal),
		IPAddressType:      omitDefault(lb.IPAddressType, IPv4),
		SecurityGroups:     lb.SecurityGroups,
		CrossZone:          nilIfDefault(lb.CrossZone, true),
		DeletionProtection: nilIfDefault(lb.DeletionProtection, true),
		AccessLogs:         (*accessLogsDoc)(lb.AccessLogs),
		Attributes:         lb.Attributes,
		Detach:             lb.Detach,
	}
	for _, s := range lb.Subnets {
		subnet := subnetDoc{ID: s.ID, AllocationID: s.AllocationID, PrivateIPv4Address: s.PrivateIPv4Address, IPv6Address: s.IPv6Address}
		for _, f := range s.Filters {
			subnet.Filters = append(subnet.Filters, filterDoc(f))
		}
		doc.Subnets = append(doc.Subnets, subnet)
	}
	for _, record := range lb.DNS {
		doc.DNS = append(doc.DNS, recordDoc(record))
	}
	if old := lb.Replaces; old != nil {
		doc.Replaces = &replacesDoc{
			Classic: old.Classic, LoadBalancer: old.LoadBalancer, Hold: nilIfDefault(duration(old.Hold), defaultHold),
			Delete: old.Delete, Narrow: old.Narrow, Revert: old.Revert,
		}
	}
	if len(lb.Listeners) > 0 {
		formatListeners(&doc, lb, preset)
	}
	return doc
}

// MarshalYAML writes a subnet that is only an id as that id.
func (doc subnetDoc) MarshalYAML() (any, error) {
	if doc.Filters == nil && len(doc.addresses()) == 0 {
		return doc.ID, nil
	}
	type plain subnetDoc
	return plain(doc), nil
}

// formatListeners writes the first listener's settings as the balancer's defaults. Most listeners then
// need only a port, and those that the preset would give anyway are left out.
func formatListeners(doc *balancerDoc, lb LoadBalancer, preset presetPorts) {
	first := lb.Listeners[0]
	if lb.Scheme == InternetFacing || !slices.Equal(first.Allow, []Source{{VPC: true}}) {
		doc.Allow = formatAllow(first.Allow)
	}
	doc.TargetType = omitDefault(first.TargetType, InstanceTarget)
	doc.PreserveClientIP = nilIfDefault(first.PreserveClientIP, false)
	for _, l := range lb.Listeners {
		doc.Listeners = append(doc.Listeners, formatListener(l, first, lb.Type, preset))
	}
	fromPreset := preset.listeners(cmp.Or(lb.Scheme, Internal))
	extra := slices.DeleteFunc(slices.Clone(doc.Listeners), func(l listenerDoc) bool {
		return slices.ContainsFunc(fromPreset, func(p listenerDoc) bool { return reflect.DeepEqual(l, p) })
	})
	if len(extra)+len(fromPreset) == len(doc.Listeners) {
		doc.Listeners, doc.ExtraListeners = nil, extra
	}
}

func formatListener(l, first Listener, t Type, preset presetPorts) listenerDoc {
	doc := listenerDoc{
		Port:             l.Port,
		TargetPort:       omitDefault(l.TargetPort, l.Port),
		Protocol:         omitDefault(l.Protocol, defaultProtocol(t)),
		Certificate:      l.Certificate,
		SSLPolicy:        omitDefault(l.SSLPolicy, defaultSSLPolicy),
		TargetType:       omitDefault(l.TargetType, first.TargetType),
		TargetIPType:     omitDefault(l.TargetIPType, IPv4),
		PreserveClientIP: nilIfDefault(l.PreserveClientIP, first.PreserveClientIP),
		IdleTimeout:      duration(l.IdleTimeout),
		HealthCheck:      formatHealthCheck(l.HealthCheck, preset.port(l.TargetPort)),
	}
	if t == ALB && l.IdleTimeout == defaultALBIdle {
		doc.IdleTimeout = 0
	}
	if !slices.Equal(l.Allow, first.Allow) {
		doc.Allow = formatAllow(l.Allow)
	}
	if len(l.TargetGroupAttributes) > 0 {
		doc.TargetGroupAttributes = l.TargetGroupAttributes
	}
	return doc
}

func formatAllow(sources []Source) allowDoc {
	allow := make(allowDoc, len(sources))
	for i, source := range sources {
		allow[i] = source.String()
	}
	return allow
}

func formatCheckPort(port int32) string {
	if port == 0 {
		return trafficPort
	}
	return strconv.Itoa(int(port))
}

func formatHealthCheck(check HealthCheck, known presetPort) checkDoc {
	defaults := defaultHealthCheck(checkDoc{Protocol: check.Protocol}, checkDoc{}, known)
	return checkDoc{
		Protocol:           omitDefault(check.Protocol, defaultHealthCheck(checkDoc{}, checkDoc{}, known).Protocol),
		Port:               omitDefault(formatCheckPort(check.Port), formatCheckPort(defaults.Port)),
		Path:               omitDefault(check.Path, defaults.Path),
		Codes:              omitDefault(check.Codes, defaults.Codes),
		Interval:           duration(omitDefault(check.Interval, defaults.Interval)),
		Timeout:            duration(omitDefault(check.Timeout, defaults.Timeout)),
		HealthyThreshold:   omitDefault(check.HealthyThreshold, defaults.HealthyThreshold),
		UnhealthyThreshold: omitDefault(check.UnhealthyThreshold, defaults.UnhealthyThreshold),
	}
}
