package nodestatereceiver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/roster"
)

const (
	reportsPrefix = "reports/"
	durationsKey  = "durations"
	// maxAgents bounds what agents with ever new names can make the collector keep.
	maxAgents = 20_000
)

// inbox does for agents without Kubernetes what the API server does for the others. It stores each node's newest report before
// it acknowledges that, and gives the caches all of them again at each start.
type inbox struct {
	store  *statestore.Store
	cache  *cache
	health *healthCache
	logger *zap.Logger
	scope  scope
	// loaded has the stored reports, until replay.
	loaded []agentObjects

	// writing is held from a write until the caches have its result, so that both see one order. It guards digests and closed.
	writing sync.Mutex
	// digests has that of each stored report. Most reports are heartbeats, which need no write.
	digests map[string][sha256.Size]byte
	closed  bool

	// mu guards the roster, so that a question does not wait for the disk. It is taken after writing, and before the caches' locks.
	mu     sync.Mutex
	roster *roster.Roster
}

// loadInbox leaves the caches alone, as they cannot pass on changes yet.
func loadInbox(ctx context.Context, store *statestore.Store, cache *cache, health *healthCache, logger *zap.Logger) (*inbox, error) {
	i := &inbox{store: store, cache: cache, health: health, logger: logger, scope: scope{kind: agentKind()}, digests: map[string][sha256.Size]byte{}}
	reportsErr := store.Load(ctx, reportsPrefix, func(node string, value []byte) error {
		var report record.AgentReport
		if err := json.Unmarshal(value, &report); err != nil {
			return err
		}
		objects, err := readAgentReport(&report)
		if err == nil {
			i.loaded, i.digests[node] = append(i.loaded, objects), sha256.Sum256(value)
		}
		return err
	})
	var durations roster.Durations
	durationsErr := store.Load(ctx, durationsKey, func(_ string, value []byte) error { return json.Unmarshal(value, &durations) })
	i.roster = roster.New(slices.Collect(maps.Keys(i.digests)), durations, cache.config.OTLP.RemoveAfter, time.Now())
	return i, errors.Join(reportsErr, durationsErr)
}

// replay is called once, before the first take. The processor keeps a report on health only in memory, and relies on this.
func (i *inbox) replay() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cache.setPartial(!i.roster.Complete())
	i.cache.setScopes([]scope{i.scope})
	var nodes []*nodeObject
	for _, objects := range i.loaded {
		i.put(objects)
		nodes = append(nodes, &nodeObject{name: objects.state.node})
	}
	i.cache.nodesListed(nodes)
	if i.loaded = nil; i.roster.InStep() {
		i.cache.statesCaughtUp(i.scope)
	} else {
		i.cache.statesInterrupted(i.scope, kube.Stale)
	}
}

// take gives nil once the report is stored.
func (i *inbox) take(ctx context.Context, report *record.AgentReport) error {
	value, err := json.Marshal(report)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(value)
	i.writing.Lock()
	defer i.writing.Unlock()
	switch stored, known := i.digests[report.Node]; {
	case i.closed:
		return errors.New("the collector is stopping")
	case ctx.Err() != nil:
		// The agent has given up, and may since have sent a newer report.
		return ctx.Err()
	case !known && len(i.digests) >= maxAgents:
		return fmt.Errorf("the receiver has %d nodes, and takes no more", maxAgents)
	case stored != digest:
		if err := i.replace(ctx, report, value); err != nil {
			return err
		}
		i.digests[report.Node] = digest
	}
	i.updateRoster(func() { i.roster.Heard(report.Node, time.Now()) })
	return nil
}

func (i *inbox) replace(ctx context.Context, report *record.AgentReport, value []byte) error {
	objects, err := readAgentReport(report)
	if err != nil {
		return err
	}
	if err := i.store.Write(ctx, storage.SetOperation(reportsPrefix+report.Node, value)); err != nil {
		i.updateRoster(func() { i.roster.Refused(report.Node, time.Now()) })
		return err
	}
	i.put(objects)
	return nil
}

func (i *inbox) put(objects agentObjects) {
	i.cache.nodeSeen(&nodeObject{name: objects.state.node})
	i.cache.stateChanged(i.scope, objects.state)
	if objects.health == nil {
		i.health.removed(objects.state.node, agentNamespace)
	} else if i.cache.config.PortHealth {
		i.health.reported(objects.health)
	}
}

// updateRoster tells the cache what follows from the change.
func (i *inbox) updateRoster(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	wasInStep := i.roster.InStep()
	change()
	switch inStep := i.roster.InStep(); {
	case inStep && !wasInStep:
		i.cache.statesCaughtUp(i.scope)
	case wasInStep && !inStep:
		i.cache.statesInterrupted(i.scope, kube.Stale)
		i.cache.missing(i.roster.LastHeard())
	}
	i.cache.setPartial(!i.roster.Complete())
}

func (i *inbox) sweepUntilDone(ctx context.Context) {
	for tick := time.Tick(roster.SweepInterval); ; i.sweep(ctx) {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// sweep removes the nodes that are gone. If the collector stops before the processor has that, the next start's markers tell it.
func (i *inbox) sweep(ctx context.Context) {
	i.writing.Lock()
	defer i.writing.Unlock()
	var gone []string
	var durations roster.Durations
	i.updateRoster(func() { gone, durations = i.roster.Sweep(time.Now()), i.roster.Durations() })
	for _, node := range gone {
		delete(durations.Silent, node)
	}
	value, _ := json.Marshal(durations) // It has only strings and numbers.
	operations := []*storage.Operation{storage.SetOperation(durationsKey, value)}
	for _, node := range gone {
		operations = append(operations, storage.DeleteOperation(reportsPrefix+node))
	}
	// `check` tells of a failure, and the next sweep tries again.
	if i.store.Write(ctx, operations...) != nil {
		return
	}
	for _, node := range gone {
		i.logger.Info("Removing a node that has been silent for otlp::remove_after", zap.String("node", node))
		delete(i.digests, node)
		i.updateRoster(func() { i.roster.Remove(node) })
		i.health.removed(node, agentNamespace)
		i.cache.stateDeleted(&stateObject{node: node, kind: agentKind(), namespace: agentNamespace})
		i.cache.nodeDeleted(&nodeObject{name: node})
	}
}

func (i *inbox) status() roster.Status {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.roster.Status(time.Now())
}

func (i *inbox) close(ctx context.Context) error {
	i.writing.Lock()
	defer i.writing.Unlock()
	i.closed = true
	return i.store.Close(ctx)
}
