//go:build postgres

package standby_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestAStandbyIsReadyAndNamesTheLeader(t *testing.T) {
	s := prepare(t)
	first, second := s.startPair()
	// `check` fails unless the job's NIC is in its node's inventory.
	const node = "gpu-1"
	s.SetNodeState(lab.NodeInterfaceState, node, lab.NIC{Name: "ens1", MAC: labtest.MAC(1)})
	s.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: labtest.MAC(1)})
	s.running("train")
	s.expectReady(first, second)

	s.says(first, `^ok +postgres_storage +lease +first leads`, "check")
	s.says(second, `^not verified +postgres_storage +components +This replica is a standby; ask the leader, first`, "check")
	for _, question := range [][]string{{"who", node}, {"job", "train"}, {"explain", "train"}, {"resend"}, {"reconcile"}} {
		s.fails(second, "ask the leader, first", question...)
	}
	for _, path := range []string{"/", "/who?name=" + node} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, second.APIURL()+path, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(page), "ask the leader, first")
	}
	events, err := second.Events()
	require.NoError(t, err)
	assert.Empty(t, events)

	alerts, err := os.ReadFile(suite.Checkout(t).Path("deploy/alerts.yaml"))
	require.NoError(t, err)
	exposed, err := lab.Get(t.Context(), second.MetricsURL())
	require.NoError(t, err)
	named := regexp.MustCompile(`otelcol_extension_postgres_storage\w+`).FindAllString(string(alerts), -1)
	require.NotEmpty(t, named)
	for _, name := range named {
		assert.Contains(t, string(exposed), "\n"+name+" 0\n")
	}
}

func TestOnlyTheLeaderServesGauges(t *testing.T) {
	s := prepare(t)
	start := func(name string) (replica, func(want float64)) {
		port, err := lab.ReservePort(t.Context())
		require.NoError(t, err)
		t.Cleanup(port.Release)
		r := s.startReplica(name, fmt.Sprintf(`
receivers::k8s_job::collection_interval: 1s
exporters::prometheus::endpoint: %s
service::pipelines::metrics: {receivers: [k8s_job, node_state], exporters: [prometheus]}`, port.Address()))
		return r, func(want float64) {
			s.WaitFor(func() error {
				gauges, err := lab.Scrape(t.Context(), "http://"+port.Address()+"/metrics")
				if got := gauges.Sum("fabric_job_info"); err == nil && got != want {
					return fmt.Errorf("%s serves %v jobs, not %v", name, got, want)
				}
				return err
			})
		}
	}
	first, firstServes := start("first")
	s.running("train")
	second, secondServes := start("second")
	firstServes(1)
	s.waitForStandby(second, "first")
	secondServes(0)

	first.Freeze()
	secondServes(1)
	first.Wake()
	firstServes(0)
}

func TestAnInstallMovesFromItsVolumeWithJobsInFlight(t *testing.T) {
	s := prepare(t)
	s.StartCollector()
	past, undelivered, meanwhile := s.aFinish("past"), s.oneOfEach("undelivered"), s.oneOfEach("meanwhile")
	past.take()
	s.WaitForJob(past.run, past.truth[past.run])
	steady, _, _ := s.running("steady")
	s.CloudVision.SetFault(cvsim.Down())
	take(undelivered)
	s.WaitForMetric(3, "otelcol_exporter_cloudvision_outbox_size")
	s.StopCollector()
	s.CloudVision.ClearFaults()
	take(meanwhile)

	const importing = "extensions::postgres_storage::import_from: file_storage"
	withoutVolume := s.startReplica("without-volume", importing)
	s.fails(withoutVolume, `^FAILED +postgres_storage +start .*run the replica that has the volume`, "check")

	s.Collector.Options.Env = []string{"STORAGE_DIR=" + s.Collector.StorageDir()}
	withVolume := s.startReplica("with-volume", importing)
	all := append(append(undelivered, meanwhile...), past)
	s.expectTruth(withVolume, 1, all...)
	require.NoError(t, withVolume.Terminate())

	last := s.aFinish("last")
	last.take()
	s.expectTruth(withoutVolume, 1, append(all, last)...)
	assert.Len(t, s.History(labtest.ID(steady)), 1)
	assert.Len(t, s.History(past.run), 2)
}

func TestCollectorsShareADatabaseUnderTheirNames(t *testing.T) {
	s := prepare(t)
	west := s.startReplica("west-0", "extensions::postgres_storage::name: west")
	s.running("train")

	// This one is led to the database by the PG* variables alone.
	address, err := url.Parse(s.database.DSN())
	require.NoError(t, err)
	s.Collector.Options.Env = []string{
		"PGHOST=" + address.Hostname(), "PGPORT=" + address.Port(), "PGUSER=collector", "PGPASSWORD=" + s.database.Password, "PGDATABASE=fabric",
	}
	s.Collector.Options.Namespaces = nil
	s.Namespace = s.AddNamespace()
	east := s.startReplica("east-0", `{extensions::postgres_storage: {name: east, dsn: ""}, exporters::job_history::dsn: "postgres://"}`)
	start := s.aStart("serve")
	start.take()
	s.expectTruth(east, 1, start)
	s.fails(east, "the history has no job", "job", "train")
	s.says(west, "running", "job", "train")
}

func TestAWrongPasswordIsNamedButNotShown(t *testing.T) {
	s := prepare(t)
	s.database.Password += "-wrong"
	r := s.startReplica("only")
	s.fails(r, `(?s)^FAILED +postgres_storage +lease .*password authentication failed`, "check")
	assert.Contains(t, r.Log(), "password authentication failed")
}

func TestAReplicaWithStateOfItsOwnDoesNotStart(t *testing.T) {
	s := prepare(t)
	for _, component := range []string{"processors::lifecycle", "exporters::cloudvision"} {
		s.Collector.Options.Overrides = []string{lab.OnPostgres(s.database.DSN(), "only"), component + "::storage: file_storage"}
		assert.ErrorContains(t, s.Collector.Start(t.Context()), "storage: must be postgres_storage, which the replicas share, but is file_storage")
	}
}
