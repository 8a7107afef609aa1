package porthealth

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Class says who is to blame for an episode.
type Class string

// The classes.
const (
	// Fault blames the port, its cable or its optic.
	Fault Class = "fault"
	// Loss may have happened anywhere on the path, or come from a peer that died.
	Loss Class = "loss"
	// Congestion blames only a port that stands out among others.
	Congestion Class = "congestion"
)

// Kind is what happened in an episode.
type Kind string

// The kinds.
const (
	LinkDown       Kind = "link_down"
	PauseStorm     Kind = "pause_storm"
	CorruptFrames  Kind = "corrupt_frames"
	SlowLink       Kind = "slow_link"
	OpticAlarm     Kind = "optic_alarm"
	FECCorrections Kind = "fec_corrections"
	Discards       Kind = "discards"
	Timeouts       Kind = "timeouts"
	Retransmits    Kind = "retransmits"
	Paused         Kind = "paused"
)

// Kinds gives all, with the one that is likeliest to stop a job first.
func Kinds() []Kind {
	return []Kind{LinkDown, PauseStorm, CorruptFrames, SlowLink, OpticAlarm, FECCorrections, Discards, Timeouts, Retransmits, Paused}
}

// CompareKinds is the order of Kinds. One that a newer agent reports comes first.
func CompareKinds(a, b Kind) int { return slices.Index(Kinds(), a) - slices.Index(Kinds(), b) }

// Class is Fault for a kind that a newer agent reports, so that it is not overlooked.
func (k Kind) Class() Class {
	switch k {
	case Discards, Timeouts, Retransmits:
		return Loss
	case Paused:
		return Congestion
	default:
		return Fault
	}
}

// JoinKinds puts commas between them. SplitKinds undoes that.
func JoinKinds(kinds []Kind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return strings.Join(names, ",")
}

// SplitKinds gives nil for "".
func SplitKinds(text string) (kinds []Kind) {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		kinds = append(kinds, Kind(name))
	}
	return kinds
}

// Noun names the kind in a sentence.
func (k Kind) Noun() string {
	switch k {
	case LinkDown:
		return "lost links"
	case PauseStorm:
		return "pause storms"
	case SlowLink:
		return "slow links"
	case OpticAlarm:
		return "optic alarms"
	case FECCorrections:
		return "FEC corrections"
	case Timeouts:
		return "RDMA time-outs"
	case Retransmits:
		return "RDMA retransmits"
	case Paused:
		return "time paused"
	default:
		return strings.ReplaceAll(string(k), "_", " ")
	}
}

// Describe says what happened and how much, without the times.
func (e Episode) Describe() string {
	const mbpsInAGbps = 1000
	switch {
	case e.Kind == LinkDown && e.Amount == 0:
		return "it had no link"
	case e.Kind != LinkDown && e.Threshold == 0:
		return e.Kind.Noun()
	case e.Kind == LinkDown && e.Amount == 1:
		return "the link went down"
	case e.Kind == LinkDown:
		return fmt.Sprintf("the link went down %d times", e.Amount)
	case e.Kind == SlowLink:
		return fmt.Sprintf("the link ran at %g Gb/s instead of %g", float64(e.Amount)/mbpsInAGbps, float64(e.Threshold)/mbpsInAGbps)
	case e.Kind == Paused:
		return fmt.Sprintf("paused for %s (%s)", (time.Duration(e.Amount) * time.Microsecond).Round(time.Second), e.Counter)
	}
	return fmt.Sprintf("%s (%s rose by %d)", e.Kind.Noun(), e.Counter, e.Amount)
}
