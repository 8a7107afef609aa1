package lifecycleprocessor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/holdingrules"
)

const (
	// holdingsInARecord is about the most bytes of one record, since log backends such as Loki refuse over 64 KB of attributes.
	holdingsInARecord = 40 << 10
	// forgetAfter is how long a pod that is gone is remembered, so that a repeat of its sighting changes nothing.
	forgetAfter = 5 * time.Minute
)

// run is what a holding belongs to.
type run struct {
	ID       string          `json:"run,omitempty"`
	Workload record.Workload `json:"workload,omitzero"`
}

// heldPod is what is in memory of a storedPod.
type heldPod struct {
	// entry is the number of its podEntry, or 0 if it is not stored.
	entry uint64
	// runID is empty once it has let go.
	runID string
	// session and serial are those of its last sighting. The session is zero if there has been none since the start.
	session unique.Handle[string]
	serial  uint64
	// changed is the time of the last change to its NICs in that session, in Unix nanoseconds.
	changed int64
	// expected is set while its run is only the one that it is expected to join.
	expected bool
	// gone is set once it is no longer stored.
	gone bool
}

// podNews is what a transaction has learnt of a pod.
type podNews struct {
	sighting *record.Sighting
	session  unique.Handle[string]
	// from has the job that the sighting came with.
	from *record.Sightings
	// joined is the run that the rules have put it in, or zero.
	joined run
	// vanished is the time of a list that lacks it, and repeat asks for its holdings to be sent again.
	vanished time.Time
	repeat   bool
}

func (tx *txn) newsOf(uid string) *podNews {
	if tx.pods[uid] == nil {
		tx.pods[uid] = &podNews{}
	}
	return tx.pods[uid]
}

func (tx *txn) observeSightings(in input) {
	tx.store.history.streams[record.SubjectJobs].resource = in.resource
	session := unique.Make(in.Origin.Session)
	for i := range in.Sightings.Pods {
		sighting := &in.Sightings.Pods[i]
		held := tx.store.history.pods[sighting.UID]
		if news := tx.newsOf(sighting.UID); held.session != session || sighting.Serial > held.serial {
			news.sighting, news.session, news.from = sighting, session, in.Sightings
		}
	}
}

// noteMember is called for each pod that the rules put in a run. Its sighting may follow in the same transaction.
func (tx *txn) noteMember(uid string, joined run) {
	if held, found := tx.store.history.pods[uid]; !found || tx.pods[uid] != nil || held.runID != "" && (held.runID != joined.ID || held.expected) {
		tx.newsOf(uid).joined = joined
	}
}

// applyPodNews makes the records of the holdings that have changed.
func (tx *txn) applyPodNews(ctx context.Context) error {
	h := tx.store.history
	maps.DeleteFunc(tx.pods, func(uid string, news *podNews) bool {
		held, found := h.pods[uid]
		return news.sighting == nil && (!found || held.gone)
	})
	entries, err := tx.readPodEntries(ctx)
	if err != nil || len(entries.entries) > 0 {
		tx.store.report.read(ctx, err)
	}
	if err != nil {
		return err
	}
	var changed changedHoldings
	for _, uid := range slices.Sorted(maps.Keys(tx.pods)) {
		tx.applyNews(uid, entries, &changed)
	}
	operations, err := entries.operations(tx.store.codec)
	if err != nil {
		return err
	}
	tx.operations = append(tx.operations, operations...)
	for _, event := range changed.events {
		if err := tx.emitHoldings(event); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) applyNews(uid string, entries *podEntries, changed *changedHoldings) {
	h, news := tx.store.history, tx.pods[uid]
	held, known := h.pods[uid]
	stored := entries.entries[held.entry][uid]
	letGo := known && held.runID == "" && (!held.gone || news.sighting.Last)
	var result holdingrules.Result
	if !letGo {
		stored, held.expected, result = tx.assign(uid, stored, held.expected, changed)
	}
	if news.sighting != nil {
		sighting := held.take(*news.sighting, news.session)
		if held.gone = sighting.Last; !letGo {
			observed := holdingrules.Observe(stored.Open, &sighting)
			result = holdingrules.Result{Open: observed.Open, Changed: withNewest(result.Changed, observed.Changed)}
		}
	} else if !news.vanished.IsZero() {
		result, held.gone = holdingrules.Vanish(stored.Open, news.vanished), true
	}
	dirty := len(result.Changed) > 0
	if news.repeat && !dirty {
		changed.add(stored.run, result.Open, true)
	} else if news.repeat {
		result.Changed = withNewest(result.Open, result.Changed)
	}
	changed.add(stored.run, result.Changed, false)

	if stored.Open = result.Open; len(stored.Open) == 0 {
		stored = storedPod{}
	}
	held.runID = record.Intern(stored.ID)
	switch {
	case held.gone:
		entries.remove(held.entry, uid)
		held.entry = 0
	case dirty:
		held.entry = entries.put(held.entry, uid, stored)
	}
	tx.onSaved(func() { h.putPod(uid, held, tx.now) })
}

// assign gives the pod its run. If that is another than it had, the result has the holdings that the new run gets.
func (tx *txn) assign(uid string, stored storedPod, expected bool, changed *changedHoldings) (storedPod, bool, holdingrules.Result) {
	news := tx.pods[uid]
	next, known := news.joined, news.joined.ID != ""
	if !known && news.sighting != nil {
		next, known = tx.runOf(news.sighting, news.from)
	}
	// One guess replaces another only if the pod's job has become known.
	keeps := !known && (!expected || next.Workload.UID == stored.Workload.UID)
	switch {
	case len(stored.Open) == 0:
		return storedPod{run: next}, !known, holdingrules.Result{}
	case next.ID == "" || next.ID == stored.ID || keeps:
		return stored, expected && !known, holdingrules.Result{Open: stored.Open}
	case !expected:
		at := tx.now.UTC()
		if news.sighting != nil && len(news.sighting.Changes) > 0 {
			at = news.sighting.Changes[len(news.sighting.Changes)-1].At
		}
		var ended []record.Holding
		ended, stored.Open = holdingrules.Move(stored.Open, at)
		changed.add(stored.run, ended, false)
	}
	stored.run = next
	return stored, !known, holdingrules.Result{Open: stored.Open, Changed: stored.Open}
}

// runOf is for a pod that no snapshot of this transaction has put in a run.
func (tx *txn) runOf(sighting *record.Sighting, from *record.Sightings) (_ run, known bool) {
	k, inARun := tx.store.podJobs[sighting.UID]
	if !inARun {
		k = jobKey(from.Key)
	}
	r := run{Workload: from.Workload}
	if job := tx.get(k).job(); job != nil {
		if r.ID, known = job.RunOf(sighting.UID, !sighting.End.IsZero() || !sighting.Unconfirmed.IsZero()); inARun {
			r.Workload = job.Workload
		}
	}
	// A group of pods takes its id from its oldest pod.
	r.ID = cmp.Or(r.ID, from.Workload.UID, sighting.UID)
	return r, known
}

// take notes a sighting, and gives it without the changes that an earlier one of its session has had.
func (p *heldPod) take(sighting record.Sighting, session unique.Handle[string]) record.Sighting {
	if p.session != session {
		p.session, p.changed = session, 0
	}
	for len(sighting.Changes) > 1 && sighting.Changes[0].At.UnixNano() < p.changed {
		sighting.Changes = sighting.Changes[1:]
	}
	if p.serial = sighting.Serial; len(sighting.Changes) > 0 {
		p.changed = sighting.Changes[len(sighting.Changes)-1].At.UnixNano()
	}
	return sighting
}

// withNewest joins two lists, of which the second has the newer version of any holding that is in both.
func withNewest(older, newer []record.Holding) []record.Holding {
	older = slices.DeleteFunc(slices.Clone(older), func(h record.Holding) bool {
		return slices.ContainsFunc(newer, func(other record.Holding) bool { return other.ID == h.ID })
	})
	return append(older, newer...)
}

type gonePod struct {
	uid   string
	since time.Time
}

func (h *history) putPod(uid string, held heldPod, now time.Time) {
	if h.pods[uid] = held; held.gone {
		h.gone = append(h.gone, gonePod{uid, now})
	}
}

func (h *history) forgetGonePods(now time.Time) {
	for len(h.gone) > 0 && now.Sub(h.gone[0].since) > forgetAfter {
		if uid := h.gone[0].uid; h.pods[uid].gone {
			delete(h.pods, uid)
		}
		h.gone = h.gone[1:]
	}
}

// changedHoldings gathers holdings into records, each of one run.
type changedHoldings struct {
	events []record.Event
	// filling has the index and size of each run's last record.
	filling map[string]struct{ index, size int }
}

func (c *changedHoldings) add(r run, holdings []record.Holding, repeat bool) {
	if len(holdings) == 0 {
		return
	}
	if c.filling == nil {
		c.filling = map[string]struct{ index, size int }{}
	}
	last, found := c.filling[r.ID]
	if !found || last.size >= holdingsInARecord {
		last.index, last.size = len(c.events), 0
		c.events = append(c.events, record.Event{Name: record.JobHoldings, Job: &record.Job{ID: r.ID, Workload: r.Workload}, CatchUp: true})
	}
	event := &c.events[last.index]
	event.Holdings, event.CatchUp = append(event.Holdings, holdings...), event.CatchUp && repeat
	for i := range holdings {
		last.size += holdings[i].Size()
	}
	c.filling[r.ID] = last
}
