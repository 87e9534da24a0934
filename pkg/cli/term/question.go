package term

import (
	"bufio"
	"context"
	"strings"
)

// Ask puts a yes-or-no question. Anything but a whole line that says yes is a no.
func (s *Screen) Ask(ctx context.Context, answers *bufio.Reader, question string) bool {
	s.write("\n"+Printable(question)+" [y/N] ", false)
	answer, err := Interruptible(ctx, func() (string, error) { return answers.ReadString('\n') })
	if err != nil {
		s.Line("")
		return false
	}
	word := strings.ToLower(strings.TrimSpace(answer))
	return word == "y" || word == "yes"
}

// Interruptible lets Ctrl-C end a read that would otherwise block.
func Interruptible[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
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
