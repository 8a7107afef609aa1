//go:build browser

package page_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// The second form's body is {"end": ["stray"], "rest": "="}, which is how a form posts JSON.
const otherPage = `<!DOCTYPE html>
<form method="post" action="%[1]s%[2]s"><button>resend</button></form>
<form method="post" action="%[1]s%[3]s" enctype="text/plain"><input type="hidden" name='{"end": ["stray"], "rest": "' value='"}'><button>reconcile</button></form>`

const tryFetch = `(url, options) => fetch(url, options).then(() => 'answered', () => 'blocked')`

func TestAnotherSiteCanNeitherReadNorAct(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 1, 1)
	api := f.Collector.APIURL()
	f.CloudVision.PutJob(cvsim.Job{ID: "stray", Name: "stray", Location: lab.Location, State: cvsim.StateRunning, Start: time.Now().Add(-time.Hour), Interfaces: []string{labtest.MAC(1)}})
	f.WaitFor(func() error {
		unknown, err := f.api.Reconcile(t.Context(), nil)
		if err == nil && (len(unknown.Jobs) != 1 || len(unknown.OutOfStep) > 0) {
			return fmt.Errorf("the stray job cannot be ended yet: %+v", unknown)
		}
		return err
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, otherPage, api, fabricapi.PathResend, fabricapi.PathReconcile)
	}))
	t.Cleanup(site.Close)
	underOtherName := func(url string) string { return strings.Replace(url, "127.0.0.1", otherSite, 1) }

	b := startBrowser(t)
	// To a browser, another port is the same site and another name is not.
	for _, origin := range []string{site.URL, underOtherName(site.URL)} {
		b.open(origin)
		require.Equal(t, "answered", call[string](b, tryFetch, site.URL, map[string]string{"mode": "no-cors"}), "the site can reach loopback")
		for _, mode := range []string{"cors", "no-cors"} {
			for _, path := range []string{"/", fabricapi.PathJobs, fabricapi.PathReconcile} {
				assert.Equal(t, "blocked", call[string](b, tryFetch, api+path, map[string]string{"mode": mode}), "%s from %s, %s", path, origin, mode)
			}
			assert.Equal(t, "blocked", call[string](b, tryFetch, api+fabricapi.PathReconcile, map[string]string{"mode": mode, "method": "POST", "body": `{"end": ["stray"]}`}))
		}
		for _, action := range []string{"resend", "reconcile"} {
			b.open(origin)
			assert.Equal(t, http.StatusForbidden, b.click("form", action), "%s from %s", action, origin)
		}
	}
	// A site that points its own name at the collector would be of the same origin.
	assert.Equal(t, http.StatusForbidden, b.open(underOtherName(api)+fabricapi.PathJobs))
	assert.Empty(t, f.CloudVision.CallsFor("stray"))

	// Nothing else stood in the way.
	_, err := f.api.Reconcile(t.Context(), []string{"stray"})
	require.NoError(t, err)
	f.WaitForJob("stray", labtest.Cancelled(labtest.MAC(1)))
}
