package cvsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// RoundTripper reaches the server without a socket, whatever host a request names.
// It works under testing/synctest, where delays then run on the fake clock.
func (s *Server) RoundTripper() http.RoundTripper { return memoryTransport{s} }

type memoryTransport struct{ handler http.Handler }

func (t memoryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancel(request.Context())
	served := request.Clone(ctx)
	if served.Body == nil {
		served.Body = http.NoBody
	}
	body, pipe := io.Pipe()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	writer := &memoryWriter{pipe: pipe, header: http.Header{}, answered: make(chan struct{})}
	go writer.serve(t.handler, served)

	<-writer.answered
	if writer.status == 0 {
		hangUp()
		return nil, cmp.Or(request.Context().Err(), errDropped)
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", writer.status, http.StatusText(writer.status)),
		StatusCode:    writer.status,
		Header:        writer.header,
		Body:          memoryBody{body, hangUp},
		ContentLength: -1,
		Request:       request,
	}, nil
}

var errDropped = errors.New("the server dropped the connection")

type memoryWriter struct {
	pipe   *io.PipeWriter
	header http.Header
	status int
	// answered is closed once status is set, or when it never will be.
	answered chan struct{}
}

func (w *memoryWriter) serve(handler http.Handler, request *http.Request) {
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
		_ = request.Body.Close()
		w.pipe.CloseWithError(errDropped) // A pipe keeps the first cause of its closing.
		if w.status == 0 {
			close(w.answered)
		}
	}()
	handler.ServeHTTP(w, request)
	w.pipe.CloseWithError(io.EOF)
}

func (w *memoryWriter) Header() http.Header { return w.header }

func (w *memoryWriter) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
		close(w.answered)
	}
}

func (w *memoryWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.pipe.Write(data)
}

type memoryBody struct {
	io.Reader
	hangUp context.CancelFunc
}

func (b memoryBody) Close() error {
	b.hangUp()
	return nil
}
