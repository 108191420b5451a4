package profile

import (
	"slices"
	"sync"
	"time"
)

// A Category says what a span of time was spent on.
type Category string

// The categories.
const (
	Compute      Category = "operation"
	LayoutCopy   Category = "layout copy"
	HostFallback Category = "host fallback"
	Transfer     Category = "transfer"
	Compile      Category = "compile"
	Wait         Category = "wait"
	onDevice     Category = "device"
)

// A Device is where work ran.
type Device struct {
	Name string // Such as "cpu" or "cuda:0".
	Kind string // "hardware", "software" or "emulated".
}

// String labels a device whose times are not those of a GPU.
func (d Device) String() string {
	if d.Kind == "" || d.Kind == "hardware" {
		return d.Name
	}
	return d.Name + " (" + d.Kind + ")"
}

// defaultLimit is the number of events that a [Trace] keeps, in about 25 MB, unless told otherwise.
const defaultLimit = 1 << 18

// A Trace records when work ran. The zero value is ready to use, from any number
// of goroutines. A device's times arrive when the host learns that its work has
// finished, so read a result or sync the device before reading the trace.
type Trace struct {
	// Limit, if positive, is how many events are kept, in place of 2¹⁸; set it before use. Past the limit
	// the oldest events make way. [Trace.Rows] still covers them.
	Limit int

	mu      sync.Mutex
	origin  time.Time
	events  []event // A ring, once it is full.
	dropped int
	busy    []bool // The lanes that an open span holds.
	rows    map[rowKey]*Row
}

type rowKey struct {
	category Category
	name     string
	device   Device
	site     uintptr
}

type event struct {
	row           *Row
	onDevice      bool
	lane          int // Or the device's queue.
	start, length time.Duration
	site          uintptr
	detail        string
	bytes, flops  float64
}

// A Span is an open interval of the host's time. Its methods do nothing on nil.
type Span struct {
	trace  *Trace
	parent *Span
	event
	children time.Duration
}

// Begin opens a span, inside parent unless that is nil. Spans that are open at
// once and have no parent are drawn in separate lanes. A nil trace gives nil.
func (t *Trace) Begin(parent *Span, category Category, name string, device Device) *Span {
	if t == nil {
		return nil
	}
	return t.begin(parent, category, name, device)
}

// begin is apart so that Begin, and with it the test for nil, is inlined.
func (t *Trace) begin(parent *Span, category Category, name string, device Device) *Span {
	s := &Span{trace: t}
	if parent != nil && parent.trace == t {
		s.parent, s.lane, s.site = parent, parent.lane, parent.site
	} else {
		stack := callers()
		s.site = stack.fromUser()[0]
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows == nil {
		t.origin, t.rows = time.Now(), map[rowKey]*Row{}
	}
	key := rowKey{category, name, device, s.site}
	if s.row = t.rows[key]; s.row == nil {
		s.row = &Row{Category: category, Name: name, Device: device}
		t.rows[key] = s.row
	}
	if s.parent == nil {
		if s.lane = slices.Index(t.busy, false); s.lane < 0 {
			s.lane, t.busy = len(t.busy), append(t.busy, false)
		}
		t.busy[s.lane] = true
	}
	s.start = time.Since(t.origin)
	return s
}

// Describe gives the span a line of text, such as its operands' shapes.
func (s *Span) Describe(detail string) {
	if s != nil {
		s.detail = detail
	}
}

// AddWork counts bytes read or written, and arithmetic operations.
func (s *Span) AddWork(bytes, flops float64) {
	if s != nil {
		s.trace.mu.Lock()
		defer s.trace.mu.Unlock()
		s.bytes, s.flops = s.bytes+bytes, s.flops+flops
	}
}

// AddDeviceTime records that a queue of the span's device ran a command for it.
// It may be called after End.
func (s *Span) AddDeviceTime(queue int, command string, start, end time.Time) {
	if s == nil {
		return
	}
	t := s.trace
	t.mu.Lock()
	defer t.mu.Unlock()
	e := event{row: s.row, onDevice: true, lane: queue, start: start.Sub(t.origin), length: max(end.Sub(start), 0), site: s.site, detail: command}
	s.row.Commands++
	s.row.OnDevice += e.length
	t.add(e)
}

// End closes the span. It is called once.
func (s *Span) End() {
	if s != nil {
		s.end()
	}
}

func (s *Span) end() {
	t := s.trace
	s.length = time.Since(t.origin) - s.start
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.parent != nil {
		s.parent.children += s.length
	} else {
		t.busy[s.lane] = false
	}
	r := s.row
	r.Calls++
	r.OnHost += max(s.length-s.children, 0)
	r.Bytes, r.FLOPs = r.Bytes+s.bytes, r.FLOPs+s.flops
	t.add(s.event)
}

func (t *Trace) add(e event) {
	limit := t.Limit
	if limit <= 0 {
		limit = defaultLimit
	}
	if len(t.events) < limit {
		t.events = append(t.events, e)
		return
	}
	t.events[t.dropped%len(t.events)] = e
	t.dropped++
}
