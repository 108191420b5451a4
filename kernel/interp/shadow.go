package interp

import (
	"fmt"
	"math"
	"sync"
)

// A stamp says who made an access, and when; 0 is nobody. Each interval
// between barriers takes the next run of stamps, a pair for each lane and one
// for several lanes. Workgroups run in turn, so a stamp's place relative to
// the current workgroup and interval tells whether it is ordered with them.
type stamp uint32

// atomically marks the stamp of an atomic update or a colliding store.
const atomically stamp = 1

type clock struct {
	group    stamp // the first stamp of the current workgroup
	interval stamp // and of its current interval
	span     stamp // stamps in an interval
}

func newClock(lanes int) clock { return clock{span: 2 * stamp(lanes+1)} }

// nextInterval reports false when the stamps have run out.
func (c *clock) nextInterval() bool {
	c.interval += c.span
	return c.interval <= math.MaxUint32-2*c.span
}

func (c *clock) nextGroup() bool {
	ok := c.nextInterval()
	c.group = c.interval
	return ok
}

func (c clock) of(l lane) stamp { return c.interval + 2*stamp(l) }
func (c clock) several() stamp  { return c.interval + c.span - 2 }

// unordered reports whether nothing orders the access s before one by me.
func (c clock) unordered(s, me stamp) bool {
	return s-1 < c.group-1 || s >= c.interval && s&^atomically != me
}

// merge returns a stamp that races with whatever the access s or one by me would.
func (c clock) merge(s, me stamp) stamp {
	switch {
	case !c.unordered(s, me):
		return me
	case s < c.group:
		return s
	}
	return c.several()
}

// describe names the maker of an unordered access, and the likely remedy.
func (c clock) describe(s stamp) string {
	switch {
	case s < c.group:
		return "another workgroup; only atomics or a second launch can order them"
	case s >= c.several():
		return "other invocations since the last barrier; a barrier may be missing"
	}
	return fmt.Sprintf("invocation %d since the last barrier; a barrier may be missing", (s-c.interval)/2)
}

// A cell records the accesses to one granule of memory in this launch.
type cell struct{ write, read stamp }

const pageCells = 1024

type page [pageCells]cell

var pages = sync.Pool{New: func() any { return new(page) }}

// A shadow holds the cells of an allocation that the launch may write; no
// other can race. Its granule is the smallest element that the kernel accesses
// there, and its pages exist only once touched.
type shadow struct {
	shift uint // log₂ of the granule
	pages []*page
}

func (s *shadow) cell(offset uint64) *cell {
	i := offset >> (s.shift & 63)
	return &s.page(i / pageCells)[i%pageCells]
}

func (s *shadow) page(i uint64) *page {
	if s.pages[i] == nil {
		s.touch(i)
	}
	return s.pages[i]
}

// touch stays out of line so that page can be inlined.
//
//go:noinline
func (s *shadow) touch(i uint64) { s.pages[i] = pages.Get().(*page) }

// forget drops every record.
func (s *shadow) forget() {
	for i, p := range s.pages {
		if p != nil {
			*p = page{}
			pages.Put(p)
			s.pages[i] = nil
		}
	}
}

// A conflict is an earlier access with which a new one races. Its zero is none.
type conflict struct {
	with stamp
	verb string
}

func (c *cell) written() conflict {
	if c.write&atomically != 0 {
		return conflict{c.write, "updated (by an atomic or a colliding store)"}
	}
	return conflict{c.write, "written"}
}

func (c *cell) noteLoad(now clock, me stamp) conflict {
	if now.unordered(c.write, me) {
		return c.written()
	}
	c.read = now.merge(c.read, me)
	return conflict{}
}

// noteStore records a store, which changes the granule's value or not.
func (c *cell) noteStore(now clock, me stamp, changes bool) conflict {
	if now.unordered(c.read, me) {
		return conflict{c.read, "read"}
	}
	if now.unordered(c.write, me) && (changes || c.write&atomically != 0) {
		return c.written()
	}
	c.write = now.merge(c.write, me)
	return conflict{}
}

func (c *cell) noteAtomic(now clock, me stamp) conflict {
	switch {
	case now.unordered(c.read, me):
		return conflict{c.read, "read"}
	case c.write&atomically == 0 && now.unordered(c.write, me):
		return c.written()
	case c.write != me: // This lane's own plain store still races with others' atomics.
		c.write = now.merge(c.write, me) | atomically
	}
	return conflict{}
}
