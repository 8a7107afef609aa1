//go:build postgres

package postgresstorageextension

import (
	"maps"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgproxy"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgtest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// database is a new one on a real server. Its replicas stand for no election by themselves: the test makes each move.
type database struct {
	t   *testing.T
	dsn *url.URL
	// host has the storage that import_from can name.
	host *testhost.Host
}

func newDatabase(t *testing.T) *database {
	return &database{t, pgtest.NewDatabase(t), testhost.New()}
}

func (db *database) exec(statements string) { pgtest.Exec(db.t, db.dsn.String(), statements) }

func (db *database) expireLeases() {
	db.exec("UPDATE postgres_storage.leases SET expires = now() - interval '1 second'")
}

// connected is a started extension, which reaches the database through a proxy.
type connected struct {
	*postgresStorage
	t     *testing.T
	proxy *pgproxy.Proxy
}

func (db *database) connect(name, replica string, more ...settings) connected {
	proxy, err := pgproxy.Start(db.t.Context(), db.dsn.Host)
	require.NoError(db.t, err)
	dsn := *db.dsn
	dsn.Host = proxy.Address()
	raw := settings{"dsn": dsn.String(), "name": name, "replica": replica, "lease_duration": "1h"}
	for _, changes := range more {
		maps.Copy(raw, changes)
	}
	config, err := loadConfig(raw)
	require.NoError(db.t, err)
	created, err := NewFactory().Create(db.t.Context(), extensiontest.NewNopSettings(metadata.Type), config)
	require.NoError(db.t, err)
	require.NoError(db.t, created.Start(db.t.Context(), db.host))
	db.t.Cleanup(func() {
		proxy.Close()
		require.NoError(db.t, created.Shutdown(db.t.Context()))
	})
	return connected{created.(*postgresStorage), db.t, proxy}
}

func (db *database) lease(name, replica string) *leaseTable {
	return db.connect(name, replica).candidate.lease.(*leaseTable)
}

// takeOver gives a replica that has just begun a term. The last leader is not told.
func (db *database) takeOver(name, replica string, more ...settings) connected {
	c := db.connect(name, replica, more...)
	require.NoError(db.t, migrate(db.t.Context(), c.leasePool))
	db.expireLeases()
	won, err := c.candidate.lease.claim(db.t.Context(), true)
	require.NoError(db.t, err)
	term := election.NewTerm(time.Now().Add(time.Hour))
	db.t.Cleanup(term.End)
	c.candidate.health.elected(term, won.term)
	return c
}

func lifecycleID() component.ID { return component.MustNewID("lifecycle") }

func (c connected) tryOpen() (storage.Client, error) {
	opened, err := c.GetClient(c.t.Context(), component.KindProcessor, lifecycleID(), "")
	if err == nil {
		c.t.Cleanup(opened.(*client).stopWatching)
	}
	return opened, err
}

func (c connected) open() *client {
	opened, err := c.tryOpen()
	require.NoError(c.t, err)
	return opened.(*client)
}

func contents(t *testing.T, walker storage.Walker) map[string]string {
	all := map[string]string{}
	require.NoError(t, walker.Walk(t.Context(), func(key string, value []byte) ([]*storage.Operation, error) {
		all[key] = string(value)
		return nil, nil
	}))
	return all
}

func set(key, value string) *storage.Operation { return storage.SetOperation(key, []byte(value)) }
