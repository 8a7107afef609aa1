package model

import (
	"errors"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// minHistories is how many must be played before their counts are judged.
const minHistories = 2000

func TestHistories(t *testing.T) {
	setRapidDefaults(t, map[string]string{"seed": "1", "checks": strconv.Itoa(minHistories), "steps": "100", "nofailfile": "true"})
	var (
		played  int
		reached = map[interesting]int{}
		failure string
	)
	// Rapid plays the shortest failing history last. Its diary is kept, as a race may not go the same way twice.
	defer func() {
		if failure != "" {
			t.Log(failure)
		}
	}()
	rapid.Check(t, func(rt *rapid.T) {
		h, d := drawHistory(rt), &diary{reached: cases{&sync.Map{}}}
		var err error
		synctest.Test(t, func(t *testing.T) { err = play(t.Context(), h, d) })
		if broken, ok := errors.AsType[*breach](err); ok {
			failure = "\n" + d.String() + brokenRule + broken.Error()
			rt.Fatal(broken.rule)
		}
		require.NoError(rt, err)
		played++
		for name := range d.reached.set.Range {
			reached[name.(interesting)]++
		}
	})
	if played < minHistories {
		return
	}
	percents := minPercents()
	for _, name := range slices.Sorted(maps.Keys(percents)) {
		t.Logf("%5d of %d histories: %s", reached[name], played, name)
		assert.GreaterOrEqual(t, reached[name], played*percents[name]/100, "too few histories reached: %s", name)
	}
}

// brokenRule begins the line of the output that names the rule.
const brokenRule = "BROKEN RULE: "

// minPercents has the share of histories that must reach each case: about half of what they do.
func minPercents() map[interesting]int {
	return map[interesting]int{
		runAfterSuspension: 12, runAfterOutcome: 8, resumedUnseen: 1, runUnseen: 9, deletedWhileDown: 5,
		openJobNotListed: 3, openRunChecked: 27, finishWithLostNICs: 25, vfInPod: 18, nodeRemoved: 15,
		killedAtProcessorWrite: 15, killedAtExporterWrite: 8, writeFailed: 20, snapshotRefused: 20, snapshotReplayed: 20,
		recordRefused: 16, recordRepeated: 22, finishFailed: 7, replyLost: 6, unauthorized: 5,
	}
}

// setRapidDefaults yields to rapid's flags and environment variables.
func setRapidDefaults(t *testing.T, defaults map[string]string) {
	t.Helper()
	flag.Visit(func(given *flag.Flag) { delete(defaults, strings.TrimPrefix(given.Name, "rapid.")) })
	for name, value := range defaults {
		if _, given := os.LookupEnv("RAPID_" + strings.ToUpper(name)); !given {
			require.NoError(t, flag.Set("rapid."+name, value))
		}
	}
}
