package released

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// The built collector runs on the real clock, by which the stored data only grows older.
const keepForEver = `
exporters::job_history::retention: 876000h
processors::lifecycle::retention: 876000h`

func TestHistoryInSQLite(t *testing.T) {
	u := prepareHistoryUpgrade(t, "history")
	u.unpackStorage()
	u.run()
}

// historyUpgrade is the built collector, on a history that makeHistory wrote.
type historyUpgrade struct {
	*cluster
	folder      string
	snapshot    snapshot
	answers     []answer
	collector   *lab.Collector
	cloudVision *cvsim.Server
}

func prepareHistoryUpgrade(t *testing.T, state string) *historyUpgrade {
	t.Helper()
	suite.Checkout(t)
	u := &historyUpgrade{folder: filepath.Join("testdata", "dd088c7", state)}
	u.snapshot = readJSON[snapshot](t, filepath.Join(u.folder, snapshotFile))
	u.answers = readJSON[[]answer](t, filepath.Join(u.folder, answersFile))
	u.cluster, u.cloudVision = restoreCluster(t, u.snapshot), restoreCloudVision(t, u.snapshot)

	listener, err := u.cloudVision.Listen(cvsim.Loopback, filepath.Join(t.TempDir(), "ca.crt"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	u.collector, err = lab.NewCollector(t.Context(), lab.CollectorOptions{
		Config: shippedConfig("dd088c7"), NoEvents: true,
		Overrides:  []string{keepForEver, steadyEndpoint(t, listener), "processors::lifecycle::stability_delay: 1s"},
		Kubeconfig: serveOnLoopback(t, u.api), Endpoint: listener.URL, CAFile: listener.CAFile, Token: pipeline.Token, Location: lab.Location,
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() && u.collector.Process != nil {
			t.Logf("The collector's log:\n%s", u.collector.Log())
		}
		u.collector.Close()
	})
	return u
}

// serveOnLoopback gives a kubeconfig with which another process reaches the simulator.
func serveOnLoopback(t *testing.T, api *apisim.Server) string {
	t.Helper()
	apisim.SetKubeconfig(t)
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	require.NoError(t, err)
	var proxy *lab.APIProxy
	require.NoError(t, api.Connect(func() error {
		proxy, err = lab.StartAPIProxy(t.Context(), config, nil)
		return err
	}))
	t.Cleanup(proxy.Close)
	return proxy.Kubeconfig
}

func (u *historyUpgrade) unpackStorage() {
	u.t.Helper()
	require.NoError(u.t, os.Mkdir(u.collector.StorageDir(), 0o700))
	for _, file := range append(stateFiles(), historyFile) {
		unpack(u.t, filepath.Join(u.folder, file+".gz"), filepath.Join(u.collector.StorageDir(), file))
	}
}

// run takes over from the release, and follows the jobs that were in flight.
func (u *historyUpgrade) run(overrides ...string) {
	t, oldCalls := u.t, len(u.cloudVision.Calls())
	u.collector.Options.Overrides = append(u.collector.Options.Overrides, overrides...)
	ended := u.snapshot.Time.Truncate(time.Second).Add(4 * time.Second)
	u.complete("ending", ended)
	u.remove("vanishing")

	u.start()
	u.waitForPresentWithout("ending", "vanishing")
	u.waitForState("ending", "completed")
	u.waitForState("vanishing", "cancelled")
	u.expectOldAnswers()
	u.expectNoTimeTwice(labtest.MAC(0x101), "running", "finished")

	// No collector ran then, but the pods' own times tell who held what.
	before, after := u.who("gpu-1/rail0v1", ended.Add(-2*time.Second)), u.who("gpu-1/rail0v1", ended.Add(2*time.Second))
	assert.False(t, before.Known || after.Known, "the time of the upgrade is known")
	assert.Equal(t, []string{"ending gpu-1/rail0v1 leaf-1:Ethernet1"}, lab.Holdings(before))
	assert.Empty(t, lab.Holdings(after))

	u.complete("running", time.Now())
	u.waitForPresentWithout("ending", "vanishing", "running")
	u.waitForState("running", "completed")

	// What the present build has made of the history must survive its own restart.
	require.NoError(t, u.collector.Terminate())
	u.start()
	u.waitForPresentWithout("ending", "vanishing", "running")
	u.expectOldAnswers()
	u.expectNoTimeTwice(labtest.MAC(0x101), "running", "finished")
	require.NoError(t, u.collector.Terminate())

	var calls []string
	for _, call := range u.cloudVision.Calls()[oldCalls:] {
		if assert.NotNil(t, call.Job, "no node has changed: %s", call) {
			calls = append(calls, call.Job.Name+" "+call.Job.State)
		}
	}
	assert.ElementsMatch(t, []string{"ending " + cvsim.StateCompleted, "vanishing " + cvsim.StateCancelled, "running " + cvsim.StateCompleted}, calls)
	assert.Empty(t, u.cloudVision.Violations())
	assert.NotContains(t, u.collector.Log(), "\terror\t")
}

func (u *historyUpgrade) start() {
	u.t.Helper()
	require.NoError(u.t, u.collector.Start(u.t.Context()))
	require.NoError(u.t, u.collector.WaitUntilKnown(u.t.Context()))
}

func (u *historyUpgrade) who(name string, at time.Time) *fabricapi.Holders {
	u.t.Helper()
	holders, err := u.collector.API().Who(u.t.Context(), fabricapi.Query{Name: name, At: at})
	require.NoError(u.t, err)
	return holders
}

func (u *historyUpgrade) expectOldAnswers() {
	u.t.Helper()
	for _, old := range u.answers {
		holders := u.who(old.Name, old.At)
		assert.True(u.t, holders.Known, "%s: %+v", old.Name, holders.Moment)
		assert.Equal(u.t, old.Holdings, lab.Holdings(holders), "%s at %s", old.Name, old.At)
	}
}

// waitForPresentWithout waits until the present is as the release last saw it, but for some jobs.
func (u *historyUpgrade) waitForPresentWithout(jobs ...string) {
	u.t.Helper()
	last := u.answers[len(u.answers)-1].At
	require.NoError(u.t, u.collector.WaitFor(u.t.Context(), func(context.Context) error {
		for _, old := range u.answers {
			if !old.At.Equal(last) {
				continue
			}
			want := slices.DeleteFunc(slices.Clone(old.Holdings), func(line string) bool { return slices.Contains(jobs, strings.Fields(line)[0]) })
			if now := u.who(old.Name, time.Time{}); !now.Known || !slices.Equal(want, lab.Holdings(now)) {
				return fmt.Errorf("%s has %q, not %q: %+v", old.Name, lab.Holdings(now), want, now.Moment)
			}
		}
		return nil
	}))
}

// waitForState waits until a job has its one run in a final state, and CloudVision has its end too.
func (u *historyUpgrade) waitForState(name, state string) {
	u.t.Helper()
	require.NoError(u.t, u.collector.WaitFor(u.t.Context(), func(ctx context.Context) error {
		job, err := u.collector.API().Job(ctx, fabricapi.Query{Name: name})
		require.NoError(u.t, err)
		require.Len(u.t, job.Runs, 1)
		if sent, _ := u.cloudVision.Job(job.Run.ID); job.Run.State != state || !sent.Final() {
			return fmt.Errorf("%s is %s, not %s, and CloudVision has %s", name, job.Run.State, state, sent.State)
		}
		return nil
	}))
}

// expectNoTimeTwice asks who ever had a NIC. What the release stored of a job and what its pod now shows must not both count.
func (u *historyUpgrade) expectNoTimeTwice(nic string, newestFirst ...string) {
	u.t.Helper()
	holders, err := u.collector.API().Who(u.t.Context(), fabricapi.Query{Name: nic, Since: u.answers[0].At})
	require.NoError(u.t, err)
	var names []string
	for _, holder := range holders.Holders {
		names = append(names, holder.Name)
		for i, later := range holder.Holdings[1:] {
			assert.Equal(u.t, holder.Holdings[i].Until, later.From, holder.Name)
		}
	}
	assert.Equal(u.t, newestFirst, names)
}
