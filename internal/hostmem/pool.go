// Package hostmem owns the CPU's tensor memory: a caching allocator whose large
// blocks lie outside the Go heap, and copy-on-write mappings of files.
package hostmem

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/internal/reclaim"
	"github.com/ingot/ingot/internal/sizeclass"
)

const (
	// Alignment is that of every block: a cache line, and the widest vector.
	Alignment = 64
	// Blocks from this size on come straight from the system, so that they do
	// not drive the collector's pace and are really returned when trimmed.
	offHeapSize = 64 << 10
	// The cache may always hold this much beyond what is in use.
	cacheSlack = 64 << 20
	// The first collection that looks for forgotten blocks comes at this many bytes in use.
	firstCollection = 1 << 30
)

var errLimit = errors.New("over the memory limit")

// Usage is a reading of a pool, in bytes.
type Usage struct{ InUse, Cached, Peak, Limit int64 }

// A Pool hands out blocks and keeps freed ones for the next request of their
// size class. The zero value is ready to use.
type Pool struct {
	mu         sync.Mutex
	free       [sizeclass.Count]*Block
	usage      Usage
	collectAt  int64
	recentPeak int64
}

// A Block is memory from a [Pool].
type Block struct {
	data    []byte // Its capacity is the size of the class.
	pool    *Pool
	next    *Block // In the free list.
	class   int
	cleanup runtime.Cleanup
}

// Bytes returns the memory. It is valid until Free, and only while b is reachable.
func (b *Block) Bytes() []byte { return b.data[:len(b.data):len(b.data)] }

// Free returns b to its pool.
func (b *Block) Free() {
	p, size := b.pool, int64(cap(b.data))
	p.mu.Lock()
	b.next, p.free[b.class] = p.free[b.class], b
	p.usage.InUse -= size
	p.usage.Cached += size
	p.mu.Unlock()
}

// Alloc returns a block of n bytes with undefined contents.
func (p *Pool) Alloc(n int) (*Block, error) {
	if n < 0 || n > sizeclass.Max {
		return nil, errors.New("no such size can be addressed")
	}
	class, size := sizeclass.Of(n)
	p.mu.Lock()
	if b := p.free[class]; b != nil {
		p.free[class], b.next = b.next, nil
		p.usage.Cached -= int64(size)
		p.charge(size)
		p.mu.Unlock()
		b.data = b.data[:n]
		return b, nil
	}
	// The collector cannot see these bytes, so a program that forgets to free
	// would never be collected. Looking at each doubling bounds what it loses.
	collect := p.usage.InUse > max(p.collectAt, firstCollection)
	p.mu.Unlock()
	if collect {
		p.collect()
	}

	data, err := p.grow(size)
	if err != nil {
		p.collect()
		p.Trim()
		if data, err = p.grow(size); err != nil {
			return nil, err
		}
	}
	b := &Block{data: data[:n], pool: p, class: class}
	// One cleanup serves a block through all its reuses: in the cache it is reachable.
	b.cleanup = runtime.AddCleanup(b, p.forget, data)
	return b, nil
}

func (p *Pool) charge(size int) {
	p.usage.InUse += int64(size)
	p.usage.Peak, p.recentPeak = max(p.usage.Peak, p.usage.InUse), max(p.recentPeak, p.usage.InUse)
}

func (p *Pool) collect() {
	reclaim.Garbage()
	p.mu.Lock()
	p.collectAt = 2 * p.usage.InUse
	p.mu.Unlock()
}

// grow gets new memory. It first shrinks the cache, so that the pool never
// holds much more than was once in use, however the sizes vary.
func (p *Pool) grow(size int) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	need := p.usage.InUse + int64(size)
	allowed := max(p.usage.Peak, need)*5/4 + cacheSlack
	if p.usage.Limit > 0 {
		if need > p.usage.Limit {
			return nil, errLimit
		}
		allowed = min(allowed, p.usage.Limit)
	}
	p.shrink(allowed - need)

	var data []byte
	if size < offHeapSize {
		data = make([]byte, size+Alignment-1)
		skip := int(-uintptr(unsafe.Pointer(&data[0])) % Alignment)
		data = data[skip : skip+size : skip+size]
	} else {
		var err error
		if data, err = allocPages(size); err != nil {
			return nil, err
		}
	}
	p.charge(size)
	return data, nil
}

// shrink drops cached blocks, largest first, until at most keep bytes are left.
func (p *Pool) shrink(keep int64) {
	for class := len(p.free) - 1; class >= 0 && p.usage.Cached > keep; {
		b := p.free[class]
		if b == nil {
			class--
			continue
		}
		p.free[class] = b.next
		p.usage.Cached -= int64(cap(b.data))
		b.cleanup.Stop()
		release(b.data)
	}
}

// forget takes back the memory of a block that was dropped without being freed.
func (p *Pool) forget(data []byte) {
	release(data)
	p.mu.Lock()
	p.usage.InUse -= int64(cap(data))
	p.mu.Unlock()
}

func release(data []byte) {
	if cap(data) >= offHeapSize {
		freePages(data[:cap(data)])
	}
}

// Trim empties the cache.
func (p *Pool) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shrink(0)
}

// SetLimit bounds the bytes in use plus those cached; 0 or less removes the bound.
func (p *Pool) SetLimit(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.usage.Limit = max(bytes, 0); bytes > 0 {
		p.shrink(bytes - p.usage.InUse)
	}
}

// Usage returns a reading of p.
func (p *Pool) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.usage
}

// TakePeak returns the most bytes that were in use since the last call.
func (p *Pool) TakePeak() (peak int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	peak, p.recentPeak = p.recentPeak, p.usage.InUse
	return peak
}
