package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// Strategy is how an instance refresh treats each node.
type Strategy string

// The strategies.
const (
	LaunchFirst    Strategy = "launch first"
	TerminateFirst Strategy = "terminate first"
	RootVolume     Strategy = "replace root volume"
)

// InstanceRefresh is the true state of one instance refresh.
type InstanceRefresh struct {
	ID string
	// Status is InProgress, Successful, Failed, Cancelling or Cancelled.
	Status string
	// End is zero until it has ended.
	Start, End time.Time
	// CancelledBy is the caller that cancelled it, if one did.
	CancelledBy string
}

type refresh struct {
	id          string
	strategy    Strategy
	batchSize   int
	status      history[astypes.InstanceRefreshStatus]
	ended       time.Time
	cancelledBy string
	total, done int
	left        []*instance // not yet replaced, in the order in which they will be
	steps       int
	// desired is the template version of its desired configuration, if it has one.
	desired string
	warmup  Span
}

// Refresh starts to replace a group's nodes, one at a time. It returns false if a refresh is under way.
// Like AWS's, it never looks at what a node serves, and fails after an hour without progress.
func (w *World) Refresh(name string, s Strategy) bool { return w.RefreshInBatches(name, s, 1) }

// RefreshInBatches is Refresh with several nodes at once, as under a low minimum or high maximum healthy percentage.
func (w *World) RefreshInBatches(name string, s Strategy, batchSize int) bool {
	defer w.lock()()
	g := w.groups.must(name)
	if g.refresh != nil {
		return false
	}
	w.beginRefresh(g, &refresh{strategy: s, batchSize: batchSize, left: g.active(), warmup: w.set.Timings.Warmup})
	return true
}

func (w *World) beginRefresh(g *group, r *refresh) {
	r.id, r.total = w.serial("refresh").uuid(), len(r.left)
	r.status.set(w.now, astypes.InstanceRefreshStatusInProgress)
	g.refresh, g.refreshes = r, append(g.refreshes, r)
	w.note("group", g.Name, "instance refresh started (%s, %d at a time)", r.strategy, r.batchSize)
	w.recordProgress(g)
	w.advanceRefresh(g)
}

// startInstanceRefresh turns the healthy percentages into an order and a batch size. Both bounds round up.
func (w *World) startInstanceRefresh(_ *Call, in *autoscaling.StartInstanceRefreshInput) (*autoscaling.StartInstanceRefreshOutput, error) {
	g, err := w.findGroup(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	prefer := value(in.Preferences)
	least, most := int(valueOr(prefer.MinHealthyPercentage, 90)), int(valueOr(prefer.MaxHealthyPercentage, 100))
	desired, err := g.desiredVersion(in.DesiredConfiguration)
	if err = cmp.Or(err, inRange("minHealthyPercentage", prefer.MinHealthyPercentage, 0, 100), inRange("maxHealthyPercentage", prefer.MaxHealthyPercentage, 100, 200),
		unless(prefer.MaxHealthyPercentage == nil || prefer.MinHealthyPercentage != nil && most-least <= 100, "MaxHealthyPercentage needs a MinHealthyPercentage within 100 of it")); err != nil {
		return nil, err
	}
	if g.refresh != nil {
		return nil, typed[astypes.InstanceRefreshInProgressFault]("An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.")
	}
	below, above := g.Size-(g.Size*least+99)/100, (g.Size*most+99)/100-g.Size
	r := &refresh{strategy: TerminateFirst, batchSize: max(below, 1), desired: desired, warmup: w.set.Timings.Warmup}
	if above > 0 || below == 0 && prefer.MaxHealthyPercentage != nil {
		r.strategy, r.batchSize = LaunchFirst, max(above, 1)
	}
	if prefer.InstanceWarmup != nil {
		r.warmup = Span{w.seconds(*prefer.InstanceWarmup), w.seconds(*prefer.InstanceWarmup)}
	}
	r.left = where(g.active(), func(i *instance) bool {
		return !value(prefer.SkipMatching) || i.version != g.versionNumber(cmp.Or(desired, g.TemplateVersion))
	})
	w.beginRefresh(g, r)
	return &autoscaling.StartInstanceRefreshOutput{InstanceRefreshId: new(r.id)}, nil
}

// Refreshes lists a group's instance refreshes, oldest first.
func (w *World) Refreshes(name string) []InstanceRefresh {
	defer w.lock()()
	return each(w.groups.must(name).refreshes, func(r *refresh) InstanceRefresh {
		return InstanceRefresh{ID: r.id, Status: string(r.status.latest()), Start: r.status[0].since, End: r.ended, CancelledBy: r.cancelledBy}
	})
}

// Settled says that a group has its size, with no refresh and no instance between two states.
// A retained instance is at rest.
func (w *World) Settled(name string) bool {
	defer w.lock()()
	g := w.groups.must(name)
	return g.refresh == nil && g.atSize() && len(g.terminating()) == 0 && len(g.in("Warmed:Pending")) == 0 &&
		!slices.ContainsFunc(g.active(), func(i *instance) bool { return !i.alive() })
}

// atSize says that the group has the instances it wants, all in service.
func (g *group) atSize() bool {
	return len(g.in(inService)) == g.wanted() && len(g.active()) == g.wanted() && len(g.in("Entering", "Detaching")) == 0
}

func (g *group) refreshing() bool {
	return g.refresh != nil && g.refresh.status.latest() == astypes.InstanceRefreshStatusInProgress
}

// beingReplaced lists the instances whose successors a launch-first refresh is launching.
func (g *group) beingReplaced() []*instance {
	if g.refresh == nil {
		return nil
	}
	return g.refresh.left[:min(g.surge, len(g.refresh.left))]
}

func (w *World) advanceRefresh(g *group) {
	r := g.refresh
	if r == nil {
		return
	}
	if !g.refreshing() {
		if len(g.in("Pending", "ReplacingRootVolume", "RootVolumeReplaced"))+len(g.terminating()) == 0 {
			w.endRefresh(g, astypes.InstanceRefreshStatusCancelled)
		}
		return
	}
	if !g.atSize() || len(g.terminating()) > 0 && !w.set.Facts.RefreshIgnoresTerminating {
		return
	}
	for _, i := range g.active() {
		if left := i.lifecycle.last().since.Add(dice(w.seed).with(i.id).within(r.warmup)).Sub(w.now); left > 0 {
			w.after(left, func() { w.advanceRefresh(g) })
			return
		}
	}
	w.recordProgress(g)
	r.left = where(r.left, func(i *instance) bool { return i.is(inService) })
	r.done = r.total - len(r.left) // a node counts only once its successor is in service and warm
	switch batch := r.left[:min(cmp.Or(g.surge, r.batchSize), len(r.left))]; {
	case len(batch) == 0:
		w.endRefresh(g, astypes.InstanceRefreshStatusSuccessful)
	case r.strategy == LaunchFirst && g.surge == 0:
		g.surge = len(batch)
	default:
		g.surge, r.left = 0, r.left[len(batch):]
		for _, old := range batch {
			if r.strategy == RootVolume {
				w.replaceRootVolume(old)
			} else {
				w.takeOutOfService(old, false)
			}
		}
	}
	w.resize(g)
}

// recordProgress gives the refresh another hour.
func (w *World) recordProgress(g *group) {
	r := g.refresh
	r.steps++
	steps := r.steps
	w.after(w.seconds(3600), func() {
		if g.refresh == r && g.refreshing() && r.steps == steps {
			w.endRefresh(g, astypes.InstanceRefreshStatusFailed)
			w.resize(g)
		}
	})
}

func (w *World) endRefresh(g *group, status astypes.InstanceRefreshStatus) {
	if desired := g.refresh.desired; desired != "" && status == astypes.InstanceRefreshStatusSuccessful {
		g.TemplateVersion, g.Node = desired, g.nodeOf(g.versionNumber(desired))
	}
	g.refresh.status.set(w.now, status)
	g.refresh.ended, g.refresh = w.now, nil
	w.note("group", g.Name, "instance refresh ended: %s", status)
}

func (w *World) serveRefreshes() {
	serve(w, w.startInstanceRefresh)
	serve(w, w.describeInstanceRefreshes)
	serve(w, w.cancelInstanceRefresh)
}

// cancelInstanceRefresh undoes nothing: launches and terminations that have begun go on.
func (w *World) cancelInstanceRefresh(c *Call, in *autoscaling.CancelInstanceRefreshInput) (*autoscaling.CancelInstanceRefreshOutput, error) {
	g, err := w.findGroup(in.AutoScalingGroupName)
	if err != nil {
		return nil, err
	}
	if !g.refreshing() {
		return nil, typed[astypes.ActiveInstanceRefreshNotFoundFault]("No in progress or pending Instance Refresh found for Auto Scaling group %s", g.Name)
	}
	r := g.refresh
	r.cancelledBy = c.Caller
	r.status.set(w.now, astypes.InstanceRefreshStatusCancelling)
	w.note("group", g.Name, "instance refresh cancelled by %s", c.Caller)
	if !valueOr(in.WaitForTransitioningInstances, true) {
		w.endRefresh(g, astypes.InstanceRefreshStatusCancelled)
	}
	w.resize(g)
	return &autoscaling.CancelInstanceRefreshOutput{InstanceRefreshId: new(r.id)}, nil
}

// describeInstanceRefreshes lists the newest first.
func (w *World) describeInstanceRefreshes(c *Call, in *autoscaling.DescribeInstanceRefreshesInput) (*autoscaling.DescribeInstanceRefreshesOutput, error) {
	g, err := w.findGroup(in.AutoScalingGroupName)
	if err = cmp.Or(err, inRange("maxRecords", in.MaxRecords, 1, 100)); err != nil {
		return nil, err
	}
	found := where(g.refreshes, func(r *refresh) bool {
		return r.status.at(c.AsOf) != "" && (len(in.InstanceRefreshIds) == 0 || oneOf(r.id, in.InstanceRefreshIds...))
	})
	slices.Reverse(found)
	newestFirst := func(r *refresh) string { return fmt.Sprint(999_999 - slices.Index(g.refreshes, r)) }
	found, next, err := page(w, c, found, newestFirst, in.NextToken, valueOr(in.MaxRecords, 50))
	return &autoscaling.DescribeInstanceRefreshesOutput{NextToken: next, InstanceRefreshes: each(found, func(r *refresh) astypes.InstanceRefresh {
		out := astypes.InstanceRefresh{
			AutoScalingGroupName: new(g.Name), InstanceRefreshId: new(r.id), Status: r.status.at(c.AsOf), StartTime: new(r.status[0].since),
			InstancesToUpdate: new(int32(r.total - r.done)), PercentageComplete: new(int32(100 - 100*(r.total-r.done)/max(r.total, 1))),
			Strategy: astypes.RefreshStrategyRolling,
		}
		if r.desired != "" {
			out.DesiredConfiguration = g.configuration(r.desired)
		}
		if r.strategy == RootVolume {
			out.Strategy = astypes.RefreshStrategyReplaceRootVolume
		}
		if !r.ended.After(c.AsOf) {
			out.EndTime = optional(r.ended)
		}
		return out
	})}, err
}
