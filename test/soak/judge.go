package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// timeToSettle covers the last TTLs and timers. With the retention after it, all that has ended is forgotten.
const timeToSettle = 20 * time.Second

func (s *soak) judge(ctx context.Context) error {
	quiet := timeToSettle
	if s.outlastsRetention() {
		quiet += s.retention*5/4 + time.Second
	}
	s.say("The churn is over; waiting %s", quiet)
	pause(ctx, quiet, time.Now().Add(quiet))

	var v *verdict
	wrong := s.collector.WaitFor(ctx, func(context.Context) error {
		v = compareJobs(s.jobs, s.cv.Jobs(), s.uptime)
		v.compareNodes(s.nodes, s.cv.Nodes())
		for _, violation := range s.cv.Violations() {
			v.problem("%s", violation)
		}
		if len(v.problems) > 0 {
			time.Sleep(time.Second)
		}
		return errors.Join(v.problems...)
	})
	counts := s.cv.Counts()
	fmt.Printf("\nFaults:   %d SIGKILL, %d SIGTERM, %d SIGSTOP, %d of PostgreSQL, %d of CloudVision; %d of %d calls were applied\n",
		s.sigkills, s.sigterms, s.freezes, s.outages, s.faults, counts.Applied, counts.Calls)
	fmt.Printf("Churn:    %d jobs, %d node changes, %d nodes at the end\n", len(s.jobs), s.nodeChanges, len(s.nodes))
	fmt.Printf("Exact:    %d completed, %d failed, %d cancelled and %d running runs\n",
		v.exact[cvsim.StateCompleted], v.exact[cvsim.StateFailed], v.exact[cvsim.StateCancelled], v.exact[cvsim.StateRunning])
	fmt.Printf("Excused:  %d whole runs, %d outcomes and the pods of %d runs came and went while the collector was down\n",
		v.unseenRuns, v.unseenOutcomes, v.unseenPods)
	fmt.Printf("Problems: %d\n", len(v.problems))
	return errors.Join(wrong, s.checkLevels(), s.checkForgotten(ctx, v.exact[cvsim.StateRunning]+len(s.nodes)))
}

// outlastsRetention reports whether keys go as fast as they come in the time without faults.
func (s *soak) outlastsRetention() bool { return s.duration/3 >= 2*(time.Minute+s.retention) }

// maxTombstoneBytes is what the key and value of a finished job may take in each file.
const maxTombstoneBytes = 120

// checkForgotten finds a leak that is too small to show in a size.
func (s *soak) checkForgotten(ctx context.Context, open int) error {
	var errs []error
	for _, collector := range s.collectors() {
		errs = append(errs, collector.Terminate())
	}
	pods, err := s.cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	expected := map[string]bool{"format_version": true, "settings": true, "stopped": true, "catch_up": true, "source": true}
	readState := s.collector.ReadState
	if s.database != nil {
		readState = s.database.ReadState
	}
	for _, file := range []lab.StateFile{lab.ProcessorState, lab.ExporterState} {
		stored, err := readState(ctx, file)
		roomForPods := len(pods.Items)
		maps.DeleteFunc(stored, func(key, value string) bool {
			if strings.HasPrefix(key, "pods/") {
				roomForPods--
				return roomForPods >= 0
			}
			mayRemain := strings.HasPrefix(key, "gone/") && len(key)+len(value) <= maxTombstoneBytes || strings.Contains(value, `"removed":`)
			// A key that was in flight at a takeover is kept until its last repair, which comes after the soak has ended.
			awaitsRepair := s.database != nil && strings.Contains(value, `"final":true`) && strings.Contains(value, `"repair":`)
			return expected[key] || awaitsRepair || (mayRemain && !s.outlastsRetention())
		})
		fmt.Printf("Keys:     %d in %s, for %d running jobs and nodes\n", len(stored), file, open)
		if err == nil && len(stored) != open {
			err = fmt.Errorf("%s has %d keys, not %d: %.2000s", file, len(stored), open, fmt.Sprint(stored))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
