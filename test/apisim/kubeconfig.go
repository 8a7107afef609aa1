package apisim

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	pluginName     = "apisim"
	kubeconfigName = "apisim.kubeconfig"
	// client-go uses a user's auth provider only if the server is https.
	kubeconfig = `{
	"apiVersion": "v1", "kind": "Config", "current-context": "apisim",
	"contexts": [{"name": "apisim", "context": {"cluster": "apisim", "user": "apisim"}}],
	"clusters": [{"name": "apisim", "cluster": {"server": "https://apisim.invalid"}}],
	"users": [{"name": "apisim", "user": {"auth-provider": {"name": "` + pluginName + `"}}}]
}`
)

// connecting names the server for a new client. It is global because client-go's registry of plugins and KUBECONFIG are.
var connecting struct {
	mu     sync.Mutex
	server atomic.Pointer[Server]
}

func init() {
	if err := rest.RegisterAuthProviderPlugin(pluginName, newAuthProvider); err != nil {
		panic(err)
	}
}

// SetKubeconfig sets KUBECONFIG until the test ends. Call it once, in a test that is not parallel; its subtests may be.
func SetKubeconfig(tb testing.TB) {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), kubeconfigName)
	require.NoError(tb, os.WriteFile(path, []byte(kubeconfig), 0o600))
	tb.Setenv(clientcmd.RecommendedConfigPathEnvVar, path)
}

// Connect calls start, and the clients that are made during the call talk to this server from then on.
// Calls take turns, so start must not wait for the fake clock.
// It fails without SetKubeconfig, as a receiver would then watch the developer's own cluster.
func (s *Server) Connect(start func() error) error {
	if filepath.Base(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) != kubeconfigName {
		return errors.New("the test has not called apisim.SetKubeconfig")
	}
	connecting.mu.Lock()
	defer connecting.mu.Unlock()
	connecting.server.Store(s)
	defer connecting.server.Store(nil)
	return start()
}

func newAuthProvider(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
	server := connecting.server.Load()
	if server == nil {
		return nil, errors.New("a client of apisim must be made during Server.Connect")
	}
	return transport{server}, nil
}

// transport is also the auth provider that installs it.
type transport struct{ server *Server }

func (transport) Login() error { return nil }

func (t transport) WrapTransport(http.RoundTripper) http.RoundTripper { return t }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.server.roundTrip(request)
}

// CloseIdleConnections keeps client-go from warning of an unknown transport.
func (transport) CloseIdleConnections() {}
