package cloudvisionexporter

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

// check gives the checks that are not OK by name, and their names and statuses as text.
func (r *rig) check() (map[string]fabricapi.Check, string) {
	byName, texts := map[string]fabricapi.Check{}, []string(nil)
	for _, check := range testhost.Check(r.t, r.Host, component.NewID(metadata.Type)) {
		assert.NotContains(r.t, fmt.Sprint(check), testToken)
		assert.Equal(r.t, check.Status == fabricapi.Failed || check.Status == fabricapi.Warning, check.Fix != "", check)
		if check.Status != fabricapi.OK {
			byName[check.Name], texts = check, append(texts, check.Name+" "+string(check.Status))
		}
	}
	return byName, strings.Join(texts, ", ")
}

func (r *rig) problems() string {
	_, text := r.check()
	return text
}

func TestCheckOfTheConnection(t *testing.T) {
	const noRead, noAPI, noAnswer = "token not_verified", "endpoint failed, token not_verified", "endpoint failed, tls not_verified, token not_verified"
	const anyServer = "endpoint not_verified, token not_verified"
	for name, tc := range map[string]struct {
		fault cvsim.Fault
		want  string
	}{
		"healthy":       {cvsim.Fault{}, ""},
		"401":           {cvsim.Reply(http.StatusUnauthorized, nil, "bad "+testToken), "token failed"},
		"403":           {cvsim.Status(http.StatusForbidden, 0), noRead},
		"a proxy's 404": {cvsim.Reply(http.StatusNotFound, nil, "no route"), anyServer},
		"no such path":  {cvsim.Reply(http.StatusNotFound, nil, `{"code":5,"message":"Not Found"}`), anyServer},
		"405":           {cvsim.Status(http.StatusMethodNotAllowed, 0), noRead},
		"501":           {cvsim.Status(http.StatusNotImplemented, 0), noRead},
		"code 12":       {cvsim.Reply(http.StatusInternalServerError, nil, `{"code":12}`), noRead},
		"503":           {cvsim.Status(http.StatusServiceUnavailable, 0), noAPI},
		"redirect":      {cvsim.Redirect(), noAPI},
		"login page":    {cvsim.HTMLPage(), noAPI},
		"down":          {cvsim.Down(), noAnswer},
		"hang":          {cvsim.Hang(), noAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetFault(tc.fault)
				assert.Equal(t, tc.want, r.problems())
				assert.LessOrEqual(t, time.Since(at(0)), 5*time.Second)
				assert.Len(t, r.sim.Reads(), 1)
				assert.Zero(t, r.calls())
				assert.Zero(t, r.metric("calls", "result", "delivered"))
				assert.True(t, r.Healthy())
			})
		})
	}
}

func TestCheckOfTLS(t *testing.T) {
	// The system's roots are read at the first handshake. Under the race detector on a busy machine, that would outlast the check.
	_, err := x509.SystemCertPool()
	require.NoError(t, err)
	r := newRig(t)
	listener, err := r.sim.Listen(cvsim.Loopback, filepath.Join(t.TempDir(), "ca.pem"))
	require.NoError(t, err)
	defer listener.Close()
	for _, tc := range []struct {
		tls       settings
		want, fix string
	}{
		{settings{"ca_file": listener.CAFile}, "", ""},
		{settings{}, "tls failed, token not_verified", "tls::ca_file"},
		{settings{"insecure_skip_verify": true}, "tls warning", "tls::ca_file"},
	} {
		require.NoError(t, r.start(settings{"middlewares": nil, "endpoint": listener.URL, "tls": tc.tls}))
		checks, got := r.check()
		assert.Equal(t, tc.want, got)
		assert.Contains(t, checks["tls"].Fix, tc.fix)
		r.stop()
	}
}

func TestCheckOfATokenFileThatIsGone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte(testToken), 0o600))
	onFakeClock(t, settings{"token": nil, "token_file": file}, func(t *testing.T, r *rig) {
		assert.Empty(t, r.problems())
		require.NoError(t, os.Remove(file))
		assert.Equal(t, "token warning", r.problems())
	})
}

func TestCheckInADryRun(t *testing.T) {
	onFakeClock(t, settings{"dry_run": true}, func(t *testing.T, r *rig) {
		assert.Equal(t, "dry_run warning", r.problems())
		r.restart(settings{"dry_run": true, "token": nil})
		assert.Equal(t, "endpoint not_verified, tls not_verified, token not_verified, dry_run warning", r.problems())
		r.restart(settings{"dry_run": true, "token": nil, "token_file": filepath.Join(t.TempDir(), "missing")})
		checks, _ := r.check()
		assert.Contains(t, checks["endpoint"].Detail, "token_file")
		assert.Len(t, r.sim.Reads(), 1)
	})
}

func TestCheckOfDelivery(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("refused", refusal("no"))
		r.sim.SetKeyFault("refused finish", refusal("no"))
		r.sim.SetKeyFault("stuck", cvsim.Down())
		r.send(running("refused", 1, 1), finished("refused finish", 1, 1), running("stuck", 1, 1), running("no NIC", 1, 0))
		checks, got := r.check()
		assert.Equal(t, "delivery warning, refused warning, skipped warning", got)
		assert.Contains(t, checks["delivery"].Detail, "dropped the connection")
		assert.Contains(t, checks["refused"].Detail, "ml/train, refused finish")
		assert.Contains(t, checks["skipped"].Detail, "(no_fabric_nic): ml/train")
		pass(5 * time.Minute)
		assert.Contains(t, r.problems(), "delivery failed")

		r.sim.ClearFaults()
		r.send(running("refused", 2, 1), finished("refused finish", 2, 1), finished("no NIC", 2, 0))
		pass(time.Minute)
		assert.Empty(t, r.problems())
		r.Disk.Broken.Store(true)
		assert.Equal(t, "storage failed", r.problems())
	})
}

func TestAReadDoesNotReleaseHeldCalls(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Status(http.StatusForbidden, 0))
		r.send(manyJobs(failuresBeforeHold)...)
		r.send(running("held", 1, 1))
		r.sim.ClearFaults()
		assert.Equal(t, "delivery failed", r.problems())
		pass(time.Second)
		assert.Empty(t, r.sim.Jobs())
	})
}

func TestCheckOfTheLocation(t *testing.T) {
	onFakeClock(t, settings{"location": nil}, func(t *testing.T, r *rig) {
		assert.Equal(t, "location warning", r.problems())
		require.Error(t, r.offer(running("a", 1, 1)))
		assert.Equal(t, "location failed", r.problems())
		assert.Contains(t, r.explainJob("a")[0].Fix, "Set the exporter's `location`")
		r.send(inCluster("north", running("a", 1, 1)))
		pass(5 * time.Minute)
		assert.Empty(t, r.problems())
	})
}

func TestCheckNamesARecordThatWasDropped(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		require.Error(t, r.offer(stamped(at(0).Add(2*record.MaxClockSkew), running("ahead", 1, 1))))
		checks, got := r.check()
		assert.Equal(t, "invalid warning", got)
		assert.Contains(t, checks["invalid"].Detail, `job "ahead": its timestamp`)
		assert.Contains(t, r.explainJob("ahead")[0].Fix, "invalid")
		pass(time.Hour)
		assert.Empty(t, r.problems())
	})
}

func TestCheckOfAFullOutbox(t *testing.T) {
	onFakeClock(t, settings{"max_outbox_keys": 1}, func(t *testing.T, r *rig) {
		r.sim.SetKeyFault("slow", cvsim.Slow(time.Second))
		require.Error(t, r.offer(running("slow", 1, 1), running("no room", 1, 1)))
		checks, got := r.check()
		assert.Equal(t, "delivery warning", got)
		assert.Contains(t, checks["delivery"].Detail, "`max_outbox_keys`")
		assert.Contains(t, r.explainJob("no room")[0].Fix, "`max_outbox_keys`")
		pass(time.Second)
		assert.Empty(t, r.problems())
	})
}
