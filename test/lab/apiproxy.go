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
	"sync"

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
	// open has each net.Conn of a client.
	open sync.Map
}

// StartAPIProxy forwards requests with the credentials of the given configuration. intercept, unless nil, gives a handler to
// stand before that. Call Close afterwards.
func StartAPIProxy(ctx context.Context, config *rest.Config, intercept func(forward *httputil.ReverseProxy) http.Handler) (*APIProxy, error) {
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
	forward := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	p := &APIProxy{Kubeconfig: filepath.Join(dir, "kubeconfig"), forward: forward}
	if intercept != nil {
		p.forward = intercept(forward)
	}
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

// CloseConnections ends every watch, and goes on taking new connections.
func (p *APIProxy) CloseConnections() {
	for connection := range p.open.Range {
		_ = connection.(net.Conn).Close() // Its client may have closed it.
	}
}

// Restore undoes Cut.
func (p *APIProxy) Restore(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.port.Address())
	if err != nil {
		return err
	}
	server := &http.Server{Handler: p.forward, ConnState: func(connection net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			p.open.Delete(connection)
		} else {
			p.open.Store(connection, true)
		}
	}}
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
