package page

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestSearchRedirects(t *testing.T) {
	service := newFakeService()
	service.explained = map[string]fabricapi.Explanation{
		"ml/queued":  {Subjects: []fabricapi.Explained{{Subject: fabricapi.Subject{Type: fabricapi.SubjectJob, Namespace: "ml", Name: "queued"}}}},
		"ml/llama-0": explanationOf(fabricapi.SubjectPod, "It is in a job."),
	}
	for query, want := range map[string]string{
		"name=+ml/llama+&at=&tz=":                 "./job?name=ml/llama",
		"name=llama&at=2h+ago":                    "./job?name=ml/llama&at=2026-01-31T01:00:00Z",
		"name=id-llama&at=now&tz=utc":             "./job?name=id-llama",
		"name=leaf-1:Et1/1&at=02:10":              "./who?name=leaf-1:Ethernet1/1&at=2026-01-31T02:10:00Z",
		"name=leaf-1:Et1/1&at=02:10&tz=Asia/Baku": "./who?name=leaf-1:Ethernet1/1&at=2026-01-30T22:10:00Z&tz=Asia/Baku",
		"name=&at=02:10":                          "./?at=2026-01-31T02:10:00Z",
		"name=ml/queued":                          "./job?name=ml/queued",
		"name=ml/llama-0":                         "./explain?name=ml/llama-0",
	} {
		t.Run(query, func(t *testing.T) {
			got := service.get(t, "search?"+query)
			assert.Equal(t, http.StatusSeeOther, got.status)
			assert.Equal(t, want, got.location)
			assert.Equal(t, http.StatusOK, service.get(t, got.location).status)
		})
	}
}

func TestProblems(t *testing.T) {
	ambiguous := &fabricapi.Error{Code: fabricapi.Ambiguous, Message: "two fit", Candidates: []string{"a/x", "b/x"}}
	for _, test := range []struct {
		name, url  string
		change     func(*fakeService)
		status     int
		text       string
		candidates []link
	}{
		{name: "bad time", url: "search?name=llama&at=teatime", status: 400, text: `"teatime" is no time`},
		{name: "future", url: "job?name=llama&at=2027-01-01+00:00", status: 400, text: "in the future"},
		{name: "bad zone", url: "?tz=Mars/Olympus", status: 400, text: "is no time zone"},
		{name: "the server's zone", url: "?tz=Local", status: 400, text: "is no time zone"},
		{name: "bad span", url: "who?name=leaf-1:Et1/1&span=1y", status: 400, text: "is no span"},
		{name: "bad offset", url: "job?name=llama&neighbors_offset=-1", status: 400, text: "neighbors_offset: must be"},
		{name: "bad choice of ports", url: "ports?problems=maybe", status: 400, text: "problems: must be"},
		{name: "no name", url: "who", status: 400, text: "needs a name"},
		{name: "unexplained", url: "explain?name=x", status: 404, text: "No watched namespace has it."},
		{name: "unknown job", url: "job?name=x", status: 404, text: "no such job"},
		{
			name: "unknown name", url: "search?name=lama", status: 404, text: "no such thing",
			change: func(f *fakeService) {
				f.jobErr = &fabricapi.Error{Code: fabricapi.NotFound, Message: "no such job", Candidates: []string{"ml/llama"}}
				f.explained = map[string]fabricapi.Explanation{"lama": {Candidates: []string{"ml/llama", "ml/lime"}}}
			},
			candidates: []link{{"ml/llama", "./job?name=ml/llama"}, {"ml/lime", "./search?name=ml/lime"}},
		},
		{
			name: "a job and a thing", url: "search?name=llama", status: 300, text: "ml/llama job llama node",
			change: func(f *fakeService) {
				f.things["llama"] = fabricapi.Holders{Thing: fabricapi.Thing{Type: fabricapi.ThingNode, Name: "llama"}}
			},
			candidates: []link{{"ml/llama", "./job?name=ml/llama"}, {"llama", "./who?name=llama"}},
		},
		{
			name: "two jobs and a thing", url: "search?name=leaf-1:Et1/1", status: 300, text: "two fit",
			change:     func(f *fakeService) { f.jobErr = ambiguous },
			candidates: []link{{"leaf-1:Ethernet1/1", "./who?name=leaf-1:Ethernet1/1"}, {"a/x", "./job?name=a/x"}, {"b/x", "./job?name=b/x"}},
		},
		{
			name: "no history", url: "search?name=x", status: 503, text: "add job_history",
			change: func(f *fakeService) {
				f.jobErr = fabricapi.Errorf(fabricapi.Unavailable, "add job_history")
				f.whoErr = f.jobErr
			},
		},
		{
			name: "a broken look-up is not an unknown name", url: "search?name=x", status: 500, text: "disk I/O error",
			change: func(f *fakeService) { f.whoErr = errors.New("disk I/O error") },
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			service := newFakeService()
			if test.change != nil {
				test.change(service)
			}
			got := service.get(t, test.url)
			assert.Equal(t, test.status, got.status)
			assert.Contains(t, got.text(), test.text)
			if test.candidates != nil {
				assert.Equal(t, test.candidates, got.section(t, "candidates").links())
			}
		})
	}
}

func TestABusyHistoryCanBeAskedAgain(t *testing.T) {
	busy := fabricapi.Errorf(fabricapi.Busy, "too many questions")
	service := newFakeService()
	service.jobErr, service.whoErr, service.listErr, service.spanErr = busy, busy, busy, busy
	service.explained = map[string]fabricapi.Explanation{"x": explanationOf(fabricapi.SubjectNode, "It has no state.")}
	for _, view := range []string{"./job?name=x", "./who?name=x&span=1h", "./search?name=x"} {
		got := service.get(t, view)
		assert.Equal(t, http.StatusTooManyRequests, got.status, view)
		assert.Equal(t, "1", got.retryAfter, view)
		assert.Contains(t, got.text(), "The collector is busy too many questions", view)
		assert.Equal(t, view, got.url("Try again"))
	}
	assert.Contains(t, service.get(t, "./").section(t, "jobs").text(), "The collector is busy: too many questions. Try again")

	port := service.get(t, "who?name=leaf-1:Et1/1")
	assert.Contains(t, port.section(t, "holders").text(), "ml/llama running")
	assert.Equal(t, "Over time The collector is busy: too many questions. Try again", port.section(t, "over-time").text())
}

func TestOnlyReads(t *testing.T) {
	for request, want := range map[string]int{
		"GET /static/style.css": 200, "HEAD /": 200, "POST /": 405, "POST /search": 405, "GET /templates/job.html": 404, "GET /static/": 404,
	} {
		method, path, _ := strings.Cut(request, " ")
		recorder := httptest.NewRecorder()
		New(newFakeService()).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), method, path, nil))
		assert.Equal(t, want, recorder.Code, request)
	}
}

func TestEveryViewKeepsItsMomentAndZone(t *testing.T) {
	service := newFakeService()
	for _, view := range []string{"./?", "./job?name=id-llama&", "./who?name=leaf-1:Ethernet1/1&"} {
		live := service.get(t, view+"tz=Europe/Berlin")
		assert.Contains(t, live.text(), "Now, 2026-01-31 04:00:00 CET (UTC+01:00)")
		assert.Equal(t, view+"at=2026-01-31T03:00:00Z&tz=Europe/Berlin", live.url("Link to this moment"))

		past := service.get(t, view+"at=03:10&tz=Europe/Berlin")
		assert.Contains(t, past.text(), "At 2026-01-31 03:10:00 CET (UTC+01:00)")
		assert.Contains(t, past.text(), "2026-01-31 02:00:00", "the start, in that zone")
		assert.Equal(t, view+"at=2026-01-31T02:10:00Z&tz=Europe/Berlin", past.url("Link to this moment"))
		assert.Equal(t, view+"tz=Europe/Berlin", past.url("Go to now"))
		for _, link := range past.links() {
			assert.Contains(t, link.URL, "tz=Europe/Berlin", link.Text)
			if link.Text != "Go to now" && link.Text != "Later" && link.Text != "Earlier" && !strings.HasPrefix(link.Text, "2026") {
				assert.Contains(t, link.URL, "at=2026-01-31T02:10:00Z", link.Text)
			}
		}
	}
}

func TestFormKeepsATimeInTheHourThatComesTwice(t *testing.T) {
	for _, text := range []string{"2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"} {
		first, err := parseRequest(frontPath, url.Values{atParam: {text}, zoneParam: {"Europe/Berlin"}}, now())
		require.NoError(t, err)
		again, err := parseRequest(frontPath, url.Values{atParam: {first.form().At}, zoneParam: {first.form().Zone}}, now())
		require.NoError(t, err)
		assert.Equal(t, text, again.at.UTC().Format(time.RFC3339))
	}
}

func TestFront(t *testing.T) {
	service := newFakeService()
	service.checks = []fabricapi.Check{
		{Name: "storage", Status: fabricapi.OK},
		{Name: "ports", Status: fabricapi.Warning, Fix: "Turn `LLDP` on."},
		{Name: "permissions", Status: fabricapi.Failed, Fix: "Apply the Role."},
	}
	for i := range 120 {
		service.runs = append(service.runs, fabricapi.Run{ID: fmt.Sprint(i), Name: fmt.Sprint("job-", i)})
	}
	front := service.get(t, "./")
	assert.Regexp(t, "1 failed 1 warning 1 passed .*Apply the Role.*Turn LLDP on.*storage", front.section(t, "checks").text())
	assert.Equal(t, "./job?name=id-llama", front.url("ml/llama"))
	last := service.get(t, front.url("3"))
	assert.Contains(t, last.text(), "job-119")
	assert.Contains(t, last.text(), "101–121 of 121")
	assert.Equal(t, last.text(), service.get(t, "?jobs=99999999999999999999").text())

	service.listErr = fabricapi.Errorf(fabricapi.Unavailable, "add job_history")
	front = service.get(t, "./")
	assert.Equal(t, http.StatusOK, front.status)
	assert.Regexp(t, "Apply the Role.*Not known: add job_history", front.text())

	service.checkErr = fabricapi.Errorf(fabricapi.Unavailable, "still starting")
	assert.Equal(t, http.StatusServiceUnavailable, service.get(t, "./").status)
}

func TestTheFrontPageLeadsToAJobThatHasJustFailed(t *testing.T) {
	service := newFakeService()
	assert.NotContains(t, service.get(t, "./").text(), "Failed in the last day")

	service.failed = []fabricapi.Run{{ID: "id-mistral", Namespace: "ml", Name: "mistral", State: "failed", Reason: "BackoffLimitExceeded"}}
	front := service.get(t, "./")
	assert.Regexp(t, "Failed in the last day.*ml/mistral.*BackoffLimitExceeded", front.section(t, "failed").text())
	assert.Equal(t, "./job?name=id-mistral", front.url("ml/mistral"))
}

func TestNotKnownIsNotNobody(t *testing.T) {
	service := newFakeService()
	service.runs, service.things["gpu-9"] = nil, fabricapi.Holders{Thing: fabricapi.Thing{Type: fabricapi.ThingNode, Name: "gpu-9"}}
	assert.Equal(t, "Held by Nobody "+fabricapi.NobodyNote, service.get(t, "who?name=gpu-9").section(t, "holders").text())
	assert.Contains(t, service.get(t, "who?name=gpu-9").section(t, "over-time").text(), "Nobody")
	assert.Contains(t, service.get(t, "./").text(), "No job is running")

	for _, lose := range []func(){
		func() { service.missedUntil = at(1, 0) },
		func() { service.missedUntil, service.known.KnownSince = time.Time{}, at(2, 30) },
	} {
		lose()
		overTime := service.get(t, "who?name=gpu-9").section(t, "over-time").text()
		assert.Contains(t, overTime, "Not known")
		assert.NotContains(t, overTime, "Nobody")
	}

	service.known.Known = false
	for _, view := range []string{"./who?name=gpu-9&", "?", "./job?name=llama&"} {
		got := service.get(t, view+"at=02:10")
		assert.Contains(t, got.text(), "This is not fully known. What is shown may be incomplete, as the history cannot vouch for that time.")
		assert.Contains(t, got.url("2026-01-31 02:30:00 UTC"), "at=2026-01-31T02:30:00Z")
		assert.NotRegexp(t, "Nobody|No job|None", got.text())
	}
}

func TestWhoAsksForTheSpan(t *testing.T) {
	service := newFakeService()
	port := service.get(t, "who?name=leaf-1:Et1/1&at=02:10")
	assert.Contains(t, port.section(t, "holders").text(), "ml/llama running")
	assert.Equal(t, "./who?name=gpu-1/rail0&at=2026-01-31T02:10:00Z", port.section(t, "ports").url("rail0"))

	service.whoQueries = nil
	hour := service.get(t, port.url("1h"))
	require.Len(t, service.whoQueries, 2)
	assert.Zero(t, service.whoQueries[0].Since)
	assert.Equal(t, at(1, 10), service.whoQueries[1].Since)
	assert.Equal(t, "./who?name=leaf-1:Ethernet1/1&at=2026-01-31T01:10:00Z&span=1h", hour.url("Earlier"))
}

func TestSpanFitsAYoungHistory(t *testing.T) {
	service := newFakeService()
	for age, want := range map[time.Duration]string{time.Minute: "2m", 20 * time.Minute: "1h", 7 * time.Hour: "24h", 60 * day: "24h"} {
		service.known.KnownSince = now().Add(-age)
		assert.Regexp(t, "&span="+want+"$", service.get(t, "who?name=leaf-1:Et1/1").url("Earlier"), age)
	}
}

func TestTenantsTextStaysText(t *testing.T) {
	const hostile = `"'><script>alert(1)</script>&at=x#`
	job := railJob(hostile, 1)
	job.Run.Kind, job.Run.Reason, job.Run.State = hostile, hostile, hostile
	job.Run.Queue, job.Run.Labels = hostile, map[string]string{hostile: hostile}
	job.Runs[0] = job.Run
	job.Holdings[0] = fabricapi.Holding{Node: hostile, Pod: hostile, NIC: hostile, Parent: hostile, Switch: hostile, SwitchPort: hostile, From: at(1, 0)}
	job.Neighbors = []fabricapi.Neighbor{{Run: job.Run, Switches: []string{hostile}}}
	job.Changes = append(job.Changes, fabricapi.Change{Time: at(2, 0), Nodes: 1, Left: []string{hostile}})
	service := newFakeService()
	service.jobs[hostile], service.things[hostile], service.runs = job, holdersOf(job), job.Runs
	service.waiting = []fabricapi.WaitingJob{{Name: hostile, Queue: hostile, State: fabricapi.Blocked, Reason: hostile, Detail: hostile}}
	service.ports = []fabricapi.HeldPort{{Port: fabricapi.Port{Node: hostile, Switch: hostile, PlannedSwitch: hostile, Link: hostile}, Holders: []fabricapi.PortHolder{{Name: hostile}}}}
	service.explained = map[string]fabricapi.Explanation{hostile: explanationOf(fabricapi.SubjectPod, hostile)}
	service.checks = []fabricapi.Check{{Status: fabricapi.Failed, Detail: hostile, Fix: hostile}}

	text := url.QueryEscape(hostile)
	for _, view := range []string{"?", "./job?name=" + text, "./job?name=llama&filter=" + text, "./who?name=" + text, "./explain?name=" + text, "./search?name=" + text, "?at=" + text, "?tz=" + text, "ports", "impact?things=" + text} {
		got := service.get(t, view)
		assert.Contains(t, got.text(), "<script>alert(1)</script>", view)
		assert.NotRegexp(t, `<script|style=`, got.html, view)
	}
	target, err := url.Parse(service.get(t, "job?name="+text).section(t, "neighbors").url(hostile))
	require.NoError(t, err)
	assert.Equal(t, url.Values{nameParam: {hostile}}, target.Query())
}

func TestHoldersAreShownThoughTheirTimelineTakesTooLong(t *testing.T) {
	service := newFakeService()
	service.spanErr = fabricapi.Errorf(fabricapi.Unavailable, "no answer in time")
	assert.Contains(t, service.get(t, "who?name=leaf-1:Et1/1").section(t, "holders").text(), "ml/llama running")
}

func TestOverdueCoverageIsShown(t *testing.T) {
	service := newFakeService()
	assert.NotContains(t, service.get(t, "./?at=02:10").text(), "confirmed only")
	service.known.ConfirmedUntil = at(2, 9)
	assert.Contains(t, service.get(t, "./?at=02:10").text(), "This is confirmed only until 2026-01-31 02:09:00 UTC.")
}

func TestAViewsLinksHaveANameThatLasts(t *testing.T) {
	service := newFakeService()
	assert.Contains(t, service.get(t, "job?name=llama").url("Link to this moment"), "name=id-llama&")
	assert.Contains(t, service.get(t, "who?name=leaf-1:Et1/1").url("Link to this moment"), "name=leaf-1:Ethernet1/1&")
	service.things["gpu-1"] = fabricapi.Holders{Thing: fabricapi.Thing{Type: fabricapi.ThingNode, Name: "gpu-1", Cluster: "west"}}
	assert.Equal(t, "./who?name=gpu-1%40west", service.get(t, "search?name=gpu-1").location)
	service.jobs["LLAMA"] = service.jobs["llama"]
	assert.Equal(t, "./job?name=ml/llama", service.get(t, "search?name=LLAMA").location)
}

func TestAnUnknownPathGetsAPage(t *testing.T) {
	got := newFakeService().get(t, "jobs/ml/llama")
	assert.Equal(t, http.StatusNotFound, got.status)
	assert.Equal(t, "./../../", got.url("Fabric jobs"))
	assert.Contains(t, got.html, `href="../../static/style.css"`)
	assert.Contains(t, got.html, `action="../../search"`)
}

func TestPortsComeInPages(t *testing.T) {
	service := newFakeService()
	for i := range 250 {
		service.ports = append(service.ports, fabricapi.HeldPort{Port: fabricapi.Port{Node: fmt.Sprint("gpu-", i), NIC: "rail0"}})
	}
	last := service.get(t, service.get(t, "ports").url("3")).section(t, "ports").text()
	assert.Regexp(t, "gpu-200 .* gpu-249 .* 201–250 of 250", last)
}

func TestProblemsMayBeFalse(t *testing.T) {
	service := newFakeService()
	assert.Equal(t, service.get(t, "ports").text(), service.get(t, "ports?problems=false").text())
	r, err := parseRequest("ports", url.Values{"problems": {"false"}}, time.Now())
	require.NoError(t, err)
	assert.False(t, newThingsForm(r).OnlyProblems)
}
