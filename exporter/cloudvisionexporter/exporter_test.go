package cloudvisionexporter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func hostNetwork(job *record.Job) { job.HostNetwork = true }
func tenant(job *record.Job)      { job.Tenant = true }
func noNodes(job *record.Job)     { job.Nodes = nil }
func unresolved(job *record.Job)  { job.UnresolvedNICs = 2 }

func TestAJobsLife(t *testing.T) {
	for state, want := range map[record.State]string{
		record.Completed: cvsim.StateCompleted, record.Failed: cvsim.StateFailed, record.Cancelled: cvsim.StateCancelled,
	} {
		onFakeClock(t, nil, func(t *testing.T, r *rig) {
			r.send(running("a", 1, 1))
			job := cvsim.Job{ID: "a", Name: "train", Location: "west", State: cvsim.StateRunning, Start: at(0), Interfaces: []string{"02:00:00:00:00:00"}}
			assert.Equal(t, job, r.job("a"))

			finish := finished("a", 2, 2)
			finish.Job.State = state
			r.send(finish)
			job.State, job.End, job.Interfaces = want, at(2), []string{"02:00:00:00:00:00", "02:00:00:00:00:01"}
			assert.Equal(t, job, r.job("a"))
			assert.Equal(t, 2.0, r.metric("calls", "result", "delivered"))
			assert.Empty(t, r.logged(""))
			assert.Equal(t, 1, r.logs.FilterMessageSnippet(firstDelivery).Len())
		})
	}
}

func TestANodesLife(t *testing.T) {
	const name = "gpu 1&key.id=other#%2F+\n"
	for includeIPv6, wantIPs := range map[bool][]string{false: {"192.0.2.1"}, true: {"192.0.2.1", "2001:db8::1"}} {
		onFakeClock(t, settings{"include_ipv6": includeIPv6}, func(t *testing.T, r *rig) {
			r.send(inventory(name, 1, 2))
			assert.Equal(t, map[string]cvsim.Node{name: {ID: name, Hostname: name, Location: "west", Interfaces: []cvsim.Interface{
				{Name: "eth0", MAC: "02:00:00:00:00:00", IPs: wantIPs},
				{Name: "eth1", MAC: "02:00:00:00:00:01", IPs: []string{}},
			}}}, r.sim.Nodes())

			r.send(removed(name, 2), removed("never-seen", 2))
			r.send(inventory(name, 1, 2))
			assert.Empty(t, r.sim.Nodes())
			assert.Zero(t, r.metric("outbox_size"))

			r.send(inventory(name, 3, 1))
			assert.Len(t, r.sim.Nodes(), 1, "unlike a job, a node may come back")
		})
	}
}

func TestAllocation(t *testing.T) {
	for name, tc := range map[string]struct {
		allocation          string
		event               record.Event
		wantMACs, wantNodes int
		wantSkip            string
	}{
		"auto":                        {"auto", running("a", 1, 3), 3, 0, ""},
		"auto, host network":          {"auto", running("a", 1, 3, hostNetwork), 0, 2, ""},
		"auto, no NIC":                {"auto", running("a", 1, 0), 0, 0, "no_fabric_nic"},
		"auto, unresolved":            {"auto", running("a", 1, 0, unresolved), 0, 0, "unresolved_nics"},
		"auto, some unresolved":       {"auto", running("a", 1, 3, unresolved), 3, 0, ""},
		"auto, tenant with nodes":     {"auto", running("a", 1, 0, tenant), 0, 2, ""},
		"auto, tenant with MACs":      {"auto", running("a", 1, 3, tenant, noNodes), 3, 0, ""},
		"auto, tenant with both":      {"auto", running("a", 1, 3, tenant), 3, 0, ""},
		"interface, host network":     {"interface", running("a", 1, 0, hostNetwork), 0, 0, "no_fabric_nic"},
		"node":                        {"node", running("a", 1, 3), 0, 2, ""},
		"node, tenant with only MACs": {"node", running("a", 1, 3, tenant, noNodes), 0, 0, "no_nodes"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, settings{"allocation": tc.allocation}, func(t *testing.T, r *rig) {
				r.send(tc.event)
				r.send(stamped(at(2), tc.event))
				assert.Len(t, r.job("a").Interfaces, tc.wantMACs)
				assert.Len(t, r.job("a").Nodes, tc.wantNodes)
				if tc.wantSkip == "" {
					assert.Equal(t, tc.event.Job.Tenant, r.job("a").Type == cvsim.TypeTenant)
					return
				}
				assert.Zero(t, r.calls())
				assert.Equal(t, 1.0, r.metric("skipped_jobs", "reason", tc.wantSkip))
				assert.Len(t, r.logged(tc.wantSkip), 1)
			})
		})
	}
}

func TestSkippedJobsDoNotFloodTheLogAndMayComeLater(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		events := manyJobs(500)
		for _, event := range events {
			event.Job.MACs = nil
		}
		r.send(events...)
		assert.Equal(t, 500.0, r.metric("skipped_jobs", "reason", "no_fabric_nic"))
		assert.Len(t, r.logged(""), 10)
		r.send(running("job-7", 2, 4))
		assert.Len(t, r.job("job-7").Interfaces, 4)
	})
}

func TestAJobWithoutItsListKeepsTheLastOne(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 3, tenant))
		r.send(running("a", 2, 0, tenant))
		assert.Equal(t, 1, r.calls())
		r.sim.SetFault(cvsim.LostReply())
		r.send(running("b", 1, 3))
		r.sim.ClearFaults()
		r.send(finished("a", 3, 0, tenant), finished("b", 3, 0))
		pass(time.Minute)
		for _, id := range []string{"a", "b"} {
			assert.True(t, r.job(id).Final(), id)
			assert.Len(t, r.job(id).Interfaces, 3, id)
		}
	})
}

func TestLocations(t *testing.T) {
	onFakeClock(t, settings{"qualify_node_names": true, "allocation": "node"}, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 5, 1), inCluster("east", inventory("gpu-1", 1, 2)), inCluster("east", running("a", 1, 1)))
		assert.Len(t, r.sim.Nodes()["west/gpu-1"].Interfaces, 1)
		assert.Len(t, r.sim.Nodes()["east/gpu-1"].Interfaces, 2)
		assert.Equal(t, "east", r.job("a").Location)
		assert.Equal(t, []string{"east/gpu-1", "east/gpu-2"}, r.job("a").Nodes)
		r.send(inCluster("east", removed("gpu-1", 3)), inCluster("north", removed("gpu-1", 9)))
		assert.Len(t, r.sim.Nodes(), 1)
		assert.Contains(t, r.sim.Nodes(), "west/gpu-1")
	})
}

func TestAnInvalidRecordCostsOnlyItself(t *testing.T) {
	for name, tc := range map[string]struct {
		event   record.Event
		wantErr string
	}{
		"no name":    {inCluster("east", running("bad", 1, 1, func(job *record.Job) { job.Name = "" })), `job "bad": attribute fabric.job.name is missing`},
		"far future": {inCluster("east", inventory("bad", 25*3600, 1)), `node "bad": its timestamp, 2000-01-02T01:00:00Z, is over 24 hours ahead`},
		"overflow":   {inCluster("east", stamped(time.Unix(-5, 0), running("bad", 1, 1))), "beyond the year 2262"},
		"endless id": {inCluster("east", running(strings.Repeat("x", 40_000), 1, 1)), "longer than 1024 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, settings{"location": nil}, func(t *testing.T, r *rig) {
				err := r.offer(tc.event, inCluster("east", running("good", 23*3600, 1)))
				require.ErrorContains(t, err, tc.wantErr)
				assert.True(t, consumererror.IsPermanent(err))
				assert.Equal(t, 1, r.calls())
				assert.Equal(t, "east", r.job("good").Location)
				assert.Equal(t, 1.0, r.metric("skipped_records", "reason", "invalid"))
			})
		})
	}
}

func TestABadItemCostsOnlyItself(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("a", 1, 3, func(job *record.Job) { job.MACs[2][0] = 0xff }))
		assert.Len(t, r.job("a").Interfaces, 2)
		assert.Equal(t, 1.0, r.metric("skipped_values", "reason", "invalid"))
	})
}

func TestOtherRecordsAreIgnored(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		blocked, foreign := running("a", 1, 1), running("b", 1, 1)
		blocked.Name, foreign.Name = record.JobBlocked, "some.other.event"
		r.send(blocked, foreign)
		assert.Empty(t, r.logged(""))
		for range 3 {
			batch := record.NewBatch("test")
			require.NoError(t, batch.AddObservation(record.Observation{Marker: &record.Marker{}}, at(1)))
			require.NoError(t, r.exporter.ConsumeLogs(t.Context(), batch.Logs()))
		}
		pass(time.Minute)
		assert.Len(t, r.logged("`lifecycle` processor is missing"), 1)
		assert.Zero(t, r.calls())
		assert.Equal(t, int64(2), r.Disk.Batches.Load(), "only the format version and the settings, at the start")
		assert.Equal(t, "processor failed", r.problems())
	})
}

func TestDryRun(t *testing.T) {
	dry := settings{"dry_run": true, "token": nil, "location": "typo"}
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("from-before", 1, 1))
		r.restart(dry)
		r.send(running("open", 1, 1), inventory("gpu-1", 1, 1), finished("from-before", 2, 1), finished("brief", 2, 1), removed("a&b", 2))
		assert.Len(t, r.logged("Dry run"), 5)
		assert.Len(t, r.logged(`"state":"JOB_STATE_RUNNING"`), 1)
		assert.Len(t, r.logged("https://cloudvision.invalid/api/resources/computejob/v1/NodeConfig?key.id=a%26b"), 1)
		r.restart(dry)
		assert.Equal(t, 1, r.calls())

		r.restart(settings{"allocation": "node"})
		assert.Equal(t, 4, r.calls())
		assert.True(t, r.job("from-before").Final())
		assert.Equal(t, "west", r.job("open").Location, "the real run's settings count")
		assert.Len(t, r.job("open").Nodes, 2, "a dry run fixes no list")
		assert.Contains(t, r.sim.Nodes(), "gpu-1")

		r.restart(nil)
		assert.Equal(t, 4, r.calls())
		r.send(finished("brief", 2, 1))
		assert.True(t, r.job("brief").Final(), "it does not count as delivered")
	})
}

func TestADryRunKeepsNothingOfJobsThatEndedInIt(t *testing.T) {
	onFakeClock(t, settings{"dry_run": true}, func(t *testing.T, r *rig) {
		r.send(running("brief", 1, 1), running("open", 1, 1), inventory("gpu-1", 1, 1))
		r.send(finished("brief", 2, 1), removed("gpu-1", 2))
		r.send(running("brief", 1, 1))
		assert.ElementsMatch(t, []string{"format_version", "dry_run//job/open"}, r.storedKeys())
	})
}

func TestDryRunLeavesABacklogAlone(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Down())
		r.send(finished("a", 1, 1))
		r.restart(settings{"dry_run": true})
		r.sim.ClearFaults()
		pass(time.Minute)
		assert.Empty(t, r.sim.Jobs())
		r.restart(nil)
		assert.True(t, r.job("a").Final())
	})
}

func TestARecordWithoutALocationMustComeAgain(t *testing.T) {
	onFakeClock(t, settings{"location": nil}, func(t *testing.T, r *rig) {
		err := r.offer(running("a", 1, 1), inCluster("east", running("good", 1, 1)))
		require.ErrorContains(t, err, "job \"a\": it has no location: set the exporter's `location`")
		assert.False(t, consumererror.IsPermanent(err))
		assert.Equal(t, "east", r.job("good").Location)
	})
}
