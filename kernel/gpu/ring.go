package gpu

import (
	"context"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
)

const (
	// ringPages is the number of pages at which a ring waits rather than grows.
	ringPages = 8
	// argumentPage holds the spilled arguments of some hundreds of launches.
	argumentPage = 128 << 10
)

// A ring hands out short-lived pieces of mapped memory. It fills one page after
// another, and takes a page up again when the commands that used it have finished.
type ring struct {
	device   *Device
	place    hal.Place
	pageSize int
	pages    []*page // Oldest first; the last is being filled.
}

type page struct {
	memory  hal.Memory
	bytes   []byte
	used    int
	leases  int // Pieces that the host is still working on.
	history     // Pieces are disjoint, so all uses count as reads.
}

func (p *page) reusable() bool { return p.leases == 0 && p.idle() }

// A lease is a piece of a page. The host may use its bytes without the device's lock.
type lease struct {
	page   *page
	offset int
	bytes  []byte
}

// end gives the piece back, to be reused once the command at m has finished.
func (l lease) end(m mark) {
	l.page.leases--
	if m.queue != nil {
		l.page.noteRead(m)
	}
}

// take returns a lease of size bytes, at most a page.
func (r *ring) take(ctx context.Context, size int) (lease, error) {
	for {
		if len(r.pages) > 0 {
			p := r.pages[len(r.pages)-1]
			if p.reusable() {
				p.used = 0
			}
			if offset := p.used; size <= r.pageSize-offset {
				p.used += align(size)
				p.leases++
				return lease{p, offset, p.bytes[offset : offset+size]}, nil
			}
		}
		if err := r.turn(ctx); err != nil {
			return lease{}, err
		}
	}
}

// turn puts an empty page last, or else waits until there may be one.
func (r *ring) turn(ctx context.Context) error {
	r.device.pollAll()
	if i := slices.IndexFunc(r.pages, (*page).reusable); i >= 0 {
		p := r.pages[i]
		r.pages = append(slices.Delete(r.pages, i, i+1), p)
		return nil
	}
	// Waiting for a lease could deadlock, so with every page leased the ring
	// grows past its size, by no more than the calls under way can hold.
	if i := slices.IndexFunc(r.pages, func(p *page) bool { return p.leases == 0 }); i >= 0 && len(r.pages) >= ringPages {
		m, _ := r.pages[i].pending()
		return m.wait(ctx)
	}
	m, err := r.device.allocInternal(ctx, r.pageSize, r.place)
	if err == nil {
		r.pages = append(r.pages, &page{memory: m, bytes: m.Bytes()})
	}
	return err
}

func (r *ring) trim() {
	r.pages = slices.DeleteFunc(r.pages, func(p *page) bool {
		if !p.reusable() {
			return false
		}
		p.memory.Free()
		return true
	})
}

func (r *ring) close() {
	for _, p := range r.pages {
		p.memory.Free()
	}
	r.pages = nil
}
