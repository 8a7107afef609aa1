package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// This file has the records of holdings and of coverage, which only a history reads.

// IsForHistory reports whether ReadForHistory takes the record.
func IsForHistory(log plog.LogRecord) bool {
	return IsStateChange(log) || slices.Contains([]Name{JobHoldings, NodeHealth, SourceCoverage}, Name(log.EventName()))
}

// ReadForHistory is ReadStateChange for holdings, health and coverage too. Those are read whole or not at all,
// since a history vouches for every record that it has taken.
func ReadForHistory(resource Resource, log plog.LogRecord) (Event, error) {
	if IsStateChange(log) {
		event, _, err := ReadStateChange(resource, log)
		return event, err
	}
	event, attrs := readCommon(resource, log)
	switch event.Source = attrs.requiredText(attrSourceID); event.Name {
	case SourceCoverage:
		event.Coverage = readCoverage(attrs)
	case NodeHealth:
		event.Health = readHealth(attrs)
	default:
		event.Job = &Job{ID: attrs.requiredText(attrJobID), Workload: readWorkload(attrs)}
		attrs.eachItem(attrJobHoldings, func(item *fields) { event.Holdings = append(event.Holdings, readHolding(item)) })
		if attrs.skipped > 0 {
			attrs.invalid(attrJobHoldings, "has an item that cannot be read")
		} else if len(event.Holdings) == 0 && len(attrs.problems) == 0 {
			attrs.invalid(attrJobHoldings, "is missing or empty")
		}
	}
	if len(attrs.problems) > 0 {
		return event, errors.New(strings.Join(attrs.problems, "; "))
	}
	return event, nil
}

func writeHoldings(attrs pcommon.Map, holdings []Holding) {
	const keysOfAHolding, keysOfANIC = 8, 6
	list := attrs.PutEmptySlice(attrJobHoldings)
	list.EnsureCapacity(len(holdings))
	for i := range holdings {
		h, item := &holdings[i], list.AppendEmpty().SetEmptyMap()
		item.EnsureCapacity(keysOfAHolding)
		item.PutStr(keyID, h.ID)
		if h.Pod != "" {
			item.PutStr(keyPod, h.Pod)
			item.PutStr(keyPodUID, h.PodUID)
		}
		item.PutStr(keyNode, h.Node)
		if h.PodIP.IsValid() {
			item.PutStr(keyPodIP, h.PodIP.String())
		}
		putTime(item, keyStartTime, h.Start)
		putTime(item, keyEndTime, h.End)
		putFlag(item, keyStartUnseen, h.StartUnseen)
		putFlag(item, keyEndUnseen, h.EndUnseen)
		putTime(item, keyUnconfirmed, h.Unconfirmed)
		nics := item.PutEmptySlice(keyNICs)
		for nic := range h.NICs.All() {
			item := nics.AppendEmpty().SetEmptyMap()
			item.EnsureCapacity(keysOfANIC)
			writeInterface(item, nic.Interface, keyMaster)
			putText(item, keyNetwork, nic.Network)
		}
	}
}

func readHolding(item *fields) Holding {
	nics := make([]HeldNIC, 0, 8)
	item.eachItem(keyNICs, func(attrs *fields) {
		nic := HeldNIC{readInterface(attrs, keyMaster), attrs.text(keyNetwork)}
		// Without its address, the NIC would seem to have been held by nobody.
		if !nic.HasAddress() && attrs.text(keyMAC)+attrs.text(keyGUID) != "" {
			attrs.invalid(keyMAC+" or "+keyGUID, "must be a hardware address")
		}
		nics = append(nics, nic)
	})
	podIP, _ := ParseIP(item.text(keyPodIP)) // A bad address reads as unknown.
	return Holding{
		ID: item.requiredText(keyID), Pod: item.text(keyPod), PodUID: item.text(keyPodUID), PodIP: podIP, Node: item.requiredText(keyNode),
		Start: item.requiredTime(keyStartTime), End: item.time(keyEndTime),
		StartUnseen: item.flag(keyStartUnseen), EndUnseen: item.flag(keyEndUnseen), Unconfirmed: item.time(keyUnconfirmed),
		NICs: PackNICs(nics...),
	}
}

func writeCoverage(attrs pcommon.Map, coverage *Coverage) {
	attrs.PutStr(attrCoverageSubject, string(coverage.Subject))
	putTime(attrs, attrCoverageSince, coverage.Since)
	putTime(attrs, attrCoverageUntil, coverage.Until)
	attrs.PutBool(attrCoverageOpen, coverage.Open)
	putTime(attrs, attrRetractedSince, coverage.Retraction.Since)
	putTime(attrs, attrRetractedUntil, coverage.Retraction.Until)
	attrs.PutInt(attrCoverageFirst, int64(coverage.First))
	attrs.PutInt(attrCoverageLast, int64(coverage.Last))
}

func readCoverage(attrs *fields) *Coverage {
	coverage := &Coverage{
		Watermark: Watermark{
			Subject: Subject(attrs.text(attrCoverageSubject)),
			Since:   attrs.time(attrCoverageSince), Until: attrs.time(attrCoverageUntil), Open: attrs.flag(attrCoverageOpen),
			Retraction: Retraction{attrs.time(attrRetractedSince), attrs.time(attrRetractedUntil)},
		},
		First: uint64(attrs.number(attrCoverageFirst)), Last: uint64(attrs.number(attrCoverageLast)),
	}
	if coverage.Subject != SubjectJobs && coverage.Subject != SubjectNodes {
		attrs.invalid(attrCoverageSubject, fmt.Sprintf("must be %s or %s, not %.40q", SubjectJobs, SubjectNodes, coverage.Subject))
	}
	return coverage
}
