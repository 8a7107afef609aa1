package lab

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Dump gives the database as plain SQL, which any client can run.
func (p *Postgres) Dump() (string, error) {
	var complaints strings.Builder
	dump := p.command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--dbname="+p.DSN())
	dump.Stderr = &complaints
	statements, err := dump.Output()
	if err != nil {
		return "", fmt.Errorf("pg_dump: %w\n%s", err, &complaints)
	}
	// These two are commands of psql.
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAllString(string(statements), ""), nil
}

// Exec runs statements, such as those of Dump, as the collector's role.
func (p *Postgres) Exec(ctx context.Context, statements string) error {
	connection, err := pgx.Connect(ctx, p.DSN())
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statements)
	return err
}
