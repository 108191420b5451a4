package child

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/ingot/ingot/qualification/internal/scrub"
	"github.com/ingot/ingot/tensor"
)

// The ways in which a child dies. [Process.Next] wraps them with details.
var (
	ErrCrash  = errors.New("the process crashed")
	ErrHang   = errors.New("the process hung")
	ErrMemory = errors.New("the process used too much memory")
)

// Died reports whether err is one of those.
func Died(err error) bool {
	return errors.Is(err, ErrCrash) || errors.Is(err, ErrHang) || errors.Is(err, ErrMemory)
}

// grace is how long a killed child is waited for. One that is stuck inside the kernel may never go.
const grace = 5 * time.Second

// A Process is a running child. It serves one goroutine, and must be closed.
type Process[Message any] struct {
	command *exec.Cmd
	memory  int64
	output  *os.File
	frames  chan frame    // Closed at the end of the output.
	exited  chan struct{} // Closed once the child and what it started are gone.
	closed  chan struct{}
	closing sync.Once
	log     string
}

// A frame is a whole value from the child, or with kind 0 the end of its output.
type frame struct {
	kind byte
	text []byte
	log  string // What the child printed since the frame before.
}

// Start starts a child, which may keep up to memory bytes resident; 0 is no bound.
func (j Job[Request, Message]) Start(request Request, memory int64) (*Process[Message], error) {
	if !Available() {
		return nil, errors.New("this program cannot start a child; call qualification.Main first in main")
	}
	text, err := json.Marshal(envelope[Request]{memory, request})
	if err != nil {
		return nil, err
	}
	switches, err := tensor.ActiveSwitches()
	if err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command := exec.Command(self)
	command.Args[0] = os.Args[0]
	command.Env, command.Stdout, command.Stderr = slices.Concat(os.Environ(), switches.Environ(), []string{variable + "=" + j.kind}), theirs, theirs
	command.SysProcAttr = ownGroup()
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		output.Close()
		return nil, fmt.Errorf("starting a child process: %w", err)
	}
	p := &Process[Message]{
		command: command, memory: memory, output: output,
		frames: make(chan frame), exited: make(chan struct{}), closed: make(chan struct{}),
	}
	go input.Write(text) // If that fails the child has died, which Next reports.
	go p.read()
	go func() {
		command.Wait()
		killGroup(command.Process) // What it started would hold the pipe open.
		close(p.exited)
	}()
	return p, nil
}

// executable names the running program. On Linux that holds even after its file is rebuilt.
func executable() (string, error) {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil && runtime.GOOS == "linux" {
		return running, nil
	}
	return os.Executable()
}

func (p *Process[Message]) read() {
	defer close(p.frames)
	var log excerpt
	var value []byte
	deliver := func(kind byte) bool {
		select {
		case p.frames <- frame{kind, value, log.String()}:
			log, value = excerpt{}, nil
			return true
		case <-p.closed:
			return false
		}
	}
	lines := bufio.NewScanner(p.output)
	lines.Split(splitLines)
	for lines.Scan() {
		printed, piece, _ := bytes.Cut(lines.Bytes(), []byte(marker))
		if log.add(printed); len(piece) < 2 {
			continue
		}
		if value = append(value, piece[1:len(piece)-1]...); piece[0] != partFrame && !deliver(piece[0]) {
			return
		}
	}
	deliver(0)
}

// splitLines keeps each line's end, and cuts a very long line anywhere but in a frame.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	const long = 8 << 10
	switch advance = bytes.IndexByte(data, '\n') + 1; {
	case advance > 0:
	case len(data) > long:
		advance = long / 2
	case atEOF && len(data) > 0:
		advance = len(data)
	default:
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

// Next returns the child's next message. Its error is [io.EOF] if the job is
// done, the job's own error, that of ctx, or one for which [Died] is true:
// [ErrHang] if nothing came within timeout. After any error the child is gone.
func (p *Process[Message]) Next(ctx context.Context, timeout time.Duration) (m Message, err error) {
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	p.log = ""
	var f frame
	select {
	case <-ctx.Done():
		return m, ctx.Err()
	case f = <-p.frames:
	case <-time.After(timeout):
		p.kill()
		select {
		case f = <-p.frames:
			p.log = f.log
		case <-time.After(grace):
		}
		return m, fmt.Errorf("%w: it was ended after %v without an answer", ErrHang, timeout)
	}
	switch p.log = f.log; f.kind {
	case messageFrame:
		if err := json.Unmarshal(f.text, &m); err != nil {
			return m, fmt.Errorf("%w: its answer is garbled: %v", ErrCrash, err)
		}
		return m, nil
	case doneFrame:
		return m, io.EOF
	case errorFrame:
		text := string(f.text)
		json.Unmarshal(f.text, &text)
		return m, errors.New(text)
	case memoryFrame:
		return m, fmt.Errorf("%w: %s bytes were resident, and the limit is %d MiB", ErrMemory, f.text, p.memory>>20)
	}
	select {
	case <-p.exited:
		return m, fmt.Errorf("%w: %v", ErrCrash, p.command.ProcessState)
	case <-time.After(grace):
		return m, fmt.Errorf("%w: it closed its output", ErrCrash)
	}
}

// Log returns what the child printed before the last outcome of Next and since
// the one before, cut to a few pages and without folders or the names of host and user.
func (p *Process[Message]) Log() string { return scrub.Text(p.log) }

func (p *Process[Message]) kill() {
	select {
	case <-p.exited:
	default:
		killGroup(p.command.Process)
	}
}

// Close ends the child and all that it started, and waits for that.
func (p *Process[Message]) Close() {
	p.closing.Do(func() {
		close(p.closed)
		p.kill()
		select {
		case <-p.exited:
		case <-time.After(grace):
		}
		go p.output.Close() // On Windows that waits for the read in progress.
	})
}
