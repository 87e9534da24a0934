package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// Fairlead builds each balancer and lets go of it, which leaves one with no trace of its spec.
func TestAnAdoptedSpecKeepsEveryLiveValue(t *testing.T) {
	const certificate = "certificate: 'arn:aws:acm:us-east-1:123456789012:certificate/12345678-1234-1234-1234-123456789012'"
	for name, c := range map[string]struct{ entry, printed string }{
		"Elastic IP":    {"scheme: internet-facing, allow: [0.0.0.0/0], subnets: [{id: $PUBLIC, allocationId: $ADDRESS}]", "allocationId: eipalloc-"},
		"fixed address": {"subnets: [{id: $PRIVATE, privateIPv4Address: 10.0.8.99}]", "privateIPv4Address: 10.0.8.99"},
		"dualstack":     {"ipAddressType: dualstack, listeners: [{port: 6443, targetIPType: ipv6}]", "targetIPType: ipv6"},
		"TLS and idle":  {"listeners: [{port: 6443, idleTimeout: 20m}, {port: 443, targetPort: 6443, protocol: TLS, " + certificate + "}]", "idleTimeout: 20m"},
		"attributes":    {"accessLogs: {bucket: logs}, listeners: [{port: 6443, targetGroupAttributes: {proxy_protocol_v2.enabled: true}}]", "proxy_protocol_v2.enabled"},
		"ALB":           {"type: alb, listeners: [{port: 443, targetPort: 6443, idleTimeout: 90s, " + certificate + "}]", "type: alb"},
		"probe port":    {"healthCheck: {protocol: HTTP, port: 8080, path: /healthz, interval: 20s}", "path: /healthz"},
	} {
		t.Run(name, func(t *testing.T) {
			operate(t, func(o *operator) {
				succeed := func(stdin string, args ...string) result {
					o.stdin = strings.NewReader(stdin)
					got := o.run(args...)
					if got.code == 1 {
						o.T.Fatalf("%v: %+v", args, got)
					}
					return got
				}
				o.Nodes(3)
				entry := strings.NewReplacer("$PUBLIC", o.VPC.Public[0], "$PRIVATE", o.VPC.Private[0], "$ADDRESS", o.AddElasticIP()).Replace(c.entry)
				o.Boot("nodes: {autoScalingGroups: [cp], drain: 200s}\nloadBalancers: [{name: old, " + entry + "}]")
				succeed("", "release", "prod", "--yes")

				adopted := succeed("", "adopt", "next", o.Live("old").Name, "--yes")
				if !strings.Contains(adopted.stdout, c.printed) || strings.Contains(adopted.stderr, "can't keep") {
					o.T.Errorf("adopt gave %+v, want %q and nothing lost", adopted, c.printed)
				}
				var p planReport
				o.Check(json.Unmarshal([]byte(succeed(adopted.stdout, "plan", "next", "-f", "-", "-o", "json").stdout), &p))
				others := slices.DeleteFunc(p.Changes, func(c plan.Change) bool { return c.Verb == "put-hook" || c.Verb == "publish" })
				if len(others)+len(p.Waiting) > 0 {
					o.T.Errorf("the plan of\n%shas %v and %v", adopted.stdout, others, p.Waiting)
				}
			})
		})
	}
}

func TestAdoptSaysWhatASpecCannotKeep(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.Nodes(3)
		o.Boot("nodes: {autoScalingGroups: [cp], drain: 3m}\nloadBalancers: [{name: api}]")
		o.otherNLB("legacy", nodes...)
		got := o.run("adopt", "prod", "legacy", "--name", "second", "--yes")
		if got.code != 0 || !strings.Contains(got.stderr, "timeout_seconds=300 -> deregistration_delay.timeout_seconds=180") {
			o.T.Errorf("got %+v, want a note that the cluster's drain time will apply", got)
		}
	})
}

func TestAdoptTellsAClassicBalancerFromAnNLBOfTheSameName(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.Nodes(3)
		o.otherClassic("legacy")
		o.otherNLB("legacy", nodes...)
		if got := o.run("adopt", "prod", "legacy", "--classic"); got.code != 0 || !strings.Contains(got.stdout, "classic: legacy") {
			o.T.Errorf("with --classic got %+v, want the Classic balancer's successor", got)
		}
		if got := o.run("adopt", "prod", "legacy", "--yes"); got.code != 0 || !strings.Contains(got.stdout, "awsName: legacy") {
			o.T.Errorf("without it got %+v, want the NLB", got)
		}
	}, func(s *sim.Settings) { s.Facts.SharedBalancerNames = false })
}

func TestAdoptSendsNoControlCharacterOfAStoredSpecToATerminal(t *testing.T) {
	operate(t, func(o *operator) {
		const override = "\u202e"
		o.Nodes(3)
		o.Boot("# " + override + "\n" + rig.Minimal)
		o.terminal = true
		got := o.mustRun("", "adopt", "prod", o.Live("api").Name, "--yes")
		if strings.Contains(got.stdout, override) || !strings.Contains(got.stdout, "loadBalancers") {
			o.T.Errorf("it printed %q", got.stdout)
		}
	})
}

func TestAdoptTurnsDeletionProtectionOn(t *testing.T) {
	operate(t, func(o *operator) {
		o.otherNLB("legacy", o.Nodes(3)...)
		adopted := o.mustRun("", "adopt", "prod", "legacy", "--yes").stdout
		o.mustRun(adopted, "apply", "prod", "-f", "-", "--yes")
		o.Put("state: absent\n" + adopted)
		o.Finding(finding.RemovalBlocked)
		if b, exists := o.Balancer("legacy"); !exists || b.Attributes["deletion_protection.enabled"] != "true" {
			o.T.Errorf("a stray state: absent left %+v", b)
		}
	})
}
