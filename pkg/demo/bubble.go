package demo

import (
	"flag"
	"io"
	"testing"
	"testing/synctest"
)

// Run plays the demo in simulated time, and prints its timeline and last the count of connections.
// It returns an error if a connection failed or a chapter did not end as it should.
// It takes over the testing package, so it is for a command: a test calls it in a process of its own.
func Run(out io.Writer) error {
	return inBubble(func() error { return play(out, chapters) })
}

// inBubble runs f on synctest's clock. That needs a *testing.T, which only testing.Main hands to an ordinary program.
func inBubble(f func() error) error {
	testing.Init()
	// Otherwise testing.Main would take the command's arguments for its own.
	if err := flag.CommandLine.Parse(nil); err != nil {
		return err
	}
	result := make(chan error)
	go testing.Main(nil, []testing.InternalTest{{Name: "Demo", F: func(t *testing.T) {
		var err error
		synctest.Test(t, func(*testing.T) { err = f() })
		result <- err
		select {} // on a return, testing.Main would print PASS and end the process
	}}}, nil, nil)
	return <-result
}
