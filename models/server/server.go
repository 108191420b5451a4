// Package server serves language and embedding models over HTTP, as OpenAI's
// clients expect them. Concurrent requests share the steps of a [models.Engine].
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/ingot/ingot/models"
)

// Options configures a [Server]. The zero value is ready to use.
type Options struct {
	// Engine sizes each language model's engine. Its Slots, Queue and Scope also apply to embeddings.
	Engine models.EngineOptions

	// APIKey, if set, must be the bearer token of every request but those for /health and the page.
	APIKey string
	// Hosts are names, besides localhost and addresses, by which a server without
	// a key may be reached over loopback, as it is from behind a reverse proxy.
	Hosts []string

	MaxBodyBytes int64 // 0 means 4 MiB.
	// ClientTimeout is how long a client may take to send its request, and to
	// accept each part of the reply; 0 means 30 seconds.
	ClientTimeout time.Duration
	// DrainTimeout is how long [Server.Serve] lets requests finish once it is told to stop; 0 means 30 seconds.
	DrainTimeout time.Duration

	Logger *slog.Logger // Hears of the failures that are not a client's fault; nil is silent.
}

// A Server is an [http.Handler] for the paths /v1/..., /health, /metrics and, for a chat page, /.
type Server struct {
	options Options
	served  []*served // In order of name.
	started time.Time
	metrics *metrics
	mux     http.ServeMux
	origins http.CrossOriginProtection
	turns   chan struct{} // See largeBody.

	life  context.Context // Ends at Close.
	close context.CancelFunc
}

// New returns a server for models, each under the name that clients are to ask
// for. Close it before releasing them.
func New(byName map[string]*models.Model, o Options) (*Server, error) {
	switch {
	case len(byName) == 0:
		return nil, errors.New("server.New: there is no model to serve; give at least one")
	case o.MaxBodyBytes < 0 || o.ClientTimeout < 0 || o.DrainTimeout < 0 || o.Engine.Slots < 0:
		return nil, errors.New("server.New: a size or a timeout is negative; use 0 for the default")
	}
	o.MaxBodyBytes, o.Logger = cmp.Or(o.MaxBodyBytes, 4<<20), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.ClientTimeout, o.DrainTimeout = cmp.Or(o.ClientTimeout, 30*time.Second), cmp.Or(o.DrainTimeout, 30*time.Second)
	s := &Server{options: o, started: time.Now(), turns: make(chan struct{}, runtime.GOMAXPROCS(0))}
	s.life, s.close = context.WithCancel(context.Background())
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		m, err := serve(name, byName[name], o.Engine)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("serving %q: %w", name, err)
		}
		s.served = append(s.served, m)
	}
	s.metrics = newMetrics(s.served)

	s.route(http.MethodPost, "/v1/completions", s.private(s.complete))
	s.route(http.MethodPost, "/v1/chat/completions", s.private(s.chat))
	s.route(http.MethodPost, "/v1/embeddings", s.private(s.embed))
	s.route(http.MethodGet, "/v1/models", s.private(s.listModels))
	s.route(http.MethodGet, "/v1/models/{name...}", s.private(s.showModel))
	s.route(http.MethodGet, "/metrics", s.private(s.metrics.serve))
	s.route(http.MethodGet, "/health", health)
	s.routePage()
	s.route("", "/", func(x *exchange) error {
		return &refusal{http.StatusNotFound, "unknown_url", "", fmt.Sprintf("there is nothing at %q; the API is under /v1", x.request.URL.Path)}
	})
	return s, nil
}

// A handler's error goes to the client in OpenAI's shape.
type handler func(*exchange) error

// route handles a path, for one method or for any.
func (s *Server) route(method, path string, handle handler) {
	label := cmp.Or(routeLabels[path], path)
	s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		x := newExchange(w, r, &s.options, s.turns)
		defer x.endTurn() // In case of a panic, which net/http survives.
		err := s.checkCaller(r)
		switch {
		case err != nil:
		case method != "" && r.Method != method && (method != http.MethodGet || r.Method != http.MethodHead):
			w.Header().Set("Allow", method)
			err = &refusal{http.StatusMethodNotAllowed, "method_not_allowed", "", fmt.Sprintf("%s takes %s, not %s", r.URL.Path, method, r.Method)}
		case s.life.Err() != nil:
			err = models.ErrClosed
		default:
			err = handle(x)
		}
		x.endTurn()
		s.metrics.finished(label, x.finish(err), time.Since(x.start))
	})
}

func health(x *exchange) error { return x.reply(http.StatusOK, object{"status": "ok"}) }

// ServeHTTP answers one request. It sets the connection's deadlines itself, so
// that an enclosing server's timeouts do not cut a long reply short.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Serve accepts connections until ctx ends. It then accepts no more, lets the
// requests that it has finish, and closes s. It returns nil unless the listener
// failed or requests outlasted the DrainTimeout.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	if s == nil || s.life == nil || ctx == nil || listener == nil {
		return errors.New("server.Serve: it needs a server from New, a context and a listener")
	}
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: s.options.ClientTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelError),
	}
	defer server.Close()
	defer s.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drained := func(limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return !errors.Is(server.Shutdown(ctx), context.DeadlineExceeded)
	}
	if drained(s.options.DrainTimeout) {
		return nil
	}
	s.Close()
	drained(time.Second) // Time to tell the clients why.
	return fmt.Errorf("requests were still running %v after the call to stop, and were ended", s.options.DrainTimeout)
}

// Close ends the requests that are running with an error, refuses new ones, and
// frees the engines. To let them finish, call [http.Server.Shutdown] first.
func (s *Server) Close() {
	if s == nil || s.life == nil {
		return
	}
	s.close()
	for _, m := range s.served {
		m.engine.Close()
	}
}
