package term

import (
	"fmt"
	"time"
)

// Count words a number of things: "1 node", "3 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Roughly words a length of time as a person would say it.
func Roughly(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d.Round(time.Second)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// AtLeast words a time that is left. It rounds down, to the minute.
func AtLeast(d time.Duration) string {
	minutes := int(max(d, 0) / time.Minute)
	if minutes < 60 {
		return fmt.Sprintf("%dm", minutes)
	}
	return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
}

// Until is a clause to append to the words for a wait. It is empty if the wait has no end time.
func Until(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return ", until " + moment.UTC().Format("15:04:05 UTC")
}
