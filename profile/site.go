package profile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A stack is return addresses, innermost first, and then zeros.
type stack [48]uintptr

func callers() (s stack) {
	runtime.Callers(3, s[:])
	return s
}

// frames caches a runtime.Frame for each return address.
var frames sync.Map

func frameAt(pc uintptr) *runtime.Frame {
	known, ok := frames.Load(pc)
	if !ok {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		known, _ = frames.LoadOrStore(pc, &frame)
	}
	return known.(*runtime.Frame)
}

// inLibrary reports whether a function is in a package that only passes its caller's request on.
func inLibrary(function string) bool {
	rest, ours := strings.CutPrefix(function, "github.com/ingot/ingot/")
	name, _, _ := strings.Cut(rest, ".")
	return ours && slices.Contains([]string{"profile", "tensor", "tensor/tensortest", "ops", "ops/tensormath", "graph", "kernel/gpu", "kernel/lower"}, name)
}

// fromUser returns s from its innermost frame outside the library, or all of it if it has none.
func (s *stack) fromUser() []uintptr {
	pcs := s[:]
	if end := slices.Index(pcs, 0); end >= 0 {
		pcs = pcs[:end]
	}
	return pcs[max(slices.IndexFunc(pcs, func(pc uintptr) bool { return !inLibrary(frameAt(pc).Function) }), 0):]
}

func siteAt(pc uintptr) string {
	frame := frameAt(pc)
	return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
}

// CallSite returns, as "model.go:42", the innermost caller outside packages tensor and ops.
func CallSite() string {
	s := callers()
	return siteAt(s.fromUser()[0])
}

// An incident is an event that is costly enough to be worth a walk of the stack, and how the program came to it.
type incident struct {
	category  Category
	operation Operation
	stack     stack
}

type total struct{ count, bytes uint64 }

// AddContiguousCopy counts one copy on a backend, in c and in the process's total.
func (c *Counters) AddContiguousCopy(backend string) {
	c.addIncident(incident{LayoutCopy, Operation{Route{backend, 1}, "tensor.Contiguous"}, callers()}, Reading{ContiguousCopies: 1})
}

// AddHostFallback counts one fallback, in c and in the process's total.
func (c *Counters) AddHostFallback(f Operation) {
	c.addIncident(incident{HostFallback, f, callers()}, Reading{HostFallbacks: 1})
}

func (c *Counters) addIncident(i incident, totals Reading) {
	for _, c := range [...]*Counters{c, &process} {
		if c != nil {
			c.Add(totals)
			c.note(i, total{count: 1})
		}
	}
}

func (c *Counters) note(i incident, more total) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.incidents == nil {
		c.incidents = map[incident]total{}
	}
	c.incidents[i] = c.incidents[i].plus(more)
}

func (t total) plus(more total) total { return total{t.count + more.count, t.bytes + more.bytes} }

func (c *Counters) copyIncidents() map[incident]total {
	c = c.orProcess()
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.incidents)
}

// A Site is a line of the program, and how often it caused one kind of costly event.
type Site struct {
	Category Category // Any but Compute: for that, see [Trace.RowsByLine].
	// Operation is the one that was copied for or fell back. A transfer has only its direction, as Op.
	Operation
	File  string
	Line  int
	Count uint64
	Bytes uint64 // Of transfers.
}

func (s Site) String() string {
	text := fmt.Sprintf("%s:%d: %d × %s", path.Base(s.File), s.Line, s.Count, s.Category)
	switch s.Category {
	case Transfer:
		return fmt.Sprintf("%s, %s of %d bytes in all", text, s.Op, s.Bytes)
	case Compile, Wait:
		return text
	}
	return fmt.Sprintf("%s, %s on %s", text, printable(s.Op), s.Backend)
}

// Sites returns where the copies, fallbacks, transfers, compiles and waits came from, the most frequent first.
func (c *Counters) Sites() (sites []Site) {
	totals := map[Site]total{}
	for i, n := range c.copyIncidents() {
		frame := frameAt(i.stack.fromUser()[0])
		site := Site{Category: i.category, Operation: i.operation, File: frame.File, Line: frame.Line}
		totals[site] = totals[site].plus(n)
	}
	for site, n := range totals {
		site.Count, site.Bytes = n.count, n.bytes
		sites = append(sites, site)
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.String(), b.String()))
	})
	return sites
}
