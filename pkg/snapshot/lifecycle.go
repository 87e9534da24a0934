package snapshot

import "strings"

// Lifecycle is an instance's state in its group, as AWS spells it. It is empty for an instance outside any group.
type Lifecycle string

// Waits reports whether a hook on that transition may be holding the instance.
// No API says which hook is pending, and an instance that enters a warm pool
// shows the same state whether it is new or on its way out of service.
func (l Lifecycle) Waits(on Transition) bool {
	switch l {
	case "Warmed:Pending:Wait":
		return true
	case "Pending:Wait":
		return on == Launch
	case "Terminating:Wait", "Warmed:Terminating:Wait", "ReplacingRootVolume:Wait":
		return on == Terminate
	}
	return false
}

// InService is AWS's state of that name, which says nothing of the API server.
func (l Lifecycle) InService() bool { return l == "InService" }

// Launching covers each Pending state. An instance that leaves Standby passes through one too.
func (l Lifecycle) Launching() bool { return strings.HasPrefix(string(l), "Pending") }

// Stays reports whether the group has the instance in service, or is bringing it there.
func (l Lifecycle) Stays() bool { return l.InService() || l.Launching() }

// Standby is also true on the way there.
func (l Lifecycle) Standby() bool { return l == "Standby" || l == "EnteringStandby" }

// InCapacity reports whether the instance is one that the cluster is meant to have, in service or not.
func (l Lifecycle) InCapacity() bool { return l == "" || l.Stays() || l.Standby() }

// Terminating covers each Terminating state, Retained included.
func (l Lifecycle) Terminating() bool { return strings.HasPrefix(string(l), "Terminating") }

// ReplacingRootVolume is true until the instance starts to launch again.
func (l Lifecycle) ReplacingRootVolume() bool {
	return strings.HasPrefix(string(l), "ReplacingRootVolume") || l == "RootVolumeReplaced"
}

// Retained means that its terminate hook was abandoned, and that its group keeps it running.
func (l Lifecycle) Retained() bool { return l == "Terminating:Retained" }

// EnteringWarmPool is true both of a new instance and of one that is leaving service.
func (l Lifecycle) EnteringWarmPool() bool { return l.withoutWait() == "Warmed:Pending" }

// InWarmPool reports whether the instance is past the hooks on its way there.
func (l Lifecycle) InWarmPool() bool {
	return strings.HasPrefix(string(l), "Warmed:") && !l.EnteringWarmPool()
}

// AtTerminateHook reports whether a terminate hook holds the instance or is about to.
// A read can show the state before the wait for some seconds.
func (l Lifecycle) AtTerminateHook() bool {
	switch l.withoutWait() {
	case "Terminating", "Warmed:Terminating", "ReplacingRootVolume":
		return true
	}
	return l.EnteringWarmPool()
}

// PastTerminateHook reports whether the instance is about to end, to stop in a warm pool, or to boot from a new root volume.
func (l Lifecycle) PastTerminateHook() bool {
	return l == "Terminated" || l == "RootVolumeReplaced" || strings.HasSuffix(string(l), ":Proceed") && !l.Launching()
}

// NearHook reports whether the instance is at a hook or about to reach one.
func (l Lifecycle) NearHook() bool {
	return l.AtTerminateHook() || l.withoutWait() == "Pending" || l == "RootVolumeReplaced"
}

func (l Lifecycle) withoutWait() string { return strings.TrimSuffix(string(l), ":Wait") }
