package slurm

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

var seeds = flag.Int("seeds", 3, "how many clusters churn, with faults and without")

const (
	churnTime = 40 * time.Minute
	// maxJobID is so low that ids wrap round many times.
	maxJobID  = 25
	minJobAge = 300 * time.Second
)

// trueRun is what the test made happen.
type trueRun struct {
	name       string
	nodes      []string
	start, end time.Time
	reason     string
}

// label tells runs apart without their ids, whose numbers leave out the runs that no poll saw.
func label(name string, start time.Time) string { return fmt.Sprint(name, " ", start.Unix()) }

// churn is a cluster of short jobs.
type churn struct {
	played
	random *rand.Rand
	lastID int
	runs   []*trueRun
	open   map[*playedJob]*trueRun
	uses   []use
}

func TestChurn(t *testing.T) {
	for seed := range 2 * *seeds {
		faulty := seed%2 == 1
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				c := &churn{played: played{old: seed%4 >= 2}, random: rand.New(rand.NewPCG(uint64(seed), 0)), open: map[*playedJob]*trueRun{}}
				for i := range 6 {
					c.nodes = append(c.nodes, playedNode{Name: fmt.Sprint("gpu", i)})
				}
				s := newSite(t, c, "")
				s.label = func(run fabricapi.Run) string { return label(run.Name, run.Start) }
				began := time.Now()
				c.live(s, faulty)

				exact := s.judgeHistory(c.uses, began, began.Add(churnTime), 13*time.Second, time.Second)
				reported := c.judgeCloudVision(s, faulty)
				t.Logf("%d of %d runs were reported, and %.0f%% of the answers had no doubt", reported, len(c.runs), 100*exact)
				assert.Greater(t, exact, map[bool]float64{false: 0.75, true: 0.3}[faulty])
				assert.Greater(t, reported, len(c.runs)/2)
			})
		})
	}
}

// live runs the cluster until all jobs have ended. With faulty set, one trouble follows another.
func (c *churn) live(s *site, faulty bool) {
	var refusing atomic.Bool
	s.BeforeProcessor = func(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
		if refusing.Load() {
			return errors.New("refused")
		}
		return next.ConsumeLogs(ctx, logs)
	}
	troubles := []func(on bool){
		func(on bool) {
			c.change(func() { c.status = map[bool]int{true: http.StatusNetworkAuthenticationRequired}[on] })
		},
		func(on bool) { c.change(func() { c.status = map[bool]int{true: http.StatusBadGateway}[on] }) },
		func(on bool) { map[bool]func(){true: s.stop, false: s.start}[on]() },
		refusing.Store,
	}
	s.start()
	time.Sleep(time.Second / 2)
	var trouble func(bool)
	for end := time.Now().Add(churnTime); time.Now().Before(end) || len(c.jobs) > 0 || trouble != nil; time.Sleep(time.Second) {
		c.change(func() { c.step(time.Now().Before(end)) })
		if trouble != nil && c.random.IntN(90) == 0 {
			trouble(false)
			trouble = nil
		} else if trouble == nil && faulty && c.random.IntN(150) == 0 {
			trouble = troubles[c.random.IntN(len(troubles))]
			trouble(true)
		}
	}
	time.Sleep(time.Minute)
}

func (c *churn) step(submitting bool) {
	chance := func(seconds int) bool { return c.random.IntN(seconds) == 0 }
	if id := c.lastID%maxJobID + 1; submitting && chance(20) && !slices.ContainsFunc(c.jobs, func(j *playedJob) bool { return j.id == id }) {
		c.jobs = append(c.jobs, &playedJob{id: id, name: fmt.Sprint("job", time.Now().Unix()), partition: "gpu", state: "PENDING", submit: time.Now()})
		c.lastID++
	}
	for _, j := range slices.Clone(c.jobs) {
		switch {
		case j.cleaning != nil && chance(4):
			if j.cleaning = j.cleaning[1:]; len(j.cleaning) == 0 {
				j.clean()
			}
		case j.cleaning != nil:
		case j.state == "PENDING" && chance(5):
			c.begin(j)
		case j.allocated() && chance(70):
			j.finish([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}[c.random.IntN(4)])
			c.end(j, j.state)
		case j.allocated() && chance(300):
			j.requeue()
			c.end(j, "REQUEUED")
		case j.allocated() && chance(100):
			j.state = map[string]string{"RUNNING": "SUSPENDED", "SUSPENDED": "RUNNING"}[j.state]
		case j.allocated() && len(j.nodes) > 1 && j.resize.IsZero() && chance(200):
			c.letGo(j, j.nodes[:1])
			j.nodes, j.resize = j.nodes[1:], time.Now()
		case j.state != "PENDING" && !j.allocated() && time.Since(j.end) > minJobAge:
			c.purge(j)
		}
	}
}

// begin lets jobs share nodes.
func (c *churn) begin(j *playedJob) {
	var nodes []string
	for _, i := range c.random.Perm(len(c.nodes))[:1+c.random.IntN(3)] {
		nodes = append(nodes, c.nodes[i].Name)
	}
	j.run(nodes...)
	c.open[j] = &trueRun{name: j.name + "@gpu", nodes: nodes, start: time.Now()}
	c.runs = append(c.runs, c.open[j])
}

func (c *churn) end(j *playedJob, reason string) {
	c.open[j].end, c.open[j].reason = time.Now(), reason
	c.letGo(j, j.nodes)
}

func (c *churn) letGo(j *playedJob, nodes []string) {
	for _, node := range nodes {
		c.uses = append(c.uses, use{label(c.open[j].name, c.open[j].start), node, c.open[j].start, time.Now()})
	}
}

// judgeCloudVision gives the number of runs that CloudVision has.
func (c *churn) judgeCloudVision(s *site, faulty bool) int {
	t, unreported := s.t, map[string]*trueRun{}
	for _, run := range c.runs {
		unreported[label(run.name, run.start)] = run
	}
	for id, got := range s.cloudVision.Jobs() {
		want, reason := unreported[label(got.Name, got.Start)], s.finish(id).Reason
		if !assert.NotNil(t, want, "%s is no run, or is there twice", id) {
			continue
		}
		delete(unreported, label(got.Name, got.Start))
		assert.True(t, got.Final(), id)
		assert.Subset(t, want.nodes, got.Nodes, id)
		switch {
		case faulty && reason == record.ReasonVanished:
		case want.reason == "REQUEUED":
			assert.Equal(t, want.reason, reason, id)
			assert.False(t, got.End.Before(want.end.Truncate(time.Second)), id)
		default:
			assert.Equal(t, want.reason, reason, id)
			assert.Equal(t, strings.Replace("JOB_STATE_"+want.reason, "TIMEOUT", "FAILED", 1), got.State, id)
			assert.WithinDuration(t, want.end, got.End, time.Second, id)
		}
	}
	for _, run := range unreported {
		assert.True(t, faulty || run.reason == "REQUEUED" && run.end.Sub(run.start) < 15*time.Second, "%+v was missed", run)
	}
	return len(c.runs) - len(unreported)
}
