package cloudvisionexporter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxStreamedJobBytes leaves room for the JSON of CloudVision's largest message.
const maxStreamedJobBytes = 4 << 20

// jobFilter is a partialEqFilter: a job matches if it has all of its fields.
type jobFilter struct {
	Key      resourceKey `json:"key,omitzero"`
	State    string      `json:"state,omitempty"`
	Location string      `json:"location"`
}

func (f jobFilter) matches(job jobConfig) bool {
	return job.Key.ID != "" && (f.Key.ID == "" || f.Key == job.Key) && (f.State == "" || f.State == job.State) && f.Location == job.Location
}

// heldJob is a job as a read gives it. CloudVision takes a field by its name in protobuf, but may answer in camel case.
type heldJob struct {
	jobConfig
	CamelCaseStart time.Time `json:"startTime"`
	CamelCaseEnd   time.Time `json:"endTime"`
}

func (j heldJob) config() jobConfig {
	j.Start, j.End = later(j.Start, j.CamelCaseStart), later(j.End, j.CamelCaseEnd)
	return j.jobConfig
}

// streamMessage is one of those that JobConfig/all answers with.
type streamMessage struct {
	Result *struct {
		Value heldJob `json:"value"`
	} `json:"result"`
	Error *struct {
		Code    codes.Code `json:"code"`
		Message string     `json:"message"`
	} `json:"error"`
}

// readJob has the result resultDelivered also where there is no such job, or no such read.
func (c *client) readJob(ctx context.Context, id string) (job *jobConfig, answer reply) {
	answer = c.do(ctx, request{operation: operation{http.MethodGet, "JobConfig"}, key: key{jobKey, id}},
		func(_ request, sent *http.Request, response *http.Response) reply {
			body, err := io.ReadAll(io.LimitReader(response.Body, maxStreamedJobBytes))
			var held struct {
				Value heldJob `json:"value"`
			}
			answer := classifyResponse(sent, response, body, err)
			if answer.result == resultDelivered && json.Unmarshal(body, &held) == nil && held.Value.Key.ID == id {
				job = new(held.Value.config())
			}
			return answer
		})
	if answer.offersNoRead() {
		answer.result = resultDelivered
	}
	return job, answer
}

// listRunningJobs shows to visit the running jobs at the locations, or only the one with the id if that is not empty.
// The list is whole only if the result is resultDelivered.
func (c *client) listRunningJobs(ctx context.Context, locations []string, id string, visit func(jobConfig) error) reply {
	filters := make([]jobFilter, len(locations))
	for i, location := range locations {
		filters[i] = jobFilter{resourceKey{id}, jobState(record.Running), location}
	}
	return c.listJobs(ctx, filters, visit)
}

func (c *client) listJobs(ctx context.Context, filters []jobFilter, visit func(jobConfig) error) reply {
	body, _ := json.Marshal(map[string][]jobFilter{"partialEqFilter": filters}) // Strings can always be encoded.
	read := func(r request, sent *http.Request, response *http.Response) reply {
		if response.StatusCode/100 != 2 {
			return readWhole(r, sent, response)
		}
		return readJobStream(response, func(job jobConfig) error {
			// A server may ignore the filters.
			if !slices.ContainsFunc(filters, func(f jobFilter) bool { return f.matches(job) }) {
				return nil
			}
			return visit(job)
		})
	}
	answer := c.do(ctx, request{operation: operation{http.MethodPost, "JobConfig/all"}, body: body}, read)
	if answer.status/100 != 2 && answer.offersNoRead() {
		// The server may lack only the filter.
		return c.do(ctx, request{operation: operation{http.MethodGet, "JobConfig/all"}}, read)
	}
	return answer
}

func readJobStream(response *http.Response, visit func(jobConfig) error) reply {
	broken := reply{result: resultRetry, status: response.StatusCode}
	limited := &io.LimitedReader{R: response.Body}
	decoder := json.NewDecoder(limited)
	for {
		limited.N = maxStreamedJobBytes
		var message streamMessage
		err := decoder.Decode(&message)
		switch {
		case err != nil && limited.N == 0:
			err = errEndlessReply
		case errors.Is(err, io.EOF):
			return reply{result: resultDelivered, status: response.StatusCode}
		case errors.As(err, new(*json.SyntaxError)), err == nil && message == streamMessage{}:
			broken.fix, err = fixEndpoint, errors.New("the reply is not a list of jobs")
		case err != nil:
		case message.Error != nil:
			broken.code, err = message.Error.Code, errors.New(message.Error.Message)
		default:
			err = visit(message.Result.Value.config())
		}
		if err != nil {
			broken.detail = fmt.Sprintf("HTTP %d: %v", response.StatusCode, err)
			return broken
		}
	}
}
