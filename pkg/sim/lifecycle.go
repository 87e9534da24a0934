package sim

import (
	"cmp"
	"time"
)

const (
	inService = "InService"
	retained  = "Terminating:Retained"
)

// Where an instance comes from and goes to, as hook events say it.
const (
	fromEC2  = "EC2"
	theGroup = "AutoScalingGroup"
	warmPool = "WarmPool"
)

func (w *World) setLifecycle(i *instance, state string) {
	for _, wait := range i.waits {
		w.recordOutcome(wait, "CANCELLED", "")
	}
	i.waits, i.proceed = nil, nil
	i.generation++
	i.lifecycle.set(w.now, state)
	w.note("group", i.group.Name, "%s is %s", i.id, cmp.Or(state, "gone"))
	if state == "" {
		w.after(w.seconds(600), func() { i.group.members = without(i.group.members, i) })
	}
}

// afterStep runs f a moment after wait has passed, unless the instance's lifecycle has moved on.
func (w *World) afterStep(i *instance, wait time.Duration, f func()) {
	generation := i.generation
	w.after(wait+w.draw(w.set.Timings.Step, i.id), func() {
		if i.generation == generation {
			f()
		}
	})
}

func (w *World) launch(i *instance, origin string) {
	w.setLifecycle(i, "Pending")
	wait := w.powerOn(i)
	if w.set.Facts.HookWhilePending {
		wait = 0
	}
	w.afterStep(i, wait, func() { w.waitForLaunchHooks(i, hookTransition{origin: origin, destination: theGroup}) })
}

func (w *World) waitForLaunchHooks(i *instance, p hookTransition) {
	w.waitForHooks(i, "Pending", p, func(abandoned bool) {
		if abandoned {
			w.takeOutOfService(i, false)
			w.resize(i.group)
			return
		}
		w.enterServiceIfRunning(i)
	})
}

func (w *World) enterServiceIfRunning(i *instance) {
	switch i.state.latest() {
	case pending:
		w.afterStep(i, 0, func() { w.enterServiceIfRunning(i) })
		return
	case running:
		w.enterService(i)
		w.emitActivity(i, "EC2 Instance Launch Successful", "Launching a new EC2 instance: ")
	default:
		w.takeOutOfService(i, false)
	}
	w.resize(i.group)
}

func (w *World) enterService(i *instance) {
	w.setLifecycle(i, inService)
	if i.group.addingSuspended {
		return
	}
	for _, p := range w.attached(i.group) {
		w.register(p, i.id, p.port, i.group.Name)
	}
}

func (w *World) emitActivity(i *instance, detailType, description string) {
	activity := w.serial("activity").uuid()
	w.emit("aws.autoscaling", detailType, map[string]any{
		"StatusCode": "InProgress", "AutoScalingGroupName": i.group.Name, "ActivityId": activity, "RequestId": activity,
		"EC2InstanceId": i.id, "Description": description + i.id, "StatusMessage": "", "Cause": "A difference between desired and actual capacity.",
		"StartTime": i.launched.UTC().Format(time.RFC3339), "EndTime": w.now.UTC().Format(time.RFC3339),
		"Details": map[string]string{"Availability Zone": i.subnet.Zone, "Subnet ID": i.subnet.id},
	}, i.group.arn, i.arn())
}

func (w *World) launchIntoWarmPool(i *instance) {
	w.setLifecycle(i, "Warmed:Pending")
	w.afterStep(i, w.powerOn(i), func() {
		w.waitForHooks(i, "Warmed:Pending", hookTransition{origin: fromEC2, destination: warmPool}, func(abandoned bool) {
			if abandoned {
				w.terminateMember(i)
				return
			}
			w.stopInWarmPool(i)
		})
	})
}

func (w *World) stopInWarmPool(i *instance) {
	w.afterStep(i, w.powerOff(i, stopped), func() {
		if i.state.latest() != stopped {
			w.terminateMember(i)
			return
		}
		w.setLifecycle(i, "Warmed:Stopped")
		w.resize(i.group)
	})
}

// takeOutOfService drains the instance from what is attached to its group, and only then fires the terminate hooks.
func (w *World) takeOutOfService(i *instance, reuse bool) {
	state, p, then := "Terminating", hookTransition{terminating: true, origin: theGroup, destination: fromEC2}, w.terminateMember
	if reuse && i.is(inService) {
		state, p.destination, then = "Warmed:Pending", warmPool, w.stopInWarmPool
	}
	w.setLifecycle(i, state)
	w.afterStep(i, w.deregisterMember(i), func() {
		if !i.alive() && !w.set.Facts.HookForDeadInstance {
			w.terminateMember(i)
			return
		}
		w.waitForHooks(i, state, p, func(abandoned bool) {
			if abandoned && i.group.Retain && p.destination == fromEC2 && i.alive() {
				w.setLifecycle(i, retained)
				w.resize(i.group)
				return
			}
			then(i)
		})
	})
}

func (w *World) terminateRetained(i *instance) {
	w.setLifecycle(i, "Terminating:Proceed")
	w.terminateMember(i)
}

func (w *World) terminateMember(i *instance) {
	w.afterStep(i, w.powerOff(i, terminated), func() {
		w.setLifecycle(i, "")
		w.emitActivity(i, "EC2 Instance Terminate Successful", "Terminating EC2 instance: ")
		w.resize(i.group)
	})
}

func (w *World) replaceRootVolume(i *instance) {
	p := hookTransition{terminating: true, origin: theGroup, destination: theGroup, action: "ReplaceRootVolume"}
	w.setLifecycle(i, "ReplacingRootVolume")
	w.afterStep(i, w.deregisterMember(i), func() {
		w.waitForHooks(i, "ReplacingRootVolume", p, func(bool) {
			if i.state.latest() == running {
				node, version := i.group.nextLaunch()
				i.booted, i.node.Sick, i.version = false, node.Sick, version // the new volume is from the group's present image
				i.boots++
				w.note("instance", i.id, "reboots on a new root volume")
				w.updateInstanceHealth(i)
				w.boot(i)
			}
			w.setLifecycle(i, "RootVolumeReplaced")
			w.afterStep(i, w.draw(w.set.Timings.Launch, i.id), func() {
				p.terminating = false
				w.waitForLaunchHooks(i, p)
			})
		})
	})
}

// noticeDeath is the group's EC2 health check.
func (w *World) noticeDeath(i *instance) {
	w.after(w.draw(w.set.Timings.Notice, i.id), func() {
		switch {
		case i.is(activeStates...) && !i.alive():
			w.replaceUnhealthy(i)
		case i.is("Warmed:Stopped", "Standby", retained) && oneOf(i.state.latest(), shuttingDown, terminated):
			w.terminateMember(i)
		}
	})
}

// noticeUnhealthy is the group's ELB health check.
func (w *World) noticeUnhealthy(t *target) {
	i := w.instances.get(t.id)
	if i == nil || !i.is(inService) || !i.group.ELBHealth {
		return
	}
	grace := max(0, i.lifecycle.last().since.Add(i.group.Grace).Sub(w.now))
	w.afterStep(i, grace+w.draw(w.set.Timings.Notice, i.id), func() {
		failing := t.failing() || !t.registered() && w.set.Facts.DeregisteredIsReplaced
		if failing && oneOf(t.pool, w.attached(i.group)...) {
			w.note("group", i.group.Name, "%s failed its ELB health check", i.id)
			w.replaceUnhealthy(i)
		}
	})
}
