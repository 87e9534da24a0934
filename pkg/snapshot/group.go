package snapshot

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
)

// Group is an Auto Scaling group.
type Group struct {
	Name    string
	Tags    map[string]string
	Zones   []string
	Subnets []string
	// Members are the lifecycle states of its instances, those in its warm pool too.
	Members map[string]Lifecycle
	// Attached are the ids of the pools in which the group registers its instances itself.
	Attached []string
	// ELBHealth means that the group replaces a node that an attached pool finds unhealthy.
	ELBHealth bool
	Hooks     Known[[]Hook]
	// AddingSuspended means that its process AddToLoadBalancer is suspended.
	AddingSuspended bool
	// Desired is its desired capacity.
	Desired int
	// Retains means that an instance whose terminate hook is abandoned is left running, outside the desired capacity.
	Retains bool
	// MemberZones are its instances' zones, by id.
	MemberZones map[string]string
	// PassesOnConsent means that it puts its consent tag on the instances that it launches.
	PassesOnConsent bool
	// Template is what it launches, and MemberTemplates what its instances were launched from, by id.
	Template        Template
	MemberTemplates map[string]Template
	// Refresh is read only when a plan asks for it.
	Refresh Known[Refresh]
}

func (g Group) String() string { return g.Resource().String() }

// Resource is what findings and plans call the group.
func (g Group) Resource() resource.ID { return resource.AutoScalingGroup.Named(g.Name) }

// Count is how many of its instances are in a state.
func (g Group) Count(is func(Lifecycle) bool) (count int) {
	for _, state := range g.Members {
		if is(state) {
			count++
		}
	}
	return count
}

// Hook finds one of its lifecycle hooks.
func (g Group) Hook(name string) (Hook, bool) {
	at := slices.IndexFunc(g.Hooks.Value, func(h Hook) bool { return h.Name == name })
	if at < 0 {
		return Hook{}, false
	}
	return g.Hooks.Value[at], true
}

// Claim is the cluster that a group's hooks name. The terminate hook decides,
// so that of two clusters that each wrote one hook, one wins.
func (g Group) Claim(d names.Deployment) string {
	for _, on := range []Transition{Terminate, Launch} {
		if hook, ok := g.Hook(on.Hook(d)); ok && hook.Metadata != "" {
			return hook.Metadata
		}
	}
	return ""
}

// Refresh is a group's latest instance refresh.
type Refresh struct {
	// Running is false for one that has ended, is being cancelled, is baking or is being rolled back: those replace no further node with an untried one.
	Running bool
	Started time.Time
	// OwnTemplate means that it has a DesiredConfiguration, which the group takes only if the refresh succeeds.
	OwnTemplate bool
	Template    Template
	// ID is empty if the group has had no refresh. Status and Reason are AWS's words.
	ID, Status, Reason string
	Percent            int
	Ended              time.Time
}

// Active reports whether the refresh has yet to end. Until then its group can start no other.
func (r Refresh) Active() bool {
	return r.Running || slices.Contains([]string{"Baking", "Cancelling", "RollbackInProgress"}, r.Status)
}

// Succeeded is false while the refresh is active.
func (r Refresh) Succeeded() bool { return r.Status == "Successful" }

// Template is a version of a launch template: a number, $Latest or $Default. A launch configuration has only a Name.
type Template struct{ ID, Name, Version string }

// TemplateVersions are the numbers of a launch template's versions, in rising order.
type TemplateVersions struct {
	All     []string
	Default string
}

// Hook is a lifecycle hook.
type Hook struct {
	Name          string
	Transition    Transition
	Metadata      string
	DefaultResult string
	Timeout       time.Duration
}

// Transition is the moment at which a hook holds an instance.
type Transition string

// The transitions.
const (
	Launch    Transition = "launch"
	Terminate Transition = "terminate"
)

// Transitions lists both.
var Transitions = []Transition{Launch, Terminate}

// Hook is the name of a deployment's hook on the transition.
func (t Transition) Hook(d names.Deployment) string {
	if t == Launch {
		return d.LaunchHook()
	}
	return d.TerminateHook()
}

// Attaches reports whether the pool is attached to the group.
func (g Group) Attaches(pool Pool) bool { return slices.Contains(g.Attached, pool.ID) }
