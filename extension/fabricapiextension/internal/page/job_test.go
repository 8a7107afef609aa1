package page

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

func serviceWith(job fabricapi.JobHistory) *fakeService {
	service := newFakeService()
	service.jobs[job.Run.Name] = job
	return service
}

func TestJobThatTheHistoryLacksIsExplained(t *testing.T) {
	service := newFakeService()
	service.explained = map[string]fabricapi.Explanation{"ml/queued": explanationOf(fabricapi.SubjectJob, "Its pods are pending.")}
	for _, code := range []fabricapi.Code{fabricapi.NotFound, fabricapi.Unavailable} {
		service.jobErr = fabricapi.Errorf(code, "the history's words")
		got := service.get(t, "job?name=ml/queued")
		assert.Equal(t, http.StatusOK, got.status)
		assert.Regexp(t, "the history's words.*waiting lifecycle Its pods are pending", got.text())
	}
}

func TestFinishedJobLinksToWhenItHeldAPort(t *testing.T) {
	job := railJob("done", 1)
	job.Running, job.Run.State, job.Run.End, job.Run.Cluster = false, "failed", at(2, 0), "west"
	job.Changes = append(job.Changes, fabricapi.Change{Time: at(2, 0)})
	for i := range job.Holdings {
		job.Holdings[i].Until = at(2, 0)
	}
	service := serviceWith(job)

	after := service.get(t, "job?name=done")
	assert.Contains(t, after.text(), "This run is not running")
	assert.Regexp(t, "02:00:00 0 0 failed .*01:00:00 1 8 started", after.section(t, "timeline").text())
	assert.Equal(t, "./who?name=leaf-1:Ethernet1/1&at=2026-01-31T01:59:59Z", after.url("Ethernet1/1"))
	assert.Equal(t, "./who?name=gpu-1/rail0%40west&at=2026-01-31T01:59:59Z", after.url("rail0"))
	assert.Equal(t, "./who?name=leaf-1:Ethernet1/1&at=2026-01-31T01:00:00Z", service.get(t, "job?name=done&at=00:30").url("Ethernet1/1"))
}

func TestAJobOpensWithItsVerdict(t *testing.T) {
	job := railJob("hurt", 2048)
	service := serviceWith(job)
	flap := fabricapi.Episode{Class: porthealth.Fault, Kind: porthealth.LinkDown, Amount: 3, From: at(2, 0), Until: at(2, 30)}
	service.diagnosis = fabricapi.JobDiagnosis{Run: job.Run, Verdict: fabricapi.VerdictSuspect, Ports: 16384, Suspects: []fabricapi.Suspect{{
		Type: fabricapi.ThingNIC, Name: "gpu-2047/rail7", Episode: flap,
		Ports: []fabricapi.SuspectPort{{Node: "gpu-2047", NIC: "rail7", Switch: "leaf-512", SwitchPort: "Ethernet31/1", Episodes: []fabricapi.Episode{flap}}},
	}}}
	got := service.get(t, "job?name=hurt")
	assert.Contains(t, got.section(t, "diagnosis").text(), "1 suspect among its 16384 ports. gpu-2047/rail7 on leaf-512:Ethernet31/1 The link went down 3 times")
	assert.Contains(t, got.section(t, "timeline").html, `<rect class="fault" x="50.00%" width="25.00%"`)
	picture := got.section(t, "fabric")
	assert.Equal(t, 1, strings.Count(picture.html, `class="port bad"`))
	assert.Contains(t, picture.text(), "leaf-512:Ethernet31/1 to gpu-2047/rail7, in trouble", "the suspect is on the first page")

	service.diagnoseErr = fabricapi.Errorf(fabricapi.Busy, "too many questions")
	got = service.get(t, "job?name=hurt")
	assert.Equal(t, http.StatusOK, got.status)
	assert.Contains(t, got.section(t, "diagnosis").text(), "busy: too many questions")
}

func TestOtherRunsAreListed(t *testing.T) {
	job := railJob("resumed", 1)
	job.Runs = append(job.Runs, fabricapi.Run{ID: "first", Name: "resumed", State: "cancelled", Start: at(0, 0), End: at(0, 30)})
	assert.Equal(t, "./job?name=first&at=2026-01-31T00:29:59Z", serviceWith(job).get(t, "job?name=resumed").section(t, "runs").url("first"))
}

func TestDoubtsAreShown(t *testing.T) {
	job := railJob("macvlan", 1)
	assert.NotRegexp(t, "inferred|approximate", serviceWith(job).get(t, "job?name=macvlan").text())

	job.Holdings[0].Inferred, job.Holdings[1].Approximate = true, true
	service := serviceWith(job)
	service.things["port"] = holdersOf(job)
	got := service.get(t, "job?name=macvlan")
	assert.Regexp(t, "gpu-1/rail0, inferred .*gpu-1/rail1, approximate ≈Ethernet1/1", got.section(t, "fabric").text())
	assert.Regexp(t, "leaf-1 Ethernet1/1 inferred .*leaf-2 Ethernet1/1 approximate", got.section(t, "nics").text())
	assert.Contains(t, service.get(t, "who?name=port").section(t, "holders").text(), "inferred")
}

func TestPodsQueueAndLabelsAreShown(t *testing.T) {
	job := railJob("queued", 1)
	job.Run.Queue, job.Run.Labels, job.Holdings[0].Pod = "research", map[string]string{"team": "speech", "cost": "42"}, "worker-0"
	service := serviceWith(job)
	service.things = map[string]fabricapi.Holders{"port": holdersOf(job)}
	assert.Contains(t, service.get(t, "job?name=queued").text(), "Queue research Labels cost=42 team=speech")
	assert.Regexp(t, "Pod gpu-1 rail0 .* still held worker-0$", service.get(t, "job?name=queued&filter=worker-0").section(t, "nics").text())
	assert.Regexp(t, "queue research .* still held worker-0", service.get(t, "who?name=port").text())
}

func TestStatesThatNoEventHasAreExplained(t *testing.T) {
	for state, want := range map[string]string{
		fabricapi.StateStarting:   "has not started yet.*State starting.*its first pod was placed",
		fabricapi.StateNotStarted: "let go before the job started.*State not started.*its first pod was placed",
		fabricapi.StateUnknown:    "the record of how was lost.*State unknown",
	} {
		job := railJob("odd", 1)
		job.Run.State = state
		assert.Regexp(t, want, serviceWith(job).get(t, "job?name=odd").text())
	}
}

func TestApproximateEdgesAreShown(t *testing.T) {
	for want, holding := range map[string]fabricapi.Holding{
		"01:00:00 or earlier":                       {ApproximateFrom: true},
		"02:00:00 or later, by 2026-01-31 02:05:00": {CertainUntil: at(2, 0), Until: at(2, 5)},
		"02:00:00 or later, end not confirmed":      {CertainUntil: at(2, 0)},
	} {
		job := railJob("edgy", 1)
		holding.Node, holding.From = "gpu-1", at(1, 0)
		job.Holdings = []fabricapi.Holding{holding}
		service := serviceWith(job)
		service.things["port"] = holdersOf(job)
		port := service.get(t, "who?name=port")
		for _, section := range []reply{service.get(t, "job?name=edgy").section(t, "nics"), port.section(t, "holders"), port.section(t, "over-time")} {
			assert.Contains(t, section.text(), want)
			assert.Equal(t, holding.CertainUntil.IsZero(), strings.Contains(section.text(), "still held"), want)
		}
	}
}

func TestACardEndsWithItsLastCertainHolding(t *testing.T) {
	doubtful := fabricapi.Holding{CertainUntil: at(2, 0), Until: at(2, 10)}
	for _, test := range []struct{ otherUntil, certainUntil, until time.Time }{
		{at(1, 30), at(2, 0), at(2, 10)},
		{at(2, 5), at(2, 5), at(2, 10)},
		{otherUntil: at(2, 20), until: at(2, 20)},
		{},
	} {
		card := newHolderCard(fabricapi.Holder{Holdings: []fabricapi.Holding{doubtful, {Until: test.otherUntil}}})
		assert.Equal(t, []time.Time{test.certainUntil, test.until}, []time.Time{card.CertainUntil, card.Until}, test.otherUntil)
	}
}

func TestTheChartCoversPodsThatOutliveTheirJob(t *testing.T) {
	job, r := railJob("saving", 1), &request{zone: time.UTC, now: now()}
	job.Run.Start, job.Run.End = at(1, 10), at(2, 0)
	assert.Equal(t, now(), runAxis(r, &job).Until)
	job.Changes = append(job.Changes, fabricapi.Change{Time: at(2, 1)})
	got := runAxis(r, &job)
	assert.Equal(t, []time.Time{at(1, 0), at(2, 1)}, []time.Time{got.From, got.Until})
}

func TestGroups(t *testing.T) {
	on := func(node, switchName, port string) fabricapi.Holding {
		return fabricapi.Holding{Node: node, Switch: switchName, SwitchPort: port}
	}
	holdings := []fabricapi.Holding{
		{MAC: "02:00:00:00:00:01"},
		on("a", "leaf-10", "1"), on("a", "leaf-2", "1"), on("a", "leaf-2", "1"), on("a", "leaf-2", "2"),
		on("b", "leaf-2", "3"),
		on("c", "leaf-2", "4"), on("c", "leaf-10", "4"), on("c", "", ""),
		on("d", "", ""),
	}
	var got []string
	for _, g := range groupNodes(holdings, holdings) {
		for _, node := range g.nodes {
			got = append(got, fmt.Sprint(g.switches, node.name, len(node.ports["leaf-2"])))
		}
	}
	assert.Equal(t, []string{"[leaf-2 leaf-10]a2", "[leaf-2 leaf-10]c1", "[leaf-2]b1", "[]d0"}, got)

	job := railJob("mixed", 1)
	job.Holdings = holdings
	assert.Contains(t, serviceWith(job).get(t, "job?name=mixed").section(t, "fabric").text(), "No known switch")
}

func TestSwitchLabels(t *testing.T) {
	assert.Equal(t, []string{"leaf-1", "10.0.0.1"}, switchLabels([]string{"leaf-1.example.com", "10.0.0.1"}))
	assert.Equal(t, []string{"leaf-1.pod1", "leaf-1.pod2"}, switchLabels([]string{"leaf-1.pod1", "leaf-1.pod2"}))
	assert.Equal(t, []string{"datacenter…four-leaf-7"}, switchLabels([]string{"datacenter-west-hall-four-leaf-7"}))
}

func TestLargeJob(t *testing.T) {
	job := railJob("large", 2048)
	neighbor := fabricapi.Neighbor{Run: fabricapi.Run{Name: "neighbor"}}
	for i := range 256 {
		neighbor.Switches = append(neighbor.Switches, fmt.Sprint("leaf-", 257+i))
	}
	job.Neighbors = []fabricapi.Neighbor{neighbor}
	service := serviceWith(job)
	get := func(url string) reply {
		got := service.get(t, url)
		require.Equal(t, http.StatusOK, got.status, url)
		require.Less(t, len(got.html), 200<<10, url)
		return got
	}
	first := get("job?name=large")
	assert.Contains(t, first.text(), "Nodes 2,048 NICs 16,384 Switches 512")

	t.Run("every node is in the picture", func(t *testing.T) {
		nodes := map[string]bool{}
		for page := "./job?name=large"; page != ""; {
			picture := get(page).section(t, "fabric")
			for _, more := range picture.links() {
				if !strings.HasSuffix(more.Text, "in this group") {
					continue
				}
				for _, link := range get(more.URL).section(t, "fabric").links() {
					if strings.HasPrefix(link.Text, "gpu-") {
						nodes[link.URL] = true
					}
				}
			}
			page = picture.url("Next")
		}
		assert.Len(t, nodes, 2048)
	})
	t.Run("leaving a group forgets its page", func(t *testing.T) {
		assert.Equal(t, "./job?name=id-large&groups=2#fabric", get("job?name=large&groups=2&group=7&nodes=2").url("Show all groups"))
	})
	t.Run("the last NIC is in the table", func(t *testing.T) {
		assert.Contains(t, get(first.section(t, "nics").url("512")).section(t, "nics").text(), "gpu-2048 rail7")
	})
	t.Run("filters", func(t *testing.T) {
		for _, filter := range []string{"leaf-512:Ethernet32/1", "gpu-2048/rail7"} {
			got := get("job?name=large&filter=" + filter)
			assert.Equal(t, 1, strings.Count(got.section(t, "nics").text(), "still held"), filter)
			assert.Regexp(t, "1 node leaf-505 .* gpu-2048", got.section(t, "fabric").text())
		}
		assert.Contains(t, get("job?name=large&filter=nothing").text(), "No NIC matches")
		assert.Contains(t, get(first.url("and 248 more")).section(t, "nics").text(), "of 8,192")
	})
}
