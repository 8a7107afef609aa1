package page

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func at(hour, minute int) time.Time { return time.Date(2026, 1, 31, hour, minute, 0, 0, time.UTC) }

func now() time.Time { return at(3, 0) }

// fakeService answers from its fields, whatever the time.
type fakeService struct {
	failed    []fabricapi.Run
	jobs      map[string]fabricapi.JobHistory
	things    map[string]fabricapi.Holders
	runs      []fabricapi.Run
	explained map[string]fabricapi.Explanation
	checks    []fabricapi.Check
	ports     []fabricapi.HeldPort
	waiting   []fabricapi.WaitingJob
	diagnosis fabricapi.JobDiagnosis
	// jobErr and whoErr answer for the names that are not in jobs and things. listErr answers Jobs.
	jobErr, whoErr, listErr, checkErr, diagnoseErr error
	// known is the Moment of every answer, but for its time.
	known fabricapi.Moment
	// missedUntil, if set, is when the history learnt of a run that had begun before.
	missedUntil time.Time

	// spanErr answers Who for a span of time.
	spanErr error

	whoQueries []fabricapi.Query
}

func newFakeService() *fakeService {
	llama := railJob("llama", 4)
	return &fakeService{
		jobs: map[string]fabricapi.JobHistory{"ml/llama": llama, "llama": llama, llama.Run.ID: llama},
		things: map[string]fabricapi.Holders{
			"leaf-1:Et1/1": holdersOf(llama), "leaf-1:Ethernet1/1": holdersOf(llama),
		},
		runs:   llama.Runs,
		jobErr: fabricapi.Errorf(fabricapi.NotFound, "no such job"),
		whoErr: fabricapi.Errorf(fabricapi.NotFound, "no such thing"),
		known:  fabricapi.Moment{Known: true, KnownSince: at(0, 0).AddDate(0, -2, 0)},
	}
}

// railJob has 8 NICs on each node, and each 32 nodes on 8 leaves of their own.
func railJob(name string, nodes int) fabricapi.JobHistory {
	run := fabricapi.Run{ID: "id-" + name, Namespace: "ml", Name: name, Kind: "PyTorchJob", State: "running", Start: at(1, 0), Nodes: nodes, NICs: 8 * nodes}
	job := fabricapi.JobHistory{Run: run, Runs: []fabricapi.Run{run}, Running: true, Changes: []fabricapi.Change{{Time: run.Start, Nodes: nodes, NICs: run.NICs}}}
	for node := range nodes {
		for rail := range 8 {
			job.Holdings = append(job.Holdings, fabricapi.Holding{
				Node: fmt.Sprint("gpu-", node+1), NIC: fmt.Sprint("rail", rail), MAC: fmt.Sprintf("02:00:00:%02x:%02x:%02x", node/256, node%256, rail),
				Switch: fmt.Sprint("leaf-", node/32*8+rail+1), SwitchPort: fmt.Sprintf("Ethernet%d/1", node%32+1), From: run.Start,
			})
		}
	}
	return job
}

// holdersOf is the answer for a job's first port.
func holdersOf(job fabricapi.JobHistory) fabricapi.Holders {
	h := job.Holdings[0]
	return fabricapi.Holders{
		Thing: fabricapi.Thing{Type: fabricapi.ThingSwitchPort, Name: h.Switch + ":" + h.SwitchPort, Ports: []fabricapi.Port{
			{Node: h.Node, NIC: h.NIC, MAC: h.MAC, Switch: h.Switch, SwitchPort: h.SwitchPort},
		}},
		Holders: []fabricapi.Holder{{Run: job.Run, Holdings: job.Holdings[:1]}},
	}
}

func explanationOf(subject fabricapi.SubjectType, detail string) fabricapi.Explanation {
	return fabricapi.Explanation{Subjects: []fabricapi.Explained{{
		Subject: fabricapi.Subject{Type: subject, Name: "subject"},
		Steps:   []fabricapi.Step{{Component: "lifecycle", State: fabricapi.Waiting, Detail: detail}},
	}}}
}

func (f *fakeService) moment(query fabricapi.Query) fabricapi.Moment {
	return fabricapi.Moment{At: cmp.Or(query.At, now()), Known: f.known.Known, KnownSince: f.known.KnownSince, ConfirmedUntil: f.known.ConfirmedUntil}
}

// cut gives a page of a list as the history does, and the number of items after it.
func cut[T any](items []T, offset, most int) (page []T, omitted int) {
	items = items[min(offset, len(items)):]
	listed := min(most, len(items))
	return slices.Clone(items[:listed]), len(items) - listed
}

func cutRuns[T any](runs []T, query fabricapi.Query) (page []T, omitted int) {
	return cut(runs, query.Offsets.Main, min(cmp.Or(query.Limit, fabricapi.MaxRuns), fabricapi.MaxRuns))
}

// lookUp also finds an answer by its proper name, as the history does.
func lookUp[A any](answers map[string]A, name string, properName func(A) string) (answer A, found bool) {
	if answer, found = answers[name]; found {
		return answer, true
	}
	for _, answer := range answers {
		if properName(answer) == name {
			return answer, true
		}
	}
	return answer, false
}

func (f *fakeService) Who(_ context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	f.whoQueries = append(f.whoQueries, query)
	holders, found := lookUp(f.things, query.Name, func(h fabricapi.Holders) string { return h.Thing.LastingName() })
	if !found {
		return nil, f.whoErr
	}
	if !query.Since.IsZero() && f.spanErr != nil {
		return nil, f.spanErr
	}
	holders.Moment = f.moment(query)
	holders.Thing.Ports, holders.Thing.PortsOmitted = cut(holders.Thing.Ports, query.Offsets.Ports, fabricapi.MaxPorts)
	overcount := holders.Omitted
	if holders.Holders, holders.Omitted = cutRuns(holders.Holders, query); holders.Omitted > 0 {
		holders.Omitted += overcount
	}
	for i := range holders.Holders {
		holder := &holders.Holders[i]
		holder.Holdings, holder.HoldingsOmitted = cut(holder.Holdings, query.Offsets.Holdings, fabricapi.MaxHoldings/len(holders.Holders))
	}
	if !query.Since.IsZero() && query.Since.Before(f.missedUntil) {
		holders.Known, holders.KnownSince = false, f.missedUntil
	}
	return &holders, nil
}

func (f *fakeService) Job(_ context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	job, found := lookUp(f.jobs, query.Name, func(job fabricapi.JobHistory) string { return job.Run.ID })
	if !found {
		return nil, f.jobErr
	}
	job.Moment = f.moment(query)
	job.Runs, job.Omitted = cutRuns(job.Runs, query)
	job.Holdings, job.HoldingsOmitted = cut(job.Holdings, query.Offsets.Holdings, fabricapi.MaxHoldings)
	for i, h := range job.Holdings {
		job.Holdings[i].Matches = slices.Contains([]string{h.Pod, h.Node + "/" + h.NIC, h.Switch + ":" + h.SwitchPort}, query.Filter)
	}
	job.Waiting = f.waiting
	job.Neighbors, job.NeighborsOmitted = cut(job.Neighbors, query.Offsets.Neighbors, fabricapi.MaxNeighbors)
	end := max(len(job.Changes)-query.Offsets.Changes, 1)
	from := max(end-(fabricapi.MaxChanges-1), 1)
	job.Changes, job.ChangesOmitted = slices.Concat(job.Changes[:1], job.Changes[from:end]), from-1
	return &job, nil
}

func (f *fakeService) Jobs(_ context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	if f.listErr != nil {
		return nil, f.listErr
	}
	runs, omitted := cutRuns(f.runs, query)
	if slices.Equal(query.States, []string{"failed"}) && !query.Since.IsZero() {
		runs, omitted = cutRuns(f.failed, query)
	}
	return &fabricapi.JobList{Moment: f.moment(query), Runs: runs, Omitted: omitted}, nil
}

func (f *fakeService) Impact(_ context.Context, query fabricapi.Query) (*fabricapi.Impact, error) {
	impact := &fabricapi.Impact{Moment: f.moment(query)}
	for _, name := range query.Things {
		holders, found := f.things[name]
		if !found {
			return nil, f.whoErr
		}
		impact.Things = append(impact.Things, holders.Thing)
		for _, holder := range holders.Holders {
			impact.Jobs = append(impact.Jobs, fabricapi.ImpactedJob{Run: holder.Run, PortsHit: 1, Ports: holder.NICs})
		}
	}
	return impact, nil
}

func (f *fakeService) Ports(_ context.Context, query fabricapi.Query) (*fabricapi.PortList, error) {
	ports, omitted := cut(f.ports, query.Offsets.Main, query.Limit)
	return &fabricapi.PortList{Moment: f.moment(query), Ports: ports, Omitted: omitted, Checked: len(f.ports)}, nil
}

func (f *fakeService) Diagnose(context.Context, fabricapi.Query) (*fabricapi.Diagnosis, error) {
	return &fabricapi.Diagnosis{Jobs: []fabricapi.JobDiagnosis{f.diagnosis}}, f.diagnoseErr
}

func (f *fakeService) WaitingJobs(context.Context) []fabricapi.WaitingJob {
	return slices.Clone(f.waiting)
}

func (f *fakeService) Explain(_ context.Context, name string) (*fabricapi.Explanation, error) {
	if explanation, found := f.explained[name]; found {
		return &explanation, nil
	}
	return new(explanationOf(fabricapi.SubjectUnknown, "No watched namespace has it.")), nil
}

func (f *fakeService) RecentChecks(context.Context) ([]fabricapi.Check, time.Time, error) {
	return f.checks, now(), f.checkErr
}

var (
	tagPattern  = regexp.MustCompile(`<[^>]*>`)
	linkPattern = regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
)

// reply is a view as a browser gets it.
type reply struct {
	status                     int
	location, retryAfter, html string
}

// get takes a URL as the page's links have it.
func (f *fakeService) get(t *testing.T, url string) reply {
	t.Helper()
	url, _, _ = strings.Cut(strings.TrimPrefix(url, "./"), "#")
	recorder := httptest.NewRecorder()
	newHandler(f, now).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/"+url, nil))
	require.NotContains(t, recorder.Body.String(), "ZgotmplZ", "html/template has refused a value in %s", url)
	return reply{recorder.Code, recorder.Header().Get("Location"), recorder.Header().Get("Retry-After"), recorder.Body.String()}
}

func (r reply) section(t *testing.T, id string) reply {
	t.Helper()
	_, rest, found := strings.Cut(r.html, `<section id="`+id+`">`)
	require.True(t, found, "no section %s in %s", id, r.html)
	r.html, _, _ = strings.Cut(rest, "</section>")
	return r
}

func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tagPattern.ReplaceAllString(r.html, " "))), " ")
}

func (r reply) links() (links []link) {
	for _, match := range linkPattern.FindAllStringSubmatch(r.html, -1) {
		links = append(links, link{reply{html: match[2]}.text(), html.UnescapeString(match[1])})
	}
	return links
}

// url gives that of the first link with the text, or "".
func (r reply) url(text string) string {
	for _, link := range r.links() {
		if link.Text == text {
			return link.URL
		}
	}
	return ""
}
