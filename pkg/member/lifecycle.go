package member

import "strings"

// Lifecycle is an instance's state in its group, as AWS spells it. It is empty for an instance outside any group.
type Lifecycle string

const (
	inService Lifecycle = "InService"
	retained  Lifecycle = "Terminating:Retained"
)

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

func (l Lifecycle) stays() bool       { return l == inService || l.launching() }
func (l Lifecycle) launching() bool   { return strings.HasPrefix(string(l), "Pending") }
func (l Lifecycle) standby() bool     { return l == "Standby" || l == "EnteringStandby" }
func (l Lifecycle) terminating() bool { return strings.HasPrefix(string(l), "Terminating") }

// inCapacity reports whether the instance is one that the cluster is meant to have, in service or not.
func (l Lifecycle) inCapacity() bool { return l == "" || l.stays() || l.standby() }

func (l Lifecycle) withoutWait() string { return strings.TrimSuffix(string(l), ":Wait") }

func (l Lifecycle) enteringWarmPool() bool { return l.withoutWait() == "Warmed:Pending" }

func (l Lifecycle) inWarmPool() bool {
	return strings.HasPrefix(string(l), "Warmed:") && !l.enteringWarmPool()
}

// beforeTerminateHookEnds reports whether the instance is leaving service, and a terminate hook holds it or is about to.
// A read can show the first state for some seconds before the wait.
func (l Lifecycle) beforeTerminateHookEnds() bool {
	return l.withoutWait() == "Terminating" || l.withoutWait() == "ReplacingRootVolume" || l.enteringWarmPool()
}

// nearHook reports whether the instance is at a hook or about to reach one.
func (l Lifecycle) nearHook() bool {
	switch strings.TrimPrefix(l.withoutWait(), "Warmed:") {
	case "Pending", "Terminating", "ReplacingRootVolume", "RootVolumeReplaced":
		return true
	}
	return false
}
