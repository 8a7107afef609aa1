package history_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

var seedFlag = flag.Uint64("seed", 1, "chooses the churn's jobs and questions")

const (
	churnNodes    = 3
	pastQuestions = 1000
	// presentEvery is the time between questions about the present.
	presentEvery = 200 * time.Millisecond
)

func TestChurnWithNoFault(t *testing.T) {
	c := startChurn(prepare(t))
	past, present := c.run(35 * time.Second)
	assert.GreaterOrEqual(t, past.shareRight(), 0.99)
	assert.GreaterOrEqual(t, present.shareRight(), 0.99)
}

func TestChurnUnderFaults(t *testing.T) {
	const apart, lasting = 14 * time.Second, 4 * time.Second
	s := prepare(t)
	faults := []fault{s.kill(), s.stop(), s.cutOff()}
	if onPostgres {
		faults = append(faults, s.crashDatabase())
		// The successor of a killed collector waits this long.
		s.configure("extensions::postgres_storage::lease_duration: 4s")
	}
	c := startChurn(s)
	c.faulty = true
	var last time.Duration
	for _, f := range faults {
		last += apart
		c.plan(last, f.strike)
		c.plan(last+lasting, f.mend)
	}
	past, _ := c.run(last + 2*lasting)
	assert.GreaterOrEqual(t, past.shareRight(), 0.2, "doubt is no way out")
}

// churn hands a few VFs from one short job to the next. All its steps are planned first, so the seed alone decides them.
type churn struct {
	*scene
	random *rand.Rand
	vfs    []vf
	faulty bool

	steps   []step
	truth   truth
	replies []reply
}

type step struct {
	after time.Duration
	take  func()
}

// reply is an answer about the present, which is judged once it is clear what came next.
type reply struct {
	question question
	asked    edge
	answer   *fabricapi.Holders
}

func startChurn(s *scene) *churn {
	s.t.Helper()
	// The job events come as late as they do in production.
	vfs := s.startOn(churnNodes, "processors::lifecycle::stability_delay: 10s")
	return &churn{scene: s, random: rand.New(rand.NewPCG(*seedFlag, 0)), vfs: vfs}
}

func (c *churn) plan(after time.Duration, take func()) { c.steps = append(c.steps, step{after, take}) }

// seconds gives a random time between two numbers of them.
func (c *churn) seconds(least, most float64) time.Duration {
	return time.Duration((least + c.random.Float64()*(most-least)) * float64(time.Second))
}

// run starts jobs for so long, lets them end, and expects that no answer is confidently wrong.
func (c *churn) run(length time.Duration) (past, present *tally) {
	c.planJobs(length)
	for after := time.Duration(0); after < length; after += presentEvery {
		q := c.question()
		c.plan(after, func() { c.askAboutPresent(q) })
	}
	slices.SortStableFunc(c.steps, func(a, b step) int { return cmp.Compare(a.after, b.after) })

	began := time.Now()
	for _, step := range c.steps {
		time.Sleep(time.Until(began.Add(step.after)))
		step.take()
	}
	ended := time.Now()
	require.NoError(c.t, c.Collector.WaitUntilKnown(c.t.Context()))
	c.waitUntilConfirmed(time.Now())

	past, present = c.judgePast(began, ended), c.judgePresent()
	c.t.Logf("Seed %d, %d pods. The past: %s. The present: %s.", *seedFlag, len(c.truth), past, present)
	if wrong := slices.Concat(past.wrong, present.wrong); len(wrong) > 0 {
		c.t.Errorf("%d answers are confidently wrong, such as:\n%s", len(wrong), strings.Join(wrong[:min(len(wrong), 20)], "\n"))
	}
	return past, present
}

func (c *churn) planJobs(length time.Duration) {
	free := map[vf]time.Duration{}
	for _, v := range c.vfs {
		free[v] = c.seconds(0, 5)
	}
	for n := 0; ; n++ {
		vfs := slices.SortedStableFunc(slices.Values(c.vfs), func(a, b vf) int { return cmp.Compare(free[a], free[b]) })[:1+c.random.IntN(2)]
		if free[vfs[0]] > length {
			return
		}
		var job *batchv1.Job
		name, pods := fmt.Sprint("job-", n), make([]*corev1.Pod, len(vfs))
		c.plan(free[vfs[0]], func() {
			job = c.newJob(name, len(vfs))
			for _, pod := range pods {
				c.AddPod(job, pod.Name)
			}
		})
		var last time.Duration
		for i, v := range vfs {
			pods[i] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: fmt.Sprint(name, "-", i)}}
			end := c.planPod(name, pods[i], v, free[v])
			// Half of the time, the next pod gets the VF at once.
			last, free[v] = max(last, end), end+max(0, c.seconds(-5, 5))
		}
		if c.random.IntN(3) == 0 {
			c.plan(last, func() { c.Delete(job, metav1.DeletePropagationBackground) })
		} else {
			c.plan(last, func() { c.complete(job) })
		}
	}
}

// planPod takes a pod that will exist by then, of which it needs only the name, and gives the time of its end.
func (c *churn) planPod(job string, pod *corev1.Pod, v vf, begin time.Duration) time.Duration {
	held := &tenure{job: job, vf: v}
	c.truth = append(c.truth, held)
	c.plan(begin, func() {
		held.begin = timed(func() {
			c.attach(pod, v.node(), lab.NetworkStatus(v.mac()))
			c.update(pod, func(pod *corev1.Pod) {
				pod.Status.Conditions = append(pod.Status.Conditions,
					corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
			})
		})
	})
	start := begin + max(0, c.seconds(-3, 3))
	c.plan(start, func() { c.startContainers(pod) })

	end, stop := start+c.seconds(4, 9), func() { c.Succeed(pod) }
	switch c.random.IntN(6) {
	case 0:
		stop = func() { c.Fail(pod) }
	case 1:
		stop = func() { c.deleteWithGrace(pod, 0) }
	case 2:
		c.plan(end-c.seconds(0, 4), func() { c.deleteWithGrace(pod, 3600) })
		stop = func() { c.FinishDeletion(pod) }
	}
	c.plan(end, func() { held.end = timed(stop) })
	return end
}

func (c *churn) question() question {
	names := []func(vf) string{vf.mac, vf.name, vf.pf, vf.port, vf.node}
	nameOf := names[c.random.IntN(len(names))]
	q := question{name: nameOf(c.vfs[c.random.IntN(len(c.vfs))])}
	for _, v := range c.vfs {
		if nameOf(v) == q.name {
			q.vfs = append(q.vfs, v)
		}
	}
	return q
}

func (c *churn) askAboutPresent(q question) {
	ctx := c.t.Context()
	if c.faulty {
		// A question that hangs would hold up the churn.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, presentEvery)
		defer cancel()
	}
	r := reply{question: q}
	var err error
	r.asked = timed(func() { r.answer, err = c.Collector.API().Who(ctx, fabricapi.Query{Name: q.name}) })
	if err == nil {
		c.replies = append(c.replies, r)
	} else if !c.faulty {
		require.NoError(c.t, err)
	}
}

func (c *churn) judgePresent() *tally {
	verdicts := &tally{}
	for _, r := range c.replies {
		from := r.asked.from
		// A fault can hold a record up. The answer then says until when it is confirmed, and is held only to that.
		if c.faulty && !r.answer.ConfirmedUntil.IsZero() && r.answer.ConfirmedUntil.Before(from) {
			from = r.answer.ConfirmedUntil
		}
		if want, plain := c.truth.during(r.question, from, r.asked.until); plain {
			verdicts.judge(r.question, want, r.answer)
		}
	}
	require.NotZero(c.t, verdicts.total(), "no answer about the present could be judged")
	return verdicts
}

func (c *churn) judgePast(began, ended time.Time) *tally {
	verdicts := &tally{}
	for verdicts.total() < pastQuestions {
		q, at := c.question(), began.Add(c.seconds(0, ended.Sub(began).Seconds()))
		if want, plain := c.truth.during(q, at, at); plain {
			verdicts.judge(q, want, c.who(q.name, at))
		}
	}
	return verdicts
}
