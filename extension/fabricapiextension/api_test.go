package fabricapiextension

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
)

// jobsOnly is a history that answers only Jobs.
type jobsOnly struct {
	fabricapi.History
	answer func(fabricapi.Query) error
}

func (f jobsOnly) Jobs(_ context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return &fabricapi.JobList{}, f.answer(query)
}

func getJobs(t *testing.T, params string, answer func(fabricapi.Query) error) *httptest.ResponseRecorder {
	t.Helper()
	reply := httptest.NewRecorder()
	newAPI(newService(fabricapi.Answerer{History: jobsOnly{answer: answer}})).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, fabricapi.PathJobs+"?"+params, nil))
	return reply
}

func TestOffsetsReachTheHistory(t *testing.T) {
	want := fabricapi.Offsets{Main: 1, Holdings: 2, Neighbors: 3, Changes: 4, Ports: 5}
	expect := func(query fabricapi.Query) error {
		assert.Equal(t, want, query.Offsets)
		return nil
	}
	assert.Equal(t, http.StatusOK, getJobs(t, "offset=1&holdings_offset=2&neighbors_offset=3&changes_offset=4&ports_offset=5", expect).Code)

	server := httptest.NewServer(newAPI(newService(fabricapi.Answerer{History: jobsOnly{answer: expect}})))
	defer server.Close()
	_, err := client.Client{Server: server.URL}.Jobs(t.Context(), fabricapi.Query{Offsets: want})
	require.NoError(t, err)
}

func TestABadOffsetIsNamed(t *testing.T) {
	for param := range new(fabricapi.Offsets).ByParam() {
		for _, value := range []string{"-1", "1.5", "next", "9223372036854775807"} {
			reply := getJobs(t, param+"="+value, func(fabricapi.Query) error { return nil })
			assert.Equal(t, http.StatusBadRequest, reply.Code, value)
			assert.Contains(t, reply.Body.String(), `"`+param+": must be a whole number from 0")
		}
	}
}

func TestBusySaysWhenToAskAgain(t *testing.T) {
	reply := getJobs(t, "", func(fabricapi.Query) error { return fabricapi.Errorf(fabricapi.Busy, "too many questions") })
	assert.Equal(t, http.StatusTooManyRequests, reply.Code)
	assert.Equal(t, "1", reply.Header().Get("Retry-After"))
	assert.JSONEq(t, `{"code": "busy", "message": "too many questions"}`, reply.Body.String())
}

// namesEcho is a history that answers Diagnose with a job for each name.
type namesEcho struct{ fabricapi.History }

func (namesEcho) Diagnose(_ context.Context, query fabricapi.Query) (*fabricapi.Diagnosis, error) {
	return &fabricapi.Diagnosis{Jobs: make([]fabricapi.JobDiagnosis, len(query.Names))}, nil
}

func TestDiagnoseTakesEachJobAsAName(t *testing.T) {
	api := newAPI(newService(fabricapi.Answerer{History: namesEcho{}}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"a", "b"}, r.URL.Query()["name"])
		api.ServeHTTP(w, r)
	}))
	defer server.Close()
	answer, err := client.Client{Server: server.URL}.Diagnose(t.Context(), fabricapi.Query{Names: []string{"a", "b"}})
	require.NoError(t, err)
	assert.Len(t, answer.Jobs, 2)
}
