package fabricapiextension

import (
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"time"
)

const (
	// forwardedHeader keeps two standbys from passing a request back and forth.
	forwardedHeader = "Fabric-Forwarded"
	dialTimeout     = 2 * time.Second
)

// forwardOnStandby has a standby pass each request on to the other replica, since a Service sends it half of them.
// If there is no other, or that cannot be reached or is silent for replyTimeout, the standby answers by itself.
func forwardOnStandby(replicas string, replyTimeout time.Duration, members *registry, next http.Handler) http.Handler {
	host, port, _ := net.SplitHostPort(replicas) // Validate has checked it.
	// The default transport would go through any proxy that the environment names.
	transport := &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: replyTimeout, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var others []string
		if replicas != "" && r.Header.Get(forwardedHeader) == "" && members.standby(r.Context()) != "" {
			own, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
			others, _ = net.DefaultResolver.LookupHost(r.Context(), host) // The standby's own answer names the leader.
			others = slices.DeleteFunc(others, func(address string) bool { return net.JoinHostPort(address, port) == own.String() })
		}
		if len(others) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		(&httputil.ReverseProxy{
			Transport: transport,
			Rewrite: func(request *httputil.ProxyRequest) {
				request.Out.URL.Scheme, request.Out.URL.Host = "http", net.JoinHostPort(others[0], port)
				request.Out.Header.Set(forwardedHeader, "true")
			},
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { next.ServeHTTP(w, r) },
		}).ServeHTTP(w, r)
	})
}
