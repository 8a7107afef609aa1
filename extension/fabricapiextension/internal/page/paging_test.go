package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func manyRuns(n int) (runs []fabricapi.Run) {
	for i := range n {
		runs = append(runs, fabricapi.Run{ID: fmt.Sprint("id-", i+1), Name: fmt.Sprint("job-", i+1), Start: at(1, 0)})
	}
	return runs
}

// switchHeldBy gives each run one holding.
func switchHeldBy(runs []fabricapi.Run) fabricapi.Holders {
	holders := holdersOf(railJob("any", 1))
	holdings := holders.Holders[0].Holdings
	holders.Thing.Name, holders.Holders = "leaf", nil
	for _, run := range runs {
		holders.Holders = append(holders.Holders, fabricapi.Holder{Run: run, Holdings: holdings})
	}
	return holders
}

func TestRunsBeyondOneAnswerAreReached(t *testing.T) {
	job := railJob("again", 1)
	job.Runs = manyRuns(1234)
	service := serviceWith(job)
	service.runs, service.things["leaf"] = job.Runs, switchHeldBy(job.Runs)
	for _, test := range []struct{ view, section, lastPage string }{
		{"./", "jobs", "25"}, {"job?name=again", "runs", "124"}, {"who?name=leaf", "holders", "103"}, {"who?name=leaf", "over-time", "62"},
	} {
		last := service.get(t, service.get(t, test.view).section(t, test.section).url(test.lastPage)).section(t, test.section)
		assert.Regexp(t, "(job|id)-1234 .*–1,234 of 1,234", last.text(), test.section)
	}
}

func TestAnEmptyPageIsNotNobody(t *testing.T) {
	service, holders := newFakeService(), switchHeldBy(manyRuns(30))
	holders.Omitted = 100
	service.things["leaf"] = holders
	got := service.get(t, "who?name=leaf&holders=9&runs=6")
	for _, id := range []string{"holders", "over-time"} {
		assert.Contains(t, got.section(t, id).text(), "No more Previous")
	}
	assert.NotContains(t, got.text(), "Nobody")
}

func TestNeighborsThatAreLeftOutAreReached(t *testing.T) {
	job := railJob("crowded", 1)
	for _, run := range manyRuns(1005) {
		job.Neighbors = append(job.Neighbors, fabricapi.Neighbor{Run: run, Switches: []string{"leaf-1"}})
	}
	service := serviceWith(job)
	first := service.get(t, "job?name=crowded&neighbors=2").section(t, "neighbors")
	assert.Regexp(t, "switches 1,005 .*job-11 .*Left out: 5 more jobs", first.text())
	rest := service.get(t, first.url("Show the next")).section(t, "neighbors")
	assert.Regexp(t, "switches 1,005 .*job-1001 .*job-1005 .*Skipped: the first 1,000 jobs. Back to the first$", rest.text())
	assert.Equal(t, "./job?name=id-crowded#neighbors", rest.url("Back to the first"))
	assert.NotContains(t, service.get(t, "job?name=crowded&neighbors_offset=2000").section(t, "neighbors").text(), "None")
}

func TestChangesThatAreLeftOutAreReached(t *testing.T) {
	job := railJob("elastic", 1)
	for i := range 250 {
		job.Changes = append(job.Changes, fabricapi.Change{Time: at(1, 1).Add(time.Duration(i) * time.Second), NICs: 1, Joined: []string{fmt.Sprint("n-", i+1)}})
	}
	service := serviceWith(job)
	newest := service.get(t, "job?name=elastic&changes=25").section(t, "timeline")
	assert.Regexp(t, "joined n-52 .* started .*Left out: 51 more changes", newest.text())
	assert.NotContains(t, newest.text(), "01:00:00: 1 node", "the chart does not know how long the start lasted")
	older := service.get(t, newest.url("Show the next")).section(t, "timeline")
	assert.Regexp(t, "Change [-0-9: ]+ joined n-51 ", older.text())
	assert.NotContains(t, older.text(), "Left out")
}

func TestHoldingsThatAreLeftOutAreReached(t *testing.T) {
	job := railJob("huge", fabricapi.MaxHoldings/8+1)
	service := serviceWith(job)
	first := service.get(t, "job?name=huge&nics=3")
	assert.Contains(t, first.text(), "Switches at least")
	assert.Contains(t, first.section(t, "fabric").text(), "Left out: at least 8 more holdings")
	next := first.section(t, "nics").url("Show the next")
	assert.Equal(t, "./job?name=id-huge&holdings_offset=20000#nics", next)
	rest := service.get(t, next)
	assert.Contains(t, rest.section(t, "nics").text(), "gpu-2501 rail7")
	assert.Contains(t, rest.html, `<input type="hidden" name="holdings_offset" value="20000">`, "the filter stays in this part")

	holders := switchHeldBy(manyRuns(2))
	holders.Holders[1].Holdings = job.Holdings[:fabricapi.MaxHoldings/2+8]
	service.things["leaf"] = holders
	both := service.get(t, "who?name=leaf")
	assert.Contains(t, both.section(t, "holders").text(), "at least 10,000 NICs here")
	assert.Contains(t, both.section(t, "over-time").text(), "job-2 Left out: at least 8 more holdings")
	one := service.get(t, both.url("Show the next")).section(t, "over-time")
	assert.Regexp(t, "Skipped: the first 10,000 holdings.*job-2 gpu-1251 rail0", one.text())
	assert.NotContains(t, one.text(), "job-1")
	assert.Equal(t, "./who?name=leaf#over-time", one.url("Show all jobs"))
}

func TestPortsThatAreLeftOutAreReached(t *testing.T) {
	service, thing := newFakeService(), fabricapi.Thing{Type: fabricapi.ThingSwitch, Name: "leaf"}
	for i := range 1001 {
		thing.Ports = append(thing.Ports, fabricapi.Port{Node: fmt.Sprint("gpu-", i+1)})
	}
	service.things["leaf"] = fabricapi.Holders{Thing: thing}
	first := service.get(t, "who?name=leaf").section(t, "ports")
	assert.Regexp(t, "1,001 physical NICs .*Left out: 1 more NIC", first.text())
	assert.Contains(t, service.get(t, first.url("Show the next")).section(t, "ports").text(), "gpu-1001")
}
