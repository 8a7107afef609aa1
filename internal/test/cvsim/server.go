// Package cvsim simulates CloudVision's computejob API, for tests, the demo and benchmarks.
//
// It is stricter than the real API is likely to be: it takes only what Arista's own integrations
// are known to send. It shares no code with the exporter, so that it can check it.
package cvsim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	basePath        = "/api/resources/computejob/v1/"
	maxMessageBytes = 1 << 20
	badToken        = "the token is missing, wrong or expired"
)

// The gRPC codes of error replies.
const (
	codeUnknown           = 2
	codeInvalidArgument   = 3
	codeNotFound          = 5
	codeResourceExhausted = 8
	codeUnimplemented     = 12
	codeUnauthenticated   = 16
)

// Options are the settings of a Server.
type Options struct {
	// Token is the bearer token that every call must have.
	Token string
	// Latency delays every call.
	Latency time.Duration
	// NoCallLog leaves Calls and Reads empty, so that a long run does not grow. Counts and Violations are still kept.
	NoCallLog bool
	// OnCall, if set, is told of each call as it is answered, perhaps from several goroutines at once.
	OnCall func(Call)
	// OnRead is the same for reads, which are in neither Calls nor Counts.
	OnRead func(Call)
	// RefuseReads answers every read that has the token with 501 and gRPC code 12, as a server without them might.
	RefuseReads bool
}

// Server is a simulated CloudVision. Its methods may be called from any goroutine.
type Server struct {
	mu         sync.Mutex
	options    Options
	jobs       map[string]Job
	nodes      map[string]Node
	fault      Fault
	readFault  *Fault
	keyFaults  map[string]Fault
	calls      []Call
	reads      []Call
	counts     Counts
	violations []Violation
	inFlight   int
}

// New makes a server that holds nothing. Reach it through Listen or RoundTripper, or as an http.Handler.
func New(options Options) *Server {
	return &Server{options: options, jobs: map[string]Job{}, nodes: map[string]Node{}, keyFaults: map[string]Fault{}}
}

// SetToken replaces the token; the old one is refused from now on.
func (s *Server) SetToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Token = token
}

// SetLatency changes the delay of every call.
func (s *Server) SetLatency(latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Latency = latency
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if read, ok := asRead(r); ok {
		s.serveRead(w, r, read, body)
		return
	}
	call, problem := readCall(r, body)
	fault, latency := s.begin(call.Key)
	if call.Fault = fault.name; fault.late != nil {
		answered := make(chan reply, 1)
		go func() {
			fault.late()
			answer := s.handle(r, &call, body, problem)
			call.Status = answer.status
			s.end(call)
			answered <- answer
		}()
		select {
		case answer := <-answered:
			answer.write(w, r)
		case <-r.Context().Done():
			dropConnection().write(w, r)
		}
		return
	}

	var answer reply
	switch {
	case !sleep(r.Context(), latency+fault.delay):
		answer = dropConnection()
	case fault.reply.write == nil:
		answer = s.handle(r, &call, body, problem)
	case fault.afterApplying:
		s.handle(r, &call, body, problem)
		answer = fault.reply
	default:
		answer = fault.reply
	}
	call.Status = answer.status
	s.end(call)
	answer.write(w, r)
}

func (s *Server) begin(key string) (Fault, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight++
	s.counts.PeakInFlight = max(s.counts.PeakInFlight, s.inFlight)
	return s.faultFor(key), s.options.Latency
}

func (s *Server) faultFor(key string) Fault {
	if fault, found := s.keyFaults[key]; found {
		return fault
	}
	return s.fault
}

func (s *Server) authorized(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+s.options.Token
}

func (s *Server) end(call Call) {
	s.mu.Lock()
	s.inFlight--
	s.counts.Calls++
	if call.Applied {
		s.counts.Applied++
	}
	if !s.options.NoCallLog {
		s.calls = append(s.calls, call)
	}
	notify := s.options.OnCall
	s.mu.Unlock()
	if notify != nil {
		notify(call)
	}
}

// handle does what a healthy CloudVision would.
func (s *Server) handle(r *http.Request, call *Call, body []byte, problem error) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.authorized(r):
		return call.refuse(http.StatusUnauthorized, codeUnauthenticated, badToken)
	case call.Resource == "":
		s.violate(InvalidRequest, call.Key, problem.Error())
		return call.refuse(http.StatusNotFound, codeNotFound, problem.Error())
	case len(body) > maxMessageBytes:
		return call.refuse(http.StatusTooManyRequests, codeResourceExhausted,
			fmt.Sprintf("grpc: received message larger than max (%d vs. %d)", len(body), maxMessageBytes))
	case problem != nil:
		s.violate(InvalidRequest, call.Key, problem.Error())
		return call.refuse(http.StatusBadRequest, codeInvalidArgument, problem.Error())
	}
	switch {
	case call.Job != nil:
		s.mergeJob(*call.Job, call.Fault == lateFault)
	case call.Node != nil:
		s.nodes[call.Key] = *call.Node
	default:
		if _, held := s.nodes[call.Key]; !held {
			return call.refuse(http.StatusNotFound, codeNotFound, "resource not found")
		}
		delete(s.nodes, call.Key)
		call.Applied = true
		return jsonReply(http.StatusOK, map[string]any{"key": wireKey{ID: call.Key}, "time": time.Now().UTC()})
	}
	call.Applied = true
	return jsonReply(http.StatusOK, map[string]any{"value": json.RawMessage(body), "time": time.Now().UTC()})
}

// reply is an answer whose status is known before it is written. Status 0 is no answer at all.
type reply struct {
	status int
	write  http.HandlerFunc
}

func jsonReply(status int, value any) reply {
	return reply{status, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
	}}
}

func errorReply(status, code int, message string) reply {
	return jsonReply(status, map[string]any{"code": code, "message": message})
}
