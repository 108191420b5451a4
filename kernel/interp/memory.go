package interp

import (
	"fmt"
	"sync"
)

// An address holds an allocation's number above windowBits. The allocation
// starts in the middle of that window, so a pointer that strays to either side
// still says where it came from, and numbers are never reused.
const (
	windowBits    = 37
	maxAllocation = 1 << (windowBits - 1)
	maxNumber     = 1<<(63-windowBits) - 1
)

// poison is what the host reads from an uninitialised byte. Repeated, it is a
// NaN in every float format.
const poison = 0xff

// A Memory is a simulated device address space. Goroutines may share one; its
// launches and host accesses take turns.
type Memory struct {
	mu   sync.Mutex
	live map[uint64]*allocation // by number
	last uint64
}

type allocation struct {
	base    uint64
	data    []byte
	written bitset // a bit for each byte
}

func newAllocation(base uint64, size int) *allocation {
	return &allocation{base: base, data: make([]byte, size), written: make(bitset, size/8+1)}
}

// NewMemory returns an empty address space.
func NewMemory() *Memory { return new(Memory) }

// Alloc returns the address of size uninitialised bytes, aligned for any access.
// They are host memory, so it is the caller that must limit their total.
func (m *Memory) Alloc(size int) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size < 0 || uint64(size) >= maxAllocation {
		return 0, fmt.Errorf("interp: cannot allocate %d bytes; the size must be from 0 to under %d", size, uint64(maxAllocation))
	}
	if m.last == maxNumber {
		return 0, fmt.Errorf("interp: this address space has made its %d allocations; use a new Memory", maxNumber)
	}
	if m.live == nil {
		m.live = map[uint64]*allocation{}
	}
	m.last++
	a := newAllocation(m.last<<windowBits+maxAllocation, size)
	m.live[m.last] = a
	return a.base, nil
}

// Free ends the allocation that starts at addr.
func (m *Memory) Free(addr uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, offset, err := m.span("Free", addr, 0)
	if err != nil {
		return err
	}
	if offset != 0 {
		return fmt.Errorf("interp: Free: %w: %#x is %d bytes into an allocation; pass the address from Alloc", OutOfBounds, addr, offset)
	}
	delete(m.live, addr>>windowBits)
	return nil
}

// Write copies src from the host to addr.
func (m *Memory) Write(addr uint64, src []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, offset, err := m.span("Write", addr, len(src))
	if err != nil {
		return err
	}
	copy(a.data[offset:], src)
	a.written.fill(offset, len(src), true)
	return nil
}

// Read copies from addr to dst on the host. Uninitialised bytes read as 0xff,
// so that an output which a kernel missed does not pass for zeros.
func (m *Memory) Read(dst []byte, addr uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, offset, err := m.span("Read", addr, len(dst))
	if err != nil {
		return err
	}
	copy(dst, a.data[offset:])
	for i := range a.written.gaps(offset, len(dst)) {
		dst[i] = poison
	}
	return nil
}

// Copy copies size bytes, which may overlap, and whether each is initialised.
func (m *Memory) Copy(dst, src uint64, size int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	to, toOffset, err := m.span("Copy", dst, size)
	if err != nil {
		return err
	}
	from, fromOffset, err := m.span("Copy", src, size)
	if err != nil {
		return err
	}
	copy(to.data[toOffset:], from.data[fromOffset:][:size])
	written := from.written[fromOffset/8 : (fromOffset+size)/8+1]
	if to == from {
		written = append(bitset(nil), written...)
	}
	to.written.fill(toOffset, size, true)
	for i := range written.gaps(fromOffset%8, size) {
		to.written.set(toOffset+i, false)
	}
	return nil
}

// Discard makes size bytes at addr uninitialised again, as a caching allocator
// should when it hands a block to a new owner.
func (m *Memory) Discard(addr uint64, size int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, offset, err := m.span("Discard", addr, size)
	if err != nil {
		return err
	}
	a.written.fill(offset, size, false)
	return nil
}

// find returns the allocation from which addr derives, or why there is none.
func (m *Memory) find(addr uint64) (a *allocation, kind Kind, why string) {
	number := addr >> windowBits
	if a := m.live[number]; a != nil {
		return a, "", ""
	}
	if number == 0 || number > m.last {
		return nil, OutOfBounds, "is in no allocation"
	}
	return nil, UseAfterFree, "is in an allocation that was freed"
}

// span locates the bytes that a host operation names.
func (m *Memory) span(operation string, addr uint64, size int) (*allocation, int, error) {
	a, kind, why := m.find(addr)
	if a == nil {
		return nil, 0, fmt.Errorf("interp: %s: %w: %#x %s", operation, kind, addr, why)
	}
	offset := addr - a.base
	if size < 0 || offset > uint64(len(a.data)) || size > len(a.data)-int(offset) {
		return nil, 0, fmt.Errorf("interp: %s: %w: %d bytes at offset %d of an allocation of %d",
			operation, OutOfBounds, size, int64(offset), len(a.data))
	}
	return a, int(offset), nil
}
