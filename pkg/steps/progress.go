package steps

import (
	"hash/fnv"
	"slices"
	"strconv"
	"time"
)

const (
	// checkLife is how long a check that has passed may be acted on.
	checkLife = 90 * time.Second
	// A step is tried again soon at first, since etcd refuses changes for some seconds after a join.
	quickRetry, quickRetries, slowRetry = 10 * time.Second, 3, time.Minute
)

// Log is the commands of the last History that went to a cluster's running nodes, oldest first.
type Log []Command

// Progress is how far a step has got.
type Progress struct {
	Done, Running bool
	// RunsOn is the node that it is running on, if it is.
	RunsOn string
	// NoEtcd means that the node which ran it has said that it runs no etcd.
	NoEtcd bool
	// Members are the addresses that its script listed when it succeeded.
	Members []string
	// Due means that it is time to send it, for the first time or again.
	Due bool
	// Tries counts its commands, and FirstDone is when the first of them succeeded.
	Tries     int
	FirstDone time.Time
	// Setbacks are the tries that have ended in anything else since it was last done.
	Setbacks []Command
}

// Failures counts the setbacks that were not the script's own "not yet".
func (p Progress) Failures() (count int) {
	for _, c := range p.Setbacks {
		if c.Outcome != NotYet {
			count++
		}
	}
	return count
}

// Progress looks at the commands for a step that were sent after a time.
func (l Log) Progress(step Step, after, now time.Time) (p Progress) {
	var latest time.Time
	for _, c := range l {
		if c.Step != step || !c.Sent.After(after) {
			continue
		}
		p.Tries++
		switch latest = c.last(); c.outcomeAt(now) {
		case Running:
			p.Running, p.RunsOn = true, c.On
		case Done:
			p.Done, p.Setbacks = step.Action != Check || step.State == Joining || now.Sub(latest) < checkLife, nil
			p.NoEtcd, p.Members = c.saysNoEtcd(), c.members()
			if p.FirstDone.IsZero() {
				p.FirstDone = latest
			}
		default:
			// A later check overrules an earlier one, but what has been done stays done.
			p.Done, p.Setbacks = p.Done && step.Action != Check, append(p.Setbacks, c)
		}
	}
	pause := quickRetry
	if len(p.Setbacks) > quickRetries {
		pause = slowRetry
	}
	p.Due = !p.Done && !p.Running && now.Sub(latest) >= pause
	return p
}

// FailSplit returns the log with a node's joining checks failed where they list etcd's members and none is at one of the
// other nodes' addresses. Such a node has started an etcd of its own, in which it votes and is healthy.
func (l Log) FailSplit(node string, others []string) Log {
	l = slices.Clone(l)
	for i, c := range l {
		if c.Step != (Step{Check, Joining, node}) || c.Outcome != Done || len(others) == 0 {
			continue
		}
		if listed := c.members(); len(listed) > 0 && !slices.ContainsFunc(others, func(address string) bool { return slices.Contains(listed, address) }) {
			l[i].Outcome, l[i].Split, l[i].Output = Failed, true, "failed: no other node is a member of its etcd, so it has started a cluster of its own"
		}
	}
	return l
}

// LastSent is when a step about the node, in one of the states, was last sent; zero if none was.
func (l Log) LastSent(node string, states ...State) time.Time {
	for _, c := range slices.Backward(l) {
		if c.Node == node && slices.Contains(states, c.State) {
			return c.Sent
		}
	}
	return time.Time{}
}

// EndedSince reports whether a command has ended that an earlier log lacks, or shows as running.
func (l Log) EndedSince(earlier Log) bool {
	return slices.ContainsFunc(l, func(c Command) bool {
		return c.Outcome != Running && !slices.ContainsFunc(earlier, func(e Command) bool { return e.On == c.On && e.Sent.Equal(c.Sent) && e.Outcome != Running })
	})
}

// Evicting reports whether an eviction may be under way.
func (l Log) Evicting(now time.Time) bool {
	return slices.ContainsFunc(l, func(c Command) bool { return c.Action == Evict && c.outcomeAt(now) == Running })
}

// Report is what a script has said of etcd.
type Report struct {
	// At is zero if no script has said anything.
	At time.Time
	// Members are addresses.
	Members, Alarms []string
}

// LastReport is the latest from a node that votes. A check that passes without a list of members is from a script that never gives one.
func (l Log) LastReport(votes func(node string) bool) (r Report) {
	for _, c := range l {
		if listed := c.members(); (len(listed) > 0 || c.Action == Check && c.Outcome == Done) && c.last().After(r.At) && votes(c.On) {
			r = Report{c.last(), listed, c.alarms()}
		}
	}
	return r
}

// Runner picks one of the nodes that could run a step, so that the tries go round all of them. Among those that have had the
// fewest it goes by the minute, because a command that SSM refuses to send leaves no trace, and so that looks which overlap agree.
func (p Progress) Runner(candidates []string, now time.Time) string {
	tries := map[string]int{}
	for _, c := range p.Setbacks {
		tries[c.On]++
	}
	fewest := tries[slices.MinFunc(candidates, func(a, b string) int { return tries[a] - tries[b] })]
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(id string) bool { return tries[id] > fewest })
	// The minute is hashed, or a sweep every few minutes could pick the same node each time.
	minute := fnv.New32a()
	minute.Write(strconv.AppendInt(nil, now.Unix()/60, 10))
	return candidates[int(minute.Sum32()>>8)%len(candidates)]
}
