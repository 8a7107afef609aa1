package fabricapiextension

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestAQueueThatDropsItsRecordsFailsUntilItDeliversAgain(t *testing.T) {
	var queues sendingQueues
	for _, step := range []struct {
		sent, dropped int
		want          fabricapi.Status
	}{
		{0, 3, fabricapi.Failed},
		{0, 3, fabricapi.Failed},
		{5, 4, fabricapi.Warning},
		{9, 4, fabricapi.OK},
		{9, 6, fabricapi.Failed},
	} {
		metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for name, value := range map[string]int{"sent": step.sent, "send_failed": step.dropped} {
				_, _ = fmt.Fprintf(w, "# TYPE otelcol_exporter_%[1]s_log_records counter\notelcol_exporter_%[1]s_log_records{exporter=\"otlp\"} %d\n", name, value)
			}
		}))
		queues.config.Store(&queuesConfig{exporters: []string{"otlp"}, metricsURL: metrics.URL})
		assert.Equal(t, step.want, queues.check(t.Context())[0].Status, step)
		metrics.Close()
	}
}
