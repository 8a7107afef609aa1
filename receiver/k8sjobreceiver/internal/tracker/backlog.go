package tracker

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// These bound what one job keeps while the next component refuses. The second is the start-up of a few thousand pods.
const (
	maxEarlierSnapshots = 32
	maxPodEvents        = 20_000
)

// backlog is what the next component has yet to accept of one job.
type backlog struct {
	// version counts the changes to the job's snapshot, and acked is the last version that was accepted.
	version, acked uint32
	// kept is the version of the last of earlier, and resumed the one in which the workload last became active again.
	kept, resumed uint32
	// earlier has the snapshots from just before a suspension, an outcome or a resume was taken back, which the present one hides.
	earlier   []record.Observation
	podEvents []podEvent
	// inFlight is the backlog as the last Collect sent it, or nil if that sent nothing.
	inFlight *backlog
	// blocksMarker holds the scope's marker back until the job's snapshot is accepted.
	blocksMarker bool
}

type podEvent struct {
	at    time.Time
	state record.PodDetail
}

func (b *backlog) snapshotChanged() bool { return b.version != b.acked }

func (b *backlog) empty() bool { return !b.snapshotChanged() && len(b.podEvents) == 0 }

// ack drops what was in flight. What came since is copied, so that the rest can be freed.
func (b *backlog) ack() {
	b.acked = b.inFlight.version
	b.earlier = append([]record.Observation(nil), b.earlier[len(b.inFlight.earlier):]...)
	b.podEvents = append([]podEvent(nil), b.podEvents[len(b.inFlight.podEvents):]...)
	b.inFlight, b.blocksMarker = nil, false
}
