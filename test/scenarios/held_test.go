package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// minimalWith adds fields to the least spec's nodes and balancer.
func minimalWith(nodes, balancer string) string {
	return fmt.Sprintf("nodes: {autoScalingGroups: [cp], %s}\nloadBalancers: [{name: api, %s}]\n", nodes, balancer)
}

var mistypedAllow = minimalWith("", "allow: [192.168.0.0/24]")

func inEffect(r *rig.Rig, spec string) bool {
	path := names.Default.Parameter(names.Accepted, rig.Cluster)
	return r.Parameters(path)[path] == spec
}

// mustAccept stores a spec, which the pass that its event starts must accept.
func mustAccept(r *rig.Rig, spec string) {
	r.T.Helper()
	r.Put(spec)
	if !r.Await(40*time.Second, func() bool { return inEffect(r, spec) }) {
		r.T.Fatalf("not accepted at once: %s%v", spec, r.Status().Findings)
	}
}

func mustHold(r *rig.Rig, spec, cause string) {
	r.T.Helper()
	r.Put(spec)
	time.Sleep(time.Minute)
	if f := r.Finding(finding.EditHeld); inEffect(r, spec) || !strings.Contains(f.Cause, cause) || !strings.Contains(f.Remedy, "fairlead approve prod") {
		r.T.Fatalf("want it held because %s; got %s", cause, f)
	}
}

func TestAnEditThatCutsIsHeldAndPagesWhileNodesComeAndGo(t *testing.T) {
	for cause, edit := range map[string]string{
		"10.0.0.0/16 is no longer admitted": mistypedAllow,
		"probes port 22":                    minimalWith("", "healthCheck: {protocol: TCP, port: 22}"),
		"nodes.queueTimeout":                minimalWith("queueTimeout: 8s", ""),
		"may leave 1 of 3 nodes":            minimalWith("maxUnavailable: 2", ""),
		"nodes.drain":                       minimalWith("drain: 5s", ""),
	} {
		t.Run(cause, func(t *testing.T) {
			nodeStory(t, 1, 3, func(r *rig.Rig, _ []string) {
				// So that the nodes would pass a check on that port.
				rig.Must(r.EC2.AuthorizeSecurityGroupIngress(r.T.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &r.VPC.NodeSecurityGroup, IpPermissions: []ec2types.IpPermission{{
					IpProtocol: new("tcp"), FromPort: new(int32(22)), ToPort: new(int32(22)), IpRanges: []ec2types.IpRange{{CidrIp: &r.VPC.CIDR}},
				}}}))
				client, start := r.Connect(sim.Client{Name: r.Endpoint("api")}), time.Now()
				mustHold(r, edit, cause)
				r.Silent()
				r.Roll(sim.TerminateFirst)
				pagedWithin(r, start, 4*time.Minute)
				r.Unbroken(client)

				r.Approve(edit)
				if !r.Await(40*time.Second, func() bool { return inEffect(r, edit) }) {
					r.T.Fatal("the approval did not let it through")
				}
				r.Until(5*time.Minute, "end of the finding", func(s reconcile.Status) bool {
					return !slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Code == finding.EditHeld })
				})
			})
		})
	}
}

func TestAHeldEditStaysHeldThroughAnOutageAndAnotherTextsApproval(t *testing.T) {
	nodeStory(t, 2, 3, func(r *rig.Rig, nodes []string) {
		edit := minimalWith("drain: 5s", "")
		mustHold(r, edit, "drain")
		r.Approve(edit + "# another text\n")
		for _, id := range nodes {
			r.SetNode(id, func(n *sim.Node) { n.Sick = true })
		}
		time.Sleep(10 * time.Minute)
		if r.Finding(finding.NoHealthyTarget); inEffect(r, edit) {
			r.T.Error("it was accepted")
		}
	})
}

func TestShuttingASourceOutIsNotHeld(t *testing.T) {
	nodeStory(t, 3, 3, func(r *rig.Rig, _ []string) {
		mustAccept(r, minimalWith("", "allow: [10.0.0.0/8, 172.16.0.0/24, 192.168.0.0/24]"))
		r.Converge()
		mustHold(r, minimalWith("drain: 5s", "allow: [10.0.0.0/8, 172.16.0.0/24]"), "still admitted: 192.168.0.0/24")
		mustHold(r, minimalWith("", "allow: [172.16.0.0/24]"), "10.0.0.0/8 is no longer admitted") // the nodes come from there
		mustAccept(r, minimalWith("", "allow: [vpc, 172.16.0.0/24, 172.17.0.0/24]"))
		r.Converge()
		r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "DescribeTargetHealth" {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		mustAccept(r, minimalWith("", "allow: [vpc, 172.16.0.0/24]"))
	})
}

func TestAPortMustKeepOneOfItsSources(t *testing.T) {
	const both = "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api}, {name: public, scheme: internet-facing, allow: [%s]}]\n"
	nodeStory(t, 4, 3, func(r *rig.Rig, _ []string) {
		r.Boot(fmt.Sprintf(both, "0.0.0.0/0"))
		mustAccept(r, fmt.Sprintf(both, "198.51.100.0/24"))
		r.Converge()
		mustHold(r, fmt.Sprintf(both, "198.15.100.0/24"), "198.51.100.0/24 is no longer admitted")
	})
}

func TestAChangeOfStateIsNotHeldAndHidesNoCut(t *testing.T) {
	nodeStory(t, 5, 3, func(r *rig.Rig, _ []string) {
		mustAccept(r, "state: frozen\n"+rig.Minimal)
		mustAccept(r, "state: paused\n"+rig.Minimal)
		mustHold(r, "state: paused\n"+mistypedAllow, "no longer admitted")
		mustAccept(r, rig.Minimal)
	})
}

func TestAnEditIsNotBlamedForTheRepairOfAHandEdit(t *testing.T) {
	nodeStory(t, 6, 3, func(r *rig.Rig, _ []string) {
		mustAccept(r, "state: paused\n"+rig.Minimal)
		group := r.Live("api").SecurityGroups[0]
		rule := func(cidr string) []ec2types.IpPermission {
			return []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: new(int32(6443)), ToPort: new(int32(6443)), IpRanges: []ec2types.IpRange{{CidrIp: &cidr}}}}
		}
		time.Sleep(time.Minute)
		rig.Must(r.EC2.AuthorizeSecurityGroupIngress(r.T.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rule("192.168.0.0/24")}))
		rig.Must(r.EC2.RevokeSecurityGroupIngress(r.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rule(r.VPC.CIDR)}))
		time.Sleep(time.Minute)
		mustAccept(r, "tags: {team: red}\n"+rig.Minimal)
	})
}

func TestAnEditWaitsWhileAReadFails(t *testing.T) {
	nodeStory(t, 7, 3, func(r *rig.Rig, _ []string) {
		mend := r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "DescribeTargetHealth" {
				f.Err = sim.ErrUnavailable
			}
			return f
		})
		edit := "tags: {team: red}\n" + rig.Minimal
		r.Put(edit)
		r.Until(5*time.Minute, "finding that says so", func(s reconcile.Status) bool {
			return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return strings.Contains(f.Cause, "version 2 waits") })
		})
		if inEffect(r, edit) {
			r.T.Error("it was accepted unchecked")
		}
		if mend(); !r.Await(3*time.Minute, func() bool { return inEffect(r, edit) }) {
			r.T.Error("it was not accepted afterwards")
		}
	})
}

func TestASlipIsRefusedWithBothReadings(t *testing.T) {
	for readings, edit := range map[string]string{
		"8s for that, or 8h for hours":                         minimalWith("queueTimeout: 8", ""),
		"5s for that, or 5m for minutes":                       minimalWith("drain: 5", ""),
		"198.51.100.7/32 for that one address, or 192.0.0.0/2": minimalWith("", "allow: [vpc, 198.51.100.7/2]"),
	} {
		t.Run(readings, func(t *testing.T) {
			nodeStory(t, 8, 3, func(r *rig.Rig, _ []string) {
				r.PutApproved(edit)
				if f := r.Finding(finding.SpecInvalid); !strings.Contains(f.Cause, readings) || !inEffect(r, rig.Minimal) {
					r.T.Errorf("got %s", f)
				}
			})
		})
	}
}

func TestNoBalancerIsMadeWithoutASecurityGroup(t *testing.T) {
	t.Parallel()
	rig.Run(t, 9, func(r *rig.Rig) {
		r.Nodes(3)
		r.Put(minimalWith("", "scheme: internet-facing, allow: []"))
		time.Sleep(5 * time.Minute)
		if r.Finding(finding.NoSecurityGroup); len(r.Balancers()) > 0 {
			r.T.Fatalf("it made %v", r.Balancers())
		}
		r.Boot(minimalWith("", "scheme: internet-facing, allow: [natGateways, 203.0.113.0/24]"))
	})
}

func TestAPastedSecretIsNeitherLoggedNorPublished(t *testing.T) {
	nodeStory(t, 10, 3, func(r *rig.Rig, _ []string) {
		const secret = "0123456789abcdef"
		r.Put("k3x9qa." + secret)
		r.Finding(finding.SpecInvalid)
		r.Boot(rig.Minimal)
		published := fmt.Sprintf("%s", r.Published())
		if !strings.Contains(published, string(finding.SpecInvalid)) {
			r.T.Errorf("the refusal was not published: %s", published)
		}
		if strings.Contains(published+strings.Join(r.RawLog(), ""), secret) {
			r.T.Error("the token was logged or published")
		}
	})
}

func TestANodeIsDrainedWhileAnEditsForecastHangs(t *testing.T) {
	nodeStory(t, 11, 3, func(r *rig.Rig, nodes []string) {
		r.Intercept(func(c sim.Call) (f sim.Fault) {
			if c.Operation == "DescribeNatGateways" || c.Operation == "ListResourceRecordSets" {
				f.Delay = time.Minute
			}
			return f
		})
		edit := minimalWith("", "dns: [{name: api.example.com, zoneId: "+r.Zone+"}]")
		r.Put(edit)
		time.Sleep(3 * time.Minute)
		r.SetNode(nodes[0], func(n *sim.Node) { n.Tags[names.TagExclude] = "true" })
		if !r.Await(3*time.Minute, func() bool { return stateIn(r, apiPool(r).Name, nodes[0]) == "draining" }) || inEffect(r, edit) {
			r.T.Errorf("the node is %s, and the edit is in effect: %t", stateIn(r, apiPool(r).Name, nodes[0]), inEffect(r, edit))
		}
	})
}

func TestAnEditOfTheWidestClusterIsJudged(t *testing.T) {
	listeners := func(n int, more string) string {
		var ports []string
		for port := range n {
			ports = append(ports, fmt.Sprintf("{port: %d, targetPort: 6443}", 6443+port))
		}
		return minimalWith("", "listeners: ["+strings.Join(ports, ", ")+"], "+more)
	}
	t.Parallel()
	rig.Run(t, 12, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(listeners(29, ""))
		r.Stack.Deliver(func(e sim.Event) []time.Duration {
			if e.Source == "aws.ssm" {
				return nil
			}
			return []time.Duration{0}
		})
		r.Put(listeners(30, ""))
		if !r.Await(5*time.Minute, func() bool { return inEffect(r, listeners(30, "")) }) {
			r.T.Fatalf("one more listener was not accepted: %v", r.Status().Findings)
		}
		r.Boot(listeners(30, ""))
		mustHold(r, listeners(30, "crossZone: false"), "and 25 more")
	})
}

// The edit keeps some of today's sources, so only the nodes' own addresses show that it is a slip.
func TestAnEditThatShutsOutTheNodesIsHeldWhileNoneIsStaying(t *testing.T) {
	for name, leave := range map[string]func(*rig.Rig, string){
		"the only node is being drained": func(r *rig.Rig, id string) { r.SetNode(id, func(n *sim.Node) { n.Tags[names.TagExclude] = "" }) },
		"there is no node":               func(r *rig.Rig, _ string) { r.Scale(rig.Group, 0); time.Sleep(15 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, 1, func(r *rig.Rig) {
				only := r.Nodes(1)[0]
				r.Boot(minimalWith("", "allow: [vpc, 192.168.0.0/16]"))
				leave(r, only)
				time.Sleep(10 * time.Second)
				mustHold(r, mistypedAllow, "10.0.0.0/16 is no longer admitted")
			})
		})
	}
}

func TestAListenerThatEndsTLSIsNoWayInForTheNodes(t *testing.T) {
	const certificate = "arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"
	allowing := func(sources string) string {
		return minimalWith("", "listeners: [{port: 6443, allow: ["+sources+"]}, {port: 8443, targetPort: 6443, protocol: TLS, allow: [vpc], certificate: '"+certificate+"'}]")
	}
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(allowing("vpc, 192.168.0.0/16"))
		mustHold(r, allowing("192.168.0.0/16"), "10.0.0.0/16 is no longer admitted")
	})
}
