package lab

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// APIProxy leads from a loopback port to an API server, so that one client can be cut off while others go on.
type APIProxy struct {
	// Kubeconfig is the path of one that leads through the proxy.
	Kubeconfig string

	port    Port
	forward http.Handler
	server  *http.Server
}

// StartAPIProxy forwards requests with the credentials of the given configuration. Call Close afterwards.
func StartAPIProxy(ctx context.Context, config *rest.Config) (*APIProxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "lab-proxy-")
	if err != nil {
		return nil, err
	}
	p := &APIProxy{Kubeconfig: filepath.Join(dir, "kubeconfig"), forward: &httputil.ReverseProxy{
		Transport: transport,
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}}
	if err = reservePorts(ctx, &p.port); err == nil {
		err = errors.Join(p.Restore(ctx), clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: "http://" + p.port.Address()}},
			Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
			CurrentContext: "proxy",
		}, p.Kubeconfig))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Cut closes all connections and refuses new ones, as an API server does that has crashed.
func (p *APIProxy) Cut() {
	if p.server != nil {
		_ = p.server.Close()
	}
}

// Restore undoes Cut.
func (p *APIProxy) Restore(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.port.Address())
	if err != nil {
		return err
	}
	server := &http.Server{Handler: p.forward}
	p.server = server
	go func() { _ = server.Serve(listener) }() // It ends with Cut.
	return nil
}

// Close ends the proxy and removes its kubeconfig.
func (p *APIProxy) Close() {
	p.Cut()
	p.port.Release()
	_ = os.RemoveAll(filepath.Dir(p.Kubeconfig))
}
