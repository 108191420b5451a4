package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// checkCaller keeps out other sites' pages, which a browser lets reach loopback.
// One may post from its own origin, which the browser declares. Or it may point
// its own name at 127.0.0.1, and then only the Host header gives it away.
func (s *Server) checkCaller(r *http.Request) error {
	if s.origins.Check(r) != nil {
		return &refusal{http.StatusForbidden, "cross_origin", "", "a web page of another origin may not call this server"}
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if s.options.APIKey != "" || local == nil || !local.IP.IsLoopback() {
		return nil
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	_, notAddress := netip.ParseAddr(host)
	if notAddress == nil || host == "" || host == "localhost" || slices.ContainsFunc(s.options.Hosts, func(h string) bool { return strings.EqualFold(h, host) }) {
		return nil
	}
	return &refusal{http.StatusForbidden, "unknown_host", "", fmt.Sprintf("this server does not answer to the name %.200q; use localhost, allow the name, or set an API key", host)}
}

// private demands the API key, if there is one.
func (s *Server) private(handle handler) handler {
	if s.options.APIKey == "" {
		return handle
	}
	want := sha256.Sum256([]byte(s.options.APIKey)) // Digests have one length, so the time taken tells nothing.
	return func(x *exchange) error {
		scheme, key, _ := strings.Cut(x.request.Header.Get("Authorization"), " ")
		if got := sha256.Sum256([]byte(key)); !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) == 0 {
			x.writer.Header().Set("WWW-Authenticate", "Bearer")
			return &refusal{http.StatusUnauthorized, "invalid_api_key", "", "the API key is missing or wrong; send it as Authorization: Bearer KEY"}
		}
		return handle(x)
	}
}
