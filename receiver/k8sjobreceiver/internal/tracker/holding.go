package tracker

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

const (
	// sameMoment is how close two changes to a pod's NICs must be to count as one. Kubernetes has only whole seconds.
	sameMoment = time.Second
	// maxNICChanges bounds what a pod keeps while the next component refuses. The history knows that time as a gap.
	maxNICChanges = 16
)

// holding is a pod's use of its node and NICs, whatever its workload says. There may be 150,000, so it is small.
type holding struct {
	// start and end are in Unix nanoseconds. start is 0 until the pod holds something, and end until it has let go.
	start, end int64
	nics       record.PackedNICs
	podIP      netip.Addr
	// news is nil unless it has changed since it was last accepted.
	news                   *holdingNews
	unconfirmed            pods.UnixTime
	startUnseen, endUnseen bool
	// reported is set while the processor may know of the pod, and ignored if the last Collect told it to forget the pod.
	reported, ignored bool
}

// holdingNews is what the next component has not accepted of a holding.
type holdingNews struct {
	changes []record.NICChange
	// serial is that of the last change, and sent that of the last Collect.
	serial, sent uint64
	// since is when the oldest change was seen, in Unix nanoseconds.
	since int64
}

func (h *holding) ensureNews(now time.Time) *holdingNews {
	if h.news == nil {
		h.news = &holdingNews{since: now.UnixNano()}
	}
	return h.news
}

// noteHolding is called whenever a pod may have begun or ceased to hold something.
func (t *Tracker) noteHolding(p *pod, now time.Time) {
	if t.GaugesOnly || p.Node == "" || p.Extras().Daemon {
		return
	}
	h, s := &p.holding, t.scopeOf(p.Namespace)
	unseen := s.pods != kube.Synced || !s.ready
	changed := p.gone
	if h.end == 0 {
		change := t.nicsOf(p)
		// The kubelet clears the address along with the sandbox, whose end has a time of its own.
		change.At, change.Unseen, change.PodIP = now.UTC(), unseen, cmp.Or(p.Sandbox.IP, h.podIP)
		first := h.start == 0
		if first && !h.begin(p.Sandbox, change) {
			return
		}
		if first || change.NICs != h.nics || change.PodIP != h.podIP {
			h.changeNICs(change, !s.ready, now)
			changed = true
		}
		changed = h.noteEnd(p, s.pods != kube.Synced, now) || changed
	}
	if changed {
		t.sighted(p, now)
	}
}

// nicsOf gives the pod's NICs, and an item for any use of the fabric that none of them shows.
func (t *Tracker) nicsOf(p *pod) record.NICChange {
	attachments := p.attachments(t.scopeOf(p.Namespace).claims != kube.Unwatched)
	change := record.NICChange{NICs: attachments.NICs, Partial: !p.Active()}
	switch {
	case !p.Sandbox.Made && !attachments.Attached() && !p.Multus.Reported:
		change.NICs = "" // A claim names its devices before the pod has them.
	case !p.Sandbox.Made:
	case p.HostNetwork && p.Accelerator:
		change.NICs = change.NICs.With(record.HeldNIC{Network: record.HostNetwork})
	case attachments.Unaddressed > 0:
		change.NICs, change.Partial = change.NICs.With(record.HeldNIC{}), true
	case p.RDMADevices > 0 && !attachments.Any():
		change.NICs = change.NICs.With(record.HeldNIC{Network: record.RDMANetwork})
	case p.RDMADevices > 0 && int(p.RDMADevices) > t.countRDMANICs(p.Multus.NICs):
		change.NICs = change.NICs.With(record.HeldNIC{Network: record.ExtraRDMANetwork})
	}
	return change
}

// begin reports whether the pod holds anything.
func (h *holding) begin(sandbox pods.Sandbox, first record.NICChange) bool {
	if !sandbox.Made && first.NICs == "" {
		return false
	}
	if sandbox.Since != 0 && sandbox.Since.Time().Before(first.At) {
		first.At = sandbox.Since.Time()
	} else if h.startUnseen = first.Unseen; !first.Unseen {
		// The pod's own times will be whole seconds, and its job would else seem to start before it held anything.
		first.At = first.At.Truncate(time.Second)
	}
	h.start = first.At.UnixNano()
	return true
}

// changeNICs notes other NICs. Until the first lists are all in, a pod's NICs are only being put together.
func (h *holding) changeNICs(change record.NICChange, listing bool, now time.Time) {
	news := h.ensureNews(now)
	last := len(news.changes) - 1
	replaces := last >= 0 && (listing || last+1 == maxNICChanges || change.At.Sub(news.changes[last].At) < sameMoment && hasAll(change.NICs, h.nics))
	if replaces {
		change.At, change.Unseen = news.changes[last].At, change.Unseen || news.changes[last].Unseen
		news.changes = news.changes[:last]
	}
	news.changes, h.nics, h.podIP = append(news.changes, change), change.NICs, change.PodIP
}

// hasAll reports whether every NIC with an address that was in before is in after.
func hasAll(after, before record.PackedNICs) bool {
	kept := slices.Collect(after.All())
	for nic := range before.All() {
		if nic.Addressed() && !slices.ContainsFunc(kept, nic.Is) {
			return false
		}
	}
	return true
}

// noteEnd reports whether the pod has let go, or has begun to terminate.
func (h *holding) noteEnd(p *pod, unseen bool, now time.Time) bool {
	before := h.unconfirmed
	switch {
	case p.Sandbox.Until != 0:
		h.end, h.unconfirmed = p.Sandbox.Until.Time().UnixNano(), 0
	case p.Sandbox.Stopped:
		h.end, h.endUnseen, h.unconfirmed = now.UnixNano(), unseen, 0
	case p.gone:
		h.end, h.endUnseen = now.UnixNano(), unseen
	case h.unconfirmed == 0 || p.DeletionTime < h.unconfirmed:
		h.unconfirmed = p.DeletionTime
	}
	return h.end != 0 || h.unconfirmed != before
}

// repeatHolding has a pod's holding sent again, as its job has changed or is no longer ignored.
func (t *Tracker) repeatHolding(p *pod, now time.Time) {
	h := &p.holding
	if h.start == 0 {
		return
	}
	if news := h.ensureNews(now); len(news.changes) == 0 {
		news.changes = []record.NICChange{{At: now.UTC(), NICs: h.nics, PodIP: h.podIP, Unseen: true, Partial: true}}
	}
	t.sighted(p, now)
}

func (t *Tracker) sighted(p *pod, now time.Time) {
	t.sightings++
	p.holding.ensureNews(now).serial = t.sightings
	if p.job == nil {
		t.jobless.add(p)
		t.settings.Schedule(Key{jobless: true}, keyqueue.CoalesceDelay)
		return
	}
	delete(t.jobless.pods, p)
	p.job.sighted.add(p)
	t.scheduleJob(p.job)
}
