package scenarios

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// editor is an operator who edits a balancer named api, through its spec or by hand.
type editor struct {
	*rig.Rig
	// top and nodes are further fields for those levels of the specs that it writes.
	top, nodes string
}

// runEditor plays a story in parallel, with a seed that the test's name gives.
func runEditor(t *testing.T, story func(*editor), adjust ...func(*sim.Settings)) {
	t.Helper()
	t.Parallel()
	seed := fnv.New64a()
	seed.Write([]byte(t.Name()))
	rig.Run(t, seed.Sum64(), func(r *rig.Rig) { story(&editor{Rig: r}) }, adjust...)
}

// spec gives api these fields.
func (e *editor) spec(fields string, args ...any) string {
	return fmt.Sprintf("%s\nnodes: {autoScalingGroups: [cp], %s}\nloadBalancers: [{name: api, %s}]\n", e.top, e.nodes, fmt.Sprintf(fields, args...))
}

// start boots a cluster of three nodes.
func (e *editor) start(fields string, args ...any) (nodes []string) {
	e.T.Helper()
	nodes = e.Nodes(3)
	e.apply(fields, args...)
	return nodes
}

// store returns once a pass has followed the spec.
func (e *editor) store(fields string, args ...any) {
	e.T.Helper()
	before := e.Status().Seen
	e.Put(e.spec(fields, args...))
	status := e.Until(5*time.Minute, "pass", func(s reconcile.Status) bool { return !s.Seen.Equal(before) })
	if !status.Spec.Equal(status.Seen) {
		e.T.Fatalf("the spec was refused: %v", status.Findings)
	}
}

// apply stores a spec, and waits until all of it is done, with nothing to report.
func (e *editor) apply(fields string, args ...any) {
	e.T.Helper()
	e.store(fields, args...)
	e.settle()
}

// settle waits until every target is healthy and nothing is left to do. Only these findings may remain.
func (e *editor) settle(codes ...finding.Code) {
	e.T.Helper()
	e.Until(90*time.Minute, "convergence", func(s reconcile.Status) bool {
		for _, b := range s.Balancers {
			for _, port := range b.Ports {
				for _, target := range port.Targets {
					if target.Health == "initial" {
						return false
					}
				}
			}
		}
		return s.Converged && s.Ready
	})
	e.reports(codes...)
}

// reports checks the codes of the findings, but for warnings about the spec's text, the cluster's size, and an
// allow that leaves the nodes out.
func (e *editor) reports(codes ...finding.Code) {
	e.T.Helper()
	findings := e.Status().Findings
	var got []finding.Code
	for _, f := range findings {
		if !slices.Contains([]finding.Code{finding.SpecWarning, finding.TwoNodes, finding.KubeletsShutOut}, f.Code) && !slices.Contains(got, f.Code) {
			got = append(got, f.Code)
		}
	}
	if !cmp.Equal(got, codes, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b finding.Code) bool { return a < b })) {
		e.T.Errorf("want findings %v, got %v", codes, findings)
	}
}

// finds waits for a finding, and checks that it says these things.
func (e *editor) finds(code finding.Code, says ...string) {
	e.T.Helper()
	e.Until(20*time.Minute, fmt.Sprintf("finding %s that says %q", code, says), func(s reconcile.Status) bool {
		return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool {
			return f.Code == code && !slices.ContainsFunc(says, func(words string) bool { return !strings.Contains(f.String(), words) })
		})
	})
}

// same compares lists of strings without regard to order.
func (e *editor) same(what string, got, want any) {
	e.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		e.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (e *editor) api() sim.Balancer { return e.Live("api") }

func (e *editor) listener(port int32) sim.Listener {
	e.T.Helper()
	for _, l := range e.api().Listeners {
		if l.Port == port {
			return l
		}
	}
	e.T.Fatalf("nothing listens on %d", port)
	return sim.Listener{}
}

func (e *editor) pool() sim.TargetGroup { return e.listener(6443).TargetGroup }

func (*editor) healthy(g sim.TargetGroup) (ids []string) {
	for _, t := range g.Targets {
		if t.State == "healthy" {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// firewall is the security group with this id, or api's own for an empty one.
func (e *editor) firewall(id string) sim.SecurityGroup {
	for _, g := range e.SecurityGroups() {
		if g.ID == id || id == "" && g.Tags[names.TagBalancer] == "api" {
			return g
		}
	}
	return sim.SecurityGroup{}
}

// tcpRules lists rules as "port peer".
func (*editor) tcpRules(rules []sim.Rule) (list []string) {
	for _, r := range rules {
		if r.Protocol == "tcp" {
			list = append(list, fmt.Sprint(r.From, " ", r.Peer))
		}
	}
	return list
}

// closedNodes adds three nodes whose security group has only these rules.
func (e *editor) closedNodes(tags sim.Tags, rules ...sim.Rule) (group string) {
	group = e.AddSecurityGroup(sim.SecurityGroup{Name: "control-plane", Tags: tags, Ingress: rules})
	e.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{group}}})
	return group
}

// client keeps connecting, to api unless it has another name.
func (e *editor) client(c sim.Client) *sim.Traffic {
	if c.Name == "" {
		c.Name = e.Endpoint("api")
	}
	return e.Connect(c)
}

// admits checks that a client always gets through, or never does.
func (e *editor) admits(c sim.Client, want bool) {
	e.T.Helper()
	client := e.client(c)
	time.Sleep(20 * time.Second)
	if counts := client.Stop(); want && counts.Failed > 0 || !want && counts.Failed < counts.Tried {
		e.T.Errorf("%+v should get through: %t; %v", c, want, counts)
	}
}

func (e *editor) record(name string) string {
	return fmt.Sprintf("{name: %s, zoneId: %s}", name, e.Zone)
}

func (*editor) certificate(name string) string {
	return fmt.Sprintf("arn:aws:acm:%s:%s:certificate/%s", sim.Region, sim.Account, name)
}

func (e *editor) setBalancerAttribute(key, value string) {
	rig.Must(e.ELB.ModifyLoadBalancerAttributes(e.T.Context(), &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: new(e.api().ARN), Attributes: []elbtypes.LoadBalancerAttribute{{Key: &key, Value: &value}},
	}))
}

func (e *editor) setPoolAttribute(key, value string) {
	rig.Must(e.ELB.ModifyTargetGroupAttributes(e.T.Context(), &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: new(e.pool().ARN), Attributes: []elbtypes.TargetGroupAttribute{{Key: &key, Value: &value}},
	}))
}

func (e *editor) setTag(arn, key, value string) {
	rig.Must(e.ELB.AddTags(e.T.Context(), &elb.AddTagsInput{ResourceArns: []string{arn}, Tags: []elbtypes.Tag{{Key: &key, Value: &value}}}))
}

// setRule opens or closes a port of a security group by hand.
func (e *editor) setRule(open bool, group string, port int32, peer string) {
	p := []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port}}
	if strings.HasPrefix(peer, "sg-") {
		p[0].UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &peer}}
	} else {
		p[0].IpRanges = []ec2types.IpRange{{CidrIp: &peer}}
	}
	if open {
		rig.Must(e.EC2.AuthorizeSecurityGroupIngress(e.T.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: p}))
	} else {
		rig.Must(e.EC2.RevokeSecurityGroupIngress(e.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: p}))
	}
}

// theirPool is someone else's target group. It is returned as a listener's action.
func (e *editor) theirPool(name string) []elbtypes.Action {
	out := rig.Must(e.ELB.CreateTargetGroup(e.T.Context(), &elb.CreateTargetGroupInput{Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &e.VPC.ID}))
	time.Sleep(10 * time.Second)
	return []elbtypes.Action{{Type: "forward", TargetGroupArn: out.TargetGroups[0].TargetGroupArn}}
}

func (e *editor) deleteBalancer() {
	e.setBalancerAttribute("deletion_protection.enabled", "false")
	rig.Must(e.ELB.DeleteLoadBalancer(e.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: new(e.api().ARN)}))
}

// undone makes a hand edit, and checks that the account returns to what it was.
func (e *editor) undone(edit func()) {
	e.T.Helper()
	before := e.Dump()
	edit()
	if e.Dump() == before {
		e.T.Fatal("the hand edit changed nothing")
	}
	time.Sleep(70 * time.Second)
	for range 6 {
		if strings.Contains(e.Dump(), " draining\n") {
			time.Sleep(time.Minute)
		}
	}
	e.settle()
	e.same("the account after the repair", strings.Split(e.Dump(), "\n"), strings.Split(before, "\n"))
	e.Silent()
}

func (e *editor) consent(id string) {
	rig.Must(e.EC2.CreateTags(e.T.Context(), &ec2.CreateTagsInput{
		Resources: []string{id}, Tags: []ec2types.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
	}))
}
