package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

var errDeclined = errors.New("the answer was not yes, so that was not done")

// confirm takes an answer only from a terminal: a pipe's text was not written with this question in view.
func (a *app) confirm(ctx context.Context, format string, args ...any) error {
	question := fmt.Sprintf(format, args...)
	if a.yes {
		return nil
	}
	if !a.stdinTerminal {
		return fmt.Errorf("no terminal to ask on: %s\ngive --yes to go ahead", question)
	}
	a.err.write("\n"+printable(question)+" [y/N] ", false)
	answer, err := interruptible(ctx, func() (string, error) { return a.answers.ReadString('\n') })
	if err != nil {
		a.err.line("")
	}
	if word := strings.ToLower(strings.TrimSpace(answer)); err != nil || word != "y" && word != "yes" {
		return errDeclined
	}
	return nil
}

// interruptible lets Ctrl-C end a read that would otherwise block.
func interruptible[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
