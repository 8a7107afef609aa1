package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// customKinds make twelve with Job, Deployment, ReplicaSet and StatefulSet.
func customKinds() []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"}}
	for group, names := range map[string][]string{"kubeflow.org": {"PyTorchJob", "TFJob", "MPIJob", "JAXJob"}, "ray.io": {"RayJob", "RayCluster", "RayService"}} {
		for _, name := range names {
			kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: "v1", Kind: name})
		}
	}
	return kinds
}

func (b *bench) measureNamespaces(ctx context.Context) (err error) {
	log.Printf("Writing a job in each of %d namespaces", b.namespaces)
	for _, kind := range customKinds() {
		err = errors.Join(err, b.cluster.InstallSchemalessCRD(ctx, kind))
	}
	names := make([]string, b.namespaces)
	for i := range names {
		names[i] = fmt.Sprint("team-", i)
		err = errors.Join(err, b.putGang(ctx, names[i], 1, 0, 1))
	}
	if err != nil {
		return err
	}
	t, err := b.startTrial(ctx, plan{jobs: b.namespaces, jobsIn: strings.Join(names, ",")})
	if err != nil {
		return err
	}
	defer t.close()

	peak := samplePeak(ctx, func() float64 { return openSockets(t.collector.Process) })
	b.cluster.StopAPIServer()
	if err := b.cluster.StartAPIServer(ctx); err != nil {
		return err
	}
	// Every watch has backed off for 15 s at most.
	err = sleep(ctx, 15*time.Second)
	after, restErr := usageAtRest(ctx, t.collector.Process)
	b.table.add(fmt.Sprintf("%d listed namespaces, 12 kinds", b.namespaces),
		fmt.Sprintf("all reported after %s; peak RSS %s", seconds(t.took), mib(t.used.peak)), "10 s; 128 MiB")
	b.table.add("The same over a restart of the API server", fmt.Sprintf("%.0f sockets at once; peak RSS %s", peak(), mib(after.peak)), "50 connections")
	return errors.Join(err, restErr)
}
