package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/cli/doctor"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

const doctored = `
nodes: {autoScalingGroups: [cp]}
loadBalancers:
  - name: api
    scheme: internet-facing
    allow: [203.0.113.0/24]
    deletionProtection: false
    dns: [{name: api.example.com, zoneId: %s}]
`

func (o *operator) revoke(group string, egress bool, port int32, cidr string) {
	rule := []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []ec2types.IpRange{{CidrIp: &cidr}}}}
	if egress {
		rig.Must(o.EC2.RevokeSecurityGroupEgress(o.T.Context(), &ec2.RevokeSecurityGroupEgressInput{GroupId: &group, IpPermissions: rule}))
	} else {
		rig.Must(o.EC2.RevokeSecurityGroupIngress(o.T.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rule}))
	}
}

func (o *operator) everyNode(change func(*sim.Node)) {
	for _, n := range o.Members(rig.Group) {
		o.SetNode(n.ID, change)
	}
}

// Each cluster is broken by hand with Lambda down and the table refused, so that doctor has only AWS to go by.
func TestDoctorNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		name, from          string
		link, cause, remedy string
		harm                func(*operator, sim.Balancer)
	}{
		{name: "healthy", from: sim.Internet, harm: func(*operator, sim.Balancer) {}},
		{name: "one sick node of three", harm: func(o *operator, _ sim.Balancer) {
			o.SetNode(o.Members(rig.Group)[0].ID, func(n *sim.Node) { n.Sick = true })
		}},
		{name: "two sick nodes of three", link: "etcd", cause: "no majority", remedy: "end none of the others", harm: func(o *operator, _ sim.Balancer) {
			for _, node := range o.Members(rig.Group)[:2] {
				o.SetNode(node.ID, func(n *sim.Node) { n.Sick = true })
			}
		}},
		{name: "record points elsewhere", link: "record", cause: "A other-", remedy: "replaces", harm: func(o *operator, _ sim.Balancer) {
			o.point("api.example.com", o.otherNLB("other"))
		}},
		{name: "balancer deleted", link: "balancer", cause: "does not exist", remedy: "apply prod --local", harm: func(o *operator, b sim.Balancer) {
			rig.Must(o.ELB.DeleteLoadBalancer(o.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &b.ARN}))
		}},
		{name: "ownership tag stripped", link: "balancer", cause: "ownership tags", remedy: "fairlead adopt prod", harm: func(o *operator, b sim.Balancer) {
			rig.Must(o.ELB.RemoveTags(o.T.Context(), &elb.RemoveTagsInput{ResourceArns: []string{b.ARN}, TagKeys: []string{names.TagCluster}}))
		}},
		{name: "ingress rule revoked", link: "ingress", cause: "do not admit 203.0.113.0/24", remedy: "--local", harm: func(o *operator, b sim.Balancer) {
			o.revoke(b.SecurityGroups[0], false, 6443, "203.0.113.0/24")
		}},
		{name: "client not in allow", from: "198.51.100.9", link: "ingress", cause: "do not admit 198.51.100.9", remedy: "add 198.51.100.9/32 to allow", harm: func(*operator, sim.Balancer) {}},
		{name: "IPv6 client", from: "2001:db8::1", link: "ingress", cause: "no IPv6 address", remedy: "dualstack", harm: func(*operator, sim.Balancer) {}},
		{name: "listener deleted", link: "listener", cause: "nothing listens", remedy: "--local", harm: func(o *operator, b sim.Balancer) {
			rig.Must(o.ELB.DeleteListener(o.T.Context(), &elb.DeleteListenerInput{ListenerArn: &b.Listeners[0].ARN}))
		}},
		{name: "node deregistered", link: "targets", cause: "must be registered", remedy: "--local", harm: func(o *operator, b sim.Balancer) {
			g := b.Listeners[0].TargetGroup
			rig.Must(o.ELB.DeregisterTargets(o.T.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &g.ARN, Targets: []elbtypes.TargetDescription{{Id: &g.Targets[0].ID}}}))
		}},
		{name: "consent withdrawn", link: "targets", cause: "lacks the tag fairlead:allow", remedy: "fairlead allow prod", harm: func(o *operator, _ sim.Balancer) {
			rig.Must(o.AutoScaling.CreateOrUpdateTags(o.T.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []astypes.Tag{{
				ResourceId: new(rig.Group), ResourceType: new("auto-scaling-group"), Key: new(names.TagAllow), Value: new("nobody"), PropagateAtLaunch: new(false),
			}}}))
		}},
		{name: "every node excluded", link: "targets", cause: "tagged fairlead:exclude", remedy: "fairlead undrain i-", harm: func(o *operator, _ sim.Balancer) {
			o.everyNode(func(n *sim.Node) { n.Tags = sim.Tags{names.TagExclude: "true"} })
		}},
		{name: "egress rule revoked", link: "node-rules", cause: "let nothing out", remedy: "--local", harm: func(o *operator, b sim.Balancer) {
			o.revoke(b.SecurityGroups[0], true, 6443, o.VPC.CIDR)
		}},
		{name: "nodes closed to the balancer", link: "node-rules", cause: "do not admit balancer/api on port 6443", remedy: "nodes.securityGroup", harm: func(o *operator, _ sim.Balancer) {
			closed := o.AddSecurityGroup(sim.SecurityGroup{Name: "closed"})
			o.everyNode(func(n *sim.Node) { n.SecurityGroups = []string{closed} })
		}},
		{name: "anonymous access off", link: "health", cause: "no target is healthy", remedy: "401", harm: func(o *operator, _ sim.Balancer) {
			o.everyNode(func(n *sim.Node) { n.Unauthorized = true })
		}},
		{name: "hook deleted", link: "hooks", cause: "fairlead-terminate", remedy: "--local", harm: func(o *operator, _ sim.Balancer) {
			rig.Must(o.AutoScaling.DeleteLifecycleHook(o.T.Context(), &autoscaling.DeleteLifecycleHookInput{
				AutoScalingGroupName: new(rig.Group), LifecycleHookName: new(names.Default.TerminateHook()),
			}))
		}},
		{name: "spec invalid", link: "fairlead", cause: "version 2", remedy: "roll it back", harm: func(o *operator, _ sim.Balancer) { o.Put("nodes: {}") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			operate(t, func(o *operator) {
				o.Nodes(3)
				o.Boot(fmt.Sprintf(doctored, o.Zone))
				o.Stack.Stop()
				o.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
				c.harm(o, o.Live("api"))
				time.Sleep(10 * time.Minute)

				args := []string{"doctor", "prod", "-o", "json"}
				if c.from != "" {
					args = append(args, "--from", c.from)
				}
				got := o.run(args...)
				var d doctor.Diagnosis
				if err := json.Unmarshal([]byte(got.stdout), &d); err != nil {
					o.T.Fatal(err, got)
				}
				last := d.Links[len(d.Links)-1]
				switch healthy := c.link == ""; {
				case d.Fine != healthy || (got.code == 0) != healthy:
					o.T.Errorf("fine is %t with exit code %d, and the walk ends at %+v", d.Fine, got.code, last)
				case healthy && last.Name != "steps":
					o.T.Errorf("the walk stopped early, at %+v", last)
				case !healthy && (last.Name != c.link || !strings.Contains(last.Detail, c.cause) || !strings.Contains(last.Remedy, c.remedy)):
					o.T.Errorf("the walk ends at %+v, want link %s, cause %q and remedy %q", last, c.link, c.cause, c.remedy)
				}
			})
		})
	}
}

func TestDoctorAndThePlannerAgreeOnPreservedClientAddresses(t *testing.T) {
	operate(t, func(o *operator) {
		o.Nodes(3) // which admit only the VPC
		o.Boot(fmt.Sprintf(doctored, o.Zone) + "    preserveClientIP: true\n")
		const cause = "do not admit 203.0.113.0/24 on port 6443, which preserveClientIP needs"
		if got := o.run("plan", "prod"); !strings.Contains(got.stdout, "node-port-closed") || !strings.Contains(got.stdout, cause) {
			o.T.Errorf("plan says: %+v", got)
		}
		if got := o.run("doctor", "prod", "-o", "json"); got.code != 1 || !strings.Contains(got.stdout, cause) {
			o.T.Errorf("doctor says: %+v", got)
		}
	})
}
