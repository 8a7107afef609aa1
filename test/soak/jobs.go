package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// controllerBackOff is how long the Job controller waits before it replaces a pod.
const controllerBackOff = 10 * time.Second

var errTimeUp = errors.New("the soak is over")

// jobPlayer takes one Job through a random life, as its user and its kubelets, and notes the truth.
type jobPlayer struct {
	cluster *lab.Cluster
	random  *rand.Rand
	number  int
	end     time.Time

	job      *batchv1.Job
	running  []*corev1.Pod
	podCount int
	truth    jobTruth
}

type step func(context.Context) error

func (p *jobPlayer) play(ctx context.Context) error {
	for _, step := range p.plan() {
		if err := step(ctx); errors.Is(err, errTimeUp) {
			break
		} else if err != nil {
			return fmt.Errorf("playing job %d: %w", p.number, err)
		}
	}
	return nil
}

func (p *jobPlayer) plan() []step {
	p.job = lab.NewJob(fmt.Sprintf("job-%d", p.number), 2+p.random.Int32N(2))
	p.job.Spec.BackoffLimit = new(int32(0))
	steps := []step{p.create, p.beginRun, p.work}
	switch p.random.IntN(4) {
	case 0:
		p.job.Spec.BackoffLimit = new(int32(1))
		steps = append(steps, p.replacePod, p.work)
	case 1:
		steps = append(steps, p.suspendAndResume, p.beginRun, p.work)
	}
	if ttl := p.random.Int32N(3); ttl < 2 {
		p.job.Spec.TTLSecondsAfterFinished = new(10 * ttl)
	}
	return append(steps, []step{p.complete, p.complete, p.fail, p.cancel}[p.random.IntN(4)])
}

func (p *jobPlayer) run() *runTruth { return p.truth.runs[len(p.truth.runs)-1] }

func (p *jobPlayer) create(ctx context.Context) error {
	job, err := p.cluster.Client.BatchV1().Jobs(namespace).Create(ctx, p.job, metav1.CreateOptions{})
	if err == nil {
		p.job, p.truth.uid, p.truth.name = job, string(job.UID), job.Name
	}
	return err
}

func (p *jobPlayer) beginRun(ctx context.Context) error {
	p.truth.runs = append(p.truth.runs, &runTruth{state: cvsim.StateRunning})
	p.running = nil
	return p.runPods(ctx, int(*p.job.Spec.Parallelism))
}

func (p *jobPlayer) runPods(ctx context.Context, count int) error {
	pods, err := p.cluster.WaitForNewPods(ctx, p.job, count)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		p.podCount++
		truth := podTruth{mac: madeUpMAC(p.number, p.podCount), starting: time.Now()}
		if err := p.cluster.Kubelet().Run(ctx, pod, fmt.Sprintf("worker-%d", p.podCount), truth.mac); err != nil {
			return err
		}
		truth.visible.from = time.Now()
		p.run().pods = append(p.run().pods, truth)
	}
	p.running = append(p.running, pods...)
	return nil
}

func (p *jobPlayer) work(ctx context.Context) error {
	if !pause(ctx, seconds(p.random, 1.5, 25), p.end) {
		return errTimeUp
	}
	return nil
}

func (p *jobPlayer) replacePod(ctx context.Context) error {
	pod := p.running[0]
	p.running, p.run().pods[0].visible.until = p.running[1:], time.Now()
	if err := p.cluster.Client.CoreV1().Pods(namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	if err := p.cluster.Kubelet().FinishDeletion(ctx, pod); err != nil {
		return err
	}
	pause(ctx, controllerBackOff, p.end)
	return p.runPods(ctx, 1)
}

func (p *jobPlayer) suspendAndResume(ctx context.Context) error {
	p.run().stop(cvsim.StateCancelled, 0)
	if err := p.setSuspended(ctx, true); err != nil {
		return err
	}
	if err := p.finishDeletions(ctx, p.running); err != nil {
		return err
	}
	if err := p.waitUntil(ctx, batchv1.JobSuspended); err != nil {
		return err
	}
	pause(ctx, seconds(p.random, 0, 8), p.end)
	return p.setSuspended(ctx, false)
}

func (p *jobPlayer) setSuspended(ctx context.Context, suspended bool) error {
	patch := fmt.Appendf(nil, `{"spec": {"suspend": %t}}`, suspended)
	_, err := p.cluster.Client.BatchV1().Jobs(namespace).Patch(ctx, p.job.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (p *jobPlayer) complete(ctx context.Context) error {
	return p.finish(ctx, cvsim.StateCompleted, batchv1.JobComplete, func() (err error) {
		for _, pod := range p.running {
			err = errors.Join(err, p.cluster.Kubelet().Succeed(ctx, pod))
		}
		return err
	})
}

func (p *jobPlayer) fail(ctx context.Context) error {
	return p.finish(ctx, cvsim.StateFailed, batchv1.JobFailed, func() error {
		if err := p.cluster.Kubelet().Fail(ctx, p.running[0]); err != nil {
			return err
		}
		return p.finishDeletions(ctx, p.running[1:])
	})
}

// finish gives the Job an outcome. It is then removed by its TTL, or by its user.
func (p *jobPlayer) finish(ctx context.Context, state string, condition batchv1.JobConditionType, endPods func() error) error {
	run, ttl := p.run(), p.job.Spec.TTLSecondsAfterFinished
	stays := seconds(p.random, 1, 40)
	if ttl != nil {
		// The TTL counts from a time that is rounded down to a second.
		stays = max(time.Duration(*ttl-1)*time.Second, 0)
	}
	run.stop(state, stays)
	if state == cvsim.StateFailed {
		// The controller deletes the pods that have not failed.
		for i := len(run.pods) - len(p.running) + 1; i < len(run.pods); i++ {
			run.pods[i].visible.until = run.stopping
		}
	}
	if err := endPods(); err != nil {
		return err
	}
	if err := p.waitUntil(ctx, condition); err != nil {
		return err
	}
	run.outcome = stretch{from: time.Now(), until: run.stopping.Add(stays)}
	if ttl != nil {
		return nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(stays):
	}
	return p.deleteJob(ctx)
}

func (p *jobPlayer) cancel(ctx context.Context) error {
	p.run().stop(cvsim.StateCancelled, 0)
	if err := p.deleteJob(ctx); err != nil {
		return err
	}
	return p.finishDeletions(ctx, p.running)
}

func (p *jobPlayer) deleteJob(ctx context.Context) error {
	return p.cluster.Client.BatchV1().Jobs(namespace).Delete(ctx, p.job.Name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (p *jobPlayer) finishDeletions(ctx context.Context, pods []*corev1.Pod) (err error) {
	for _, pod := range pods {
		err = errors.Join(err, p.cluster.Kubelet().FinishDeletion(ctx, pod))
	}
	return err
}

// waitUntil takes a Job that is gone to have had the condition, since only its TTL can have removed it.
func (p *jobPlayer) waitUntil(ctx context.Context, condition batchv1.JobConditionType) error {
	return lab.WaitFor(ctx, func(ctx context.Context) error {
		err := p.cluster.CheckJobCondition(ctx, namespace, p.job.Name, condition)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}
