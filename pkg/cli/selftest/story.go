package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

const (
	nodeCount = 3
	// calm is how long the client must go without a failure before the next step, so that each failure is laid to the right one.
	calm = 90 * time.Second
)

// story is the steps, in order. Each builds on the one before.
var story = []struct {
	name Step
	play func(*run, context.Context) error
}{
	{FirstBoot, (*run).firstBoot},
	{Replacement, (*run).replaceNode},
	{HandEdit, (*run).editByHand},
	{HardKill, (*run).killNode},
}

// Run builds a throwaway cluster, plays the story on it, and removes it again, even after an interrupt.
func (t Tester) Run(ctx context.Context) Report {
	r, start := t.newRun(), time.Now()
	r.progress.Line("Cluster %s, stack %s", r.cluster, r.stack)
	for _, step := range story {
		r.progress.Line("")
		r.progress.Line("%s", step.name)
		before := r.seen.client
		err := step.play(r, ctx)
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		r.seen.steps = append(r.seen.steps, played{name: step.name, err: err, before: before, after: r.seen.client, status: r.status})
		if err != nil {
			break
		}
	}
	ctx = context.WithoutCancel(ctx)
	r.readLog(ctx, start)
	r.progress.Line("")
	r.progress.Line("Cleaning up. If this is cut short, run: fairlead selftest --cleanup")
	r.seen.cleanupErr = r.cleanUp(ctx)
	return judge(r.region, r.seen)
}

func (r *run) firstBoot(ctx context.Context) error {
	vpc, err := r.createStack(ctx)
	if err != nil {
		return err
	}
	r.specStored = true
	if _, err := r.store.Put(ctx, r.Deployment.Parameter(names.Specs, r.cluster), specText(r.stack, "vpc: "+vpc)); err != nil {
		return err
	}
	if err := r.until(ctx, 15*time.Minute, "Fairlead to build the balancer", func() bool {
		return r.status.Converged && len(r.status.Balancers) > 0 && r.status.Balancers[0].DNSName != ""
	}); err != nil {
		return err
	}
	if _, err := r.scaling.SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &r.stack, DesiredCapacity: aws.Int32(nodeCount)}); err != nil {
		return err
	}
	if r.client, err = r.addClient(ctx, r.status.Balancers[0].DNSName); err != nil {
		return err
	}
	if err := r.until(ctx, 15*time.Minute, "three nodes to be healthy", r.atFullSize); err != nil {
		return cmp.Or(r.launchFailure(ctx), err)
	}
	if err := r.until(ctx, 10*time.Minute, "the client's console to show that it has reached all three", func() bool { return len(r.seen.client.Nodes) >= nodeCount }); err != nil {
		return err
	}
	return r.awaitCalm(ctx)
}

// launchFailure is why the group's last launch failed, as for a quota, if it did.
func (r *run) launchFailure(ctx context.Context) error {
	out, err := r.scaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &r.stack, MaxRecords: aws.Int32(1)})
	if err != nil || len(out.Activities) == 0 || out.Activities[0].StatusCode != "Failed" {
		return nil
	}
	return fmt.Errorf("the group could not launch a node: %s To try another type, give --instance-type", aws.ToString(out.Activities[0].StatusMessage))
}

func (r *run) replaceNode(ctx context.Context) error {
	old := slices.Sorted(maps.Keys(r.seen.client.Nodes))
	r.seen.replaced = old[0]
	if _, err := r.scaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &r.seen.replaced, ShouldDecrementDesiredCapacity: new(false),
	}); err != nil {
		return err
	}
	if err := r.until(ctx, 25*time.Minute, "one node to drain and its successor to serve", func() bool {
		for id := range r.seen.client.Nodes {
			if !slices.Contains(old, id) {
				r.seen.successor = id
			}
		}
		return r.seen.successor != "" && r.atFullSize() && !slices.ContainsFunc(r.targets(), func(t snapshot.Target) bool { return t.ID == r.seen.replaced })
	}); err != nil {
		return err
	}
	return r.awaitCalm(ctx)
}

// editByHand shortens the drain, which would cost connections at the next roll, and none now.
func (r *run) editByHand(ctx context.Context) error {
	groups, err := r.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: []string{r.status.Balancers[0].Ports[0].TargetGroup}})
	if err != nil {
		return err
	}
	arn, edit := groups.TargetGroups[0].TargetGroupArn, elbtypes.TargetGroupAttribute{Key: new(attribute.DeregistrationDelay), Value: new("1")}
	if _, err := r.elb.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: arn, Attributes: []elbtypes.TargetGroupAttribute{edit}}); err != nil {
		return err
	}
	edited := time.Now()
	if err := r.await(ctx, 20*time.Minute, "Fairlead to set the deregistration delay back", func() (bool, error) {
		out, err := r.elb.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: arn})
		if err != nil || time.Since(edited) < 3*pollEvery { // an early read may not show the edit
			return false, err
		}
		return !slices.ContainsFunc(out.Attributes, func(a elbtypes.TargetGroupAttribute) bool {
			return aws.ToString(a.Key) == *edit.Key && aws.ToString(a.Value) == *edit.Value
		}), r.look(ctx)
	}); err != nil {
		return err
	}
	return r.awaitCalm(ctx)
}

// killNode is the control. No hook holds a node that is ended through EC2, so a client that can count failures counts some.
func (r *run) killNode(ctx context.Context) error {
	if _, err := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{r.seen.successor}}); err != nil {
		return err
	}
	if err := r.until(ctx, 10*time.Minute, "the killed node to stop being a healthy target", func() bool {
		return !slices.ContainsFunc(r.targets(), func(t snapshot.Target) bool { return t.ID == r.seen.successor && t.Health == snapshot.Healthy })
	}); err != nil {
		return err
	}
	return r.awaitCalm(ctx)
}

// awaitCalm waits until the client's totals cover a calm spell after the latest status. Both clocks are AWS's.
func (r *run) awaitCalm(ctx context.Context) error {
	since := r.status.Checked.Unix()
	return r.until(ctx, 15*time.Minute, fmt.Sprintf("the client to go %s without a failure", calm), func() bool {
		return time.Duration(r.seen.client.At-max(since, r.seen.client.LastFailure))*time.Second >= calm
	})
}

func (r *run) targets() (targets []snapshot.Target) {
	for _, b := range r.status.Balancers {
		for _, port := range b.Ports {
			targets = append(targets, port.Targets...)
		}
	}
	return targets
}

func (r *run) atFullSize() bool {
	return r.status.Converged && snapshot.Count(r.targets(), snapshot.Healthy) == nodeCount
}

func (r *run) readLog(ctx context.Context, since time.Time) {
	r.seen.log = map[events.Function][]string{}
	for _, function := range []events.Function{events.Register, events.Deregister, events.Reconcile} {
		// The hour allows for this machine's clock being wrong.
		lines, err := r.logs.OfCluster(ctx, r.Deployment.LogGroup(string(function)), r.cluster, since.Add(-time.Hour))
		r.seen.log[function], r.seen.logErr = lines, errors.Join(r.seen.logErr, err)
	}
}
