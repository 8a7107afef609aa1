package kinds_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// relay stands between the collector and the API server, to delay or cut its watches.
type relay struct {
	*httptest.Server
	// delay keeps back the news of one resource while it is locked.
	delay sync.Mutex
}

// useRelay takes effect at the collector's next start. The collector keeps its identity.
func (s *scene) useRelay(delayedResource string) *relay {
	s.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.Collector.Options.Kubeconfig)
	require.NoError(s.t, err)
	target, err := url.Parse(config.Host)
	require.NoError(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(s.t, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	r := &relay{}
	proxy.ModifyResponse = func(response *http.Response) error {
		if path.Base(response.Request.URL.Path) == delayedResource {
			response.Body = delayedBody{response.Body, &r.delay}
		}
		return nil
	}
	r.Server = httptest.NewServer(proxy)
	s.t.Cleanup(func() {
		// Close waits for the watches, so they must end, and not come back.
		_ = r.Listener.Close()
		r.CloseClientConnections()
		r.Close()
	})

	const name = "relay"
	s.Collector.Options.Kubeconfig = filepath.Join(s.t.TempDir(), "kubeconfig")
	require.NoError(s.t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: r.URL}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name}},
		CurrentContext: name,
	}, s.Collector.Options.Kubeconfig))
	return r
}

func (r *relay) whileDelayed(act func()) {
	r.delay.Lock()
	defer r.delay.Unlock()
	act()
}

type delayedBody struct {
	io.ReadCloser
	delay *sync.Mutex
}

func (b delayedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.delay.Lock()
	defer b.delay.Unlock()
	return n, err
}
