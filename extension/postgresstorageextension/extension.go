package postgresstorageextension

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

var _ interface {
	storage.Extension
	election.Elector
	extensioncapabilities.PipelineWatcher
	extensioncapabilities.Dependent
} = (*postgresStorage)(nil)

// postgresStorage is the extension.
type postgresStorage struct {
	settings  extension.Settings
	config    *Config
	telemetry *metadata.TelemetryBuilder

	// These are set by Start. The lease has a pool of its own, so that a renewal never waits behind a write.
	statePool, leasePool *pgxpool.Pool
	source               storage.Extension
	holder               string
	candidate            *candidate
	unregister           func()
}

// Dependencies implements extensioncapabilities.Dependent.
func (p *postgresStorage) Dependencies() []component.ID {
	if p.config.ImportFrom == nil {
		return nil
	}
	return []component.ID{*p.config.ImportFrom}
}

// Start does not wait for the database, so a pod becomes ready while that is down.
func (p *postgresStorage) Start(ctx context.Context, host component.Host) (err error) {
	if id := p.config.ImportFrom; id != nil {
		if p.source, _ = host.GetExtensions()[*id].(storage.Extension); p.source == nil {
			return fmt.Errorf("import_from: %q is not a storage extension listed under service::extensions", id)
		}
	}
	if p.statePool, err = p.newPool(ctx); err != nil {
		return err
	}
	if p.leasePool, err = p.newPool(ctx); err != nil {
		return err
	}
	// Two pods may have the same name, as when one that is taken for dead is not.
	p.holder = rand.Text()
	health := newHealth(host, p.settings.Logger.With(zap.String("collector", p.config.Name)), p.telemetry)
	p.candidate = newCandidate(&leaseTable{pool: p.leasePool, config: p.config, holder: p.holder}, p.config.LeaseDuration, health)
	p.unregister = answerer{p.config, health}.register(host, p.settings.ID)
	return p.telemetry.RegisterExtensionPostgresStorageLeaderCallback(func(_ context.Context, observer metric.Int64Observer) error {
		var leaders int64
		if s := health.status(); s.running && s.term.HoldsLease() {
			leaders = 1
		}
		observer.Observe(leaders)
		return nil
	})
}

func (p *postgresStorage) newPool(ctx context.Context) (*pgxpool.Pool, error) {
	config, err := postgres.ParseDSN(p.config.DSN)
	if err != nil {
		return nil, err
	}
	// A prepared statement would keep the plan that was made for an empty table, and then read all of a full one.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.BeforeConnect = postgres.Reread(p.config.DSN)
	return pgxpool.NewWithConfig(ctx, config)
}

// Ready implements extensioncapabilities.PipelineWatcher. Only now has every component enlisted.
func (p *postgresStorage) Ready() error {
	p.candidate.start()
	return nil
}

// NotReady implements extensioncapabilities.PipelineWatcher. The lease is kept while the components save their last changes.
func (p *postgresStorage) NotReady() error {
	if p.candidate != nil {
		p.candidate.withdraw()
	}
	return nil
}

// Shutdown hands the lease over.
func (p *postgresStorage) Shutdown(context.Context) error {
	p.telemetry.Shutdown()
	if p.candidate != nil {
		p.unregister()
		p.candidate.stop()
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for _, pool := range []*pgxpool.Pool{p.statePool, p.leasePool} {
			if pool != nil {
				pool.Close()
			}
		}
	}()
	// A pool waits 15 s for a server that does not answer, which is half of a pod's grace period.
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
	return nil
}

// Name implements election.Elector.
func (p *postgresStorage) Name() string { return p.config.Name }

// Enlist implements election.Elector.
func (p *postgresStorage) Enlist(member election.Member) error {
	return p.candidate.members.enlist(member)
}

// RequireCluster implements election.Elector.
func (p *postgresStorage) RequireCluster(find election.ClusterFinder) { p.candidate.cluster.add(find) }

// GetClient implements storage.Extension. The client works for the rest of the term.
func (p *postgresStorage) GetClient(ctx context.Context, kind component.Kind, id component.ID, storageName string) (storage.Client, error) {
	status := p.candidate.health.status()
	if status.term == nil {
		return nil, errors.New("postgres_storage keeps only the state of components that wait for its election, as lifecycle and cloudvision do; " +
			"give " + id.String() + " a file_storage")
	}
	owner := stateOwner{kind, id, storageName}
	c := &client{pool: p.statePool, timeout: p.config.Timeout, term: status.term, fence: fence{p.config.Name, status.number, p.holder}}
	c.lostWrites = func(loss loss) { p.candidate.health.lostWrites(id, loss) }
	err := c.open(ctx, owner)
	if err == nil && p.source != nil {
		err = p.importState(ctx, owner, c)
	}
	if err != nil {
		return nil, err
	}
	c.startWatching(p.config.LeaseDuration / pollsInALease)
	return c, nil
}
