package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/ops"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, name string) *models.Model {
	m := must(models.Load(t.Context(), name, models.LoadOptions{}))
	t.Cleanup(m.Release)
	return m
}

type named = map[string]*models.Model

// scripted is a model called "mini" that replies "ok a€b END" in five tokens and an end token.
func scripted(t *testing.T) named {
	return named{"mini": load(t, miniature.Scripted(t, "ok", " a\xe2", "\x82", "\xacb E", "ND"))}
}

func encoder(t *testing.T) *models.Model {
	testenv.Models(t)
	return load(t, "sentence-transformers/all-MiniLM-L6-v2")
}

// A rig is a server on a loopback port of its own.
type rig struct {
	*Server
	t        *testing.T
	listener *watchedListener
	url      string
	client   *http.Client
	stop     context.CancelFunc
	ended    func() error // Waits for Serve.
}

type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l *watchedListener) Close() error {
	defer close(l.closed)
	return l.Listener.Close()
}

func start(t *testing.T, byName named, o Options) *rig {
	o.Engine.Scope = append(o.Engine.Scope, ops.Strict())
	listener := &watchedListener{must(net.Listen("tcp", "127.0.0.1:0")), make(chan struct{})}
	ctx, stop := context.WithCancel(context.Background())
	s, result := must(New(byName, o)), make(chan error, 1)
	go func() { result <- s.Serve(ctx, listener) }()
	r := &rig{s, t, listener, "http://" + listener.Addr().String(), &http.Client{Transport: &http.Transport{}}, stop, sync.OnceValue(func() error { return <-result })}
	t.Cleanup(func() { r.shutDown() })
	return r
}

func (r *rig) shutDown() error {
	r.client.CloseIdleConnections()
	r.stop()
	return r.ended()
}

// startHeld starts a server whose models take no step until release is called.
func startHeld(t *testing.T, byName named, o Options) (r *rig, release func()) {
	held := make(chan struct{})
	o.Engine.Scope = append(o.Engine.Scope, func(*ops.Scope) { <-held })
	r, release = start(t, byName, o), sync.OnceFunc(func() { close(held) })
	t.Cleanup(release)
	return r, release
}

// send posts a body, or gets a path if the body is empty. Headers come in pairs.
func (r *rig) send(path, body string, headers ...string) *http.Response {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return must(r.client.Do(request))
}

func text(response *http.Response) string {
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// An answer has the fields of a completion, a chunk of one, and an error.
type answer struct {
	Choices []struct {
		Index          int
		Text           string
		Message, Delta struct{ Content string }
		Finish         string `json:"finish_reason"`
	}
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
	Error struct{ Message, Type, Param, Code string }
}

// A result is a whole reply, streamed or not.
type result struct {
	answer          // The last.
	texts, finishes []string
	status          int
}

func (r *result) add(data string) {
	r.answer = answer{}
	must(0, json.Unmarshal([]byte(data), &r.answer))
	for _, c := range r.Choices {
		if c.Index == len(r.texts) {
			r.texts, r.finishes = append(r.texts, ""), append(r.finishes, "")
		}
		r.texts[c.Index] += c.Text + c.Message.Content + c.Delta.Content
		r.finishes[c.Index] += c.Finish
	}
}

// read calls each, if it is not nil, after every event, and hangs up if that returns false.
func read(response *http.Response, each func() bool) (r result) {
	defer response.Body.Close()
	if r.status = response.StatusCode; response.Header.Get("Content-Type") != "text/event-stream" {
		r.add(text(response))
		return r
	}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		switch data, ok := strings.CutPrefix(lines.Text(), "data: "); {
		case data == "[DONE]":
			return r
		case ok:
			if r.add(data); each != nil && !each() {
				return r
			}
		}
	}
	if r.Error.Code == "" {
		r.Error.Code = "the stream was cut"
	}
	return r
}

func (r *rig) ask(path, format string, args ...any) result {
	return read(r.send(path, fmt.Sprintf(format, args...)), nil)
}

// metric returns a series' value, or -1.
func (r *rig) metric(series string) int {
	for line := range strings.Lines(text(r.send("/metrics", ""))) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return int(must(strconv.ParseFloat(strings.TrimSpace(value), 64)))
		}
	}
	return -1
}

// eventually waits for what another goroutine is about to do.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) await(running, waiting int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("%d run and %d wait", running, waiting), func() bool {
		stats := r.served[0].stats()
		return stats.Running == running && stats.Waiting == waiting
	})
}

const (
	completions = "/v1/completions"
	chats       = "/v1/chat/completions"
	embeddings  = "/v1/embeddings"
	hello       = `"messages": [{"role": "user", "content": "hi"}]`
)
