package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	podsPerJob = 16
	pfsPerNode = 8
	vfsPerPF   = 8
	// nodeLabels is about what feature discovery gives a GPU node.
	nodeLabels = 100
	// clusterSize is how many node names the pods are spread over.
	clusterSize = 5_000

	jobsNamespace  = "training"
	nodesNamespace = "fabric"
	// emptyNamespace keeps a receiver out of a measurement.
	emptyNamespace = "empty"
)

func nodeName(i int) string { return fmt.Sprintf("gpu-node-%04d", i%clusterSize) }

func jobName(i int) string { return fmt.Sprintf("train-%05d", i) }

func place(namespace, job string, serial int) trainingpod.Place {
	return trainingpod.Place{Namespace: namespace, Job: job, JobUID: string(uidOf(namespace, job)), Node: nodeName(serial), Serial: serial}
}

func (b *bench) trainingPod(namespace string, i int) *corev1.Pod {
	return trainingpod.Running(place(namespace, jobName(i/podsPerJob), i), b.seeder.created)
}

// putPods returns once the API server's cache has the pods, so that its catching up is in no measurement.
func (b *bench) putPods(ctx context.Context, first, end int, build func(i int) object) error {
	if err := b.seeder.put(ctx, "pods", first, end, build); err != nil {
		return err
	}
	for i := max(first, end-2*transactionSize); i < end; i += transactionSize {
		want := build(i)
		if err := lab.WaitFor(ctx, func(ctx context.Context) error {
			_, err := b.cluster.Client.CoreV1().Pods(want.GetNamespace()).Get(ctx, want.GetName(), metav1.GetOptions{ResourceVersion: "0"})
			return err
		}); err != nil {
			return err
		}
	}
	return sleep(ctx, 2*time.Second)
}

func (b *bench) putJobs(ctx context.Context, first, end int) error {
	return b.putJobsOn(ctx, jobsNamespace, first, end, func(pod int) int { return pod })
}

func (b *bench) putJobsOn(ctx context.Context, namespace string, first, end int, nodeOf func(pod int) int) error {
	if err := b.seeder.put(ctx, "jobs", first, end, func(i int) object {
		return trainingpod.Job(namespace, jobName(i), podsPerJob, b.seeder.created)
	}); err != nil {
		return err
	}
	return b.putPods(ctx, first*podsPerJob, end*podsPerJob, func(i int) object {
		pod := b.trainingPod(namespace, i)
		pod.Spec.NodeName = nodeName(nodeOf(i))
		return pod
	})
}

func (b *bench) putNodes(ctx context.Context, first, end int) error {
	if err := b.seeder.put(ctx, "minions", first, end, func(i int) object {
		node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: nodeName(i), Labels: map[string]string{}}}
		for label := range nodeLabels {
			node.Labels[fmt.Sprint("feature.node.kubernetes.io/cpu-cpuid.FEATURE", label)] = "true"
		}
		node.ManagedFields = trainingpod.ManagedFields(node, b.seeder.created)
		return node
	}); err != nil {
		return err
	}
	if err := b.seeder.put(ctx, interfacestate.Group+"/"+interfacestate.Resource, first, end, b.nodeState); err != nil {
		return err
	}
	// A list without a resource version waits for the cache.
	states, err := b.cluster.Resource(lab.NodeInterfaceState.GroupVersionKind(), nodesNamespace)
	if err != nil {
		return err
	}
	return lab.WaitFor(ctx, func(ctx context.Context) error {
		_, err := states.List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}

func (b *bench) nodeState(node int) object {
	nic := func(pf, function int, name string) interfacestate.NIC {
		return interfacestate.NIC{
			Name: name, MAC: fmt.Sprintf("06:00:%02x:%02x:%02x:%02x", node>>8, node&255, pf, function),
			PCIAddress: fmt.Sprintf("0000:%02x:%02x.%d", 0x1a+pf, function/8, function%8), RDMADevice: fmt.Sprint("mlx5_", pf*(vfsPerPF+1)+function),
		}
	}
	status := interfacestate.Status{SyncStatus: "Succeeded"}
	for pf := range pfsPerNode {
		port := interfacestate.Interface{NIC: nic(pf, 0, fmt.Sprint("rail", pf)), TotalVFs: vfsPerPF, NumVFs: vfsPerPF}
		port.IP = fmt.Sprintf("10.%d.%d.%d", 200+pf, node>>8, node&255)
		if b.cabled {
			port.Link, port.LLDP = "up", lab.Heard(pastLeaf(node, pf), pastPort(node))
		}
		for vf := range vfsPerPF {
			port.VFs = append(port.VFs, nic(pf, vf+1, fmt.Sprintf("rail%dv%d", pf, vf)))
		}
		status.Interfaces = append(status.Interfaces, port)
	}
	state := &unstructured.Unstructured{Object: map[string]any{"status": status}}
	state.SetGroupVersionKind(lab.NodeInterfaceState.GroupVersionKind())
	state.SetNamespace(nodesNamespace)
	state.SetName(nodeName(node))
	return state
}
