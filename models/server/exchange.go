package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

// An object is written as JSON.
type object = map[string]any

// statusGone is nginx's status for a request that was given up, usually by its client.
const statusGone = 499

// An exchange is one request and its reply. Every wait on the client has a
// deadline, and a wait on the model has none.
type exchange struct {
	request *http.Request
	writer  http.ResponseWriter
	control *http.ResponseController
	options *Options
	start   time.Time

	turns   chan struct{} // The server's: one value for each large body that is being taken apart.
	hasTurn bool

	streaming bool // Events have been sent, so it is too late for a status.
	broken    bool // A write has failed.
}

func newExchange(w http.ResponseWriter, r *http.Request, o *Options, turns chan struct{}) *exchange {
	x := &exchange{request: r, writer: w, control: http.NewResponseController(w), options: o, start: time.Now(), turns: turns}
	x.control.SetReadDeadline(x.start.Add(o.ClientTimeout))
	x.control.SetWriteDeadline(x.start.Add(o.ClientTimeout))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return x
}

// largeBody is the size from which a request waits its turn to be parsed and tokenized.
// That takes many times the body's memory, and comes before the queue can refuse it.
const largeBody = 64 << 10

// params reads the request's body. Call endTurn before waiting for the model or the client.
func (x *exchange) params() (*params, error) {
	body, err := io.ReadAll(http.MaxBytesReader(x.writer, x.request.Body, x.options.MaxBodyBytes))
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, &refusal{http.StatusRequestEntityTooLarge, "body_too_large", "", fmt.Sprintf("the body is over the limit of %d bytes; send less", x.options.MaxBodyBytes)}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &refusal{http.StatusRequestTimeout, "request_timeout", "", fmt.Sprintf("the body did not arrive within %v", x.options.ClientTimeout)}
	case err != nil:
		return nil, invalid("", "the body could not be read: %v", err)
	}
	x.control.SetReadDeadline(time.Time{})
	x.control.SetWriteDeadline(time.Time{})
	if len(body) >= largeBody {
		select {
		case x.turns <- struct{}{}:
			x.hasTurn = true
		case <-x.request.Context().Done():
			return nil, x.request.Context().Err()
		}
	}
	return parse(body)
}

func (x *exchange) endTurn() {
	if x.hasTurn {
		x.hasTurn = false
		<-x.turns
	}
}

func (x *exchange) reply(status int, body object) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	x.writer.Header().Set("Content-Type", "application/json")
	x.writer.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	x.writer.WriteHeader(status)
	return x.write(append(text, '\n'))
}

// event sends a server-sent event. The first makes the reply a stream of them.
func (x *exchange) event(data object) error {
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return x.rawEvent(text)
}

func (x *exchange) rawEvent(data []byte) error {
	if !x.streaming {
		x.streaming = true
		x.writer.Header().Set("Content-Type", "text/event-stream")
		x.writer.Header().Set("Cache-Control", "no-store")
		x.writer.Header().Set("X-Accel-Buffering", "no") // For nginx.
	}
	return x.write(fmt.Appendf(nil, "data: %s\n\n", data))
}

func (x *exchange) write(text []byte) error {
	for part := range slices.Chunk(text, 256<<10) {
		x.control.SetWriteDeadline(time.Now().Add(x.options.ClientTimeout))
		_, err := x.writer.Write(part)
		if err == nil {
			err = x.control.Flush()
		}
		if err != nil && !errors.Is(err, http.ErrNotSupported) {
			x.broken = true
			return err
		}
	}
	x.control.SetWriteDeadline(time.Time{}) // HTTP/2 would enforce it even between writes.
	return nil
}

// finish tells the client of the handler's error, if there is one, and returns the status to count.
func (x *exchange) finish(err error) int {
	defer func() { x.control.SetWriteDeadline(time.Now().Add(x.options.ClientTimeout)) }() // For the end of the body.
	if err == nil {
		return http.StatusOK
	}
	r := refusalFor(err)
	if x.broken || x.request.Context().Err() != nil && errors.Is(err, x.request.Context().Err()) {
		r = &refusal{statusGone, "cancelled", "", err.Error()}
	}
	if r.status == http.StatusInternalServerError {
		x.options.Logger.Error("a request failed", "path", x.request.URL.Path, "error", err)
	}
	switch {
	case x.broken:
	case x.streaming:
		x.event(r.body())
	default:
		if r.status == http.StatusTooManyRequests {
			x.writer.Header().Set("Retry-After", "1")
		}
		x.reply(r.status, r.body())
	}
	return r.status
}
