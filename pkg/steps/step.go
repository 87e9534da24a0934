// Package steps is the contract between Fairlead and the script that keeps etcd's members, and what
// follows from the commands that have been sent so far. It is pure. Package etcd decides which step a node is at.
package steps

import (
	"slices"
	"strings"
	"time"
)

// Action is what the script is asked to do.
type Action string

// The actions.
const (
	Check Action = "check"
	Leave Action = "leave"
	Evict Action = "evict"
)

// State is what Fairlead knows of the node that a step is about.
type State string

// The states.
const (
	Joining     State = "joining"     // healthy in its target groups
	Terminating State = "terminating" // its turn has come, and it still serves
	Drained     State = "drained"     // at its terminate hook, and out of every target group
	Terminated  State = "terminated"
	Replaced    State = "replaced" // terminated, and a running node has its address
)

// Step is one action about one node. It may run on another.
type Step struct {
	Action Action
	State  State
	// Node is an instance id.
	Node string
}

func (s Step) String() string { return string(s.Action) + " (" + string(s.State) + ")" }

const commentPrefix = "fairlead"

// Comment marks a command with its step. SendCommand has no idempotency token,
// and a listed invocation has no parameters, so this is how a later look knows it.
func (s Step) Comment() string {
	return strings.Join([]string{commentPrefix, string(s.Action), string(s.State), s.Node}, " ")
}

// ParseComment is the inverse of Comment. It reports false for a command that someone else sent.
func ParseComment(comment string) (Step, bool) {
	words := strings.Fields(comment)
	if len(words) != 4 || words[0] != commentPrefix {
		return Step{}, false
	}
	return Step{Action(words[1]), State(words[2]), words[3]}, true
}

// longestAddresses is what the built-in documents allow for the parameter Addresses.
const longestAddresses = 1000

// Parameters are the document's, for a node that has these addresses.
func (s Step) Parameters(addresses []string) map[string][]string {
	list := strings.Join(addresses, ",")
	if len(list) > longestAddresses { // the primary addresses come first
		list = list[:strings.LastIndexByte(list[:longestAddresses], ',')]
	}
	return map[string][]string{
		"Action": {string(s.Action)}, "State": {string(s.State)}, "InstanceId": {s.Node}, "Addresses": {list},
	}
}

// ExitNotYet is the exit code by which a script asks to be run again. It is EX_TEMPFAIL.
const ExitNotYet = 75

// Outcome is how a command ended.
type Outcome int

// The outcomes.
const (
	Running Outcome = iota
	Done
	NotYet
	Failed
)

// Command is one run of a step.
type Command struct {
	Step
	// On is the instance that it was sent to.
	On string
	// Ended is zero if SSM does not say.
	Sent, Ended time.Time
	Outcome     Outcome
	// Status is SSM's word for the outcome, which is all there is of a script that never exited.
	Status, Output string
	// Split marks a check that FailSplit has failed.
	Split bool
}

const (
	// StartWithin is a command's TimeoutSeconds, at the least that SSM takes. SSM adds the document's own timeout
	// to it, and goes on trying to deliver the command for that long.
	StartWithin = 30 * time.Second
	// scriptTimeout is the most that a document may give its script.
	scriptTimeout = 2 * time.Minute
	// Longest is the most that a command is waited for: its delivery, its script, and some slack.
	Longest = StartWithin + scriptTimeout + scriptTimeout + 30*time.Second
	// History is how far back commands are read.
	History = 15 * time.Minute
)

// outcomeAt gives up on a command that SSM would wait longer for, as it does if a document sets no timeout.
func (c Command) outcomeAt(now time.Time) Outcome {
	if c.Outcome == Running && now.Sub(c.Sent) > Longest {
		return Failed
	}
	return c.Outcome
}

// last is the latest time that is known of the command.
func (c Command) last() time.Time {
	if c.Ended.After(c.Sent) {
		return c.Ended
	}
	return c.Sent
}

const membersPrefix = "members:"

// members lists the addresses on the last "members:" line of the output, if there is one.
func (c Command) members() (addresses []string) {
	for line := range strings.Lines(c.Output) {
		// SSM cuts long output off, and half an address would be nobody's.
		if list, ok := strings.CutPrefix(line, membersPrefix); ok && strings.HasSuffix(line, "\n") {
			addresses = strings.Fields(list)
		}
	}
	return addresses
}

// alarms lists the etcd alarms that the output names, such as NOSPACE.
func (c Command) alarms() (names []string) {
	for line := range strings.Lines(c.Output) {
		if name, ok := strings.CutPrefix(line, "etcd has the alarm "); ok && strings.HasSuffix(line, "\n") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

// saysNoEtcd reports whether the output has the line by which a node says that it runs no etcd.
func (c Command) saysNoEtcd() bool {
	return slices.Contains(strings.Split(c.Output, "\n"), "etcd: none")
}

// LastLines is the end of what the script printed, on one line, or else SSM's status.
func (c Command) LastLines() string {
	const mostLines, mostCharacters = 3, 400
	var lines []string
	for line := range strings.Lines(c.Output) {
		line = strings.Join(strings.Fields(line), " ")
		// The agent adds a rule above standard error, and a line with the exit status.
		if !slices.ContainsFunc([]string{membersPrefix, "----------ERROR", "failed to run commands:"}, func(prefix string) bool {
			return line == "" || strings.HasPrefix(line, prefix)
		}) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return c.Status
	}
	text := []rune(strings.Join(lines[max(0, len(lines)-mostLines):], " | "))
	return string(text[max(0, len(text)-mostCharacters):])
}
