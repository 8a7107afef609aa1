package faults_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// expiredEvent is how the API server ends a watch whose past it no longer has.
const expiredEvent = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure",
	"code": 410, "reason": "Expired", "message": "too old resource version"}}`

// watchProxy stands before the API server, and can stall a resource, answer for it, or answer resumed watches with a 410.
type watchProxy struct {
	kubeconfig string
	// expired has the resources whose watch got a 410.
	expired sync.Map

	server   *httptest.Server
	gate     sync.RWMutex
	expiring atomic.Bool
	// These are by resource. answers has handlers, stalls a *sync.Mutex each, and following those that are watched.
	answers, stalls, following sync.Map
}

func startWatchProxy(t *testing.T, cluster *lab.Cluster) *watchProxy {
	t.Helper()
	target, err := url.Parse(cluster.Config.Host)
	require.NoError(t, err)
	transport, err := rest.TransportFor(cluster.Config)
	require.NoError(t, err)

	p := &watchProxy{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	forward := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ModifyResponse: func(response *http.Response) error {
			resource := path.Base(response.Request.URL.Path)
			response.Body = stalledBody{response.Body, p.stallOf(resource)}
			if response.Request.URL.Query().Has("watch") {
				p.following.Store(resource, true)
			}
			return nil
		},
	}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if answer, found := p.answers.Load(path.Base(request.URL.Path)); found && answer.(func(http.ResponseWriter, *http.Request) bool)(w, request) {
			return
		}
		if !p.expires(request.URL) {
			forward.ServeHTTP(w, request)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, expiredEvent)
	}))
	t.Cleanup(func() {
		_ = p.server.Config.Close() // Close alone would wait for the watches.
		p.server.Close()
	})
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: p.server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, p.kubeconfig))
	return p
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
	p.server.CloseClientConnections()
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
	p.server.CloseClientConnections()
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
