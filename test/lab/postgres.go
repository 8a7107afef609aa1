package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

// nobody is the user and group that PostgreSQL runs as when the lab runs as root, which it refuses to.
const nobody = 65534

// Postgres is a real PostgreSQL on loopback. Its role owns one database, and may create others, but is no superuser.
type Postgres struct {
	// Password is the role's.
	Password string

	process  *Process
	bin, dir string
	port     Port
	user     *syscall.Credential
}

// StartPostgres makes a new server. Call Close afterwards.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	return newPostgres(ctx, rand.Text(), (*Postgres).initialize)
}

func newPostgres(ctx context.Context, password string, start func(*Postgres, context.Context) error) (*Postgres, error) {
	program, err := tool.Find(ctx, tool.Postgres)
	if err == nil {
		// initdb is beside the program itself, and need not be beside a link to it.
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return nil, err
	}
	p := &Postgres{Password: password, bin: filepath.Dir(program)}
	if p.dir, err = os.MkdirTemp("", "lab-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		p.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		err = os.Chown(p.dir, nobody, nobody)
	}
	if err = errors.Join(err, reservePorts(ctx, &p.port)); err == nil {
		err = start(p, ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Postgres) initialize(ctx context.Context) error {
	initdb := p.command("initdb", "--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if err := p.Start(ctx); err != nil {
		return err
	}
	return p.administer(ctx, "CREATE ROLE collector LOGIN CREATEDB PASSWORD '"+p.Password+"'", "CREATE DATABASE fabric OWNER collector")
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...) //nolint:noctx // The server lives until it is stopped, not for one call.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"PGDATA=" + filepath.Join(p.dir, "data")}, childAttributes()
	cmd.SysProcAttr.Credential = p.user
	return cmd
}

// administer runs statements as the superuser, over the socket in the server's own folder.
func (p *Postgres) administer(ctx context.Context, statements ...string) error {
	connection, err := pgx.Connect(ctx, fmt.Sprintf("host='%s' port=%d user=postgres dbname=postgres", p.dir, p.port.Number))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	for _, statement := range statements {
		if _, err := connection.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Start runs the server after Crash, and waits until it has recovered.
func (p *Postgres) Start(ctx context.Context) (err error) {
	server := p.command("postgres", "-h", loopback, "-p", strconv.Itoa(p.port.Number), "-k", p.dir, "-N", "300")
	if p.process, err = startCommand(filepath.Join(p.dir, "postgres.log"), server); err != nil {
		return err
	}
	return p.process.WaitReady(ctx, func(ctx context.Context) error { return p.administer(ctx) })
}

// Crash ends the server with no checkpoint. Unlike SIGKILL, its signal has the server wait for its children and free its shared memory.
func (p *Postgres) Crash() {
	if p.process.Running() {
		p.process.signal(syscall.SIGQUIT)
		<-p.process.exited
	}
}

// Close ends the server and removes its files.
func (p *Postgres) Close() {
	p.Crash()
	p.port.Release()
	_ = os.RemoveAll(p.dir)
}

// PID gives the id of the server's first process, whose children do the work.
func (p *Postgres) PID() int { return p.process.PID() }

// Address is host:port.
func (p *Postgres) Address() string { return p.port.Address() }

// DSN leads to the database.
func (p *Postgres) DSN() string { return p.DSNThrough(p.Address()) }

// DSNThrough leads to the database by way of a proxy.
func (p *Postgres) DSNThrough(address string) string {
	dsn := url.URL{Scheme: "postgres", User: url.UserPassword("collector", p.Password), Host: address, Path: "/fabric", RawQuery: "sslmode=disable"}
	return dsn.String()
}

// ReadState gives all keys and values that a component of the shipped configuration has stored, whatever its collector's name.
func (p *Postgres) ReadState(ctx context.Context, file StateFile) (map[string]string, error) {
	connection, err := pgx.Connect(ctx, p.DSN())
	if err != nil {
		return nil, err
	}
	defer connection.Close(ctx)
	component := strings.Replace(strings.TrimSuffix(string(file), "_"), "_", "/", 1)
	rows, _ := connection.Query(ctx, // ForEachRow gives the error.
		"SELECT key, value FROM postgres_storage.entries JOIN postgres_storage.stores ON id = store WHERE component = $1", component)
	var key, value []byte
	values := map[string]string{}
	_, err = pgx.ForEachRow(rows, []any{&key, &value}, func() error {
		values[string(key)] = string(value)
		return nil
	})
	return values, err
}

// StateSize gives the bytes that the stored state takes on disk, with its index and the room of dead rows.
func (p *Postgres) StateSize(ctx context.Context) (size int64, err error) {
	connection, err := pgx.Connect(ctx, p.DSN())
	if err != nil {
		return 0, err
	}
	defer connection.Close(ctx)
	err = connection.QueryRow(ctx, "SELECT pg_total_relation_size('postgres_storage.entries')").Scan(&size)
	return size, err
}

// Undelivered counts the keys that are stored as waiting, in the processor or the exporter.
func (p *Postgres) Undelivered(ctx context.Context) (count int, err error) {
	for _, file := range []StateFile{ProcessorState, ExporterState} {
		values, err := p.ReadState(ctx, file)
		if err != nil {
			return 0, err
		}
		for key, value := range values {
			if strings.HasPrefix(key, "unsent/") || file == ExporterState && strings.Contains(value, `"pending":`) {
				count++
			}
		}
	}
	return count, nil
}

// OnPostgres gives the override that moves the shipped configuration to a database, as one of its replicas.
func OnPostgres(dsn, replica string) string {
	return fmt.Sprintf(`
extensions::postgres_storage: {dsn: %q, replica: %q}
processors::lifecycle::storage: postgres_storage
exporters::cloudvision::storage: postgres_storage
exporters::job_history::dsn: %[1]q
service::extensions: [file_storage, postgres_storage, health_check, fabric_api]`, dsn, replica)
}

// Leads reports whether the collector holds the lease and runs its components.
func (c *Collector) Leads(ctx context.Context) bool {
	metrics, _ := c.Metrics(ctx) // One that does not answer does not lead.
	return metrics.Sum("otelcol_extension_postgres_storage_leader") == 1
}
