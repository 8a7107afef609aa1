package store

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

// maxReportTimes is by how many records of its node or run a record may be overtaken with no effect on the result.
const maxReportTimes = 16

// reportTimes has the timestamps of a node's or run's newest records, in order. A record that changes nothing leaves no other trace,
// yet it says where a change ends that is older and comes later.
type reportTimes []span.Instant

func (t reportTimes) with(at span.Instant) reportTimes {
	i, _ := slices.BinarySearch(t, at)
	all := slices.Insert(slices.Clone(t), i, at)
	return all[max(0, len(all)-maxReportTimes):]
}

// after gives the first that is later than at, or Forever.
func (t reportTimes) after(at span.Instant) span.Instant {
	if i, _ := slices.BinarySearch(t, at+1); i < len(t) {
		return t[i]
	}
	return span.Forever
}
