package cvsim

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way for CloudVision, or a proxy before it, to go wrong. The zero value is no fault.
// A call that meets a fault changes nothing, unless the fault says that it does.
type Fault struct {
	name          string
	delay         time.Duration
	afterApplying bool
	// late is called before a call is applied whose client may have gone.
	late  func()
	reply reply
}

// SetFault makes every call meet the fault, but for those of keys that have their own.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// SetKeyFault makes the calls about one job or node meet the fault.
func (s *Server) SetKeyFault(key string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keyFaults[key] = fault
}

// ClearFaults ends all faults. Calls that have already met one go on as they were.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault, s.readFault = Fault{}, nil
	clear(s.keyFaults)
}

// Down drops the connection without a reply.
func Down() Fault { return Fault{name: "down", reply: dropConnection()} }

// LostReply applies the call, and then drops the connection.
func LostReply() Fault {
	return Fault{name: "lost reply", afterApplying: true, reply: dropConnection()}
}

// Slow applies and answers the call after a delay, unless the client has given up by then.
func Slow(delay time.Duration) Fault { return Fault{name: "slow", delay: delay} }

const lateFault = "late"

// Late applies the call once wait has returned, even if the client has long given up. Such a call may break any rule of order.
func Late(wait func()) Fault { return Fault{name: lateFault, late: wait} }

// Status answers with one of the API's errors, and with Retry-After in whole seconds if retryAfter is not 0.
func Status(status int, retryAfter time.Duration) Fault {
	answer := errorReply(status, codeUnknown, "injected fault: "+http.StatusText(status))
	return Fault{name: "status", reply: reply{status, func(w http.ResponseWriter, r *http.Request) {
		if retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter/time.Second)))
		}
		answer.write(w, r)
	}}}
}

// Reply answers with any status, headers and body.
func Reply(status int, header http.Header, body string) Fault {
	return Fault{name: "reply", reply: reply{status, func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // It fails only if the client has gone.
	}}}
}

// Redirect answers 302, pointing at /login on the same server. A client that follows it makes a call too many.
func Redirect() Fault {
	return Fault{name: "redirect", reply: Reply(http.StatusFound, http.Header{"Location": {"/login"}}, "").reply}
}

// HTMLPage answers 200 with a login page.
func HTMLPage() Fault {
	const page = "<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body>Sign in</body></html>\n"
	return Fault{name: "HTML page", reply: Reply(http.StatusOK, http.Header{"Content-Type": {"text/html"}}, page).reply}
}

// Hang never answers.
func Hang() Fault {
	return Fault{name: "hang", reply: reply{write: func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}}}
}

// EndlessBody answers 200 with the start of a success, and 64 KiB more of it each millisecond for ever.
func EndlessBody() Fault {
	return Fault{name: "endless body", reply: reply{http.StatusOK, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		filler := bytes.Repeat([]byte("x"), 64<<10)
		_, err := io.WriteString(w, `{"value":{"name":"`)
		for err == nil && sleep(r.Context(), time.Millisecond) {
			_, err = w.Write(filler)
		}
		panic(http.ErrAbortHandler)
	}}}
}

func dropConnection() reply {
	return reply{write: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}
}

// sleep reports whether the whole delay passed before ctx ended.
func sleep(ctx context.Context, delay time.Duration) bool {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
