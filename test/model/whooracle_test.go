package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// edgeTolerance is the resolution of Kubernetes' times.
const edgeTolerance = time.Second

// use is the time for which a pod truly had a VF or, without an attachment, its node. Unlike a holding, which is what
// CloudVision is told, it includes the time while the pod is Pending and that past its deletionTimestamp.
type use struct {
	interval
	pod        *pod
	attachment *attachment
}

func (u use) mac() string {
	if u.attachment == nil {
		return ""
	}
	return u.attachment.mac
}

func (c *cluster) uses() (all []use) {
	for _, w := range c.workloads {
		for _, p := range filter(podsOf(w.runs...), (*pod).placed) {
			end := earlier(p.finished, p.removed)
			all = append(all, use{interval{p.startTime, end}, p, nil})
			for _, a := range p.allAttachments() {
				u := use{interval{a.attached, end}, p, a}
				if a.givenUp {
					u.until = earlier(end, a.annotated.until)
				}
				all = append(all, u)
			}
		}
	}
	return all
}

// whoOracle judges one answer of job_history by the pods' uses.
type whoOracle struct {
	*simulation
	question question
	at       time.Time
	answer   *fabricapi.Holders
	quiet    bool
}

// check reports whether the answer is plainly right.
func (o whoOracle) check() (plain bool, broken *violation) {
	onNode := filter(o.cluster.uses(), func(u use) bool { return u.pod.node == o.question.node })
	onThing := filter(onNode, func(u use) bool {
		return u.attachment == nil && o.question.wholeNode || u.attachment != nil && o.question.includes(u.attachment)
	})
	plain = o.answer.Known
	var listed []fabricapi.Holding
	for _, holder := range o.answer.Holders {
		for _, h := range holder.Holdings {
			listed = append(listed, h)
			i := slices.IndexFunc(onNode, func(u use) bool { return u.pod.uid == h.Pod })
			if i < 0 || h.Node != o.question.node.name {
				return false, violated("a holder is a pod of that node", "%q on %q is not", h.Pod, h.Node)
			}
			p := onNode[i].pod
			matching := filter(onThing, func(u use) bool { return u.pod == p && u.mac() == h.MAC })
			held := slices.ContainsFunc(matching, o.near)
			switch {
			case h.Inferred:
				plain = plain && o.rightlyInferred(filter(onNode, func(u use) bool { return u.pod == p }))
			case h.Approximate:
				overdue := !o.at.Before(p.deletionTimestamp.Add(-edgeTolerance))
				plain = plain && held && overdue
			case !held && !slices.ContainsFunc(matching, o.mayBeListed) && !o.lagged():
				return false, violated("a certain holder held it", "%s did not", p.uid)
			default:
				plain = plain && held
			}
			broken = cmp.Or(broken, o.checkRunID(holder.ID, p, h.Until))
		}
	}
	for _, u := range filter(onThing, o.owed) {
		named := slices.ContainsFunc(listed, func(h fabricapi.Holding) bool { return h.Pod == u.pod.uid && (u.attachment == nil || h.MAC == u.mac()) })
		inferred := slices.ContainsFunc(listed, func(h fabricapi.Holding) bool { return h.Pod == u.pod.uid && h.Inferred })
		if plain = plain && named; o.answer.Known && !named && !inferred && !o.mayBeMissing(u) && !o.lagged() {
			return false, violated("a known answer has every holder", "%s is missing, which had %s from %s", u.pod.uid, cmp.Or(u.mac(), "the node"), clock(u.from))
		}
		o.noteCases(u, named)
	}
	return plain, broken
}

func (o whoOracle) near(u use) bool {
	return !o.at.Before(u.from.Add(-edgeTolerance)) && !o.at.After(u.until.Add(edgeTolerance))
}

func (o whoOracle) wellWithin(i interval) bool {
	return o.at.After(i.from.Add(edgeTolerance)) && o.at.Before(i.until.Add(-edgeTolerance))
}

// owed reports whether a full answer has the use. A pod that has no NIC is in a job only by its owner, and only once it runs.
func (o whoOracle) owed(u use) bool {
	if u.attachment != nil {
		return o.wellWithin(u.interval)
	}
	w := u.pod.workload
	return u.pod.ran() && o.wellWithin(interval{u.pod.started, u.until}) &&
		w.kind.hasStatus && o.unreadableFrom(w).Equal(never) && o.outagesOf(w).witnessed(u.pod.visible())
}

// rightlyInferred takes the uses of a pod. One whose NIC is unresolved may be on any of its node's ports.
func (o whoOracle) rightlyInferred(uses []use) bool {
	return !o.question.aboutVF() && slices.ContainsFunc(uses, o.near) &&
		!slices.ContainsFunc(uses, func(u use) bool { return u.attachment != nil && o.wellWithin(u.interval) })
}

func (o whoOracle) outagesOf(w *workload) outages { return o.outages.affecting(w.kind.watches()...) }

// mayBeListed has the excuses for naming a use as certain at a time outside it.
func (o whoOracle) mayBeListed(u use) bool {
	if o.at.After(u.until) {
		return o.unconfirmed(u.until) || u.attachment != nil && u.attachment.givenUp && o.erasedUnseen(u.pod) && o.at.Before(earlier(u.pod.finished, u.pod.removed).Add(edgeTolerance))
	}
	// A pod does not say when it got a NIC, so one that it got unseen is taken to date from its start.
	gotUnseen := o.outagesOf(u.pod.workload).overlap(interval{u.from, u.from.Add(timeToSave)})
	return !o.answer.Known && gotUnseen && !o.at.Before(u.pod.startTime.Add(-edgeTolerance))
}

// mayBeMissing has the excuses for leaving a use out of a known answer.
func (o whoOracle) mayBeMissing(u use) bool {
	if u.attachment == nil {
		return o.unconfirmed(u.pod.started)
	}
	return o.unconfirmed(u.from) || o.erasedUnseen(u.pod) && !o.outages.affecting(apisim.PodKind()).witnessed(interval{u.from, u.attachment.annotated.until})
}

// unconfirmed reports whether the answer disclaims a change, and a fault may have kept its record back.
func (o whoOracle) unconfirmed(change time.Time) bool {
	confirmed := o.answer.ConfirmedUntil
	return !confirmed.IsZero() && change.After(confirmed.Add(-edgeTolerance)) && o.faultDuring(interval{change, change.Add(edgeTolerance)})
}

// erasedUnseen reports whether the pod's last NIC was gone from its annotation before the collector could see it there.
// Nothing in the cluster then says which NIC the pod has.
func (o whoOracle) erasedUnseen(p *pod) bool {
	a := last(p.allAttachments())
	return !a.annotated.open() && !o.at.Before(a.annotated.until) &&
		!o.outages.affecting(apisim.PodKind()).witnessed(interval{a.attached, a.annotated.until})
}

// lagged reports whether a watch was behind at that time, of which the collector has no sign.
func (o whoOracle) lagged() bool {
	return slices.ContainsFunc(o.lags, func(lag *outage) bool { return !o.at.Before(lag.from) && !o.at.After(lag.until) })
}

// checkRunID lets a holding that ended while the top owner could not be read stay under an owner below it.
func (o whoOracle) checkRunID(id string, p *pod, end time.Time) *violation {
	ownerUnread := id != p.workload.uid && slices.Contains(p.workload.uids(), id) && !end.IsZero() &&
		o.outagesOf(p.workload).overlap(interval{end, end.Add(edgeTolerance)})
	if want, certain := o.runID(p); certain && !ownerUnread {
		if o.coverage.noteIf(want != p.workload.uid, laterRunNamed); id != want {
			return violated("a holder has its pod's run", "%s is of %s, not %s", p.uid, want, id)
		}
	}
	if !slices.ContainsFunc(p.workload.uids(), func(uid string) bool {
		suffix, found := strings.CutPrefix(id, uid+"-")
		_, err := strconv.Atoi(suffix)
		return id == uid || found && err == nil
	}) {
		return violated("a holder is a run of its pod's workload", "%s is of %s, not %s", p.uid, p.workload.uid, id)
	}
	return nil
}

// runID is certain if the jobOracle has no excuse for any run up to the pod's, and no correction can be lost or on its way.
func (o whoOracle) runID(p *pod) (id string, certain bool) {
	w, g := p.workload, o.jobHistory.gateway
	if !o.quiet || !o.answer.Known || o.jobHistory.mayHaveDropped || g != nil && g.lostRecords() > 0 ||
		o.history.releases || o.unreadableFrom(w).Before(never) {
		return "", false
	}
	jobs, own := jobOracle{workload: w, outages: o.outagesOf(w)}, slices.Index(w.runs, p.run)
	if !p.ran() || !jobs.outages.witnessed(p.visible().intersect(p.run.active)) || !jobs.runWitnessed(own) {
		return "", false
	}
	number := 1
	for i, r := range w.runs[:own] {
		if slices.ContainsFunc(r.pods, (*pod).ran) {
			if number++; !jobs.runWitnessed(i) || !jobs.withoutExcuse(r) {
				return "", false
			}
		}
	}
	if number == 1 {
		return w.uid, true
	}
	return fmt.Sprint(w.uid, "-", number), true
}

func (o whoOracle) noteCases(u use, named bool) {
	if u.attachment == nil {
		return
	}
	p, note := u.pod, o.coverage.noteIf
	note(named && (!p.ran() || o.at.Before(p.started)), pendingHolderNamed)
	note(named && o.at.After(p.run.active.until), holderAfterJobNamed)
	note(named && o.at.After(p.deletionTimestamp), overdueHolderNamed)
	note(named && !o.answer.Known, holderNamedInDoubt)
	note(o.outages.affecting(apisim.PodKind()).overlap(interval{o.at, o.at}), askedAboutOutage)
}
