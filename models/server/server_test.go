package server

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/internal/miniature"
	"github.com/ingot/ingot/profile"
)

// A streamed chat sends its headers once it is accepted.
const streamed = `{` + hello + `, "stream": true}`

func TestAFullQueueAnswers429UntilAClientLeaves(t *testing.T) {
	r, release := startHeld(t, scripted(t), Options{Engine: models.EngineOptions{Slots: 1, Queue: 1}})
	running, waiting := r.send(chats, streamed), r.send(chats, streamed)
	refused := r.send(chats, streamed)
	if got := read(refused, nil); got.status != 429 || got.Error.Type != "rate_limit_error" || refused.Header.Get("Retry-After") == "" {
		t.Errorf("a third request: %+v", got)
	}
	waiting.Body.Close()
	r.await(1, 0)
	next := r.send(chats, streamed)
	release()
	for _, response := range []*http.Response{running, next} {
		if got := read(response, nil); got.texts[0] != "ok a€b END" {
			t.Errorf("%+v", got)
		}
	}
	for code, want := range map[int]int{200: 2, 429: 1, 499: 1} {
		eventually(t, fmt.Sprint(code, " is counted"), func() bool {
			return r.metric(fmt.Sprintf(`ingot_http_requests_total{code="%d",route=%q}`, code, chats)) == want
		})
	}
}

func TestShutdownFinishesRunningAndQueuedRequests(t *testing.T) {
	r, release := startHeld(t, scripted(t), Options{Engine: models.EngineOptions{Slots: 1}})
	running, waiting := r.send(chats, streamed), r.send(chats, streamed)
	r.stop()
	<-r.listener.closed
	release()
	for _, response := range []*http.Response{running, waiting} {
		if got := read(response, nil); got.texts[0] != "ok a€b END" || got.Error.Code != "" {
			t.Errorf("%+v", got)
		}
	}
	if err := r.ended(); err != nil {
		t.Error(err)
	}
}

func TestARequestThatOutlastsTheDrainIsToldWhy(t *testing.T) {
	r, release := startHeld(t, scripted(t), Options{DrainTimeout: time.Millisecond})
	response := r.send(chats, streamed)
	r.stop()
	got := read(response, nil)
	if release(); got.Error.Code != "shutting_down" || r.ended() == nil {
		t.Errorf("%+v, and Serve returned %v", got, r.ended())
	}
	health := httptest.NewRecorder()
	if r.ServeHTTP(health, httptest.NewRequest("GET", "/health", nil)); health.Code != 503 {
		t.Errorf("a closed server's health is %d", health.Code)
	}
}

func (r *rig) dial(format string, args ...any) net.Conn {
	connection := must(net.Dial("tcp", r.listener.Addr().String()))
	r.t.Cleanup(func() { connection.Close() })
	must(fmt.Fprintf(connection, format, args...))
	return connection
}

func TestHeadersPastTheLimitGet431(t *testing.T) {
	r := start(t, scripted(t), Options{})
	for size, want := range map[int]int{60 << 10: 200, 72 << 10: 431} {
		connection := r.dial("GET /health HTTP/1.1\r\nHost: localhost\r\nCookie: %s\r\n\r\n", strings.Repeat("a", size))
		if got := must(http.ReadResponse(bufio.NewReader(connection), nil)); got.StatusCode != want {
			t.Errorf("%d bytes of headers: got %d, want %d", size, got.StatusCode, want)
		}
	}
}

const rawPost = "POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"

func TestTheTimeoutIsForClientsThatStallAndNotForTheModel(t *testing.T) {
	const timeout = 500 * time.Millisecond
	all := named{"mini": load(t, miniature.Scripted(t, "ok")), "verbose": load(t, miniature.Scripted(t, strings.Repeat("x", 1<<20)))}
	r, release := startHeld(t, all, Options{ClientTimeout: timeout})
	patient := r.send(chats, `{"model": "mini", "stream": true, `+hello+`}`)

	if got := read(must(http.ReadResponse(bufio.NewReader(r.dial(rawPost, 100, "{")), nil)), nil); got.status != 408 {
		t.Errorf("half a body: %+v", got)
	}
	release()
	if got := read(patient, nil); got.texts[0] != "ok" || got.Error.Code != "" {
		t.Errorf("after a wait for the model that was longer than the timeout: %+v", got)
	}

	const flood = `{"model": "verbose", "prompt": "x", "n": 32, "stream": true}` // More than a connection buffers.
	r.dial(rawPost, len(flood), flood)
	eventually(t, "the client that reads nothing is dropped", func() bool {
		return r.metric(`ingot_http_requests_total{code="499",route="/v1/completions"}`) == 1
	})
}

func TestMetricsCountTokensFallbacksAndCopies(t *testing.T) {
	r := start(t, scripted(t), Options{})
	r.ask(chats, "{%s}", hello)
	copies, fallbacks := r.metric("ingot_contiguous_copies_total"), r.metric("ingot_host_fallbacks_total")
	var process *profile.Counters
	process.AddContiguousCopy("cpu")
	process.AddHostFallback(profile.Operation{})
	process.AddHostFallback(profile.Operation{})
	for series, want := range map[string]int{
		"ingot_contiguous_copies_total": copies + 1, "ingot_host_fallbacks_total": fallbacks + 2,
		`ingot_prompt_tokens_total{model="mini"}`: 20, `ingot_generated_tokens_total{model="mini"}`: 6, `ingot_decode_steps_total{model="mini"}`: 5,
		`ingot_requests_running{model="mini"}`: 0, `ingot_time_to_first_token_seconds_count{model="mini"}`: 1,
	} {
		if got := r.metric(series); got != want {
			t.Errorf("%s is %d, want %d", series, got, want)
		}
	}
}

func TestNewRefusesWhatItCannotServe(t *testing.T) {
	m := scripted(t)["mini"]
	for _, all := range []named{nil, {"": m}, {"\xff": m}, {"a": m, "b": nil}} {
		if _, err := New(all, Options{}); err == nil {
			t.Errorf("%v was accepted", all)
		}
	}
}
