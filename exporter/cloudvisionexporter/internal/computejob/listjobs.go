package computejob

import (
	"cmp"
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

// JobFilter is a partialEqFilter: a job matches if it has all of its fields.
type JobFilter struct {
	Key      ResourceKey `json:"key,omitzero"`
	State    string      `json:"state,omitempty"`
	Location string      `json:"location"`
}

func (f JobFilter) matches(job JobConfig) bool {
	return job.Key.ID != "" && (f.Key.ID == "" || f.Key == job.Key) && (f.State == "" || f.State == job.State) && f.Location == job.Location
}

// heldJob is a job as a read gives it. CloudVision takes a field by its name in protobuf, but may answer in camel case.
type heldJob struct {
	JobConfig
	CamelCaseStart time.Time `json:"startTime"`
	CamelCaseEnd   time.Time `json:"endTime"`
}

func (j heldJob) config() JobConfig {
	j.Start, j.End = cmp.Or(j.Start, j.CamelCaseStart), cmp.Or(j.End, j.CamelCaseEnd)
	return j.JobConfig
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

// ReadJob has the result Delivered also where there is no such job, or no such read.
func (c *Client) ReadJob(ctx context.Context, id string) (job *JobConfig, answer Reply) {
	answer = c.do(ctx, GetJob(id),
		func(_ Request, sent *http.Request, response *http.Response) Reply {
			body, err := io.ReadAll(io.LimitReader(response.Body, maxStreamedJobBytes))
			var held struct {
				Value heldJob `json:"value"`
			}
			answer := classifyResponse(sent, response, body, err)
			if answer.Result == Delivered && json.Unmarshal(body, &held) == nil && held.Value.Key.ID == id {
				job = new(held.Value.config())
			}
			return answer
		})
	if answer.OffersNoRead() {
		answer.Result = Delivered
	}
	return job, answer
}

// ListRunningJobs shows to visit the running jobs at the locations, or only the one with the id if that is not empty.
// The list is whole only if the result is Delivered.
func (c *Client) ListRunningJobs(ctx context.Context, locations []string, id string, visit func(JobConfig) error) Reply {
	filters := make([]JobFilter, len(locations))
	for i, location := range locations {
		filters[i] = JobFilter{Key: ResourceKey{id}, State: JobState(record.Running), Location: location}
	}
	return c.ListJobs(ctx, filters, visit)
}

// ListJobs shows to visit the jobs that match any of the filters.
func (c *Client) ListJobs(ctx context.Context, filters []JobFilter, visit func(JobConfig) error) Reply {
	body, _ := json.Marshal(map[string][]JobFilter{"partialEqFilter": filters}) // Strings can always be encoded.
	read := func(r Request, sent *http.Request, response *http.Response) Reply {
		if response.StatusCode/100 != 2 {
			return readWhole(r, sent, response)
		}
		return readJobStream(response, func(job JobConfig) error {
			// A server may ignore the filters.
			if !slices.ContainsFunc(filters, func(f JobFilter) bool { return f.matches(job) }) {
				return nil
			}
			return visit(job)
		})
	}
	answer := c.do(ctx, Request{method: http.MethodPost, resource: "JobConfig/all", body: body}, read)
	if answer.Status/100 != 2 && answer.OffersNoRead() {
		// The server may lack only the filter.
		return c.do(ctx, Request{method: http.MethodGet, resource: "JobConfig/all"}, read)
	}
	return answer
}

func readJobStream(response *http.Response, visit func(JobConfig) error) Reply {
	broken := Reply{Result: Retry, Status: response.StatusCode}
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
			return Reply{Result: Delivered, Status: response.StatusCode}
		case errors.As(err, new(*json.SyntaxError)), err == nil && message == streamMessage{}:
			broken.Fix, err = fixEndpoint, errors.New("the reply is not a list of jobs")
		case err != nil:
		case message.Error != nil:
			broken.Code, err = message.Error.Code, errors.New(message.Error.Message)
		default:
			err = visit(message.Result.Value.config())
		}
		if err != nil {
			broken.Detail = fmt.Sprintf("HTTP %d: %v", response.StatusCode, err)
			return broken
		}
	}
}
