package kube

import (
	"bufio"
	"io"
	"net/http"
	"strings"
)

const readAheadSize = 256 << 10

// readAhead reads the stream of pods in large pieces. HTTP/2 answers each read of more than 4 KiB
// with a window update, which would otherwise be a system call for every pod.
type readAhead struct{ next http.RoundTripper }

func (r readAhead) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil && strings.HasSuffix(request.URL.Path, "/pods") && request.URL.Query().Has("watch") {
		response.Body = struct {
			io.Reader
			io.Closer
		}{bufio.NewReaderSize(response.Body, readAheadSize), response.Body}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections, to close them.
func (r readAhead) WrappedRoundTripper() http.RoundTripper { return r.next }
