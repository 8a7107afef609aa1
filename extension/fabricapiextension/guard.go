package fabricapiextension

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension/internal/page"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// guard keeps other sites in the user's browser from reading answers and from causing actions.
func guard(config *Config, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	hosts := append([]string{"localhost", hostOf(config.ServerConfig.NetAddr.Endpoint)}, config.AllowedHosts...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		// A site that points its own name at this address is same-origin to the browser, but cannot hide that name. It has no credentials either.
		host := hostOf(r.Host)
		_, notIP := netip.ParseAddr(host)
		if notIP != nil && !config.authenticates() && !slices.ContainsFunc(hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
			http.Error(w, fmt.Sprintf("fabric_api does not answer under the name %.100q; add it to allowed_hosts", host), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuseActions stands before a standby passes a request on, as the other replica may not be read-only.
func refuseActions(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead && !hasPlan(r) {
			writeError(w, fabricapi.Errorf(fabricapi.ReadOnly, "this endpoint is read-only; use one that is not, as by running `fabricctl` beside the collector (in Kubernetes, with `kubectl exec`)"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// hasPlan reports whether the request is a question that comes with a cabling plan. It is a POST, and changes nothing.
func hasPlan(r *http.Request) bool {
	return r.Method == http.MethodPost && (r.URL.Path == fabricapi.PathPorts || r.URL.Path == page.PathPorts)
}

// limitPlans bounds the memory that plans take while they wait for the history.
func limitPlans(next http.Handler) http.Handler {
	const plansAtOnce = 2
	inMemory := make(chan struct{}, plansAtOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hasPlan(r) {
			select {
			case inMemory <- struct{}{}:
				defer func() { <-inMemory }()
			default:
				writeError(w, fabricapi.Errorf(fabricapi.Busy, "too many plans are being compared"))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }
