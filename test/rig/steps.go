package rig

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
)

// Minimal is the least spec that works: an internal NLB named api, for Group.
const Minimal = "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api}]\n"

// Nodes adds Group, with consent and that many nodes in service, and returns their ids.
func (r *Rig) Nodes(size int) []string {
	return r.AddGroup(sim.Group{Name: Group, Size: size, Tags: Consent()})
}

// AddGroup adds a group. One that has the consent tag passes it on to its instances, as after fairlead allow, unless Node.Tags is given.
func (r *Rig) AddGroup(g sim.Group) []string {
	if names.Default.Allowed(g.Tags) && g.Node.Tags == nil {
		g.Node.Tags = Consent()
	}
	return r.World.AddGroup(g)
}

// Put stores Cluster's spec.
func (r *Rig) Put(spec string) {
	if r.approving {
		r.Approve(spec)
	}
	r.PutFor(Cluster, spec)
}

// ApproveEdits has Put approve each spec from now on. It is for a story about what follows an edit that cuts traffic.
func (r *Rig) ApproveEdits() { r.approving = true }

// Putf stores a formatted spec.
func (r *Rig) Putf(format string, args ...any) { r.Put(fmt.Sprintf(format, args...)) }

// PutApproved approves a spec of Cluster and stores it, as an operator does who means its cuts.
func (r *Rig) PutApproved(spec string) {
	r.Approve(spec)
	r.PutFor(Cluster, spec)
}

// Approve approves a spec of Cluster.
func (r *Rig) Approve(spec string) { r.ApproveFor(Cluster, spec) }

// ApproveFor approves a spec of any cluster.
func (r *Rig) ApproveFor(cluster, spec string) {
	r.putParameter(names.Approved, cluster, names.Approval(spec))
}

// PutFor stores any cluster's spec.
func (r *Rig) PutFor(cluster, spec string) { r.putParameter(names.Specs, cluster, spec) }

func (r *Rig) putParameter(folder names.Folder, cluster, value string) {
	Must(r.SSM.PutParameter(r.T.Context(), &ssm.PutParameterInput{
		Name: aws.String(names.Default.Parameter(folder, cluster)), Value: &value,
		Type: ssmtypes.ParameterTypeString, Tier: ssmtypes.ParameterTierIntelligentTiering, Overwrite: aws.Bool(true),
	}))
}

// Status is Cluster's stored status.
func (r *Rig) Status() reconcile.Status { return r.StatusOf(Cluster) }

// StatusOf is any cluster's.
func (r *Rig) StatusOf(cluster string) reconcile.Status {
	return Must(r.Engine.Statuses(r.T.Context(), cluster))[0]
}

// Until waits for a status that satisfies holds. One written before the call does not count: it may predate the last edit.
func (r *Rig) Until(limit time.Duration, what string, holds func(reconcile.Status) bool) reconcile.Status {
	r.T.Helper()
	start := time.Now()
	for {
		status := r.Status()
		if (status.Checked.After(start) || status.Finished) && holds(status) {
			return status
		}
		if time.Since(start) > limit {
			r.T.Fatalf("no %s within %s; the status is %+v", what, limit, status)
		}
		time.Sleep(15 * time.Second)
	}
}

// MustAwait fails the test unless something happens in time.
func (r *Rig) MustAwait(limit time.Duration, what string, done func() bool) {
	r.T.Helper()
	if !r.Await(limit, done) {
		r.T.Fatalf("waited %s in vain for %s", limit, what)
	}
}

// Converge waits until nothing is left to do and each listener has a healthy node.
func (r *Rig) Converge() reconcile.Status {
	r.T.Helper()
	return r.Until(3*time.Hour, "convergence", func(s reconcile.Status) bool { return s.Converged && s.Ready })
}

// Boot stores a spec, and waits until the cluster has converged and its new targets are all checked.
func (r *Rig) Boot(spec string) reconcile.Status {
	r.T.Helper()
	r.Put(spec)
	r.Converge()
	r.MustAwait(10*time.Minute, "the first health checks", func() bool {
		return !slices.ContainsFunc(r.TargetGroups(), func(g sim.TargetGroup) bool {
			return slices.ContainsFunc(g.Targets, func(t sim.Target) bool { return t.State == "initial" })
		})
	})
	return r.Converge()
}

// Finding waits for a finding with the code, and returns it.
func (r *Rig) Finding(code finding.Code) finding.Finding {
	r.T.Helper()
	is := func(f finding.Finding) bool { return f.Code == code }
	status := r.Until(time.Hour, "finding "+string(code), func(s reconcile.Status) bool { return slices.ContainsFunc(s.Findings, is) })
	return status.Findings[slices.IndexFunc(status.Findings, is)]
}

// Writes lists the functions' writes since a time, but for those to the table.
func (r *Rig) Writes(since time.Time) []sim.Call {
	return slices.DeleteFunc(slices.Clone(r.Calls()), func(c sim.Call) bool {
		return !c.Write || c.Function == "" || c.Service == sim.DynamoDB || c.Start.Before(since)
	})
}

// Silent checks that Fairlead has nothing left to do: it lets two sweeps pass, and fails if they write anything outside the table.
func (r *Rig) Silent() {
	r.T.Helper()
	start := time.Now()
	time.Sleep(130 * time.Second)
	if writes := r.Writes(start); len(writes) > 0 {
		r.T.Errorf("a converged cluster was written to: %v", writes)
	}
}

// Endpoint is the published DNS name of one of Cluster's balancers.
func (r *Rig) Endpoint(balancer string) string {
	path := names.Default.Parameter(names.Endpoints, Cluster, balancer)
	return r.Parameters(path)[path]
}

// Live is the true state of the balancer that an endpoint parameter leads to.
func (r *Rig) Live(balancer string) sim.Balancer {
	r.T.Helper()
	b, ok := r.Balancer(r.Endpoint(balancer))
	if !ok {
		r.T.Fatalf("the endpoint of %s, %q, leads to no balancer", balancer, r.Endpoint(balancer))
	}
	return b
}

// Roll replaces each of Group's nodes, and waits for the end.
func (r *Rig) Roll(strategy sim.Strategy) {
	r.T.Helper()
	if !r.Refresh(Group, strategy) || !r.Await(3*time.Hour, func() bool { return r.Settled(Group) }) {
		r.T.Fatal("the roll did not finish")
	}
}

// Unbroken stops a client, and fails unless it made connections and none failed.
func (r *Rig) Unbroken(client *sim.Traffic) sim.Counts {
	r.T.Helper()
	counts := client.Stop()
	if counts.Tried == 0 || counts.Failed > 0 {
		r.T.Errorf("connections: %v", counts)
	}
	return counts
}
