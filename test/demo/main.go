// Command demo follows two training jobs from a real API server, through the built collector with
// its shipped configuration, to a simulated CloudVision. The second fails of a bad link. Run it with `make demo`.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func main() {
	stay := flag.Bool("stay", false, "keep running after the story, for fabricctl and a browser, until interrupted")
	flag.Parse()
	if err := run(*stay); err != nil {
		fmt.Fprintln(os.Stderr, "The demo did not finish:", err)
		os.Exit(1)
	}
}

func run(stay bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver and the Job controller on loopback ...")
	cluster, err := lab.StartCluster(ctx, lab.ClusterOptions{Controllers: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := cluster.InstallNodeStateCRD(ctx, lab.NodeInterfaceState); err != nil {
		return err
	}

	fmt.Printf("Starting a CloudVision simulator, and %s with %s ...\n", lab.CollectorBinary, lab.CollectorConfig)
	cv, err := lab.StartCloudVision(cvsim.Options{})
	if err != nil {
		return err
	}
	defer cv.Close()
	collector, err := lab.NewCollector(ctx, lab.Connect(cluster, cv))
	if err != nil {
		return err
	}
	defer collector.Close()
	if err := collector.Start(ctx); err != nil {
		return err
	}

	s := &story{cluster: cluster, kubelet: cluster.Kubelet(), cv: cv, collector: collector}
	defer func() {
		stop()
		_ = s.agents.Wait() // An agent that did not run has failed the story.
	}()
	if err := s.tell(ctx); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w\nThe collector's log:\n%s", err, collector.Log())
	}
	if stay {
		fmt.Printf("\nBrowse %s, which lists the failed job, or run bin/fabricctl --server %[1]s.\n", collector.APIURL())
		fmt.Printf("The cluster is at KUBECONFIG=%s. Ctrl-C ends the demo.\n", cluster.Kubeconfig)
		<-ctx.Done()
	} else {
		fmt.Println("\nTo browse this, or ask more, run make demo ARGS=-stay.")
	}
	fmt.Println("Cleaning up.")
	return nil
}
