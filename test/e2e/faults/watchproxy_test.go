package faults_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// expiredEvent is how the API server ends a watch whose past it no longer has.
const expiredEvent = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure",
	"code": 410, "reason": "Expired", "message": "too old resource version"}}`

// watchProxy stands before the API server, and can stall a resource, answer for it, or answer resumed watches with a 410.
type watchProxy struct {
	*lab.APIProxy
	// expired has the resources whose watch got a 410.
	expired sync.Map

	gate     sync.RWMutex
	expiring atomic.Bool
	// These are by resource. answers has handlers, stalls a *sync.Mutex each, and following those that are watched.
	answers, stalls, following sync.Map
}

func startWatchProxy(t *testing.T, cluster *lab.Cluster) *watchProxy {
	t.Helper()
	p := &watchProxy{}
	var err error
	p.APIProxy, err = lab.StartAPIProxy(t.Context(), cluster.Config, p.intercept)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

func (p *watchProxy) intercept(forward *httputil.ReverseProxy) http.Handler {
	forward.ModifyResponse = func(response *http.Response) error {
		resource := path.Base(response.Request.URL.Path)
		response.Body = stalledBody{response.Body, p.stallOf(resource)}
		if response.Request.URL.Query().Has("watch") {
			p.following.Store(resource, true)
		}
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if answer, found := p.answers.Load(path.Base(request.URL.Path)); found && answer.(func(http.ResponseWriter, *http.Request) bool)(w, request) {
			return
		}
		if !p.expires(request.URL) {
			forward.ServeHTTP(w, request)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, expiredEvent)
	})
}

// answer cuts all watches, and has the handler answer every request for the resource.
func (p *watchProxy) answer(resource string, handler http.HandlerFunc) {
	p.answerSome(resource, handler, func(*http.Request) bool { return true })
}

// answerWatches is answer for watches alone. A nil handler ends that.
func (p *watchProxy) answerWatches(resource string, handler http.HandlerFunc) {
	p.answerSome(resource, handler, func(request *http.Request) bool { return handler != nil && request.URL.Query().Has("watch") })
}

func (p *watchProxy) answerSome(resource string, handler http.HandlerFunc, matches func(*http.Request) bool) {
	p.answers.Store(resource, func(w http.ResponseWriter, request *http.Request) bool {
		if matches(request) {
			handler(w, request)
		}
		return matches(request)
	})
	p.CloseConnections()
}

func (p *watchProxy) stallOf(resource string) *sync.Mutex {
	stall, _ := p.stalls.LoadOrStore(resource, &sync.Mutex{})
	return stall.(*sync.Mutex)
}

// whileStalled keeps back all that the API server sends of a resource.
func (p *watchProxy) whileStalled(resource string, act func()) {
	p.stallOf(resource).Lock()
	defer p.stallOf(resource).Unlock()
	act()
}

type stalledBody struct {
	io.ReadCloser
	stall *sync.Mutex
}

func (b stalledBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.stall.Lock()
	defer b.stall.Unlock()
	return n, err
}

// checkFollows fails until a watch of the resource is open.
func (p *watchProxy) checkFollows(resource string) error {
	if _, found := p.following.Load(resource); !found {
		return errors.New(resource + " are not watched")
	}
	return nil
}

// expireWatches cuts all watches, and lets no request through until unseen has returned.
func (p *watchProxy) expireWatches(unseen func()) {
	p.gate.Lock()
	defer p.gate.Unlock()
	p.expiring.Store(true)
	p.CloseConnections()
	unseen()
}

// expires reports whether a request is the first to resume a resource's watch after expireWatches.
func (p *watchProxy) expires(request *url.URL) bool {
	p.gate.RLock()
	defer p.gate.RUnlock()
	if query := request.Query(); !p.expiring.Load() || !query.Has("watch") || query.Has("sendInitialEvents") {
		return false
	}
	_, before := p.expired.LoadOrStore(path.Base(request.Path), true)
	return !before
}
