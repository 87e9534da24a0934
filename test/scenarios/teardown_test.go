package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

// leaveBy stores a spec with a final state, and checks that only the spec, its status and the named parameters remain.
func leaveBy(r *rig.Rig, state, spec string, kept ...string) {
	r.T.Helper()
	r.Put(spec + "state: " + state + "\n")
	r.Until(4*time.Hour, "end", func(s reconcile.Status) bool { return s.Finished })
	r.Silent()
	kept = slices.Sorted(slices.Values(append(kept, names.Default.Parameter(names.Specs, rig.Cluster))))
	if got := slices.Sorted(maps.Keys(r.Parameters("/"))); !slices.Equal(got, kept) {
		r.T.Errorf("parameters are %v, want %v", got, kept)
	}
	for key := range r.Stack.Items() {
		if strings.Contains(key, rig.Cluster) && key != string(store.StatusKey(rig.Cluster)) {
			r.T.Errorf("the table still has %s", key)
		}
	}
}

func accountIsAgain(r *rig.Rig, before string) {
	r.T.Helper()
	if diff := cmp.Diff(strings.Split(before, "\n"), strings.Split(r.Dump(), "\n")); diff != "" {
		r.T.Errorf("the account differs (-before +after):\n%s", diff)
	}
}

func TestAbsentLeavesTheAccountAsItWas(t *testing.T) {
	t.Parallel()
	for i, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed after each write: ", killed), func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+1), func(r *rig.Rig) {
				nodes := r.AddSecurityGroup(sim.SecurityGroup{Name: "nodes", Tags: rig.Consent(), Ingress: []sim.Rule{sim.TCP(22, r.VPC.CIDR)}})
				r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{SecurityGroups: []string{nodes}}})
				external := func(name string) string {
					arn := rig.Must(r.ELB.CreateTargetGroup(r.T.Context(), &elb.CreateTargetGroupInput{
						Name: &name, Protocol: "TCP", Port: new(int32(6443)), VpcId: &r.VPC.ID, Tags: []elbtypes.Tag{{Key: new(names.TagAllow), Value: new(string(names.Default))}},
					})).TargetGroups[0].TargetGroupArn
					rig.Must(r.ELB.RegisterTargets(r.T.Context(), &elb.RegisterTargetsInput{TargetGroupArn: arn, Targets: []elbtypes.TargetDescription{{Id: new(r.AddInstance(sim.Instance{}))}}}))
					return *arn
				}
				spec := fmt.Sprintf(`
tags: {team: platform}
nodes: {autoScalingGroups: [cp], securityGroup: %[1]s}
external: [{targetGroupArn: %[2]q}, {targetGroupArn: %[3]q, attach: true}]
loadBalancers:
  - {name: api, deletionProtection: PROTECT, targetType: ip, extraListeners: [{port: 9345}], dns: [{name: internal.example.com, zoneId: %[4]s}]}
  - {name: public, deletionProtection: PROTECT, scheme: internet-facing, ipAddressType: dualstack, allow: [203.0.113.0/24], dns: [{name: public.example.com, zoneId: %[4]s}]}
`, nodes, external("filled"), external("attached"), r.Zone)
				before := r.Dump()
				r.Put(strings.ReplaceAll(spec, "PROTECT", "true"))
				time.Sleep(10 * time.Minute)
				built, client := r.Dump(), r.Connect(sim.Client{Name: "public.example.com", From: sim.Internet})
				r.Put(strings.ReplaceAll(spec, "PROTECT", "true") + "state: absent\n")
				findingSays(r, finding.RemovalBlocked, "deletionProtection is on")
				time.Sleep(3 * time.Minute)
				accountIsAgain(r, built)
				r.Unbroken(client)

				if killed {
					defer killAfterEachWrite(r, 20)()
				}
				leaveBy(r, "absent", strings.ReplaceAll(spec, "PROTECT", "false"))
				accountIsAgain(r, before)
			})
		})
	}
}

func TestAbsentInAMigrationGivesTheRecordBack(t *testing.T) {
	t.Parallel()
	rig.Run(t, 3, func(r *rig.Rig) {
		m := onLegacyNLB(r)
		before, client := r.Dump(), m.client()
		spec := moveSpec(m.entry("next", "deletionProtection: false, replaces: {loadBalancer: legacy, narrow: true, delete: true}"))
		r.Put(spec)
		m.reach(balancer.Holding)
		time.Sleep(3 * time.Minute)
		leaveBy(r, "absent", spec)
		accountIsAgain(r, before)
		r.Unbroken(client)
	})
}

func TestAbsentDoesNotWaitForAPredecessorThatIsGone(t *testing.T) {
	t.Parallel()
	rig.Run(t, 3, func(r *rig.Rig) {
		m := onLegacyNLB(r)
		spec := moveSpec(m.entry("next", "deletionProtection: false, replaces: {loadBalancer: legacy}"))
		r.Put(spec)
		m.reach(balancer.Warming)
		rig.Must(r.ELB.DeleteLoadBalancer(r.T.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &m.old.ARN}))
		leaveBy(r, "absent", spec)
		m.stands(m.old, false) // the record was never Fairlead's
	})
}

func TestAbsentInAMigrationRemovesBothOfFairleadsBalancers(t *testing.T) {
	t.Parallel()
	rig.Run(t, 4, func(r *rig.Rig) {
		m := moveStory{Rig: r}
		r.Nodes(3)
		before := r.Dump()
		r.Boot(moveSpec(m.entry("api", "deletionProtection: false")))
		spec := moveSpec(m.entry("next", "deletionProtection: false, replaces: {loadBalancer: api}"))
		r.Put(spec)
		m.reach(balancer.Holding)
		leaveBy(r, "absent", spec)
		accountIsAgain(r, before)
	})
}

func TestAReleasedClusterRollsWithoutFairlead(t *testing.T) {
	t.Parallel()
	for i, trouble := range []string{"alone", "with nodes replaced", "killed after each write"} {
		t.Run(trouble, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, uint64(i+1), func(r *rig.Rig) {
				m := moveStory{Rig: r}
				r.Nodes(3)
				spec := moveSpec(m.entry("api", ""))
				r.Boot(spec)
				client, left := m.client(), func() []string { return nil }
				switch trouble {
				case "with nodes replaced":
					left = replaceNodesAt(r, "AttachLoadBalancerTargetGroups", "DeleteLifecycleHook", "RemoveTags")
				case "killed after each write":
					defer killAfterEachWrite(r, 8)()
				}
				leaveBy(r, "released", spec, names.Default.Parameter(names.Endpoints, rig.Cluster, "api"), names.Default.Parameter(names.Outputs, rig.Cluster, "api"))
				r.Stack.Stop()
				if dump := strings.ReplaceAll(r.Dump(), names.TagAllow, ""); strings.Contains(dump, names.TagPrefix) || strings.Contains(dump, " hook ") || len(left()) > 0 {
					r.T.Errorf("a tag or a hook is left, or no node was replaced at %v:\n%s", left(), dump)
				}
				r.MustAwait(time.Hour, "the group to settle", func() bool { return r.Settled(rig.Group) })
				time.Sleep(5 * time.Minute)
				r.Roll(sim.LaunchFirst)
				time.Sleep(5 * time.Minute)
				r.Unbroken(client)
				if routes := r.Routes(movedName, 6443); len(routes) != 3 {
					r.T.Errorf("the three new nodes should serve: %+v", routes)
				}
			})
		})
	}
}

func TestReleaseIsBlockedWhereItWouldNotLeaveAWorkingCluster(t *testing.T) {
	t.Parallel()
	for says, fields := range map[string]string{"ip targets": "targetType: ip", "health check type ELB": ""} {
		rig.Run(t, 5, func(r *rig.Rig) {
			r.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), ELBHealth: fields == ""})
			spec := moveSpec("{name: api, " + fields + "}")
			r.Boot(spec)
			before, client := r.Dump(), r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
			r.Put(spec + "state: released\n")
			findingSays(r, finding.ReleaseBlocked, says)
			accountIsAgain(r, before)
			r.Roll(sim.LaunchFirst)
			r.Unbroken(client)
		})
	}
}

func TestWhatTheSpecDropsStaysUnderDeletionProtection(t *testing.T) {
	t.Parallel()
	rig.Run(t, 6, func(r *rig.Rig) {
		r.ApproveEdits()
		m := moveStory{Rig: r}
		r.Nodes(3)
		r.Boot(moveSpec("{name: api, deletionProtection: false}"))
		bare := r.Dump()
		r.Boot(moveSpec(m.entry("api", "extraListeners: [{port: 9345}]"), "{name: spare}"))
		kept := r.Connect(sim.Client{Name: r.Endpoint("api"), Every: 2 * time.Second})
		dropped := []*sim.Traffic{r.Connect(sim.Client{Name: movedName, Port: 9345, Every: 2 * time.Second}), r.Connect(sim.Client{Name: r.Endpoint("spare"), Every: 2 * time.Second})}
		var blocked []string
		for _, f := range r.Boot(rig.Minimal).Findings {
			blocked = append(blocked, string(f.Code)+" "+f.Resource.String())
		}
		slices.Sort(blocked)
		if want := []string{"removal-blocked balancer/spare", "removal-blocked listener/api:9345", "removal-blocked record/" + movedName}; !slices.Equal(blocked, want) {
			r.T.Errorf("findings are %v, want %v", blocked, want)
		}
		accountWas := r.Dump()
		r.Stack.EmptyTable()
		r.Silent()
		accountIsAgain(r, accountWas)

		was := r.Members(rig.Group)
		r.Roll(sim.LaunchFirst) // what stays keeps getting nodes
		for _, client := range dropped {
			r.Unbroken(client)
		}
		r.Boot(moveSpec("{name: api, deletionProtection: false}", "{name: spare, deletionProtection: false}"))
		if status := r.Boot(moveSpec("{name: api, deletionProtection: false}")); len(status.Findings) > 0 || r.Endpoint("spare") != "" {
			r.T.Errorf("left: %v, %v", status.Findings, r.Parameters("/fairlead/endpoints"))
		}
		lines := strings.Split(bare, "\n")
		for i, node := range r.Members(rig.Group) {
			for k := range lines {
				lines[k] = strings.ReplaceAll(lines[k], was[i].ID, node.ID)
			}
		}
		slices.Sort(lines[:len(lines)-1])
		accountIsAgain(r, strings.Join(lines, "\n"))
		r.Unbroken(kept)
	})
}
