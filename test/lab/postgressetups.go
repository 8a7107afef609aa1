package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// This file has the ways in which sites run PostgreSQL: with a replica, with TLS, and behind a pooler.

// StartReplica makes an asynchronous streaming replica. Call Close afterwards.
func (p *Postgres) StartReplica(ctx context.Context) (*Postgres, error) {
	return newPostgres(ctx, p.Password, func(replica *Postgres, ctx context.Context) error {
		backup := replica.command("pg_basebackup", "--host", p.dir, "--port", strconv.Itoa(p.port.Number), "--username=postgres",
			"--pgdata", filepath.Join(replica.dir, "data"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
		if output, err := backup.CombinedOutput(); err != nil {
			return fmt.Errorf("pg_basebackup: %w\n%s", err, output)
		}
		return replica.Start(ctx)
	})
}

// FallBehind has a replica catch up with its primary, and then get no more from it.
func (p *Postgres) FallBehind(ctx context.Context, primary *Postgres) error {
	err := primary.waitUntil(ctx, "EXISTS (SELECT FROM pg_stat_replication WHERE flush_lsn >= pg_current_wal_flush_lsn())")
	if err == nil {
		err = p.administer(ctx, "ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()")
	}
	if err == nil {
		err = primary.waitUntil(ctx, "NOT EXISTS (SELECT FROM pg_stat_replication)")
	}
	return err
}

func (p *Postgres) waitUntil(ctx context.Context, condition string) error {
	return WaitFor(ctx, func(ctx context.Context) error { return p.administer(ctx, "DO $$ BEGIN ASSERT "+condition+"; END $$") })
}

// Promote makes a replica the primary.
func (p *Postgres) Promote(ctx context.Context) error {
	return p.administer(ctx, "SELECT pg_promote()")
}

// UseTLS takes ca.crt, tls.crt and tls.key from a folder, and ends every connection. Over TLS, the role then needs a certificate.
func (p *Postgres) UseTLS(ctx context.Context, dir string) error {
	err := p.writeFile("data/pg_hba.conf", "local all all trust\nhostssl all all all cert\nhostnossl all all all scram-sha-256\n")
	for from, to := range map[string]string{"ca.crt": "ca.crt", "tls.crt": "server.crt", "tls.key": "server.key"} {
		content, readErr := os.ReadFile(filepath.Join(dir, from))
		err = errors.Join(err, readErr, p.writeFile("data/"+to, string(content)))
	}
	if err == nil {
		err = p.administer(ctx, "ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'")
	}
	if err != nil {
		return err
	}
	p.Crash()
	return p.Start(ctx)
}

func (p *Postgres) writeFile(name, content string) error {
	path := filepath.Join(p.dir, name)
	err := os.WriteFile(path, []byte(content), 0o600)
	if err == nil && p.user != nil {
		err = os.Chown(path, nobody, nobody)
	}
	return err
}

// StartPgBouncer puts PgBouncer before the server, in transaction mode. It must be on PATH.
func (p *Postgres) StartPgBouncer(ctx context.Context, port Port) (*Process, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		return nil, fmt.Errorf("install the package pgbouncer: %w", err)
	}
	// With so few connections to the server, each goes from one client to another.
	config := fmt.Sprintf(`[databases]
fabric = host=%[1]s port=%[2]d
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`, loopback, p.port.Number, port.Number)
	if err := errors.Join(p.writeFile("pgbouncer.ini", config), p.writeFile("users.txt", fmt.Sprintf("%q %q\n", "collector", p.Password))); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "pgbouncer.ini") //nolint:noctx // It lives until it is stopped, not for one call.
	cmd.Dir, cmd.SysProcAttr = p.dir, childAttributes()
	cmd.SysProcAttr.Credential = p.user
	process, err := startCommand(filepath.Join(p.dir, "pgbouncer.log"), cmd)
	if err != nil {
		return nil, err
	}
	return process, process.WaitReady(ctx, func(ctx context.Context) error {
		connection, err := pgx.Connect(ctx, p.DSNThrough(port.Address()))
		if err != nil {
			return err
		}
		return connection.Close(ctx)
	})
}
