package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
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

	// agents watch the played ports, which are by the node's number and the rail.
	agents errgroup.Group
	ports  map[[2]int]*simnic.NIC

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
		{"Job mistral takes over gpu-1, gpu-2 and gpu-3", s.startNextJob},
		{"We ask who was on a switch port just before llama's pod failed", s.askWho},
		{"One link flaps, its peers retransmit, and mistral fails", s.breakLink},
		{"Any other exporter gets the same story. These are the file exporter's records", s.showEvents},
		{"We ask what hurt mistral", s.diagnose},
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
	s.ports = map[[2]int]*simnic.NIC{}
	for node := 1; node <= nodeCount; node++ {
		var nics []lab.NIC
		played := simnic.NewNode()
		for rail, mac := range macsOf(node) {
			name := fmt.Sprint("rail", rail)
			s.ports[[2]int{node, rail}] = played.Add(name, simnic.MLX5())
			nics = append(nics, lab.NIC{
				Name: name, MAC: mac, RDMADevice: fmt.Sprint("mlx5_", rail), Link: "up", LLDP: lab.Heard(fmt.Sprint("leaf-", rail+1), fmt.Sprintf("Ethernet%d/1", node)),
			})
		}
		s.agents.Go(func() error {
			return lab.WatchPorts(ctx, played, func(ctx context.Context, report *porthealth.Report) error {
				return s.cluster.SetPortHealth(ctx, namespace, nodeName(node), report)
			})
		})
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
	// A job's start is rounded down to a second, and would else fall before the time that the history knows.
	time.Sleep(2 * time.Second)
	return err
}

// submit makes a job the one that the story follows, and gives its pods.
func (s *story) submit(ctx context.Context, name string, retries int32) (_ []*corev1.Pod, err error) {
	job := lab.NewJob(name, podCount)
	job.Spec.BackoffLimit = &retries
	if s.job, err = s.cluster.Client.BatchV1().Jobs(namespace).Create(ctx, job, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	s.running = map[int]*corev1.Pod{}
	return s.cluster.WaitForNewPods(ctx, s.job, podCount)
}

func (s *story) startJob(ctx context.Context) error {
	pods, err := s.submit(ctx, "llama", 1)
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
	pods, err := s.submit(ctx, "mistral", 0)
	if err != nil {
		return err
	}
	for i, pod := range pods {
		if err := s.run(ctx, pod, i+1); err != nil {
			return err
		}
	}
	return s.showJob(ctx, cvsim.StateRunning, 1, 2, 3)
}

func (s *story) breakLink(ctx context.Context) error {
	note("The NICs' counters are played, and the agent's own code reads them every 10 s ...")
	time.Sleep(porthealth.SampleInterval)
	for range 3 {
		s.ports[[2]int{2, 0}].Count(simnic.LinkLosses, 1)
		for _, peer := range []int{1, 3} {
			s.ports[[2]int{peer, 0}].Count(simnic.Retransmits, 4000)
		}
		time.Sleep(3 * time.Second)
	}
	for _, node := range []int{3, 1, 2} {
		if err := s.kubelet.Fail(ctx, s.running[node]); err != nil {
			return err
		}
	}
	return s.showJob(ctx, cvsim.StateFailed, 1, 2, 3)
}

func (s *story) showEvents(ctx context.Context) error {
	note("A node reports on its ports at most once a minute ...")
	return s.collector.WaitFor(ctx, func(context.Context) error {
		events, err := s.collector.Events()
		if err != nil || !slices.ContainsFunc(events, func(e lab.Event) bool { return strings.Contains(e.Body, "the link went down") }) {
			return errors.Join(err, errors.New("the file lacks the fault"))
		}
		printEvents(events)
		return nil
	})
}

func (s *story) askWho(ctx context.Context) error {
	return s.ask(ctx, `default/llama .* completed .*\n$`, "who", "leaf-1:Et2/1", "--at", s.beforeFailure.UTC().Format(time.TimeOnly))
}

func (s *story) diagnose(ctx context.Context) error {
	return s.ask(ctx, `(?s)1 suspect .*gpu-2/rail0 on leaf-1:Ethernet2/1\s+The link went down 3 times.*Clean: 5 other ports`, "diagnose", "mistral")
}

// ask waits until the answer matches the pattern, and prints it.
func (s *story) ask(ctx context.Context, pattern string, args ...string) error {
	return s.collector.WaitFor(ctx, func(ctx context.Context) error {
		answer, err := s.collector.Fabricctl(ctx, args...)
		if err != nil || !regexp.MustCompile(pattern).MatchString(answer) {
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
