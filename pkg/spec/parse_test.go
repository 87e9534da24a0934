package spec_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fairlead/fairlead/pkg/spec"
)

const (
	nodes  = "nodes: {autoScalingGroups: [cp]}\n"
	least  = nodes + "loadBalancers: [{name: api}]\n"
	cert   = "arn:aws:acm:us-east-1:123456789012:certificate/abc"
	group  = "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/api/0123456789abcdef"
	record = "{name: api.example.com, zoneId: Z1}"
	alb    = "type: alb, listeners: [{port: 6443, certificate: " + cert + "}]"
	public = "scheme: internet-facing, allow: vpc"
)

// balancers is a spec whose entries, named a, b, c…, are on lines 3, 4, 5…
func balancers(settings ...string) string {
	text := nodes + "loadBalancers:\n"
	for i, s := range settings {
		text += fmt.Sprintf("  - {name: %c, %s}\n", 'a'+i, s)
	}
	return text
}

// numbered is n list entries, each with its number in place of the verb.
func numbered(n int, format string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(entries, ", ")
}

func parse(t testing.TB, text string) spec.Spec {
	t.Helper()
	s, _, err := spec.Parse([]byte(text))
	if err != nil {
		t.Fatalf("refused:\n%s\n%v", text, err)
	}
	return s
}

func diff[T any](want, got T) string {
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{}))
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if d := diff(want, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func TestTheLeastSpecIsAnInternalNLB(t *testing.T) {
	got, warnings, err := spec.Parse([]byte(least))
	if err != nil || warnings != nil {
		t.Fatal(warnings, err)
	}
	same(t, spec.Spec{
		Version: 1, Preset: "kubeadm", State: spec.Active,
		Nodes: spec.Nodes{AutoScalingGroups: []string{"cp"}, Max: 9, Drain: 5 * time.Minute, LaunchTimeout: 8 * time.Minute, LastNodeHold: 8 * time.Hour, QueueTimeout: 8 * time.Hour,
			Steps: spec.Steps{Preset: "kubeadm"}},
		LoadBalancers: []spec.LoadBalancer{{
			Name: "api", Type: spec.NLB, Scheme: spec.Internal, IPAddressType: spec.IPv4, CrossZone: true, DeletionProtection: true,
			Listeners: []spec.Listener{{
				Port: 6443, TargetPort: 6443, Protocol: spec.TCP, TargetType: spec.InstanceTarget, TargetIPType: spec.IPv4,
				Allow: []spec.Source{{VPC: true}},
				HealthCheck: spec.HealthCheck{
					Protocol: spec.HTTPS, Path: "/readyz", Codes: "200",
					Interval: 5 * time.Second, Timeout: 4 * time.Second, HealthyThreshold: 2, UnhealthyThreshold: 3,
				},
			}},
		}},
	}, got)
}

func checks(lb spec.LoadBalancer) string {
	var all []string
	for _, l := range lb.Listeners {
		text := fmt.Sprintf("%d %s%s %s", l.Port, l.HealthCheck.Protocol, l.HealthCheck.Path, l.HealthCheck.Codes)
		if l.HealthCheck.Port != 0 {
			text += fmt.Sprint(" on ", l.HealthCheck.Port)
		}
		if l.Join {
			text += " join"
		}
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(all, ", ")
}

func TestPresets(t *testing.T) {
	for preset, want := range map[string][2]string{
		"kubeadm":       {"6443 HTTPS/readyz 200", "6443 HTTPS/readyz 200"},
		"openshift":     {"6443 HTTPS/readyz 200, 22623 HTTPS/healthz 200 join", "6443 HTTPS/readyz 200"},
		"kops":          {"443 TCP", "443 TCP"},
		"kops-dns-none": {"443 TCP, 3988 TCP join", "443 TCP, 3988 TCP join"},
		"rke2":          {"6443 TCP, 9345 TCP join", "6443 TCP"},
		"k3s":           {"6443 TCP", "6443 TCP"},
		"talos":         {"6443 TCP", "6443 TCP"},
		"k0s":           {"6443 TCP, 8132 TCP join, 9443 TCP join", "6443 TCP, 8132 TCP join"},
	} {
		t.Run(preset, func(t *testing.T) {
			s := parse(t, balancers("", public)+"preset: "+preset)
			same(t, want, [2]string{checks(s.LoadBalancers[0]), checks(s.LoadBalancers[1])})
			same(t, strings.HasPrefix(preset, "kops"), s.Nodes.LastNodeHold == 0)
		})
	}
}

func TestReadyzChangesOnlyTheAPIsDefaultCheck(t *testing.T) {
	for _, c := range []struct{ preset, settings, want string }{
		{"kubeadm", "", "6443 HTTPS/readyz 200"},
		{"openshift", "", "6443 HTTPS/readyz 200, 22623 HTTPS/healthz 200 join"},
		{"rke2", "", "6443 HTTPS/readyz 200, 9345 TCP join"},
		{"k3s", "", "6443 HTTPS/readyz 200"},
		{"talos", "", "6443 HTTPS/readyz 200"},
		{"k0s", "", "6443 HTTPS/readyz 200, 8132 TCP join, 9443 TCP join"},
		{"kops", "", "443 HTTP/readyz 200 on 3990"},
		{"kops-dns-none", "", "443 HTTP/readyz 200 on 3990, 3988 TCP join"},
		{"kops", "healthCheck: {protocol: TCP}", "443 TCP"},
		{"kops", "healthCheck: {protocol: HTTPS}", "443 HTTPS/readyz 200"},
		{"kops", "healthCheck: {port: traffic-port}", "443 HTTP/readyz 200"},
	} {
		t.Run(c.preset+" "+c.settings, func(t *testing.T) {
			s := parse(t, balancers(c.settings)+"readyz: true\npreset: "+c.preset)
			same(t, c.want, checks(s.LoadBalancers[0]))
			roundTrip(t, s)
		})
	}
}

func TestKopsIsToldHowToRollUnlessItsGroupsRegisterTheNodes(t *testing.T) {
	const nodes = "nodes: {autoScalingGroups: a}\n"
	for text, warns := range map[string]bool{
		"preset: kops\nloadBalancers: {name: api}":                 false,
		"preset: kops\nloadBalancers: {name: api, targetType: ip}": true,
		"preset: kops\nloadBalancers: {name: api, detach: true}":   true,
		"preset: kops-dns-none\nexternal: {classic: a}":            true,
		"preset: kops\nexternal: {classic: a, attach: true}":       false,
		"preset: k3s\nloadBalancers: {name: api}":                  false,
	} {
		_, warnings, err := spec.Parse([]byte(nodes + text))
		if err != nil || strings.Contains(fmt.Sprint(warnings), "run fairlead drain") != warns {
			t.Errorf("%s\ngave %v and %v", text, warnings, err)
		}
	}
}

func TestHealthChecksInherit(t *testing.T) {
	for _, c := range []struct{ preset, settings, want string }{
		{"kubeadm", "listeners: [{port: 443, targetPort: 6443}]", "443 HTTPS/readyz 200"},
		{"kubeadm", "healthCheck: {protocol: TCP}", "6443 TCP"},
		{"kubeadm", "healthCheck: {path: /livez}, extraListeners: [{port: 22}]", "22 TCP, 6443 HTTPS/livez 200"},
		{"kubeadm", "healthCheck: {path: /livez, codes: 204}, listeners: [{port: 6443, healthCheck: {protocol: TCP}}, {port: 80, healthCheck: {protocol: HTTP}}]", "80 HTTP/livez 204, 6443 TCP"},
		{"kubeadm", "healthCheck: {protocol: TCP}, listeners: [{port: 6443, healthCheck: {protocol: HTTPS}}]", "6443 HTTPS/readyz 200"},
		{"k3s", "healthCheck: {protocol: HTTPS, codes: '200, 401'}", "6443 HTTPS/ 200,401"},
		{"k3s", "healthCheck: {port: 99}, listeners: [{port: 1}, {port: 2, healthCheck: {port: traffic-port}}]", "1 TCP on 99, 2 TCP"},
		{"rke2", "listeners: [{port: 1, targetPort: 9345}, {port: 9345, targetPort: 6443}]", "1 TCP join, 9345 TCP"},
		{"k3s", "listeners: [], extraListeners: [{port: 9345}]", "9345 TCP"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			same(t, c.want, checks(parse(t, balancers(c.settings)+"preset: "+c.preset).LoadBalancers[0]))
		})
	}
}

func TestListenersTakeTheBalancersDefaults(t *testing.T) {
	got := parse(t, balancers("targetType: ip, preserveClientIP: true, allow: [10.0.0.0/8, pl-0123abcd, sg-0123abcd, natGateways], extraListeners: ["+
		"{port: 443, protocol: TLS, certificate: "+cert+", targetType: instance, preserveClientIP: false, allow: []}]")).LoadBalancers[0].Listeners
	own, inherited := got[0], got[1]
	same(t, []any{spec.InstanceTarget, false, 0, "ELBSecurityPolicy-TLS13-1-2-2021-06"}, []any{own.TargetType, own.PreserveClientIP, len(own.Allow), own.SSLPolicy})
	same(t, []any{spec.IPTarget, true, ""}, []any{inherited.TargetType, inherited.PreserveClientIP, inherited.SSLPolicy})
	same(t, []spec.Source{{CIDR: netip.MustParsePrefix("10.0.0.0/8")}, {PrefixList: "pl-0123abcd"}, {SecurityGroup: "sg-0123abcd"}, {NATGateways: true}}, inherited.Allow)
}

func TestAnALBHasOneIdleTimeout(t *testing.T) {
	for setting, want := range map[string]time.Duration{"": time.Hour, "idleTimeout: 10m": 10 * time.Minute} {
		for _, l := range parse(t, balancers(alb+", extraListeners: [{port: 80, targetPort: 6443, protocol: HTTP, "+setting+"}]")).LoadBalancers[0].Listeners {
			same(t, want, l.IdleTimeout)
		}
	}
}

func TestTagsKeepTheirText(t *testing.T) {
	got := parse(t, least+`tags: {version: 1.10, code: 007, on: True, day: 2024-01-02, 5: 1e3, empty: "", équipe: "a b"}`)
	same(t, map[string]string{"version": "1.10", "code": "007", "on": "True", "day": "2024-01-02", "5": "1e3", "empty": "", "équipe": "a b"}, got.Tags)
}

func TestASuccessorSharesItsRecordAndNamesTheOldEntry(t *testing.T) {
	got := parse(t, balancers("awsName: live, dns: "+record, "dns: "+record+", replaces: {loadBalancer: live, delete: true}"))
	same(t, &spec.Replaces{LoadBalancer: "a", Hold: 15 * time.Minute, Delete: true}, got.LoadBalancers[1].Replaces)
}

func TestSpecsAtTheLimitsAreAccepted(t *testing.T) {
	for _, text := range []string{
		least + "tags: {" + numbered(44, "k%d: v") + "}",
		least + "external: [" + numbered(20, "{classic: c%d}") + "]",
		balancers(make([]string, 10)...),
		balancers("listeners: [" + numbered(30, "{port: %d}") + "]"),
		balancers("dns: [" + numbered(20, "{name: a%d.example.com, zoneId: Z1}") + "]"),
		balancers("ipAddressType: dualstack, allow: [" + numbered(59, "10.0.0.%d") + ", " + numbered(59, "'2001:db8::%d'") + "]"),
		balancers("allow: [], securityGroups: [" + numbered(5, "sg-%08d") + "]"),
		balancers("healthCheck: {interval: 5, timeout: 5}"),
		balancers("scheme: internet-facing, listeners: [{port: 1, allow: vpc}]"),
		balancers("replaces: {classic: old}") + "external: {classic: old}",
		least + "#" + strings.Repeat("x", 64<<10-len(least)-1),
	} {
		parse(t, text)
	}
}
