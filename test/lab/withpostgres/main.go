// Command withpostgres runs a command beside a new PostgreSQL, which package pgtest then finds.
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/pgtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: withpostgres COMMAND [ARGUMENT...]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(program string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	server, err := lab.StartPostgres(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), pgtest.Variable+"="+server.DSN()), os.Stdout, os.Stderr
	return cmd.Run()
}
