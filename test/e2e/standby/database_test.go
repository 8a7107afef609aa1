//go:build postgres

package standby_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestAFailoverThatLosesCommits(t *testing.T) {
	t.Parallel()
	for name, leaderDies := range map[string]bool{"with the leader alive": false, "with the leader dead": true} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			lagging, err := s.database.StartReplica(t.Context())
			require.NoError(t, err)
			t.Cleanup(lagging.Close)
			s.dsn = s.database.DSNThrough(s.database.Address()+","+lagging.Address()) + "&target_session_attrs=read-write"
			leader, standby := s.startPair()
			steady, _, _ := s.running("steady")
			lost, deleted, brief, afterwards := s.oneOfEach("lost"), s.aFinish("deleted"), s.aStart("brief"), s.aFinish("afterwards")
			s.waitForRest(leader)
			require.NoError(t, leader.WaitUntilKnown(t.Context()))

			require.NoError(t, lagging.FallBehind(t.Context(), s.database))
			take(append(lost, deleted, brief))
			s.expectTruth(leader, 2, append(lost, deleted, brief)...)
			// The history has only whole seconds.
			time.Sleep(time.Second)
			during := time.Now()
			time.Sleep(time.Second)
			s.Delete(deleted.job, metav1.DeletePropagationForeground)
			s.Delete(brief.job, metav1.DeletePropagationForeground)
			s.FinishDeletion(s.podOf(brief))
			s.WaitForJob(brief.run, labtest.Cancelled(brief.truth[brief.run].MACs...))
			s.waitForRest(leader)
			truth := s.CloudVision.Jobs()

			if s.database.Crash(); leaderDies {
				leader.Kill()
				leader = standby
			}
			require.NoError(t, lagging.Promote(t.Context()))
			s.database = lagging
			s.waitForLeader(leader)
			if !leaderDies {
				// The check as a whole fails, as the cluster has no node states.
				s.fails(leader, `warning +postgres_storage +failover .*written again`, "check")
			}
			// The history has lost the job that came and went, and has that hole once its next record has come.
			s.WaitFor(func() error {
				holders, err := leader.API().Who(t.Context(), fabricapi.Query{Name: "gpu-1", At: during})
				if err == nil && holders.Known {
					require.False(t, holders.ConfirmedUntil.IsZero(), "it vouches for the time that it lost")
					return errors.New("the answer rests on the last coverage")
				}
				return err
			})
			require.NoError(t, leader.WaitUntilKnown(t.Context()))
			s.says(leader, "Sending 4 jobs", "resend")
			// With its leader alive, a finish that the history lost is not repeated, and shows as missed.
			stillRunning := lost[:2:2]
			s.expectTruth(leader, 5, stillRunning...)
			s.says(leader, `Job +(completed|unknown \(finish_missed\))`, "job", s.Namespace+"/lost-finish")

			if !leaderDies {
				require.NoError(t, leader.Terminate())
				leader = standby
			}
			afterwards.take()
			s.expectTruth(leader, 4, append(stillRunning, afterwards)...)
			now := s.CloudVision.Jobs()
			for _, id := range []string{labtest.ID(steady), deleted.run, brief.run, lost[0].run, lost[1].run, lost[2].run, labtest.ID(lost[1].job)} {
				assert.Equal(t, truth[id], now[id])
			}
		})
	}
}

func (s *scene) podOf(c change) *corev1.Pod {
	s.t.Helper()
	pods, err := s.Cluster.Client.CoreV1().Pods(s.Namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: "job-name=" + c.job.Name})
	require.NoError(s.t, err)
	return &pods.Items[0]
}

func TestRenewedCertificatesNeedNoRestart(t *testing.T) {
	s := prepare(t)
	dir := t.TempDir()
	renew := func() {
		authority := labtest.NewAuthority(t)
		issued := authority.Issue(t, authority)
		for _, name := range []string{"ca.crt", "tls.crt", "tls.key"} {
			require.NoError(t, os.Rename(filepath.Join(issued, name), filepath.Join(dir, name)))
		}
		require.NoError(t, s.database.UseTLS(t.Context(), authority.Issue(t, authority)))
	}
	renew()
	s.dsn = strings.Replace(s.database.DSN(), "sslmode=disable",
		fmt.Sprintf("sslmode=verify-full&sslrootcert=%[1]s/ca.crt&sslcert=%[1]s/tls.crt&sslkey=%[1]s/tls.key", dir), 1)
	first, second := s.startPair()
	before, after := s.aFinish("before"), s.aFinish("after")

	renew()
	before.take()
	s.expectTruth(first, 1, before)
	require.NoError(t, first.Terminate())
	after.take()
	s.expectTruth(second, 0, before, after)
}

func TestBehindPgBouncerInTransactionMode(t *testing.T) {
	s := prepare(t)
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	pooler, err := s.database.StartPgBouncer(t.Context(), port)
	require.NoError(t, err)
	t.Cleanup(pooler.Kill)
	s.dsn = s.database.DSNThrough(port.Address())
	first, second := s.startPair()
	before, after := s.oneOfEach("before"), s.aFinish("after")
	take(before)
	s.expectTruth(first, 1, before...)

	require.NoError(t, first.Terminate())
	after.take()
	s.expectTruth(second, 0, slices.Concat(before, []change{after})...)
	s.says(second, "before-start", "who", "gpu-1")
}

func TestAnotherClusterMayNotLeadUnderTheSameName(t *testing.T) {
	s := prepare(t)
	west := s.startReplica("west")
	finish := s.aFinish("train")
	s.waitForRest(west)
	require.NoError(t, west.Terminate())

	other := &scene{Env: suite.PrepareAlone(t, lab.ClusterOptions{}), t: t, database: s.database}
	east := other.startReplica("east")
	other.fails(east, `^FAILED +postgres_storage +lease .*another cluster's`, "check")
	assert.False(t, east.Leads(t.Context()))
	var err error
	other.Collector.Options.Kubeconfig, err = other.Cluster.ServiceAccountKubeconfig(t.Context(), other.Namespace, "nobody", nil)
	require.NoError(t, err)
	other.fails(other.startReplica("blind"), `^FAILED +postgres_storage +lease .*may not get the namespace kube-system`, "check")

	moved := s.startReplica("west", "exporters::cloudvision::location: moved")
	finish.take()
	s.expectTruth(moved, 0, finish)
	assert.Equal(t, "moved", s.CloudVision.Jobs()[finish.run].Location)
	assert.Empty(t, other.CloudVision.Calls())
}
