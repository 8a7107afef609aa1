package incidents

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// This file has incidents whose whole answer is known.

// scene has the nodes a-1 to a-6, with two rails each. Its story begins at 00:02:00.
type scene struct {
	*cluster
	mu sync.Mutex
	// faults has the attributes of each record fabric.port.fault, and its body.
	faults []map[string]any
}

func play(t *testing.T, story func(t *testing.T, s *scene)) {
	apisim.SetKubeconfig(t)
	synctest.Test(t, func(t *testing.T) {
		s := &scene{cluster: newCluster(t)}
		s.BeforeExporter = s.keepFaults
		s.addNodes("a", 6, 2, simnic.MLX5())
		s.start()
		s.until("00:02:00")
		story(t, s)
	})
}

func (s *scene) keepFaults(ctx context.Context, logs plog.Logs, next consumer.Logs) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resourceLogs := range logs.ResourceLogs().All() {
		for _, log := range resourceLogs.ScopeLogs().At(0).LogRecords().All() {
			if log.EventName() == "fabric.port.fault" {
				fault := log.Attributes().AsRaw()
				fault["body"], s.faults = log.Body().Str(), append(s.faults, fault)
			}
		}
	}
	return next.ConsumeLogs(ctx, logs)
}

func (s *scene) told() (bodies []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fault := range s.faults {
		bodies = append(bodies, fault["body"].(string))
	}
	return bodies
}

func (s *scene) clock(text string) time.Time {
	at, err := time.Parse(time.DateTime, "2000-01-01 "+text)
	require.NoError(s.t, err)
	return at
}

func (s *scene) until(clock string) { time.Sleep(time.Until(s.clock(clock))) }

// keepUp raises a counter of each port every second, until a time.
func (s *scene) keepUp(ports []*port, event simnic.Event, perSecond uint64, until string) {
	for end := s.clock(until); time.Now().Before(end); time.Sleep(time.Second) {
		for _, p := range ports {
			p.Count(event, perSecond)
		}
	}
}

func TestAFlapBeforeAFailure(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		train, bad := s.submit("train", s.nodes[:4]), s.nodes[0].ports[1]
		s.until("00:10:05")
		for range 3 {
			bad.Count(simnic.LinkLosses, 1)
			s.nodes[5].ports[0].Count(simnic.BadFrames, 100)
			time.Sleep(10 * time.Second)
		}
		train.exit(s.nodes[2], 1)
		s.keepUp(train.ports, simnic.Retransmits, 1000, "00:11:00")
		train.end(1)
		s.until("00:13:00")
		assert.Equal(t, `1 suspect among its 8 ports.
a-1/rail1 on leaf-a1:Ethernet1
The link went down 3 times, between 00:10:00 and 00:10:30.
That began 35s before the pod train-a-3 on a-3 ended, and 1m0s before the job failed.
RDMA retransmits (packet_seq_err rose by 25000), between 00:10:30 and 00:11:00.
RDMA retransmits on 8 ports, from 00:10:30: probably a symptom of the above.
Clean: 7 other ports.`, words(train.diagnose()))

		before := s.ask(fabricapi.Query{Names: []string{"train"}, At: s.clock("00:09:00")}).Jobs[0]
		assert.Equal(t, "All 8 ports were clean.", words(before))
		after := s.ask(fabricapi.Query{Names: []string{"train"}, Since: s.clock("00:10:45")}).Jobs[0]
		assert.Empty(t, after.Suspects)

		job, err := s.History().Job(t.Context(), fabricapi.Query{Name: "train"})
		require.NoError(t, err)
		for _, h := range job.Holdings {
			assert.Equal(t, map[bool]string{true: "link_down"}[h.MAC == bad.podMAC], porthealth.JoinKinds(h.FaultKinds), h.MAC)
		}
		who, err := s.History().Who(t.Context(), fabricapi.Query{Name: "leaf-a1:Et1", At: s.clock("00:10:20")})
		require.NoError(t, err)
		assert.Equal(t, []fabricapi.Problem{fabricapi.Faulty}, who.Thing.Ports[0].Problems)
	})
}

func TestWhatBlamesNoPort(t *testing.T) {
	for name, test := range map[string]struct {
		story   func(*scene, *job)
		verdict fabricapi.Verdict
		want    string
	}{
		"retransmits after a pod died": {func(s *scene, j *job) {
			j.exit(s.nodes[1], 137)
			s.keepUp(j.ports[4:], simnic.Retransmits, 1000, "00:12:00")
		}, fabricapi.VerdictClean, "^All 8 ports were clean.\nRDMA retransmits on 4 ports, from 00:09:5.: a symptom, as the pod train-a-2 had ended."},
		"congestion everywhere": {func(s *scene, j *job) {
			s.keepUp(j.ports, simnic.PausedMicroseconds, 400_000, "00:20:00")
		}, fabricapi.VerdictClean, "Time paused on 8 ports, from .*: none stands out"},
		"loss everywhere": {func(s *scene, j *job) {
			s.keepUp(j.ports, simnic.Retransmits, 1000, "00:20:00")
		}, fabricapi.VerdictNotKnown, "look further along the path"},
		"time-outs that end the port's own pod": {func(s *scene, j *job) {
			j.ports[0].Count(simnic.RetriesExceeded, 40)
			s.until("00:10:10")
			j.exit(s.nodes[0], 1)
			s.until("00:10:15")
		}, fabricapi.VerdictNotKnown, "RDMA time-outs on 1 port, from .*: none stands out, so look further"},
		"a pod that is replaced while the collector is down": {func(s *scene, j *job) {
			s.stop()
			s.until("00:11:00")
			j.exit(s.nodes[0], 1)
			s.until("00:12:00")
			s.start()
			s.until("00:15:00")
		}, fabricapi.VerdictNotKnown, "Its pods changed while the collector was not watching"},
		"a restart of the collector": {func(s *scene, _ *job) {
			s.stop()
			s.until("00:12:00")
			s.start()
			s.until("00:15:00")
		}, fabricapi.VerdictClean, "^All 8 ports were clean"},
		"a node whose clock is ahead": {func(s *scene, _ *job) {
			ahead := *s.nodes[1].report
			ahead.Time = time.Now().Add(time.Minute)
			require.NoError(s.t, s.nodes[1].Write(s.t.Context(), &ahead))
			s.nodes[1].die()
			s.until("00:11:00")
		}, fabricapi.VerdictNotKnown, "a-2/rail0, a-2/rail1"},
		"a node whose clock is behind": {func(s *scene, _ *job) {
			s.nodes[1].setBehind(5 * time.Minute)
			s.until("00:25:00")
		}, fabricapi.VerdictNotKnown, "Not measured between 00:02:00 and 00:25:00, as the node's clock was behind: a-2/rail0, a-2/rail1.$"},
		"a node that dies": {func(s *scene, _ *job) {
			s.nodes[1].die()
			s.until("00:11:00")
		}, fabricapi.VerdictNotKnown, "only 6 of its 8 ports can be called clean.\nNot measured between .*, as its node has not reported since: a-2/rail0, a-2/rail1.$"},
		"an agent that is stopped": {func(s *scene, _ *job) {
			s.nodes[1].stopAgent()
			s.until("00:11:00")
		}, fabricapi.VerdictNotKnown, "Not measured between 00:10:01 and 00:11:00, as its agent has stopped: a-2/rail0, a-2/rail1"},
		"a counter that is no number": {func(s *scene, j *job) {
			j.ports[3].Show("net/statistics/rx_crc_errors", "N/A")
			s.until("00:11:00")
		}, fabricapi.VerdictNotKnown, "as rx_crc_errors is no number: a-2/rail1"},
		"reports that may not be read": {func(s *scene, j *job) {
			s.APIServer.SetForbidden(lab.PortHealthKind(), true)
			j.ports[0].Down()
			s.until("00:12:00")
		}, fabricapi.VerdictNotKnown, "only 0 of its 8 ports"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				train := s.submit("train", s.nodes[:4])
				s.until("00:10:00")
				test.story(s, train)
				train.end(1)
				time.Sleep(3 * time.Minute)
				got := train.diagnose()
				assert.Equal(t, test.verdict, got.Verdict)
				assert.Regexp(t, test.want, words(got))
			})
		})
	}
}

func TestTheTimeInWhichAClockWasBehindStaysUnmeasured(t *testing.T) {
	for name, meanwhile := range map[string]func(s *scene, setRight func()){
		"it is set right gradually": func(_ *scene, setRight func()) { setRight() },
		"it is set right while the agent is stopped": func(s *scene, setRight func()) {
			s.nodes[1].stopAgent()
			setRight()
			time.Sleep(time.Minute)
			s.nodes[1].startAgent()
		},
		"it is set right while the collector is down": func(s *scene, setRight func()) {
			s.stop()
			setRight()
			time.Sleep(12 * time.Minute)
			s.start()
		},
		"the collector restarts before that": func(s *scene, setRight func()) {
			s.stop()
			s.start()
			time.Sleep(time.Minute)
			setRight()
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				runUntil := func(name, clock string) *job {
					j := s.submit(name, s.nodes[:4])
					s.until(clock)
					j.end(1)
					return j
				}
				before := runUntil("before", "00:05:00")
				s.until("00:12:00")
				s.nodes[1].setBehind(5 * time.Minute)
				during := runUntil("during", "00:25:00")
				meanwhile(s, func() { s.nodes[1].setBehind(0) })
				s.until("00:50:00")
				after := runUntil("after", "01:00:00")
				s.until("01:15:00")
				assert.Equal(t, "All 8 ports were clean.", words(before.diagnose()))
				assert.Equal(t, fabricapi.VerdictNotKnown, during.diagnose().Verdict)
				assert.Contains(t, words(during.diagnose()), "between 00:12:00 and 00:25:00, as the node's clock was behind: a-2/rail0, a-2/rail1.")
				assert.Equal(t, "All 8 ports were clean.", words(after.diagnose()))
			})
		})
	}
}

func TestWhatIsBlamed(t *testing.T) {
	for name, test := range map[string]struct {
		before, during func(*scene)
		want           string
	}{
		"a switch": {during: func(s *scene) {
			for _, n := range s.nodes {
				n.ports[0].Down()
			}
		}, want: "^1 suspect .*\nThe switch leaf-a0, where 6 of the job's ports failed together\nLost links on Ethernet1, .* on.\n"},
		"a port that was bad before": {before: func(s *scene) {
			s.nodes[2].ports[0].Count(simnic.LinkLosses, 1)
			s.nodes[2].ports[0].Show("net/speed", "100000")
		}, want: "a-3/rail0 on .*\nThe link ran at 100 Gb/s instead of 400, from 00:01:52 on.\nIt was already bad before the job came.\nIt had 1 fault in the day before"},
		"a port that is paused far more than the others": {during: func(s *scene) {
			s.keepUp(s.nodes[3].ports[:1], simnic.PausedMicroseconds, 600_000, "00:20:00")
		}, want: "^1 suspect .*\na-4/rail0 on .*\nPaused for 5m57s"},
		"two ports that discard": {during: func(s *scene) {
			s.keepUp([]*port{s.nodes[0].ports[0], s.nodes[1].ports[1]}, simnic.Discards, 500_000, "00:11:20")
		}, want: "^2 suspects among its 12 ports"},
		"a port that is set down": {during: func(s *scene) {
			s.nodes[3].ports[1].Show("net/flags", "0x1002")
		}, want: "^1 suspect .*\na-4/rail1 on .*\nIt had no link, from 00:10:04 on"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				if test.before != nil {
					test.before(s)
				}
				s.until("00:05:00")
				train := s.submit("train", s.nodes)
				if s.until("00:10:00"); test.during != nil {
					test.during(s)
				}
				time.Sleep(2 * time.Minute)
				assert.Regexp(t, test.want, words(train.diagnose()))
			})
		})
	}
}

func onHostNetwork(pod *corev1.Pod) {
	pod.Annotations, pod.Spec.HostNetwork = nil, true
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
}

func TestAJobOnTheHostNetwork(t *testing.T) {
	for name, test := range map[string]struct {
		before func(*node)
		want   string
	}{
		"whose cabled port has had no link since the boot": {func(n *node) {
			n.stopAgent()
			n.ports[0].Show("net/operstate", "down")
			n.ports[0].Show("net/carrier_up_count", "0")
			n.startAgent()
		}, "^1 suspect .*\na-1/rail0 on leaf-a0:Ethernet1\nIt had no link"},
		"after an agent was killed during a fault": {func(n *node) {
			n.ports[0].Down()
			time.Sleep(time.Minute)
			n.die()
		}, "^Not known.*\n.*has not reported since"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				test.before(s.nodes[0])
				s.until("00:30:00")
				train := s.submit("train", s.nodes[:2], onHostNetwork)
				s.until("00:35:00")
				assert.Regexp(t, test.want, words(train.diagnose()))
			})
		})
	}
}

func TestAFaultNamesTheJobsOfItsOwnTime(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		train := s.submit("train", s.nodes[:1])
		s.until("00:05:05")
		// This report holds the next one back for a minute.
		s.nodes[0].ports[1].Count(simnic.Discards, 5000)
		s.until("00:05:15")
		s.nodes[0].ports[0].Count(simnic.LinkLosses, 1)
		s.until("00:05:30")
		train.end(1)
		s.until("00:05:40")
		s.submit("next", s.nodes[:1])
		s.until("00:06:15")
		assert.Contains(t, s.told(), "a-1/rail0 on leaf-a0:Ethernet1: the link went down; held by Job ml/train")
	})
}

func TestAFaultNamesTheJobThatItEndedDuringARestart(t *testing.T) {
	for name, jobsAreLate := range map[string]bool{"jobs are listed first": false, "reports are listed first": true} {
		t.Run(name, func(t *testing.T) {
			play(t, func(t *testing.T, s *scene) {
				train, pods := s.submit("train", s.nodes[:1]), corev1.SchemeGroupVersion.WithKind("Pod")
				s.until("00:05:00")
				s.stop()
				s.nodes[0].ports[0].Count(simnic.LinkLosses, 1)
				s.until("00:05:30")
				train.end(1)
				s.APIServer.SetForbidden(pods, jobsAreLate)
				s.start()
				s.until("00:05:35")
				s.APIServer.SetForbidden(pods, false)
				s.until("00:08:00")
				assert.Contains(t, s.told(), "a-1/rail0 on leaf-a0:Ethernet1: the link went down; held by Job ml/train")
			})
		})
	}
}

func TestWhatSeveralJobsShare(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		others := s.addNodes("b", 12, 1, simnic.Plain())
		time.Sleep(time.Minute)
		var names []string
		for i := range 4 {
			names = append(names, fmt.Sprint("try-", i))
			try := s.submit(names[i], []*node{s.nodes[0], s.nodes[i+1]})
			time.Sleep(time.Minute)
			if i < 3 {
				s.nodes[0].ports[1].Count(simnic.BadFrames, 100)
			}
			time.Sleep(2 * time.Minute)
			try.end(1)
		}
		one, other := s.submit("one", others[:1]), s.submit("other", others[1:2])
		time.Sleep(2 * time.Minute)
		shared := s.ask(fabricapi.Query{Names: names}).Shared
		require.Len(t, shared, 1)
		assert.Equal(t, "4 of the 4 jobs had the port a-1/rail1 (0.3% likely by chance). It had 3 faults, which hit 3 of those jobs.", shared[0].Text(len(names)))
		assert.Empty(t, s.ask(fabricapi.Query{Names: []string{one.object.Name, other.object.Name}}).Shared, "two thirds of the nodes are on their leaf")

		s.nodes[4].ports[0].Count(simnic.LinkLosses, 1)
		time.Sleep(3 * time.Minute)
		offenders, err := s.History().Ports(t.Context(), fabricapi.Query{Problems: true, Since: s.clock("00:00:00")})
		require.NoError(t, err)
		var got []string
		for _, port := range offenders.Ports {
			got = append(got, fmt.Sprint(port.Node, "/", port.NIC, " ", port.Faults))
		}
		assert.Equal(t, []string{"a-1/rail1 3", "a-5/rail0 1"}, got)
		assert.Equal(t, 21, offenders.Unmeasured, "only a-1's agent has run all along")
	})
}

func TestEachEpisodeIsToldWhenItOpensAndWhenItCloses(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		train, bad := s.submit("train", s.nodes[:2]), s.nodes[0].ports[0]
		s.until("00:05:05")
		bad.Down()
		s.until("00:05:15")
		const opened = "a-1/rail0 on leaf-a0:Ethernet1: the link went down; held by Job ml/train"
		require.Equal(t, []string{opened}, s.told())
		for key, want := range map[string]any{
			"k8s.node.name": "a-1", "fabric.nic.name": "rail0", "fabric.switch.name": "leaf-a0", "fabric.switch.port": "Ethernet1",
			"fabric.fault.class": "fault", "fabric.fault.kind": "link_down", "fabric.fault.state": "open",
			"fabric.fault.jobs": []any{map[string]any{"id": "train", "name": "train", "namespace": "ml"}},
		} {
			assert.Equal(t, want, s.faults[0][key], key)
		}

		train.end(1)
		s.until("00:06:00")
		s.stop()
		s.start()
		bad.node.stopAgent()
		s.until("00:06:20")
		bad.node.startAgent()
		s.until("00:07:00")
		assert.Len(t, s.told(), 1, "no restart repeats anything")

		s.stop()
		bad.Up()
		s.nodes[1].ports[1].Count(simnic.Discards, 5000)
		s.until("01:00:00")
		s.start()
		s.until("01:30:00")
		assert.ElementsMatch(t, []string{
			opened, "a-1/rail0 on leaf-a0:Ethernet1: the link went down, which is over; held by Job ml/train",
			"a-2/rail1 on leaf-a1:Ethernet2: discards (rx_discards_phy rose by 5000)", "a-2/rail1 on leaf-a1:Ethernet2: discards (rx_discards_phy rose by 5000), which is over",
		}, s.told(), "an outage loses nothing")
	})
}
