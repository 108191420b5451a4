package hostmem

import (
	"os"
	"runtime"
)

// A Mapping is part of a file in memory. Writes to it stay private.
type Mapping struct {
	pages   []byte
	skip    int
	cleanup runtime.Cleanup
}

// Map maps n > 0 bytes of f from offset on. The mapping outlives f.
func Map(f *os.File, offset int64, n int) (*Mapping, error) {
	skip := int(offset % int64(mapGranularity()))
	pages, err := mapFile(f, offset-int64(skip), skip+n)
	if err != nil {
		return nil, &os.PathError{Op: "map", Path: f.Name(), Err: err}
	}
	m := &Mapping{pages: pages, skip: skip}
	m.cleanup = runtime.AddCleanup(m, unmapFile, pages)
	return m, nil
}

// Bytes returns the memory. It is valid until Free, and only while m is reachable.
func (m *Mapping) Bytes() []byte { return m.pages[m.skip:] }

// Free unmaps m.
func (m *Mapping) Free() {
	m.cleanup.Stop()
	unmapFile(m.pages)
}

// Evict gives the pages back to the system, which reads them again when they
// are next touched. It may discard writes.
func (m *Mapping) Evict() {
	evictPages(m.pages)
	runtime.KeepAlive(m)
}
