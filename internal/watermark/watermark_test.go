package watermark

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

// player gives the tracker's answers as "since-until", in seconds.
type player struct {
	Tracker
	t *testing.T
}

func (p *player) expect(second int64, progress Progress, want string) {
	p.t.Helper()
	got := "nothing"
	if mark := p.Next(progress, at(second)); mark != nil {
		assert.Equal(p.t, record.SubjectJobs, mark.Subject)
		if got = fmt.Sprint(mark.Since.Unix(), "-", mark.Until.Unix()); mark.Since.IsZero() {
			got = "no time"
		}
		if mark.Open {
			got += " open"
		}
		if r := mark.Retraction; !r.Since.IsZero() {
			got += fmt.Sprint(", not ", r.Since.Unix(), "-", r.Until.Unix())
		}
	}
	assert.Equal(p.t, want, got, "at second %d", second)
}

func TestWatermarks(t *testing.T) {
	idle := Progress{InStep: true}
	waiting := func(since int64) Progress { return Progress{InStep: true, Unsent: at(since)} }
	for name, play := range map[string]func(p *player){
		"it is repeated every 10 s": func(p *player) {
			p.expect(119, idle, "nothing")
			p.expect(120, idle, "100-120 open")
		},
		"it ends at the oldest change that waits": func(p *player) {
			p.expect(120, waiting(117), "100-117 open")
		},
		"a change that waits too long closes it, and is no break": func(p *player) {
			p.expect(118, waiting(112), "nothing")
			p.expect(119, waiting(112), "100-112")
			p.expect(120, idle, "100-120 open")
		},
		"a watch that is out of step ends it where it was last in step": func(p *player) {
			p.expect(115, Progress{}, "100-110")
			p.expect(124, Progress{}, "nothing")
			p.expect(125, Progress{}, "100-110")
			p.expect(126, idle, "126-126 open")
		},
		"after a break it waits for all that was seen by then": func(p *player) {
			p.Break(at(112))
			p.expect(113, waiting(112), "100-110")
			p.expect(114, waiting(112), "nothing")
			p.expect(116, waiting(115), "115-115 open")
		},
		"also for what was seen in that very moment": func(p *player) {
			p.Break(at(112))
			p.expect(112, waiting(112), "100-110")
			p.expect(113, idle, "113-113 open")
		},
		"a break that shows late takes time back before the next begins": func(p *player) {
			p.Break(at(104))
			p.expect(112, idle, "100-104, not 104-112")
			p.expect(113, idle, "113-113 open, not 104-112")
			p.expect(123, idle, "113-123 open, not 104-112")
		},
		"time is taken back even if that is refused at first": func(p *player) {
			p.Break(at(104))
			for second := range int64(3) {
				p.expect(112+second, idle, fmt.Sprint("100-104, not 104-", 112+second))
				p.Repeat()
				p.Break(at(112 + second))
			}
			p.expect(115, idle, "100-104, not 104-115")
			p.expect(116, idle, "116-116 open, not 104-115")
		},
		"one that was refused is sent again": func(p *player) {
			assert.True(p.t, p.Open())
			p.Repeat()
			assert.False(p.t, p.Open())
			p.expect(111, idle, "100-111 open")
		},
		"a stop ends it for good": func(p *player) {
			p.expect(113, idle, "nothing")
			p.Stop(at(113))
			p.expect(114, idle, "100-113")
			p.expect(124, idle, "100-113")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &player{Tracker{Subject: record.SubjectJobs}, t}
			p.expect(99, Progress{}, "no time")
			p.expect(100, idle, "100-100 open")
			p.expect(110, idle, "100-110 open")
			play(p)
		})
	}
}

func TestItIsPolledUntilItOpens(t *testing.T) {
	var tracker Tracker
	tracker.Next(Progress{}, at(100))
	assert.Equal(t, 250*time.Millisecond, tracker.Wait(at(100)))
	tracker.Next(Progress{InStep: true}, at(101))
	assert.Equal(t, 7*time.Second, tracker.Wait(at(104)))
	tracker.Break(at(104))
	assert.Equal(t, 250*time.Millisecond, tracker.Wait(at(104)))
}

func TestProgressKeepsTheOldestChange(t *testing.T) {
	var progress Progress
	for _, second := range []int64{5, 3, 4} {
		progress.Waits(at(second))
	}
	assert.Equal(t, at(3), progress.Unsent)
}
