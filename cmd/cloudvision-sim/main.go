// Command cloudvision-sim runs a simulated CloudVision, for trying the collector without a real one.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

const banner = `A simulated CloudVision is listening. It keeps its state in memory.

Endpoint: %[1]s
Token:    %[2]s
CA file:  %[3]s

exporters:
  cloudvision:
    endpoint: %[1]q
    token: %[2]q
    location: my-cluster
    tls:
      ca_file: %[3]q

Each call is shown below. Stop with Ctrl-C.
`

type settings struct {
	listen      string
	host        string
	token       string
	caFile      string
	latency     time.Duration
	refuseReads bool
}

func main() {
	var s settings
	flag.StringVar(&s.listen, "listen", cvsim.Loopback, "`address` to listen on; port 0 picks a free one")
	flag.StringVar(&s.host, "host", "", "`name` or IP by which the collector reaches this machine, for the certificate (default: that of -listen)")
	flag.StringVar(&s.token, "token", "", "the `token` that calls must have (default: a random one)")
	flag.StringVar(&s.caFile, "ca-file", "", "`path` to write the certificate to (default: a temporary file)")
	flag.DurationVar(&s.latency, "latency", 0, "delay of every reply")
	flag.BoolVar(&s.refuseReads, "refuse-reads", false, "answer reads with 501, as a server without them might")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cloudvision-sim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, stdout io.Writer) (err error) {
	if s.token == "" {
		s.token = rand.Text()
	}
	if s.caFile == "" {
		dir, dirErr := os.MkdirTemp("", "cloudvision-sim-")
		if dirErr != nil {
			return dirErr
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		s.caFile = filepath.Join(dir, "ca.pem")
	}
	out := log.New(stdout, "", 0)
	show := func(call cvsim.Call) { out.Println(call.Time.Format(time.TimeOnly), call) }
	// Some reads are POSTs, which would pass for writes.
	showRead := func(call cvsim.Call) { out.Println(call.Time.Format(time.TimeOnly), call, "(a read)") }
	server := cvsim.New(cvsim.Options{Token: s.token, Latency: s.latency, RefuseReads: s.refuseReads, NoCallLog: true, OnCall: show, OnRead: showRead})
	var hosts []string
	if s.host != "" {
		hosts = []string{s.host}
	}
	listener, err := server.Listen(s.listen, s.caFile, hosts...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, listener.Close()) }()
	endpoint, err := url.Parse(listener.URL)
	if err != nil {
		return err
	}
	if s.host != "" {
		endpoint.Host = net.JoinHostPort(s.host, endpoint.Port())
	}
	out.Printf(banner, endpoint, s.token, s.caFile)

	<-ctx.Done()
	counts, violations := server.Counts(), server.Violations()
	out.Printf("Calls: %d, jobs held: %d, nodes held: %d, violations: %d", counts.Calls, counts.Jobs, counts.Nodes, len(violations))
	for _, violation := range violations {
		out.Println(violation)
	}
	return nil
}
