package nodestatereceiver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// mostAhead is how far a node's clock may be ahead. A fault that is dated later could fall after the end of the job that it ended.
const mostAhead = 15 * time.Second

var errClockBehind = errors.New(porthealth.ClockBehind)

func healthKind() record.Kind {
	return record.Kind{Group: porthealth.Group, Name: porthealth.ObjectKind}
}

// healthObject is what is read of a NodePortHealth. It has a report, or else the reason why it has none.
type healthObject struct {
	node, namespace string
	report          *porthealth.Report
	err             error
	// behind is set if the node's clock seems to be.
	behind bool
}

func readHealth(object *unstructured.Unstructured) *healthObject {
	report, err := porthealth.ReadObject(object)
	health := newHealthObject(object.GetName(), object.GetNamespace(), report, err)
	health.behind = err == nil && porthealth.WriteTime(object).Sub(report.Time) > porthealth.MostBehind
	return health
}

// newHealthObject takes a valid report, or the reason why there is none.
func newHealthObject(node, namespace string, report *porthealth.Report, err error) *healthObject {
	if err == nil && time.Until(report.Time) > mostAhead {
		err = errors.New("its time is in the future; check the node's clock")
	}
	if err != nil {
		report = nil
	}
	return &healthObject{node: node, namespace: namespace, report: report, err: err}
}

// nodeHealth is what is kept of a node's newest report.
type nodeHealth struct {
	namespace string
	// summary has no ports and no episodes. unsent is the whole report, until the next component has it.
	summary porthealth.Report
	open    []openEpisode
	unsent  *porthealth.Report
	// offered is what the last snapshot had.
	offered *porthealth.Report
	err     error
	deleted bool
	// behind is the last time in which the node's clock was behind, or zero. Its Until is zero while that goes on.
	behind porthealth.Period
}

func (n *nodeHealth) isBehind() bool { return n.behind.Problem != "" && n.behind.Until.IsZero() }

// withoutTrustedTimes gives a report in which no port is measured.
// The episodes stay: they are true, and so are their times if the report was only slow to arrive.
func (n *nodeHealth) withoutTrustedTimes(report porthealth.Report) *porthealth.Report {
	if !n.isBehind() {
		n.behind = porthealth.Period{Since: times.Earlier(n.summary.Time, report.Time), Problem: porthealth.ClockBehind}
	}
	report.Ports = slices.Clone(report.Ports)
	for i := range report.Ports {
		period := porthealth.Period{Since: report.Time, Until: report.Time, Problem: porthealth.ClockBehind}
		if reported := report.Ports[i].Periods; len(reported) > 0 {
			period.Since = reported[0].Since
		}
		report.Ports[i].Periods = []porthealth.Period{period}
	}
	return &report
}

// withTimeBehind adds the time in which the clock was behind to a later report, as a history may have missed the reports of that time.
func (n *nodeHealth) withTimeBehind(report porthealth.Report) *porthealth.Report {
	n.behind.Until = times.Earlier(n.behind.Until, report.Time)
	n.behind.Since = times.Earlier(n.behind.Since, n.behind.Until)
	report.Ports = slices.Clone(report.Ports)
	for i := range report.Ports {
		if periods := report.Ports[i].Periods; len(periods) > 0 {
			report.Ports[i].Periods = append([]porthealth.Period{n.behind}, periods[max(len(periods)+1-porthealth.MaxPeriods, 0):]...)
		}
	}
	return &report
}

// openEpisode is all that the gauge needs. A storm has some on every port, so their texts are shared.
type openEpisode struct {
	port unique.Handle[string]
	kind unique.Handle[porthealth.Kind]
}

// healthCache has the agents' reports on their ports.
type healthCache struct {
	logger *zap.Logger
	// changed is nil in no logs pipeline. It and missing are as in cache.
	changed func(queueKey)
	missing func(since time.Time)

	mu sync.Mutex
	// watches is by namespace. It is nil until API discovery has answered, and empty while the CRD is not installed.
	watches map[string]kube.SyncState
	nodes   map[string]*nodeHealth
}

func newHealthCache(logger *zap.Logger) *healthCache {
	return &healthCache{logger: logger, missing: func(time.Time) {}, nodes: map[string]*nodeHealth{}}
}

func (c *healthCache) setWatches(namespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.watches
	c.watches = map[string]kube.SyncState{}
	for _, namespace := range namespaces {
		if c.watches[namespace] = before[namespace]; before[namespace] == kube.Unwatched {
			c.watches[namespace] = kube.Starting
		}
	}
	if len(namespaces) == 0 {
		c.keepOnly("", nil)
	}
}

func (c *healthCache) watch(ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, namespace string) {
	locked := func(change func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.watches[namespace] != kube.Unwatched {
			change()
		}
	}
	kube.Watch(ctx, client.Objects(resource, namespace).Optional("health"), kube.Handler[*unstructured.Unstructured, healthObject]{
		Trim: readHealth,
		Listed: func(objects []*healthObject) {
			locked(func() {
				c.keepOnly(namespace, objects)
				c.watches[namespace] = kube.Synced
			})
		},
		Changed:     func(object *healthObject) { locked(func() { c.put(object) }) },
		Deleted:     func(object *healthObject) { locked(func() { c.remove(object.node, object.namespace) }) },
		Interrupted: func(state kube.SyncState) { locked(func() { c.watches[namespace] = state }) },
		Missing:     c.missing,
	})
}

// reported and removed are for a source that has no watch.
func (c *healthCache) reported(object *healthObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(object)
}

func (c *healthCache) removed(node, namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(node, namespace)
}

// keepOnly needs mu held, as do put and remove. The empty namespace stands for all.
func (c *healthCache) keepOnly(namespace string, objects []*healthObject) {
	listed := map[[2]string]bool{}
	for _, object := range objects {
		listed[[2]string{object.node, object.namespace}] = true
		c.put(object)
	}
	for node, n := range c.nodes {
		if (namespace == "" || namespace == n.namespace) && !listed[[2]string{node, n.namespace}] {
			c.remove(node, n.namespace)
		}
	}
}

func (c *healthCache) put(object *healthObject) {
	n := c.nodes[object.node]
	switch {
	case n == nil:
		n = &nodeHealth{}
		c.nodes[object.node] = n
	case n.namespace != object.namespace && (object.err != nil || object.report.Time.Before(n.summary.Time)):
		return // An agent that once ran in another namespace has left it.
	}
	report, err := object.report, object.err
	// An agent may send the same report again after its clock has been set right.
	if err == nil && (object.behind || n.isBehind() && report.Time.Equal(n.summary.Time)) {
		report, err = n.withoutTrustedTimes(*report), errClockBehind
	} else if err == nil && n.behind.Problem != "" {
		report = n.withTimeBehind(*report)
	}
	if err != nil && n.err == nil {
		c.logger.Warn("A node's report on its ports cannot be used, so they count as not measured",
			zap.String("node", object.node), zap.String("namespace", object.namespace), zap.Error(err))
	}
	if n.namespace, n.err, n.deleted = object.namespace, err, false; report == nil {
		c.stop(object.node, n)
		return
	}
	n.summary, n.open = porthealth.Report{Time: report.Time, Stopped: report.Stopped}, nil
	for _, e := range report.Episodes {
		if e.Open {
			n.open = append(n.open, openEpisode{unique.Make(e.Port), unique.Make(e.Kind)})
		}
	}
	c.send(object.node, n, report)
}

func (c *healthCache) remove(node, namespace string) {
	if n := c.nodes[node]; n != nil && n.namespace == namespace {
		n.deleted = true
		if c.stop(node, n); n.unsent == nil {
			delete(c.nodes, node)
		}
	}
}

// stop makes the last report that the agent did not, so that its silence is not taken for health. Nothing will tell how its
// episodes go on, so they are closed, as is any that the report lacks.
func (c *healthCache) stop(node string, n *nodeHealth) {
	if n.summary.Stopped && n.open == nil || n.summary.Time.IsZero() {
		return
	}
	last := n.summary
	if n.unsent != nil {
		last = *n.unsent
	}
	last.Stopped, last.Episodes = true, slices.Clone(last.Episodes)
	for i := range last.Episodes {
		last.Episodes[i].Open = false
	}
	n.summary.Stopped, n.open = true, nil
	c.send(node, n, &last)
}

func (c *healthCache) send(node string, n *nodeHealth, report *porthealth.Report) {
	if c.changed != nil {
		n.unsent = report
		c.changed(queueKey{health: node})
	}
}

// snapshot gives nil if the next component has the node's newest report.
func (c *healthCache) snapshot(node string) *record.Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.nodes[node]
	if n == nil || n.unsent == nil {
		return nil
	}
	n.offered = n.unsent
	return &record.Health{Node: node, Report: n.unsent}
}

func (c *healthCache) accepted(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.nodes[node]; n != nil && n.unsent == n.offered {
		if n.unsent, n.offered = nil, nil; n.deleted {
			delete(c.nodes, node)
		}
	}
}

// inStep is as the cache's.
func (c *healthCache) inStep() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(slices.Collect(maps.Values(c.watches)), kube.SyncState.Syncing)
}

// openEpisodes gives those of each node whose agent still reports.
func (c *healthCache) openEpisodes() map[string][]openEpisode {
	c.mu.Lock()
	defer c.mu.Unlock()
	open := map[string][]openEpisode{}
	for node, n := range c.nodes {
		if n.open != nil && n.reports() {
			open[node] = n.open
		}
	}
	return open
}

func (n *nodeHealth) reports() bool {
	return n != nil && !n.summary.Stopped && time.Since(n.summary.Time) < porthealth.Overdue
}
