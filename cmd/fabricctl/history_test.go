package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func at(hour, minute int) time.Time { return time.Date(2026, 1, 31, hour, minute, 0, 0, time.UTC) }

var (
	known = fabricapi.Moment{At: at(3, 0), Known: true}
	llama = fabricapi.Run{ID: "id-1", Namespace: "ml", Name: "llama", State: "running"}
)

// tableOf gives what a command prints for a reply.
func tableOf(t *testing.T, reply any, command string) string {
	t.Helper()
	exit, stdout, stderr := runAgainst(t, http.StatusOK, reply, strings.Fields(command+" --tz UTC")...)
	require.Zero(t, exit, stderr)
	return stdout
}

func TestOffsetsAreSent(t *testing.T) {
	for command, want := range map[string]fabricapi.Offsets{
		"jobs --offset 1":  {Main: 1},
		"ports --offset 1": {Main: 1},
		"who a --offset 1 --holdings-offset 2 --ports-offset 3":                        {Main: 1, Holdings: 2, Ports: 3},
		"job a --offset 1 --holdings-offset 2 --neighbors-offset 3 --changes-offset 4": {Main: 1, Holdings: 2, Neighbors: 3, Changes: 4},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			got, err := fabricapi.ParseOffsets(r.URL.Query())
			assert.NoError(t, err)
			assert.Equal(t, want, got)
			_, _ = io.WriteString(w, "{}")
		}))
		assert.Zero(t, run(t.Context(), strings.Fields(command+" --server "+server.URL), io.Discard, io.Discard), command)
		server.Close()
	}
}

func TestACutListNamesItsNextPage(t *testing.T) {
	runs, holdings := []fabricapi.Run{llama, llama}, make([]fabricapi.Holding, 3)
	assert.Contains(t, tableOf(t, fabricapi.JobList{Runs: runs, Omitted: 7}, "jobs --offset 10"), "Not listed: 7 more runs. Next page: --offset 12\n")

	job := tableOf(t, fabricapi.JobHistory{
		Runs: runs, Omitted: 1, Holdings: holdings, HoldingsOmitted: 5, Neighbors: []fabricapi.Neighbor{{Run: llama}}, NeighborsOmitted: 9,
	}, "job llama --holdings-offset 20 --neighbors-offset 30")
	assert.Contains(t, job, "Not listed: 1 more run. Next page: --offset 2\n")
	assert.Contains(t, job, "Not listed: at least 5 more holdings. Next page: --holdings-offset 23\n")
	assert.Contains(t, job, "Not listed: 9 more jobs. Next page: --neighbors-offset 31\n")

	who := tableOf(t, fabricapi.Holders{
		Thing:   fabricapi.Thing{Type: fabricapi.ThingSwitchPort, Ports: make([]fabricapi.Port, 2), PortsOmitted: 6},
		Holders: []fabricapi.Holder{{Run: fabricapi.Run{Name: "bert"}}, {Run: llama, Holdings: holdings, HoldingsOmitted: 4}}, Omitted: 8,
	}, "who leaf:Et1 --offset 10 --holdings-offset 20 --ports-offset 30")
	assert.Contains(t, who, "Not listed: 6 more ports. Next page: --ports-offset 32\n")
	assert.Contains(t, who, "Not listed: at least 4 more holdings of ml/llama. Next page: --offset 11 --limit 1 --holdings-offset 23\n")
	assert.Contains(t, who, "Not listed: 8 more runs. Next page: --offset 12\n")
	assert.Contains(t, who, "\nbert ", "a holder whose holdings are all skipped")
}

func TestAnEmptyPageIsNotAnEmptyList(t *testing.T) {
	for command, want := range map[string]string{
		"who a --offset 5":                               "No more runs: --offset 5 is past the last.",
		"jobs --offset 5":                                "No more runs: --offset 5 is past the last.",
		"job a --neighbors-offset 5":                     "No more jobs: --neighbors-offset 5 is past the last.",
		"job a --holdings-offset 5 --neighbors-offset 5": "No more holdings: --holdings-offset 5 is past the last.",
	} {
		got := tableOf(t, known, command)
		assert.Contains(t, got, want)
		assert.NotRegexp(t, "Nobody|None|No other", got)
	}
}

func TestAHoldingHasItsEdgesAndThenItsPod(t *testing.T) {
	for want, holding := range map[string]fabricapi.Holding{
		`01:00:00 +- +worker-0\n`:                                                         {},
		`01:00:00 or earlier +- +worker-0\nor earlier: `:                                  {ApproximateFrom: true},
		`02:00:00 \(approximate\) +worker-0\napproximate: it may not have been held`:      {Until: at(2, 0), Approximate: true},
		`02:00:00 or later, by 2026-01-31 02:05:00 +worker-0\nor later, by: `:             {CertainUntil: at(2, 0), Until: at(2, 5)},
		`02:00:00 or later, end not confirmed +worker-0\nend not confirmed: it may still`: {CertainUntil: at(2, 0)},
	} {
		holding.Pod, holding.From = "worker-0", at(1, 0)
		holdings := []fabricapi.Holding{holding}
		assert.Regexp(t, "UNTIL +POD\n.*"+want, tableOf(t, fabricapi.JobHistory{Holdings: holdings}, "job a"))
		assert.Regexp(t, "UNTIL +POD\n.*"+want, tableOf(t, fabricapi.Holders{Holders: []fabricapi.Holder{{Run: llama, Holdings: holdings}}}, "who a"))
	}
}

func TestATimeThatIsNotKnownSaysWhy(t *testing.T) {
	for want, when := range map[string]fabricapi.Moment{
		"the history cannot vouch for that time, or for any since.":                     {},
		"the history cannot vouch for that time. It is known from 2026-01-31 02:00:00.": {KnownSince: at(2, 0)},
		"its cable was not known.": {Doubt: "its cable was not known"},
	} {
		assert.Contains(t, tableOf(t, when, "who a"), "\nNot known: "+want)
	}
}

func TestAnAnswerThatRestsOnOverdueCoverageSaysSo(t *testing.T) {
	when := fabricapi.Moment{At: at(2, 0).Add(10 * time.Second), Known: true, ConfirmedUntil: at(2, 0)}
	assert.NotContains(t, tableOf(t, when, "who a"), "Confirmed")
	when.At = when.At.Add(5 * time.Second)
	assert.Contains(t, tableOf(t, when, "who a"), "\nConfirmed only until 2026-01-31 02:00:00")
}

func TestCSVHasNoFormulaAndOnlyRows(t *testing.T) {
	hostile := fabricapi.Run{Name: `=HYPERLINK("x")`, Namespace: " +1", Queue: "@q", Kind: "\t=1", Reason: "a;-1\n=2", Labels: map[string]string{"-k": "v", "team": "a,b"}}
	exit, stdout, stderr := runAgainst(t, http.StatusOK, fabricapi.JobList{Runs: []fabricapi.Run{hostile}, Omitted: 3}, "jobs", "-o", "csv")
	require.Zero(t, exit)
	rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 2)
	assert.Equal(t, []string{"", "' +1", `'=HYPERLINK("x")`, "", "", `\t=1`, "'@q", "", "", "'-k=v,team=a,b", "", `a;'-1\n=2`, "", "", "0", "0"}, rows[1])
	assert.Regexp(t, "^Not known.*\nNot listed: 3 more runs", stderr)
}

func TestEveryListTakesCSV(t *testing.T) {
	holdings := []fabricapi.Holding{{Node: "gpu-1"}}
	for command, reply := range map[string]any{
		"who a":            fabricapi.Holders{Holders: []fabricapi.Holder{{Run: llama, Holdings: holdings}}},
		"job a":            fabricapi.JobHistory{Holdings: holdings},
		"job a --since 1h": fabricapi.JobHistory{Changes: []fabricapi.Change{{First: true}}},
		"impact a":         fabricapi.Impact{Jobs: []fabricapi.ImpactedJob{{Run: llama}}},
		"ports":            fabricapi.PortList{Ports: []fabricapi.HeldPort{{}}},
		"ports --problems": fabricapi.PortList{PlanErrors: []fabricapi.PlanError{{}}},
		"check":            fabricapi.Report{OK: true, Checks: []fabricapi.Check{{}}},
		"explain a":        fabricapi.Explanation{Subjects: []fabricapi.Explained{{Steps: []fabricapi.Step{{}}}}},
		"reconcile":        fabricapi.Reconciliation{Jobs: []fabricapi.UnknownJob{{}}},
	} {
		rows, err := csv.NewReader(strings.NewReader(tableOf(t, reply, command+" -o csv"))).ReadAll()
		require.NoError(t, err, command)
		assert.Len(t, rows, 2, command)
	}
}

func TestExitCode(t *testing.T) {
	overdue := fabricapi.Moment{At: at(3, 0), Known: true, ConfirmedUntil: at(2, 59)}
	for command, some := range map[string]any{
		"who a": fabricapi.Holders{Holders: []fabricapi.Holder{{}}}, "impact a b": fabricapi.Impact{Jobs: []fabricapi.ImpactedJob{{}}},
		"ports --problems": fabricapi.PortList{WithProblems: 1}, "ports a --problems": fabricapi.PortList{PlanErrors: []fabricapi.PlanError{{}}},
	} {
		for i, reply := range []any{known, some, fabricapi.Moment{}, overdue} {
			exit, _, _ := runAgainst(t, http.StatusOK, reply, strings.Fields(command+" --exit-code")...)
			assert.Equal(t, []int{0, 2, 3, 3}[i], exit, command)
			tableOf(t, reply, command)
		}
		exit, _, _ := runAgainst(t, http.StatusNotFound, fabricapi.Error{Code: fabricapi.NotFound}, strings.Fields(command+" --exit-code")...)
		assert.Equal(t, 1, exit, command)
	}
}

func TestALargeJobIsSummedUp(t *testing.T) {
	job := fabricapi.JobHistory{Moment: known, Run: llama, Runs: []fabricapi.Run{llama}, Running: true}
	for i := range 512 {
		job.Holdings = append(job.Holdings, fabricapi.Holding{
			Pod: fmt.Sprint("p", i/8), Node: fmt.Sprint("gpu-", i/8), MAC: fmt.Sprint(i), Switch: fmt.Sprint("leaf-", i/256*8+i%8), SwitchPort: fmt.Sprint(i / 8),
		})
	}
	summary := tableOf(t, job, "job llama")
	assert.Contains(t, summary, "64 pods, 64 nodes, 512 NICs and 512 switch ports.\nSwitches (16): leaf-0,")
	assert.Less(t, strings.Count(summary, "\n"), 20)
	assert.Equal(t, 512, strings.Count(tableOf(t, job, "job llama --holdings"), "\ngpu-"))
}

func TestOnlyATableShortensAListOfNames(t *testing.T) {
	check := fabricapi.Check{Names: strings.Fields("a b c d e f g h i j")}
	check.Detail = "Silent: " + fabricapi.List(check.Names) + "."
	report := fabricapi.Report{OK: true, Checks: []fabricapi.Check{check}}
	assert.Contains(t, tableOf(t, report, "check"), "g, h and 2 more.")
	assert.Contains(t, tableOf(t, report, "check -o json"), "g, h, i, j.")
}

func TestATimeIsShownSoThatItCanBeAskedAbout(t *testing.T) {
	holdings := []fabricapi.Holding{{From: at(1, 0).Add(time.Millisecond)}}
	assert.Contains(t, tableOf(t, fabricapi.JobHistory{Holdings: holdings}, "job a"), "01:00:01")
}

func TestAnAnswerAboutTheLastSecondsSaysUntilWhenItIsConfirmed(t *testing.T) {
	when := fabricapi.Moment{At: at(2, 0).Add(5 * time.Second), Known: true, ConfirmedUntil: at(2, 0)}
	for _, command := range []string{"who a", "impact a", "jobs"} {
		assert.Contains(t, tableOf(t, when, command), ".\nThis is confirmed until 2026-01-31 02:00:00. ")
		assert.NotContains(t, tableOf(t, known, command), "confirmed")
	}
}

func TestAJobWithoutPodsHasItsOwnerAndNoWordOfPods(t *testing.T) {
	task := fabricapi.Run{ID: "4@lab", Name: "train@gpu", Queue: "a100", User: "ada", Account: "vision", Aliases: []string{"3_1", "4", "3"}}
	for _, run := range []fabricapi.Run{task, llama} {
		holdings := []fabricapi.Holding{{Node: "GPU01", Inferred: true, From: at(1, 0), CertainUntil: at(2, 0), Whole: &fabricapi.Period{}}}
		for command, reply := range map[string]any{
			"who a":      fabricapi.Holders{Holders: []fabricapi.Holder{{Run: run, Holdings: holdings}}},
			"job a":      fabricapi.JobHistory{Run: run, Runs: []fabricapi.Run{run}, Holdings: holdings},
			"jobs":       fabricapi.JobList{Runs: []fabricapi.Run{run}},
			"impact a":   fabricapi.Impact{Jobs: []fabricapi.ImpactedJob{{Run: run}}},
			"diagnose a": fabricapi.Diagnosis{Jobs: []fabricapi.JobDiagnosis{{Run: run, Unwatched: true}}},
		} {
			table, rows := tableOf(t, reply, command), tableOf(t, reply, command+" -o csv")
			if run.HasPods() {
				assert.NotRegexp(t, "(?i)user|account|alias", table)
				assert.Contains(t, rows, ",aliases,kind,queue,user,account,", "a script finds the same columns whatever the jobs are")
				continue
			}
			for _, want := range []string{"3_1", "a100", "ada", "vision"} {
				assert.Contains(t, table, want, command)
			}
			assert.NotRegexp(t, "(?i)pod|namespace|/train", table)
			assert.Regexp(t, "^.*,aliases,kind,queue,user,account,.*\n.*,3_1 4 3,,a100,ada,vision,.*\n$", rows)
		}
	}
}

func TestAnEpisodeHasTheNamesOfTheOtherAnswers(t *testing.T) {
	episode := fabricapi.Episode{NIC: "rail0", Kind: "link_down", Class: "fault", From: at(1, 0), Until: at(2, 0), Ongoing: true}
	got := tableOf(t, fabricapi.Holders{Thing: fabricapi.Thing{Ports: []fabricapi.Port{{Episodes: []fabricapi.Episode{episode}}}}}, "who a -o json")
	assert.Contains(t, strings.Join(strings.Fields(got), ""),
		`{"nic":"rail0","kind":"link_down","class":"fault","from":"2026-01-31T01:00:00Z","until":"2026-01-31T02:00:00Z","ongoing":true,"amount":0}`)
}

// lastRow gives the cells of the last row that a command prints as CSV, by column, and its notes.
func lastRow(t *testing.T, reply any, command string) (cells map[string]string, notes string) {
	t.Helper()
	_, stdout, notes := runAgainst(t, http.StatusOK, reply, strings.Fields(command+" -o csv --tz UTC")...)
	rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	require.NoError(t, err)
	cells = map[string]string{}
	for i, column := range rows[0] {
		require.NotContains(t, cells, column)
		cells[column] = rows[len(rows)-1][i]
	}
	return cells, notes
}

func TestCSVHasTheNamesAndTheDoubtsOfTheJSON(t *testing.T) {
	holdings := []fabricapi.Holding{{SwitchPort: "Et1", ApproximateFrom: true, CertainUntil: at(2, 0)}}
	cells, _ := lastRow(t, fabricapi.JobHistory{Holdings: holdings}, "job a")
	assert.Subset(t, cells, map[string]string{"switch_port": "Et1", "approximate_from": "true", "certain_until": "2026-01-31T02:00:00Z"})

	port := fabricapi.SuspectPort{Node: "gpu-1", NIC: "rail0", SwitchPort: "Et1", Episodes: []fabricapi.Episode{{Kind: "link_down", From: at(2, 0)}}, EpisodesOmitted: 7}
	suspects := []fabricapi.Suspect{{Ports: []fabricapi.SuspectPort{port}}}
	cells, notes := lastRow(t, fabricapi.Diagnosis{Jobs: []fabricapi.JobDiagnosis{{Run: llama, Suspects: suspects}}}, "diagnose a")
	assert.Subset(t, cells, map[string]string{"switch_port": "Et1", "episode_kind": "link_down", "from": "2026-01-31T02:00:00Z"})
	assert.Contains(t, notes, "Not listed: 7 more episodes of gpu-1/rail0.")

	cells, _ = lastRow(t, fabricapi.PortList{PlanErrors: []fabricapi.PlanError{{Plan: "plan", Switch: "leaf", Problem: fabricapi.BadRow, Reason: "why"}}}, "ports")
	assert.Subset(t, cells, map[string]string{"planned_switch": "leaf", "problems": "bad_row", "last_fault": "", "plan_error": "plan: why"})
}

func TestNobodySaysWhoIsNotCounted(t *testing.T) {
	for _, command := range []string{"who a", "impact a"} {
		assert.Contains(t, tableOf(t, known, command), fabricapi.NobodyNote)
		assert.NotContains(t, tableOf(t, fabricapi.Moment{}, command), fabricapi.NobodyNote)
	}
}

func TestAnOutcomeAfterTheTimeAskedForIsCalledLater(t *testing.T) {
	failed := fabricapi.JobDiagnosis{Run: fabricapi.Run{Namespace: "ml", Name: "llama", State: "failed", End: at(3, 0)}}
	for when, want := range map[time.Time]string{at(2, 0): "ml/llama, later failed,", at(3, 0): "ml/llama, failed,"} {
		assert.Contains(t, tableOf(t, fabricapi.Diagnosis{At: when, Jobs: []fabricapi.JobDiagnosis{failed}}, "diagnose llama"), want)
	}
}
