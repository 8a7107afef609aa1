package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	namespace = metav1.NamespaceDefault
	nodeCount = 4
	podCount  = 3
	railCount = 2
)

// story is the demo's steps, and what one step leaves for the next.
type story struct {
	cluster   *lab.Cluster
	kubelet   lab.Kubelet
	cv        *lab.CloudVision
	collector *lab.Collector

	job *batchv1.Job
	// running gives the job's pod on each node, by the node's number.
	running map[int]*corev1.Pod
}

func (s *story) tell(ctx context.Context) error {
	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Four nodes appear, each with two fabric NICs", s.addNodes},
		{"Job llama is submitted, and its pods come up on gpu-1, gpu-2 and gpu-3", s.startJob},
		{"The pod on gpu-2 fails", s.losePod},
		{"The Job controller makes a new pod, which comes up on gpu-4", s.replacePod},
		{"The job completes", s.completeJob},
		{"Any other exporter gets the same story. These are the file exporter's records", s.showEvents},
	} {
		fmt.Printf("\n%d. %s.\n", i+1, step.title)
		if err := step.play(ctx); err != nil {
			return err
		}
	}
	if violations := s.cv.Violations(); len(violations) > 0 {
		return fmt.Errorf("CloudVision got wrong calls: %v", violations)
	}
	return nil
}

func (s *story) addNodes(ctx context.Context) error {
	for node := 1; node <= nodeCount; node++ {
		var nics []lab.NIC
		for rail, mac := range macsOf(node) {
			nics = append(nics, lab.NIC{Name: fmt.Sprint("rail", rail), MAC: mac})
		}
		if err := errors.Join(
			s.cluster.CreateNode(ctx, nodeName(node)),
			s.cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, nodeName(node), nics),
		); err != nil {
			return err
		}
	}
	err := s.collector.WaitFor(ctx, func(context.Context) error {
		if held := len(s.cv.Nodes()); held != nodeCount {
			return fmt.Errorf("CloudVision holds %d nodes", held)
		}
		return nil
	})
	printNodes(s.cv.Nodes())
	return err
}

func (s *story) startJob(ctx context.Context) (err error) {
	if s.job, err = s.cluster.Client.BatchV1().Jobs(namespace).Create(ctx, lab.NewJob("llama", podCount), metav1.CreateOptions{}); err != nil {
		return err
	}
	pods, err := s.cluster.WaitForNewPods(ctx, s.job, podCount)
	if err != nil {
		return err
	}
	s.running = map[int]*corev1.Pod{}
	var lastPod time.Time
	for i, pod := range pods {
		// Taken before the pod's writes, so that the figure errs on the slow side.
		lastPod = time.Now()
		if err := s.run(ctx, pod, i+1); err != nil {
			return err
		}
	}
	if err := s.showJob(ctx, cvsim.StateRunning, 1, 2, 3); err != nil {
		return err
	}
	arrived := s.cv.CallsFor(string(s.job.UID))[0].Time
	note("From the last pod running to CloudVision: %d ms.", arrived.Sub(lastPod).Milliseconds())
	return nil
}

func (s *story) losePod(ctx context.Context) error {
	if err := s.kubelet.Fail(ctx, s.running[2]); err != nil {
		return err
	}
	delete(s.running, 2)
	noteDelay()
	return s.showJob(ctx, cvsim.StateRunning, 1, 3)
}

func (s *story) replacePod(ctx context.Context) error {
	pods, err := s.cluster.WaitForNewPods(ctx, s.job, 1)
	if err != nil {
		return err
	}
	if err := s.run(ctx, pods[0], 4); err != nil {
		return err
	}
	noteDelay()
	return s.showJob(ctx, cvsim.StateRunning, 1, 3, 4)
}

func (s *story) completeJob(ctx context.Context) error {
	for _, pod := range s.running {
		if err := s.kubelet.Succeed(ctx, pod); err != nil {
			return err
		}
	}
	if err := s.showJob(ctx, cvsim.StateCompleted, 1, 2, 3, 4); err != nil {
		return err
	}
	note("The final record lists all that the job ever held, so a post-mortem finds gpu-2.")
	return nil
}

func (s *story) showEvents(context.Context) error {
	// A clean stop flushes the file.
	if err := s.collector.Terminate(); err != nil {
		return err
	}
	events, err := s.collector.Events()
	printEvents(events)
	return err
}

func (s *story) run(ctx context.Context, pod *corev1.Pod, node int) error {
	s.running[node] = pod
	return s.kubelet.Run(ctx, pod, nodeName(node), macsOf(node)...)
}

// showJob waits until CloudVision has the job in a state and on the NICs of some nodes, and prints what it holds.
func (s *story) showJob(ctx context.Context, state string, nodes ...int) error {
	var macs []string
	for _, node := range nodes {
		macs = append(macs, macsOf(node)...)
	}
	return s.collector.WaitFor(ctx, func(context.Context) error {
		job, _ := s.cv.Job(string(s.job.UID))
		if job.State != state || !slices.Equal(job.Interfaces, macs) {
			return fmt.Errorf("CloudVision holds %+v, not %s on %v", job, state, macs)
		}
		printJob(job, s.cv.Nodes())
		return nil
	})
}

func nodeName(node int) string { return fmt.Sprint("gpu-", node) }

func macsOf(node int) []string {
	macs := make([]string, railCount)
	for rail := range macs {
		macs[rail] = fmt.Sprintf("02:00:00:00:%02x:%02x", node, rail)
	}
	return macs
}
