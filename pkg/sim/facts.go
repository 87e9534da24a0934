package sim

import "reflect"

// Facts are the points on which AWS's documents are silent or disagree. The seed draws each.
type Facts struct {
	NotFoundAfterCreate       bool // reads miss a new balancer, listener, target group or security group for a moment
	ShortPages                bool // a page may be short or empty and still have a token
	ShortThrottleCode         bool // ELB says Throttling, not ThrottlingException
	SharedBalancerNames       bool // a Classic balancer and a newer one cannot have one name
	RepeatComparesTags        bool // a repeated create with other tags or health checks is a duplicate
	RepeatAppliesTags         bool // a repeated create puts its tags on the existing resource
	GoneTargetIsInvalid       bool // deregistering an unlisted instance that is gone gives InvalidTarget
	DrainingIPStays           bool // registering a draining IP target does not undo its drain
	IdleDrainEndsEarly        bool // an NLB stops listing a draining target once it routes nothing to it
	ForgetsTerminated         bool // ELB drops a terminated instance from its target groups by itself
	StoppedIsUnhealthy        bool // a stopped instance shows as unhealthy, not unused
	ReusesAddresses           bool // a terminated instance's address goes to the next launch in its subnet
	HookWhilePending          bool // the launch hook fires while EC2 still says pending
	HookForDeadInstance       bool // the terminate hook fires for an instance that died outside its group's control
	ReplacesAtMaxSize         bool // a terminating instance does not count against its group's maximum
	DeregisteredIsReplaced    bool // under health check type ELB, leaving an attached balancer gets a node replaced
	TerminatedKeepsAddress    bool // a terminated instance still shows its address, subnet and VPC
	ClassicDrains             bool // a new Classic balancer has connection draining on; in AWS it has not, so no seed draws this
	HookActiveLate            bool // in the first seconds of a wait, a heartbeat or completion gets "No active Lifecycle Action"
	SnapshotNeedsInstance     bool // a snapshot fails if its instance terminates before it is complete
	RefreshIgnoresTerminating bool // an instance refresh takes its next node while the last still waits at a terminate hook
}

func (w *World) drawFacts() Facts {
	var facts Facts
	for field, value := range reflect.ValueOf(&facts).Elem().Fields() {
		value.SetBool(dice(w.seed).with(field.Name).under(0.5))
	}
	facts.ClassicDrains = false
	return facts
}
