package kube

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
)

// readAheadSize is shared among the watches of pods.
const readAheadSize = 256 << 10

// transport adapts client-go's HTTP client to many long watches.
type transport struct {
	next http.RoundTripper
	// connecting lets one request at a time wait for a connection. While there is none each would dial its own, so
	// thousands of watches would flood an API server that is starting.
	connecting chan struct{}
	// readAhead is the size of the buffer of each watch of pods.
	readAhead int
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case t.connecting <- struct{}{}:
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	connected := sync.OnceFunc(func() { <-t.connecting })
	defer connected()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected() }}
	response, err := t.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil || !request.URL.Query().Has("watch") {
		return response, err
	}
	// With this header client-go would repeat a throttled watch ten times, for minutes, before Watch could report it.
	response.Header.Del("Retry-After")
	if strings.HasSuffix(request.URL.Path, "/pods") {
		// HTTP/2 answers each read of more than 4 KiB with a window update, which would be a system call for every pod.
		response.Body = struct {
			io.Reader
			io.Closer
		}{bufio.NewReaderSize(response.Body, t.readAhead), response.Body}
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections, to close them.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }
