package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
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
	// beforeFailure is a moment at which the job had gpu-2.
	beforeFailure time.Time
}

func (s *story) tell(ctx context.Context) error {
	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Four nodes appear, each with two fabric NICs that are cabled to leaf-1 and leaf-2", s.addNodes},
		{"Job llama is submitted, and its pods come up on gpu-1, gpu-2 and gpu-3", s.startJob},
		{"The pod on gpu-2 fails", s.losePod},
		{"The Job controller makes a new pod, which comes up on gpu-4", s.replacePod},
		{"The job completes", s.completeJob},
		{"Job mistral takes over gpu-2", s.startNextJob},
		{"Any other exporter gets the same story. These are the file exporter's records", s.showEvents},
		{"A switch port dropped packets just before llama's pod failed, so we ask who was on it", s.askWho},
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
			nics = append(nics, lab.NIC{Name: fmt.Sprint("rail", rail), MAC: mac, LLDP: lab.Heard(fmt.Sprint("leaf-", rail+1), fmt.Sprintf("Ethernet%d/1", node))})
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

// submit makes a job the one that the story follows, and gives its pods.
func (s *story) submit(ctx context.Context, name string, pods int32) (_ []*corev1.Pod, err error) {
	if s.job, err = s.cluster.Client.BatchV1().Jobs(namespace).Create(ctx, lab.NewJob(name, pods), metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	s.running = map[int]*corev1.Pod{}
	return s.cluster.WaitForNewPods(ctx, s.job, int(pods))
}

func (s *story) startJob(ctx context.Context) error {
	pods, err := s.submit(ctx, "llama", podCount)
	if err != nil {
		return err
	}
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
	// Kubernetes' times are whole seconds.
	s.beforeFailure = time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(s.beforeFailure.Add(time.Second)))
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

func (s *story) startNextJob(ctx context.Context) error {
	pods, err := s.submit(ctx, "mistral", 1)
	if err != nil {
		return err
	}
	if err := s.run(ctx, pods[0], 2); err != nil {
		return err
	}
	return s.showJob(ctx, cvsim.StateRunning, 2)
}

func (s *story) showEvents(ctx context.Context) error {
	return s.collector.WaitFor(ctx, func(context.Context) error {
		events, err := s.collector.Events()
		if err != nil || len(events) == 0 || !strings.Contains(events[len(events)-1].Body, s.job.Name) {
			return errors.Join(err, errors.New("the file lacks the last record"))
		}
		printEvents(events)
		return nil
	})
}

func (s *story) askWho(ctx context.Context) error {
	args := []string{"who", "leaf-1:Et2/1", "--at", s.beforeFailure.UTC().Format(time.TimeOnly)}
	return s.collector.WaitFor(ctx, func(ctx context.Context) error {
		answer, err := s.collector.Fabricctl(ctx, args...)
		if err != nil || !strings.Contains(answer, "llama") || !strings.Contains(answer, "completed") || strings.Contains(answer, "mistral") {
			return errors.Join(err, errors.New("fabricctl answers: "+answer))
		}
		note("$ fabricctl %s", strings.Join(args, " "))
		for line := range strings.Lines(answer) {
			fmt.Print("   ", line)
		}
		return nil
	})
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
