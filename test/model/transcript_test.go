package model

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// transcript tells what happened in one history. Its lines are formatted only if the history fails.
type transcript struct {
	mu    sync.Mutex
	lines []line
}

type line struct {
	at     time.Time
	format string
	args   []any
}

func (t *transcript) add(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines, line{time.Now(), format, args})
}

func (t *transcript) String() string {
	var text strings.Builder
	for _, l := range t.lines {
		fmt.Fprintln(&text, clock(l.at), fmt.Sprintf(l.format, l.args...))
	}
	return text.String()
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05.000") }
