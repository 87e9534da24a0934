package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Agent is how an instance takes to Run Command. The zero value runs each command.
type Agent string

// What can be wrong with it.
const (
	NoAgent     Agent = "no agent"
	AgentHangs  Agent = "agent hangs" // SSM takes it for online, and no command arrives
	ScriptFails Agent = "script fails"
	ScriptHangs Agent = "script hangs"
)

// Command is one run of a document on one instance.
type Command struct {
	ID, Document, Instance, Comment string
	Parameters                      map[string]string
	// Script is the document's shell script, with the parameters filled in.
	Script string
	Sent   time.Time
	CommandResult
}

// CommandResult is how far a command has got.
type CommandResult struct {
	// Status is SSM's StatusDetails, such as InProgress or ExecutionTimedOut.
	Status string
	// Exit is -1 until the script has exited.
	Exit   int
	Output string
	Ended  time.Time
}

type command struct {
	Command
	results history[CommandResult]
	listed  time.Time
}

// document is a Command document with one aws:runShellScript step.
type document struct {
	Parameters map[string]struct {
		Default        *string
		AllowedValues  []string
		AllowedPattern *regexp.Regexp
	}
	MainSteps []struct {
		Action string
		Inputs struct {
			RunCommand     []string
			TimeoutSeconds json.Number
		}
	}
}

var placeholder = regexp.MustCompile(`\{\{\s*(.*?)\s*\}\}`)

// AddDocument adds an SSM document of the account's own, from its JSON.
func (w *World) AddDocument(name string, content []byte) error {
	var d document
	if err := json.Unmarshal(content, &d); err != nil {
		return fmt.Errorf("document %s: %w", name, err)
	}
	if len(d.MainSteps) != 1 || d.MainSteps[0].Action != "aws:runShellScript" {
		return unsimulated("a document that is not one aws:runShellScript step")
	}
	for _, match := range placeholder.FindAllStringSubmatch(d.script(), -1) {
		if _, declared := d.Parameters[match[1]]; !declared {
			return fmt.Errorf("document %s: parameter %q is not declared", name, match[1])
		}
	}
	defer w.lock()()
	w.documents.put(name, &d)
	return nil
}

func (d *document) script() string { return strings.Join(d.MainSteps[0].Inputs.RunCommand, "\n") }

func (d *document) timeout() int32 {
	seconds, _ := strconv.Atoi(d.MainSteps[0].Inputs.TimeoutSeconds.String())
	return cmp.Or(int32(seconds), 3600)
}

// fill checks the parameters of a command, and adds the defaults.
func (d *document) fill(given map[string][]string) (values map[string]string, ok bool) {
	values = map[string]string{}
	for name, list := range given {
		if _, declared := d.Parameters[name]; !declared || len(list) != 1 {
			return nil, false
		}
	}
	for name, p := range d.Parameters {
		if given[name] == nil && p.Default == nil {
			return nil, false
		}
		if values[name] = value(p.Default); given[name] != nil {
			values[name] = given[name][0]
		}
		if p.AllowedPattern != nil && !p.AllowedPattern.MatchString(values[name]) || p.AllowedValues != nil && !oneOf(values[name], p.AllowedValues...) {
			return nil, false
		}
	}
	return values, true
}

// Commands lists every command that has been sent, oldest first.
func (w *World) Commands() []Command {
	defer w.lock()()
	return each(w.commands, (*command).view)
}

func (c *command) view() Command {
	v := c.Command
	v.Parameters, v.CommandResult = maps.Clone(v.Parameters), c.results.latest()
	return v
}

// RunCommands has f run each command in place of the simulated node, for real scripts. It may block.
func (w *World) RunCommands(f func(Command) (exit int, output string)) {
	defer w.lock()()
	w.runCommand = f
}

func (i *instance) online() bool { return i.state.latest() == running && i.node.Agent != NoAgent }

// deliver starts a command. SSM tries to deliver it for startWithin seconds plus the document's own timeout.
func (w *World) deliver(c *command, i *instance, startWithin, timeout int32) {
	c.results.set(w.now, CommandResult{Status: "Pending", Exit: -1})
	w.after(w.seconds(startWithin+timeout), func() {
		if c.results.latest().Status == "Pending" {
			w.endCommand(c, "DeliveryTimedOut", -1, "")
		}
	})
	delay := w.draw(w.set.Timings.Deliver, c.ID)
	w.after(delay, func() {
		if !i.online() || i.node.Agent == AgentHangs || delay > w.seconds(startWithin+timeout) {
			return
		}
		c.results.set(w.now, CommandResult{Status: "InProgress", Exit: -1})
		w.after(w.seconds(timeout), func() { w.endCommand(c, "ExecutionTimedOut", 137, "") })
		w.execute(c, i)
	})
}

func (w *World) execute(c *command, i *instance) {
	exited := func(exit int, output string) {
		w.endCommand(c, map[bool]string{true: "Success", false: "Failed"}[exit == 0], exit, output)
	}
	switch run, view := w.runCommand, c.view(); {
	case i.node.Agent == ScriptHangs:
	case i.node.Agent == ScriptFails:
		exited(127, "sh: curl: not found\n")
	case run != nil:
		w.workers.Go(func() {
			exit, output := run(view)
			defer w.lock()()
			exited(exit, output)
		})
	default:
		w.unlessStateChanges(i, w.draw(w.set.Timings.Script, c.ID), func() { exited(w.runStep(i, c.Parameters)) })
	}
}

func (w *World) endCommand(c *command, status string, exit int, output string) {
	if !c.results.latest().Ended.IsZero() {
		return
	}
	if exit > 0 {
		output += fmt.Sprintf("\n----------ERROR-------\nfailed to run commands: exit status %d", exit)
	}
	c.results.set(w.now, CommandResult{Status: status, Exit: exit, Output: output, Ended: w.now})
	w.note("command", c.Instance, "%s: %s (exit %d)", c.Comment, status, exit)
}

// commandsOn lists an instance's commands that a read can see, newest first.
func (w *World) commandsOn(c *Call, instanceID string) []*command {
	found := where(w.commands, func(sent *command) bool {
		return oneOf(instanceID, "", sent.Instance) && c.sees(sent.listed) && !sent.Sent.After(c.AsOf)
	})
	slices.Reverse(found)
	return found
}
