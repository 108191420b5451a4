// Package child runs a job in a second copy of this program, so that a driver
// that crashes, hangs or eats memory cannot harm the first.
//
// A kind of job is declared once, as a package-level variable, with [Define].
// [Main], called first in main, serves every kind.
//
// The request goes to the child's standard input, which then stays open: its end
// tells the child that the parent is gone. Messages come back in frames among
// whatever else the child prints, on one pipe, so each line of the log belongs
// to the message that follows it.
package child

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// variable holds the kind of job in a child's environment.
const variable = "INGOT_CHILD"

// A frame is a line with the marker, one of these bytes, and a piece of JSON.
const (
	marker = "\x1eingot"

	partFrame    = '+' // More of the same value follows.
	messageFrame = 'm'
	errorFrame   = 'e' // The job returned this error.
	doneFrame    = 'd'
	memoryFrame  = 'o' // The child is leaving, with this many bytes resident.

	// maxPiece keeps a frame under 512 bytes, which POSIX writes to a pipe in one piece.
	maxPiece = 480
)

// A Job is a kind of work that takes a Request and answers with Messages. Both travel as JSON.
type Job[Request, Message any] struct{ kind string }

type envelope[Request any] struct {
	Memory  int64
	Request Request
}

var (
	jobs      = map[string]func(request json.RawMessage) error{}
	available atomic.Bool
)

// Define declares a kind of job, while packages are initialised. Serve runs in the child.
func Define[Request, Message any](kind string, serve func(ctx context.Context, request Request, send func(Message)) error) Job[Request, Message] {
	jobs[kind] = func(text json.RawMessage) error {
		var request Request
		if err := json.Unmarshal(text, &request); err != nil {
			return err
		}
		return serve(context.Background(), request, func(m Message) { send(messageFrame, m) })
	}
	return Job[Request, Message]{kind}
}

// Available reports whether this process has called [Main], and so can start children.
func Available() bool { return available.Load() }

// Main does the job and exits if this process is a child, and otherwise returns at once.
func Main() {
	kind := os.Getenv(variable)
	if kind == "" {
		available.Store(true)
		return
	}
	os.Unsetenv(variable)
	if err := serve(kind); err != nil {
		send(errorFrame, err.Error())
		os.Exit(1)
	}
	send(doneFrame, nil)
	os.Exit(0)
}

func serve(kind string) error {
	job := jobs[kind]
	if job == nil {
		return fmt.Errorf("this program has no job %q; unset %s", kind, variable)
	}
	confine()
	var e envelope[json.RawMessage]
	if err := json.NewDecoder(os.Stdin).Decode(&e); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	go func() {
		io.Copy(io.Discard, os.Stdin)
		abandon()
	}()
	if e.Memory > 0 {
		go watchMemory(e.Memory)
	}
	return job(e.Request)
}

// watchMemory bounds resident memory. A bound on address space would not do,
// since GPU drivers reserve terabytes of it.
func watchMemory(limit int64) {
	for range time.Tick(20 * time.Millisecond) {
		if n := resident(); n > limit {
			send(memoryFrame, n)
			os.Exit(1)
		}
	}
}

var sending sync.Mutex

func send(kind byte, value any) {
	text, err := json.Marshal(value)
	if err != nil {
		send(errorFrame, err.Error())
		os.Exit(1)
	}
	sending.Lock()
	defer sending.Unlock()
	for ; len(text) > maxPiece; text = text[maxPiece:] {
		os.Stdout.Write(slices.Concat([]byte(marker), []byte{partFrame}, text[:maxPiece], []byte("\n")))
	}
	os.Stdout.Write(slices.Concat([]byte(marker), []byte{kind}, text, []byte("\n")))
}
