package cloudvisionexporter

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestTokenFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	fromFile := settings{"token": nil, "token_file": file}
	write := func(content string) { require.NoError(t, os.WriteFile(file, []byte(content), 0o600)) }
	require.ErrorContains(t, newRig(t).start(fromFile), "token_file")

	write(testToken + "\n")
	onFakeClock(t, fromFile, func(t *testing.T, r *rig) {
		write("")
		r.send(running("while-half-written", 1, 1))
		assert.Len(t, r.sim.Jobs(), 1)

		r.sim.SetToken("second")
		r.send(running("after-expiry", 1, 1))
		pass(5 * time.Minute)
		assert.Len(t, r.sim.Jobs(), 1)
		write("second\r\n")
		pass(30 * time.Second)
		assert.Len(t, r.sim.Jobs(), 2)

		r.sim.SetLatency(time.Second)
		r.send(running("rotated-in-flight", 1, 1))
		r.sim.SetToken("third")
		write("third")
		pass(2 * time.Second)
		assert.Len(t, r.sim.Jobs(), 3)
	})
}

func TestAnEchoedTokenStaysOutOfTheLog(t *testing.T) {
	for name, changes := range map[string]settings{
		"token": {"token": testToken + "\n"},
		"auth":  {"token": nil, "auth": settings{"authenticator": "wire"}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, changes, func(t *testing.T, r *rig) {
				r.sim.SetKeyFault("job-0", cvsim.Reply(401, nil, `{"message":"bad token `+testToken+`"}`))
				r.sim.SetKeyFault("job-1", cvsim.Reply(400, nil, "cut short: "+testToken[:38]+"..."))
				r.sim.SetKeyFault("job-2", cvsim.Reply(500, nil, strings.Repeat("x ", 240)+testToken))
				r.sim.SetKeyFault("job-3", cvsim.Reply(302, http.Header{"Location": {"/login/" + testToken}}, ""))
				r.send(manyJobs(5)...)
				assert.Len(t, r.sim.Jobs(), 1)
				assert.Len(t, r.logged("[REDACTED]"), 4)
				for part := range strings.SplitSeq(testToken, ".") {
					assert.Empty(t, r.logged(part[:12]))
				}
			})
		})
	}
}

func TestTLS(t *testing.T) {
	for name, tc := range map[string]struct {
		scheme  string
		trust   bool
		tls     settings
		wantFix string
	}{
		"trusted, no scheme":  {"", true, settings{}, ""},
		"not verified":        {"https://", false, settings{"insecure_skip_verify": true}, ""},
		"verified by default": {"https://", false, settings{}, "unknown authority: set"},
		"another name":        {"https://", true, settings{"server_name_override": "other.invalid"}, "certificate is for another name"},
		"no common version":   {"https://", true, settings{"min_version": "1.0", "max_version": "1.1"}, "refused the TLS handshake"},
		"plain HTTP":          {"http://", false, settings{}, "disagree on whether to use TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			listener, err := r.sim.Listen(cvsim.Loopback, filepath.Join(t.TempDir(), "ca.pem"))
			require.NoError(t, err)
			defer listener.Close()
			defer r.stop()
			if tc.trust {
				tc.tls["ca_file"] = listener.CAFile
			}
			endpoint := tc.scheme + strings.TrimPrefix(listener.URL, "https://")
			require.NoError(t, r.start(settings{"middlewares": nil, "endpoint": endpoint, "tls": tc.tls}))
			require.NoError(t, r.exporter.ConsumeLogs(t.Context(), logsOf(running("a", 1, 1))))
			if tc.wantFix == "" {
				assert.Eventually(t, func() bool { return r.metric("outbox_size") == 0 }, time.Minute, 5*time.Millisecond)
				assert.Len(t, r.sim.Jobs(), 1)
				return
			}
			assert.Eventually(t, func() bool { return len(r.logged(tc.wantFix)) == 1 }, time.Minute, 5*time.Millisecond)
			assert.Equal(t, 1.0, r.metric("outbox_size"))
		})
	}
}
