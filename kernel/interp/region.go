package interp

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/ingot/ingot/kernel/ir"
)

// A region is the memory behind one root during a launch.
type region struct {
	*allocation         // nil if the argument points at none
	shadow      *shadow // shared by the roots of one allocation; nil if none of them writes
	root        *root
	shared      bool

	missing Kind // what it is to access a nil allocation, and why
	why     string

	latest, reads, writes extent // of the current access, and of all in the launch
}

// An extent is the least range of offsets that covers some accesses.
type extent struct{ start, end uint64 }

var nowhere = extent{start: math.MaxUint64}

func (e extent) join(f extent) extent { return extent{min(e.start, f.start), max(e.end, f.end)} }

func (m *machine) openRegions(memory *Memory) {
	k := m.program.kernel
	for i := range m.regions {
		r, root := &m.regions[i], &m.program.roots[i]
		r.root, r.shared, r.reads, r.writes = root, root.stmt.Op == ir.OpShared, nowhere, nowhere
		if !r.shared {
			r.allocation, r.missing, r.why = memory.find(m.argument(k.Params[root.stmt.Imm]))
		} else if r.allocation == nil {
			r.allocation = newAllocation(0, int(root.stmt.Imm)*k.Types[root.stmt.Results[0]].Elem().Size())
		}
	}
	for i := range m.regions {
		if r := &m.regions[i]; r.allocation != nil && r.root.written && r.shadow == nil {
			m.watch(r.allocation)
		}
	}
}

// watch gives one shadow to all the regions of an allocation.
func (m *machine) watch(a *allocation) {
	s, granule := new(shadow), 8
	for i := range m.regions {
		if r := &m.regions[i]; r.allocation == a {
			r.shadow, granule = s, min(granule, r.root.smallest)
		}
	}
	s.shift = uint(bits.TrailingZeros(uint(granule)))
	s.pages = make([]*page, len(a.data)/granule/pageCells+1)
}

func (m *machine) closeRegions() {
	for i := range m.regions {
		r := &m.regions[i]
		if r.shadow != nil {
			r.shadow.forget()
		}
		if r.shared {
			continue
		}
		if r.reads != nowhere {
			m.stats.Reads = append(m.stats.Reads, Range{r.base + r.reads.start, r.reads.end - r.reads.start})
		}
		if r.writes != nowhere {
			m.stats.Writes = append(m.stats.Writes, Range{r.base + r.writes.start, r.writes.end - r.writes.start})
		}
		*r = region{}
	}
}

// forgetIfShared gives the next workgroup a shared array that was never written.
func (r *region) forgetIfShared() {
	if r.shared {
		clear(r.written)
		if r.shadow != nil {
			r.shadow.forget()
		}
	}
}

// locate checks the bounds and alignment of an access of count elements, adds
// it to the statistics, and returns each active lane's offset in the region.
func (m *machine) locate(in *instr, active []lane, count int) (*region, []uint64, error) {
	r, elem := &m.regions[in.root], in.from.Elem()
	if r.allocation == nil {
		return nil, nil, m.fault(r.missing, in, active[len(active)-1], "%s %s", m.name(r), r.why)
	}
	m.addresses(in, m.program.offsets)
	offsets := lanes[uint64](m, m.program.offsets)
	base, first, last, union := r.base, uint64(math.MaxUint64), uint64(0), uint64(0)
	for _, l := range active {
		offset := offsets[l] - base
		offsets[l], first, last, union = offset, min(first, offset), max(last, offset), union|offset
	}

	size, limit, alignment := uint64(count*elem.Size()), uint64(len(r.data)), uint64(elem.Alignment(count))
	if size > limit || last > limit-size || union&(alignment-1) != 0 {
		for i := len(active) - 1; ; i-- {
			switch l := active[i]; {
			case size > limit || offsets[l] > limit-size:
				return nil, nil, m.fault(OutOfBounds, in, l, "%d bytes at %s, whose size is %d; check the index and its guard",
					size, m.place(r, offsets[l]), limit)
			case offsets[l]&(alignment-1) != 0:
				return nil, nil, m.fault(Misaligned, in, l, "%s is not a multiple of %d; use a narrower access",
					m.place(r, offsets[l]), alignment)
			}
		}
	}

	r.latest = extent{first, last + size}
	if !r.shared {
		bytes := int64(size) * int64(len(active))
		if in.op == ir.OpLoad && in.results[0].uniform {
			bytes = int64(size)
		}
		if in.op != ir.OpStore {
			m.stats.BytesRead += bytes
			r.reads = r.reads.join(r.latest)
			if m.meter != nil {
				m.meter.access(reading, active, base, offsets, size)
			}
		}
		if in.op != ir.OpLoad {
			m.stats.BytesWritten += bytes
			r.writes = r.writes.join(r.latest)
			if m.meter != nil {
				m.meter.access(writing, active, base, offsets, size)
			}
		}
	}
	return r, offsets, nil
}

func (m *machine) name(r *region) string {
	if r.shared {
		return fmt.Sprint("shared array ", r.root.stmt.Results[0])
	}
	return "argument " + m.program.kernel.Params[r.root.stmt.Imm].Name
}

func (m *machine) place(r *region, offset uint64) string {
	if r.shared {
		return fmt.Sprintf("byte %d of %s", int64(offset), m.name(r))
	}
	return fmt.Sprintf("byte %d of the allocation behind %s", int64(offset), m.name(r))
}
