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
	return ours && slices.Contains([]string{"profile", "tensor", "tensor/tensortest", "ops", "ops/tensormath"}, name)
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

// An incident is a layout copy or a fallback, and how the program came to it.
type incident struct {
	category  Category
	operation Operation
	stack     stack
}

// AddContiguousCopy counts one copy on a backend, in c and in the process's total.
func (c *Counters) AddContiguousCopy(backend string) {
	c.addIncident(incident{LayoutCopy, Operation{Route{backend, 1}, "tensor.Contiguous"}, callers()}, Reading{ContiguousCopies: 1})
}

// AddHostFallback counts one fallback, in c and in the process's total.
func (c *Counters) AddHostFallback(f Fallback) {
	c.addIncident(incident{HostFallback, f, callers()}, Reading{HostFallbacks: 1})
}

func (c *Counters) addIncident(i incident, totals Reading) {
	for _, c := range [...]*Counters{c, &process} {
		if c == nil {
			continue
		}
		c.Add(totals)
		c.mu.Lock()
		if c.incidents == nil {
			c.incidents = map[incident]uint64{}
		}
		c.incidents[i]++
		c.mu.Unlock()
	}
}

func (c *Counters) copyIncidents() map[incident]uint64 {
	c = c.orProcess()
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.incidents)
}

// A Site is a line of the program that caused layout copies or host fallbacks.
type Site struct {
	Category Category // LayoutCopy or HostFallback.
	Operation
	File  string
	Line  int
	Count uint64
}

func (s Site) String() string {
	return fmt.Sprintf("%s:%d: %d × %s, %s on %s", path.Base(s.File), s.Line, s.Count, s.Category, printable(s.Op), s.Backend)
}

// Sites returns where the copies and fallbacks came from, the most frequent first.
func (c *Counters) Sites() (sites []Site) {
	counts := map[Site]uint64{}
	for i, n := range c.copyIncidents() {
		frame := frameAt(i.stack.fromUser()[0])
		counts[Site{Category: i.category, Operation: i.operation, File: frame.File, Line: frame.Line}] += n
	}
	for site, n := range counts {
		site.Count = n
		sites = append(sites, site)
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.String(), b.String()))
	})
	return sites
}
