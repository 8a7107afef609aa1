package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	questionsInStep  = 3
	questionsInCheck = 25
	// timeToKnow is how long after its first start the collector may be in doubt without a fault.
	timeToKnow = 2 * time.Second
	// timeToVouch covers two coverage records, the first of which may leave before the repeats.
	timeToVouch = 21 * time.Second
)

// question asks who held a node, its PF, or one of its VFs.
type question struct {
	name string
	// at is zero for the present.
	at        time.Time
	node      *node
	wholeNode bool
	// One of these is set if it is about a VF.
	mac, vfName string
}

func (q question) aboutVF() bool { return q.mac != "" || q.vfName != "" }

func (q question) includes(a *attachment) bool {
	return !q.aboutVF() || q.mac == a.mac || q.vfName == a.name
}

// drawQuestion favours the VFs that were used and the seconds around their changes, as most others have the answer "nobody".
func (s *simulation) drawQuestion(random *rand.Rand) question {
	within := func(i interval) time.Time {
		from, until := later(i.from, s.began), earlier(i.until, time.Now())
		return from.Add(time.Duration(random.Int64N(until.Sub(from).Milliseconds()+1)) * time.Millisecond)
	}
	q := question{node: pick(random.Int(), s.cluster.nodes...), at: within(interval{until: never})}
	var favourite string
	if uses := filter(s.cluster.uses(), func(u use) bool { return u.attachment != nil }); len(uses) > 0 && random.IntN(4) > 0 {
		u := pick(random.Int(), uses...)
		q.node, favourite = u.pod.node, u.attachment.mac
		around := func(edge time.Time) interval { return interval{edge.Add(-5 * time.Second), edge.Add(5 * time.Second)} }
		q.at = within(pick(random.Int(), u.interval, around(u.from), around(earlier(u.until, time.Now()))))
	}
	present := random.IntN(3) == 0
	if present {
		q.at = time.Now()
	}
	vfs := filter(q.node.identities, func(i *identity) bool { return i.valid.has(q.at) })
	v := pick(random.Int(), vfs...)
	if i := slices.IndexFunc(vfs, func(i *identity) bool { return i.mac == favourite }); i >= 0 {
		v = vfs[i]
	}
	switch random.IntN(10) {
	case 0, 1, 2:
		q.name, q.mac = v.mac, v.mac
	case 3, 4:
		q.name, q.vfName = q.node.name+"/"+v.name, v.name
	case 5, 6:
		q.name = q.node.switchPort()
	case 7:
		q.name = pick(random.Int(), q.node.pf.mac, q.node.name+"/"+q.node.pf.name)
	default:
		q.name, q.wholeNode = q.node.name, true
	}
	if present {
		q.at = time.Time{}
	}
	return q
}

// askAtRandom reports false if there is nobody to ask. quiet says that all faults have ended, and all timers run out.
func (s *simulation) askAtRandom(count, seed int, quiet bool) bool {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(time.Now().UnixNano())))
	for i := range count {
		if s.answerer() == nil {
			return i > 0
		}
		q := s.drawQuestion(random)
		v := s.ask(q, quiet)
		switch inventoryLost := q.node.firstLoss().Add(-edgeTolerance); {
		case v.at.Before(s.began.Add(timeToKnow)):
		case len(s.outages) > 1 || !s.history.faultless:
			s.coverage.withFaults.count(v.plain)
		case v.at.Before(inventoryLost):
			if s.coverage.withoutFault.count(v.plain); !v.plain {
				s.coverage.notPlain = append(s.coverage.notPlain, v.text)
			}
		}
	}
	return true
}

// ask fails the history if the answer is confidently wrong.
func (s *simulation) ask(q question, quiet bool) verdict {
	at, when := q.at, clock(q.at)
	if at.IsZero() {
		at, when = time.Now(), "present"
	}
	var answer *fabricapi.Holders
	err := errors.New("job_history has not registered")
	if answerer := s.answerer(); answerer != nil {
		answer, err = answerer.Who(s.ctx, fabricapi.Query{Name: q.name, At: q.at})
	}
	v := verdict{at: at, text: fmt.Sprintf("who %s at %s: %s", q.name, when, describe(answer, err))}
	s.transcript.add("  %s", v.text)
	refusal, _ := errors.AsType[*fabricapi.Error](err)
	switch {
	case err == nil:
		var broken *violation
		v.known = answer.Known
		if v.plain, broken = (whoOracle{s, q, at, answer, quiet}).check(); broken != nil {
			s.fail(violated(broken.rule, "%s, in: %s", broken.detail, v.text))
		}
	case refusal != nil && refusal.Code == fabricapi.NotFound:
	case refusal != nil && refusal.Code == fabricapi.Unavailable && isFailedWrite(err): // Opening the file takes a write.
	default:
		s.fail(violated("a question has an answer", "%s", v.text))
	}
	return v
}

// verdict is on an answer that is not wrong.
type verdict struct {
	at time.Time
	// plain is set if it is known, and has no more doubt than the cluster itself leaves.
	known, plain bool
	text         string
}

func describe(answer *fabricapi.Holders, err error) string {
	if err != nil {
		return err.Error()
	}
	text := []string{"known"}
	if !answer.Known {
		text[0] = fmt.Sprintf("not known (%s)", answer.Doubt)
	} else if !answer.ConfirmedUntil.IsZero() {
		text[0] += ", confirmed until " + clock(answer.ConfirmedUntil)
	}
	for _, holder := range answer.Holders {
		for _, h := range holder.Holdings {
			line := fmt.Sprintf("%s of %s has %s %s from %s", h.Pod, holder.ID, h.Node, h.MAC, clock(h.From))
			if !h.Until.IsZero() {
				line += " to " + clock(h.Until)
			}
			if h.Approximate {
				line += ", approximate"
			}
			if h.Inferred {
				line += ", inferred"
			}
			text = append(text, line)
		}
	}
	return strings.Join(text, "; ")
}
