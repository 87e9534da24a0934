package sim

import "slices"

// Strategy is how an instance refresh treats each node.
type Strategy string

// The strategies.
const (
	LaunchFirst    Strategy = "launch first"
	TerminateFirst Strategy = "terminate first"
	RootVolume     Strategy = "replace root volume"
)

type refresh struct {
	strategy Strategy
	left     []*instance
	surging  bool
}

func (r *refresh) current() *instance {
	if len(r.left) == 0 {
		return nil
	}
	return r.left[0]
}

// Refresh starts to replace a group's nodes, one at a time. It returns false if a refresh is under way.
func (w *World) Refresh(name string, s Strategy) bool {
	defer w.lock()()
	g := w.groups.must(name)
	if g.refresh != nil {
		return false
	}
	g.refresh = &refresh{strategy: s, left: g.active()}
	w.note("group", name, "instance refresh started (%s)", s)
	w.advanceRefresh(g)
	return true
}

// Settled says that a group has its size, with no refresh and no instance between two states.
func (w *World) Settled(name string) bool {
	defer w.lock()()
	g := w.groups.must(name)
	return g.refresh == nil && g.steady() && len(g.in("Warmed:Pending")) == 0 &&
		!slices.ContainsFunc(g.active(), func(i *instance) bool { return !i.alive() })
}

func (g *group) steady() bool {
	return len(g.in(inService)) == g.wanted() && len(g.active()) == g.wanted() && len(g.in("Terminating", "Entering", "Detaching")) == 0
}

func (w *World) advanceRefresh(g *group) {
	r := g.refresh
	if r == nil || !g.steady() {
		return
	}
	for _, i := range g.active() {
		if left := i.lifecycle.last().since.Add(dice(w.seed).with(i.id).within(w.set.Timings.Warmup)).Sub(w.now); left > 0 {
			w.after(left, func() { w.advanceRefresh(g) })
			return
		}
	}
	r.left = where(r.left, func(i *instance) bool { return i.is(inService) })
	switch old := r.current(); {
	case old == nil:
		g.refresh = nil
		w.note("group", g.Name, "instance refresh finished")
	case r.strategy == RootVolume:
		r.left = r.left[1:]
		w.replaceRootVolume(old)
	case r.strategy == LaunchFirst && !r.surging:
		r.surging = true
	default:
		r.surging = false
		w.retire(old, false)
	}
	w.resize(g)
}
