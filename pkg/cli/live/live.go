// Package live redraws a few lines of a terminal in place. The last frame stays on the screen.
package live

import (
	"io"
	"time"

	tea "charm.land/bubbletea/v2"
)

// Frame gives the text to show at a moment.
type Frame func(now time.Time) string

// Region is the lines that are redrawn.
type Region struct {
	program *tea.Program
	ended   chan error
}

// Start takes the lines below the cursor. It leaves the keyboard alone, so Ctrl-C stays a signal to the process.
func Start(terminal io.Writer) *Region {
	r := &Region{ended: make(chan error, 1), program: tea.NewProgram(model{},
		tea.WithOutput(terminal), tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(4), tea.WithWindowSize(80, 24))}
	go func() {
		_, err := r.program.Run()
		r.ended <- err
	}()
	return r
}

// Show draws a frame now, and again each second.
func (r *Region) Show(f Frame) { r.program.Send(f) }

// Stop gives the terminal back.
func (r *Region) Stop() error {
	r.program.Quit()
	return <-r.ended
}

type model struct{ frame Frame }

func (model) Init() tea.Cmd { return tea.Every(time.Second, func(t time.Time) tea.Msg { return t }) }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case Frame:
		m.frame = msg
	case time.Time:
		return m, m.Init()
	}
	return m, nil
}

func (m model) View() tea.View {
	if m.frame == nil {
		return tea.NewView("")
	}
	return tea.NewView(m.frame(time.Now()))
}
