package jobhistoryexporter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// batchJob gives a job on gpu-1 that has no namespace and no pods. Its id is its number and "@lab".
func batchJob(number, name string, start int, aliases ...string) testJob {
	return testJob{
		ID: number + "@lab", State: record.Running, Start: minute(start), Nodes: []string{gpu(1)}, HostNetwork: true,
		Workload: record.Workload{UID: number + "@lab", Name: name, Kind: record.Kind{Name: "SlurmJob"}, Queue: "gpu", User: "ada", Account: "vision", Aliases: aliases},
	}
}

func (j testJob) on(node int) record.Holding {
	return record.Holding{ID: j.ID + gpu(node), Node: gpu(node), Start: j.Start, NICs: record.PackNICs(record.HeldNIC{Network: record.HostNetwork})}
}

func (r *rig) candidates(name string, at time.Time) []string {
	r.t.Helper()
	_, err := r.Job(r.t.Context(), fabricapi.Query{Name: name, At: at})
	return requireCode(r.t, err, fabricapi.Ambiguous)
}

func TestAJobIsFoundByItsAliasesAndItsShortName(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		first, second := batchJob("7", "Train@gpu", 1, "7"), batchJob("7", "Train@gpu", 3, "7")
		second.ID += "-2"
		r.send(first.finished(2, 2), second.started(3))
		for _, j := range []testJob{
			batchJob("4", "sweep@gpu", 3, "3_1", "4", "3"), batchJob("3", "sweep@gpu", 3, "3_2", "3"),
			batchJob("5", "mix@gpu", 3, "5+0", "5"), batchJob("6", "mix@cpu", 3, "5+1", "6", "5"),
			batchJob("8", "/my runs/a@b@gpu", 3, "8"),
		} {
			r.send(j.started(3))
		}

		for name, want := range map[string]string{
			"7": "7@lab-2", "train": "7@lab-2", "train@gpu": "7@lab-2", "7@lab": "7@lab", "3_1": "4@lab", "4": "4@lab", "3@lab": "3@lab",
			"5+1": "6@lab", "5 1": "6@lab", "mix@cpu": "6@lab", "/my runs/a@b@gpu": "8@lab", "/my runs/a@b": "8@lab",
		} {
			assert.Equal(t, want, r.job(name, time.Time{}).Run.ID, name)
		}
		assert.Equal(t, "7@lab", r.job("7", minute(1)).Run.ID)
		assert.Len(t, r.job("7", time.Time{}).Runs, 2)
		assert.Len(t, r.job("3_1", time.Time{}).Runs, 1, "another task is no run of it")
		for name, want := range map[string][]string{"3": {"3_1", "3_2"}, "sweep": {"3_1", "3_2"}, "5": {"5+0", "5+1"}, "mix": {"mix@cpu", "mix@gpu"}} {
			assert.Equal(t, want, r.candidates(name, time.Time{}), name)
		}
		_, err := r.Job(t.Context(), fabricapi.Query{Name: "/my runs/a"})
		requireCode(t, err, fabricapi.NotFound)

		for _, name := range []string{"7", "train"} {
			subjects, err := r.Find(t.Context(), fabricapi.ParseName(name))
			require.NoError(t, err)
			assert.Equal(t, []fabricapi.Subject{{Type: fabricapi.SubjectJob, Kind: "SlurmJob", Name: "Train@gpu", UID: "7@lab", Alias: "7", RunID: "7@lab-2"}}, subjects)
		}
	})
}

func TestANameMeansTheLatestJobUnlessOthersRanBesideIt(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(batchJob("1", "wrap@gpu", 0, "1").finished(3, 3), batchJob("2", "wrap@gpu", 1, "2").finished(4, 4), batchJob("3", "wrap@gpu", 6, "3").finished(7, 7))
		assert.Equal(t, "3@lab", r.job("wrap", time.Time{}).Run.ID)
		assert.Equal(t, "1@lab", r.job("wrap", minute(0)).Run.ID)
		assert.Equal(t, []string{"1", "2"}, r.candidates("wrap", minute(2)))
		assert.Equal(t, []string{"1", "2"}, r.candidates("wrap", minute(5)))
	})
}

func TestCandidatesOfSeveralClustersCanBeAsked(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		west, east := batchJob("7", "train@gpu", 1, "7"), batchJob("7", "train@gpu", 1, "7")
		east.ID, east.UID = "7@other", "7@other"
		r.send(append(in("west", west.started(1)), in("east", east.started(1))...)...)
		for name, want := range map[string][]string{"7": {"7@lab@west", "7@other@east"}, "train": {"train@gpu@east", "train@gpu@west"}} {
			require.Equal(t, want, r.candidates(name, time.Time{}))
			assert.NotEqual(t, r.job(want[0], time.Time{}).Run.ID, r.job(want[1], time.Time{}).Run.ID)
		}
		assert.Equal(t, "7@other", r.job("7@east", time.Time{}).Run.ID)
	})
}

func TestAliasesGoWithTheirRun(t *testing.T) {
	withRig(t, settings{"retention": "1h"}, func(t *testing.T, r *rig) {
		job := batchJob("4", "sweep@gpu", 1, "3_1", "4", "3", "3")
		r.send(job.started(1), job.finished(2, 2))
		assert.Equal(t, 3, r.rows("aliases"))
		sleepUntil(minute(130))
		assert.Zero(t, r.rows("aliases"))
	})
}

func TestJobsAreNarrowedByQueueUserAndAccount(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		other := batchJob("8", "test@cpu", 1, "8")
		other.Queue, other.User, other.Account = "cpu", "bob", "speech"
		r.send(batchJob("7", "train@gpu", 1, "7").started(1), other.started(1))
		for _, query := range []fabricapi.Query{{Queue: "cpu"}, {User: "bob"}, {Account: "speech"}} {
			assert.Equal(t, []fabricapi.Run{{
				ID: "8@lab", Name: "test@cpu", Kind: "SlurmJob", Queue: "cpu", User: "bob", Account: "speech", Aliases: []string{"8"},
				State: "running", Start: minute(1), Nodes: 1,
			}}, r.jobs(query).Runs)
		}
	})
}

func TestAHoldingWithoutAPodNeedsCoverageLikeAnyOther(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, job := newSender(r), batchJob("7", "train@gpu", 1, "7")
		s.send(nodeAt(0, 1), job.holdings(1, job.on(1)), job.started(1))
		s.runUntil(2)
		holdings := r.who("leaf-0:Et1/1", time.Time{}).Holders[0].Holdings
		assert.Equal(t, []fabricapi.Holding{{Node: "gpu-1", NIC: "rail0", Switch: "leaf-0" + domain, SwitchPort: "Ethernet1/1", Inferred: true, From: minute(1)}}, holdings)
		_, err := r.Who(t.Context(), fabricapi.Query{Name: job.on(1).ID})
		assert.ErrorContains(t, err, "the history has no node or switch ")

		sleepUntil(minute(5))
		assert.True(t, r.who("leaf-0:Et1/1", time.Time{}).Holders[0].Holdings[0].Approximate)
	})
}

func TestADiagnosisNamesTheNodeThatAJobWithoutPodsLeft(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, job := newSender(r), batchJob("7", "train@gpu", 0, "7")
		s.send(nodeAt(0, 1), nodeAt(0, 2), nodeAt(0, 3), job.holdings(0, job.on(1), job.on(2), job.on(3)), job.started(0))
		s.send(job.holdings(5, ended(job.on(1), 5)), job.holdings(20, ended(job.on(2), 20)))
		s.runUntil(30)
		retransmits := porthealth.Episode{Port: "rail0", Kind: porthealth.Retransmits, Since: minute(20), Until: minute(21), Amount: 100, Threshold: 10}
		r.send(reportAt(30, 1, flap("rail0", 4, 5, false)), reportAt(30, 3, retransmits))

		got, clock := r.diagnose("7"), func(at time.Time) string { return at.Format("04") }
		require.Len(t, got.Suspects, 1)
		assert.Contains(t, got.Suspects[0].Evidence(got.Run, clock), "That began 1m0s before the job left gpu-1.")
		assert.Contains(t, got.Notes(clock), "RDMA retransmits on 1 port, from 20: a symptom, as the job had left gpu-2.")
	})
}

func TestAHugeArrayIsNotReadWholeAndHidesNoOtherCluster(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		aliased := func(cluster string, start int, aliases ...string) record.Event {
			job := newJob(aliases[0], start).holding(pf(1, 0))
			job.Namespace, job.Name, job.Aliases = "", "train", aliases
			return in(cluster, job.started(1))[0]
		}
		events := []record.Event{aliased("east", 0, "3")}
		for task := range 1100 {
			events = append(events, aliased("west", 1, fmt.Sprint("3_", task), "3"))
		}
		sleepUntil(minute(1))
		r.consume(events...)
		_, err := r.Job(t.Context(), fabricapi.Query{Name: "3"})
		assert.ErrorContains(t, err, "fits more than 100 names")
		assert.Equal(t, "id-3", r.job("3@east", time.Time{}).Run.ID)
	})
}
