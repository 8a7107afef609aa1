package monitor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
)

// rig is an agent on a node with the ports odd and fine. Its changes come 5 s before a sample, at multiples of 10 s from its start.
type rig struct {
	t         *testing.T
	node      *simnic.Node
	odd, fine *simnic.NIC
	// others are watched beside the node's NICs.
	others    []monitor.Port
	overrides string
	bootID    string
	began     time.Time
	log       bytes.Buffer
	stop      func()

	mu      sync.Mutex
	reports []*porthealth.Report
	refusal error
}

func run(t *testing.T, driver simnic.Driver, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, node: simnic.NewNode(), began: time.Now(), bootID: "first"}
		r.odd, r.fine = r.node.Add("odd", driver), r.node.Add("fine", driver)
		r.start()
		defer func() { r.stop() }()
		time.Sleep(5 * time.Second)
		test(r)
	})
}

func (r *rig) start() {
	table, err := monitor.Counters([]byte(r.overrides))
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	ports := func() []monitor.Port { return append(r.node.Ports(), r.others...) }
	var running sync.WaitGroup
	running.Go(func() {
		monitor.New(r.node.Hardware(), table, r.bootID).Run(ctx, ports, r, slog.New(slog.NewTextHandler(&r.log, nil)))
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) Read(context.Context) (*porthealth.Report, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.reports) == 0 {
		return nil, r.refusal
	}
	return r.reports[len(r.reports)-1], nil
}

func (r *rig) Write(_ context.Context, report *porthealth.Report) error {
	assert.NoError(r.t, report.Validate())
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal == nil {
		r.reports = append(r.reports, report)
	}
	return r.refusal
}

// last stops the agent, and gives its report.
func (r *rig) last() *porthealth.Report {
	r.stop()
	return r.reports[len(r.reports)-1]
}

func (r *rig) span(since, until time.Time) string {
	return fmt.Sprintf("%.0f-%.0f", since.Sub(r.began).Seconds(), until.Sub(r.began).Seconds())
}

func (r *rig) episodes() (lines []string) {
	for _, e := range r.last().Episodes {
		lines = append(lines, fmt.Sprint(e.Port, " ", r.span(e.Since, e.Until), " ", e.Kind, " ", e.Amount))
	}
	return lines
}

// gaps gives the times for which a port was watched and not measured.
func (r *rig) gaps() (lines []string) {
	for _, port := range r.last().Ports {
		for _, p := range port.Periods {
			if p.Problem != "" {
				lines = append(lines, port.Name+" "+r.span(p.Since, p.Until)+" "+p.Problem)
			}
		}
	}
	return lines
}

func (r *rig) periodsOf(name string) (lines []string) {
	ports := r.last().Ports
	for _, p := range ports[slices.IndexFunc(ports, func(port porthealth.Port) bool { return port.Name == name })].Periods {
		lines = append(lines, strings.TrimSpace(r.span(p.Since, p.Until)+" "+porthealth.JoinKinds(p.Lacks)))
	}
	return lines
}

func TestEachDriversCountersAreRead(t *testing.T) {
	kinds := map[simnic.Event]porthealth.Kind{
		simnic.LinkLosses: porthealth.LinkDown, simnic.BadFrames: porthealth.CorruptFrames, simnic.CorrectedBits: porthealth.FECCorrections,
		simnic.Discards: porthealth.Discards, simnic.PauseStorms: porthealth.PauseStorm, simnic.PausedMicroseconds: porthealth.Paused,
		simnic.Retransmits: porthealth.Retransmits, simnic.AckTimeouts: porthealth.Timeouts, simnic.RetriesExceeded: porthealth.Timeouts,
		simnic.CongestionNotices: "",
	}
	for _, driver := range []simnic.Driver{simnic.Plain(), simnic.MLX5(), simnic.BNXT(), simnic.ICE(), simnic.Ionic()} {
		for event, kind := range kinds {
			run(t, driver, func(r *rig) {
				r.odd.Count(event, 1e10)
				time.Sleep(2 * time.Minute)
				var want []string
				if driver.Counts(event) && kind != "" {
					want = []string{fmt.Sprint("odd 0-10 ", kind, " ", int64(1e10))}
				}
				assert.Equal(t, want, r.episodes(), driver.Name)
				assert.Empty(t, r.gaps(), driver.Name)
			})
		}
	}
}

func TestEFAIsAPortOfItsOwn(t *testing.T) {
	run(t, simnic.Plain(), func(r *rig) {
		const counter = "class/infiniband/efa_0/device/infiniband/efa_0/ports/1/hw_counters/unresponsive_remote_events"
		r.node.SetFile("class/infiniband/efa_0/ports/1/link_layer", "Unknown")
		r.node.SetFile(counter, "7")
		time.Sleep(20 * time.Second)
		r.node.SetFile(counter, "9")
		time.Sleep(20 * time.Second)
		assert.Equal(t, []string{"efa_0 20-30 timeouts 2"}, r.episodes())
		assert.Equal(t, []string{"10-45 link_down,corrupt_frames,discards,paused"}, r.periodsOf("efa_0"))
	})
}

func TestAnInfiniBandPort(t *testing.T) {
	const folder = "devices/ib/infiniband/mlx5_9/ports/1"
	healthy := map[string]string{
		"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
		"counters/link_downed": "0", "counters/symbol_error": "0", "counters/port_xmit_discards": "0", "hw_counters/packet_seq_err": "0",
	}
	for name, test := range map[string]struct {
		files          map[string]string
		episodes, gaps []string
	}{
		"healthy":        {},
		"a flap":         {files: map[string]string{"counters/link_downed": "2"}, episodes: []string{"ib0 10-20 link_down 2"}},
		"a lost link":    {files: map[string]string{"counters/link_downed": "1", "state": "1: DOWN", "phys_state": "2: Polling"}, episodes: []string{"ib0 10-75 link_down 1"}},
		"a pulled cable": {files: map[string]string{"counters/link_downed": "1", "state": "1: DOWN", "phys_state": "3: Disabled"}, episodes: []string{"ib0 10-75 link_down 1"}},
		"fewer lanes":    {files: map[string]string{"rate": "200 Gb/sec (2X NDR)"}, episodes: []string{"ib0 10-75 slow_link 200000"}},
		"retransmits":    {files: map[string]string{"hw_counters/packet_seq_err": "100000"}, episodes: []string{"ib0 10-20 retransmits 100000"}},
		"a narrow counter that fills up": {
			files:    map[string]string{"counters/symbol_error": "65535"},
			episodes: []string{"ib0 10-20 corrupt_frames 65535"}, gaps: []string{"ib0 10-75 symbol_error is stuck at its maximum"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, simnic.Plain(), func(r *rig) {
				show := func(files map[string]string) {
					for file, text := range files {
						r.node.SetFile(folder+"/"+file, text)
					}
				}
				r.stop()
				show(healthy)
				r.others = []monitor.Port{{Name: "ib0", Driver: "mlx5_core", Device: "devices/ib", InfiniBand: true, RDMAPort: folder}}
				r.reports, r.began = nil, time.Now()
				r.start()
				time.Sleep(15 * time.Second)
				show(test.files)
				time.Sleep(time.Minute)
				assert.Equal(t, test.episodes, r.episodes())
				assert.Equal(t, test.gaps, r.gaps())
			})
		})
	}
}

func TestWhatIsAnEpisode(t *testing.T) {
	for name, test := range map[string]struct {
		play func(r *rig)
		want []string
	}{
		"five flaps, each too short for a sample": {func(r *rig) {
			for range 5 {
				r.odd.Down()
				r.odd.Up()
				time.Sleep(30 * time.Second)
			}
		}, []string{"odd 0-130 link_down 5"}},
		"two flaps far apart": {func(r *rig) {
			r.odd.Count(simnic.LinkLosses, 1)
			time.Sleep(5 * time.Minute)
			r.odd.Count(simnic.LinkLosses, 1)
		}, []string{"odd 0-10 link_down 1", "odd 300-310 link_down 1"}},
		"a link that is down for a while": {func(r *rig) {
			r.odd.Down()
			time.Sleep(5 * time.Minute)
			r.odd.Up()
		}, []string{"odd 0-300 link_down 1"}},
		"a link that is set down": {func(r *rig) {
			r.odd.Show("net/flags", "0x1002")
			r.odd.Down()
		}, nil},
		"a link that comes back slower": {func(r *rig) {
			r.odd.Show("net/speed", "100000")
			time.Sleep(time.Minute)
			r.odd.Show("net/speed", "400000")
		}, []string{"odd 0-60 slow_link 100000"}},
		"a new card that is slower than its like": {func(r *rig) {
			r.node.Add("third", simnic.MLX5())
			r.node.Add("new", simnic.MLX5()).Show("net/speed", "200000")
		}, []string{"new 10-125 slow_link 200000"}},
		"a slower card beside a pair": {func(r *rig) { r.node.Add("storage", simnic.MLX5()).Show("net/speed", "200000") }, nil},
		"a spare port that never had a link": {func(r *rig) {
			r.node.Add("third", simnic.MLX5())
			spare := r.node.Add("spare", simnic.MLX5())
			spare.Show("net/operstate", "down")
			spare.Show("net/carrier_up_count", "0")
		}, nil},
		"trouble that goes on over a restart": {func(r *rig) {
			r.odd.Show("net/speed", "100000")
			for range 2 {
				r.fine.Count(simnic.Discards, 1000)
				time.Sleep(20 * time.Second)
				r.stop()
				r.start()
				time.Sleep(5 * time.Second)
			}
		}, []string{"odd 0-175 slow_link 100000", "fine 0-35 discards 2000"}},
		"a slower card of another make": {func(r *rig) { r.node.Add("new", simnic.Plain()).Show("net/speed", "1000") }, nil},
		"a bad frame now and then": {func(r *rig) {
			for range 60 {
				r.odd.Count(simnic.BadFrames, 1)
				time.Sleep(time.Minute)
			}
		}, nil},
		"bad frames that only add up": {func(r *rig) {
			for range 3 {
				r.odd.Count(simnic.BadFrames, 2)
				time.Sleep(10 * time.Second)
			}
		}, []string{"odd 0-30 corrupt_frames 6"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, simnic.MLX5(), func(r *rig) {
				test.play(r)
				time.Sleep(2 * time.Minute)
				assert.ElementsMatch(t, test.want, r.episodes())
			})
		})
	}
}

func TestOddCountersAreNeitherAFaultNorACleanBill(t *testing.T) {
	const crc = "net/statistics/rx_crc_errors"
	for name, test := range map[string]struct {
		spoil, mend func(*simnic.NIC)
		want        string
	}{
		"a reset": {(*simnic.NIC).Reset, func(*simnic.NIC) {}, "10-30 rx_crc_errors was reset, or wrapped round"},
		"a wrap":  {func(n *simnic.NIC) { n.Set(simnic.BadFrames, 3) }, func(*simnic.NIC) {}, "10-30 rx_crc_errors was reset, or wrapped round"},
		"a maximum": {
			func(n *simnic.NIC) { n.Set(simnic.BadFrames, math.MaxUint32) }, func(n *simnic.NIC) { n.Set(simnic.BadFrames, 4e9) }, "10-80 rx_crc_errors is stuck at its maximum",
		},
		"all ones": {
			func(n *simnic.NIC) { n.Set(simnic.BadFrames, math.MaxUint64) }, func(n *simnic.NIC) { n.Set(simnic.BadFrames, 4e9) }, "10-80 rx_crc_errors is stuck at its maximum",
		},
		"N/A":   {func(n *simnic.NIC) { n.Show(crc, "N/A") }, func(n *simnic.NIC) { n.Show(crc, "") }, "10-80 rx_crc_errors is no number"},
		"a pod": {func(n *simnic.NIC) { n.SetInPod(true) }, func(n *simnic.NIC) { n.SetInPod(false) }, "10-80 it is not on the host, as when a pod has it whole"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, simnic.Plain(), func(r *rig) {
				r.stop()
				r.odd.Set(simnic.BadFrames, 4e9)
				r.reports, r.began = nil, time.Now()
				r.start()
				time.Sleep(15 * time.Second)
				test.spoil(r.odd)
				time.Sleep(time.Minute)
				test.mend(r.odd)
				time.Sleep(time.Minute)
				assert.Empty(t, r.episodes())
				assert.Equal(t, []string{"odd " + test.want}, r.gaps())
			})
		})
	}
}

func TestAZeroThatIsReadOnceIsNoFault(t *testing.T) {
	run(t, simnic.Plain(), func(r *rig) {
		r.odd.Count(simnic.Discards, 500)
		r.odd.Count(simnic.BadFrames, 4)
		time.Sleep(2 * time.Minute)
		r.odd.Count(simnic.BadFrames, 4)
		time.Sleep(2 * time.Minute)
		r.odd.Show("net/statistics/rx_crc_errors", "0")
		time.Sleep(10 * time.Second)
		r.odd.Show("net/statistics/rx_crc_errors", "")
		time.Sleep(time.Minute)
		assert.Empty(t, r.episodes())
	})
}

func TestADeviceThatFailsIsLeftAlone(t *testing.T) {
	run(t, simnic.MLX5(), func(r *rig) {
		const counter = "rdma/packet_seq_err"
		before := r.odd.Reads(counter)
		r.odd.Fail(counter, errors.New("invalid argument"))
		time.Sleep(30 * time.Minute)
		assert.Equal(t, 3, r.odd.Reads(counter)-before)
		r.odd.Count(simnic.BadFrames, 100)
		r.odd.Fail(counter, nil)
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"odd 1800-1810 corrupt_frames 100"}, r.episodes(), "its other counters are still read")
		assert.Equal(t, []string{"odd 0-30 packet_seq_err cannot be read", "odd 30-3630 its rdma counters kept failing, and are left alone"}, r.gaps())
	})
}

func TestADeviceThatHangsSpoilsOnlyItself(t *testing.T) {
	run(t, simnic.MLX5(), func(r *rig) {
		release := make(chan struct{})
		r.odd.Hang(release)
		time.Sleep(time.Minute)
		r.fine.Count(simnic.BadFrames, 100)
		time.Sleep(time.Minute)
		assert.Equal(t, 2, r.odd.Reads("net/operstate"), "no read joins the one that hangs")
		close(release)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"fine 60-70 corrupt_frames 100"}, r.episodes())
		assert.Equal(t, []string{"odd 0-120 it does not answer"}, r.gaps())
	})
}

func TestARestartIsBridgedOnlyIfNoFaultCanHaveCome(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*rig)
		want      []string
	}{
		"nothing":  {func(*rig) {}, []string{"0-5", "5-65 discards,retransmits,paused", "65-125"}},
		"a flap":   {func(r *rig) { r.odd.Count(simnic.LinkLosses, 1) }, []string{"0-5", "65-125"}},
		"a reboot": {func(r *rig) { r.bootID = "second" }, []string{"0-5", "65-125"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, simnic.MLX5(), func(r *rig) {
				assert.True(t, r.last().Stopped)
				test.meanwhile(r)
				time.Sleep(time.Minute)
				r.start()
				time.Sleep(time.Minute)
				assert.Equal(t, test.want, r.periodsOf("odd"))
			})
		})
	}
}

func TestHowOftenANodeWrites(t *testing.T) {
	for name, test := range map[string]struct {
		step func(*rig)
		want time.Duration
	}{
		"healthy":                {func(r *rig) { r.odd.Count(simnic.CongestionNotices, 1e6) }, 10 * time.Minute},
		"a link that stays down": {func(r *rig) { r.odd.Show("net/operstate", "down") }, 10 * time.Minute},
		"a link that flaps once a minute": {func(r *rig) {
			if time.Since(r.began)%time.Minute == 25*time.Second {
				r.odd.Count(simnic.LinkLosses, 3)
			}
		}, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, simnic.MLX5(), func(r *rig) {
				for range 3600 {
					test.step(r)
					time.Sleep(time.Second)
				}
				r.last()
				require.Greater(r.t, len(r.reports), 6)
				for i := 2; i < len(r.reports)-1; i++ {
					assert.Equal(t, test.want, r.reports[i].Time.Sub(r.reports[i-1].Time))
				}
			})
		})
	}
}

func TestNodesInAStormDriftApart(t *testing.T) {
	pauses := map[time.Duration]bool{}
	for node := range 20 {
		run(t, simnic.MLX5(), func(r *rig) {
			r.stop()
			r.reports, r.bootID = nil, fmt.Sprint("boot-", node)
			r.start()
			for range 200 {
				r.odd.Count(simnic.LinkLosses, 3)
				r.odd.Count(simnic.PausedMicroseconds, 2e6) // This takes two samples to reach its threshold.
				time.Sleep(5 * time.Second)
			}
			r.last()
			for i := 2; i < len(r.reports)-1; i++ {
				pauses[r.reports[i].Time.Sub(r.reports[i-1].Time)] = true
				assert.Greater(t, r.reports[i].Episodes[0].Amount, r.reports[i-1].Episodes[0].Amount)
				for _, e := range r.reports[i].Episodes {
					assert.Equal(t, r.reports[i].Time, e.Until, "%s goes on", e.Kind)
				}
			}
		})
	}
	sorted := slices.Sorted(maps.Keys(pauses))
	require.Greater(t, len(sorted), 5)
	assert.GreaterOrEqual(t, sorted[0], time.Minute)
	assert.LessOrEqual(t, sorted[len(sorted)-1], 3*time.Minute)
}

func TestAFaultAfterAQuietTimeIsReportedAtOnce(t *testing.T) {
	run(t, simnic.MLX5(), func(r *rig) {
		time.Sleep(3 * time.Minute)
		r.odd.Down()
		time.Sleep(6 * time.Second)
		report, _ := r.Read(t.Context())
		require.Len(r.t, report.Episodes, 1)
		assert.True(t, report.Episodes[0].Open)
	})
}

func TestARefusalIsToldOnceAndLosesNothing(t *testing.T) {
	run(t, simnic.MLX5(), func(r *rig) {
		refuse := func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.refusal = err
		}
		refuse(errors.New("forbidden"))
		r.odd.Count(simnic.LinkLosses, 1)
		time.Sleep(time.Hour)
		refuse(nil)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"odd 0-10 link_down 1"}, r.episodes())
		assert.Equal(t, 1, strings.Count(r.log.String(), "forbidden"))
	})
}

func TestAPeriodNeverOutlastsAnEpisodeThatIsDropped(t *testing.T) {
	run(t, simnic.Plain(), func(r *rig) {
		const flaps = porthealth.MaxEpisodes + 10
		for range flaps {
			r.odd.Count(simnic.LinkLosses, 1)
			time.Sleep(100 * time.Second)
		}
		assert.Equal(t, "odd 1000-1010 link_down 1", r.episodes()[0])
		assert.Equal(t, []string{"910-13805"}, r.periodsOf("odd"))
		assert.Equal(t, []string{"0-13805"}, r.periodsOf("fine"))
	})
}

func TestOverrides(t *testing.T) {
	run(t, simnic.Plain(), func(r *rig) {
		r.stop()
		r.odd.Show("net/own", "0")
		r.overrides = `
- {source: net, name: statistics/rx_crc_errors, kind: corrupt_frames, per_minute: 1000}
- {source: net, name: statistics/rx_missed_errors, per_minute: 0}
- {source: net, name: speed, per_minute: 0}
- {source: net, name: own, kind: optic_alarm, per_minute: 1}`
		r.start()
		time.Sleep(5 * time.Second)
		r.odd.Count(simnic.BadFrames, 999)
		r.fine.Count(simnic.BadFrames, 1000)
		r.odd.Count(simnic.Discards, 1e9)
		r.odd.Show("net/own", "1")
		r.odd.Show("net/speed", "1000")
		time.Sleep(time.Minute)
		assert.ElementsMatch(t, []string{"odd 5-15 optic_alarm 1", "fine 5-15 corrupt_frames 1000"}, r.episodes())
	})
	for text, want := range map[string]string{
		"counters: []": "must be a list",
		"- {source: net, name: a, kind: discards, per_second: 1}":     `unknown field "per_second"`,
		"- {source: sysfs, name: a, kind: discards, per_minute: 1}":   `counter 1 ("a"): source must be`,
		"- {source: net, name: ../a, kind: discards, per_minute: 1}":  "name must be",
		"- {source: ethtool, name: a, kind: discards, per_minute: 1}": "driver must be set",
		"- {source: net, name: a, kind: discards}":                    "per_minute must be set",
		"- {source: net, name: a, kind: drops, per_minute: 1}":        "kind must be one of link_down,",
	} {
		_, err := monitor.Counters([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}
