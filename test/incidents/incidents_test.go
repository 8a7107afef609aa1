package incidents

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

var firstSeed = flag.Uint64("first-seed", 1, "the seed of the first of the 200 incidents")

func TestTheCulpritComesFirstAndACleanJobHasNoSuspect(t *testing.T) {
	const incidents = 200
	apisim.SetKubeconfig(t)
	var mu sync.Mutex
	first, listed, verdicts := 0, 0, map[fabricapi.Verdict]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+incidents; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				var s *story
				var victim, bystander fabricapi.JobDiagnosis
				synctest.Test(t, func(t *testing.T) {
					s = newStory(newCluster(t), seed)
					s.play()
					victim, bystander = s.victim.diagnose(), s.bystander.diagnose()
				})
				assert.NotEqual(t, fabricapi.VerdictSuspect, bystander.Verdict, "of a job that %s:\n%s", s.fate, words(bystander))
				place := slices.IndexFunc(victim.Suspects, func(suspect fabricapi.Suspect) bool { return suspect.Name == s.culprit })
				mu.Lock()
				defer mu.Unlock()
				if verdicts[bystander.Verdict]++; place >= 0 {
					listed++
				}
				if place == 0 {
					first++
				} else {
					t.Logf("%s is to blame, as %s, and the answer is:\n%s", s.culprit, s.cause, words(victim))
				}
			})
		}
	})
	t.Logf("Of %d culprits, %d are first and %d are listed. The verdicts on the other jobs: %v", incidents, first, listed, verdicts)
	assert.GreaterOrEqual(t, first, incidents*95/100)
	assert.Greater(t, verdicts[fabricapi.VerdictClean], incidents*85/100, "a judge that never knows would blame no clean job either")
}
