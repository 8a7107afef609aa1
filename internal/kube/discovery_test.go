package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestAKindOfAGroupThatCannotBeReadIsNotLacking(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", discovery.AcceptV2)
		_, _ = w.Write([]byte(`{"items": [
			{"metadata": {"name": "sound.example"}, "versions": [{"version": "v1"}]},
			{"metadata": {"name": "broken.example"}, "versions": [{"version": "v1", "freshness": "Stale"}]}]}`))
	}))
	defer server.Close()
	api, err := discovery.NewDiscoveryClientForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	unread, gone := record.Kind{Group: "broken.example", Name: "Job"}, record.Kind{Group: "gone.example", Name: "Job"}
	served, lacks, err := (&Client{discovery: api}).discoverOnce(t.Context(), []record.Kind{unread, gone}, nil)
	require.NoError(t, err)
	assert.Empty(t, served)
	assert.Equal(t, []record.Kind{gone}, lacks)
}
