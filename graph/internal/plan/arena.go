package plan

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/tensor"
)

// An Arena is one allocation that holds many temporaries.
type Arena struct {
	Device tensor.Device
	Size   int
}

// alignment is that of a temporary. Vendors' BLAS wants it for its fastest kernels.
const alignment = 256

// layOut gives each temporary a place that no other has while it lives.
func (p *planner) layOut() {
	born, dying := make([][]*Buffer, len(p.Steps)), make([][]*Buffer, len(p.Steps))
	blocks := map[*Buffer]bool{}
	for _, s := range p.Steps {
		for _, a := range slices.Concat(s.Out, s.In) {
			if a.DType.IsQuantized() {
				blocks[a.Value.Buffer] = true
			}
		}
	}
	for _, b := range p.Buffers {
		switch {
		case b.Role != Temporary:
		case blocks[b]: // An offset must be whole blocks, and those have odd sizes.
			b.Arena, p.Arenas = len(p.Arenas), append(p.Arenas, Arena{b.Device, b.Size})
		default:
			born[b.Born], dying[b.Dies] = append(born[b.Born], b), append(dying[b.Dies], b)
		}
	}

	first := len(p.Arenas)
	var heaps []*heap
	for at := range p.Steps {
		slices.SortStableFunc(born[at], func(a, b *Buffer) int { return cmp.Compare(b.Size, a.Size) })
		for _, b := range born[at] {
			for i, fits := 0, false; !fits; i++ {
				if i == len(heaps) {
					limit := p.MaxAllocation(b.Device)
					if limit > 0 { // A buffer that no arena can hold is for the device to refuse.
						limit = max(limit, aligned(b.Size))
					}
					heaps = append(heaps, &heap{Arena: Arena{Device: b.Device}, limit: limit, starting: map[int]int{}, ending: map[int]int{}})
				}
				if heaps[i].Device == b.Device {
					b.Arena = first + i
					b.Offset, fits = heaps[i].take(aligned(b.Size))
				}
			}
		}
		for _, b := range dying[at] {
			heaps[b.Arena-first].free(hole{b.Offset, aligned(b.Size)})
		}
	}
	for _, h := range heaps {
		p.Arenas = append(p.Arenas, h.Arena)
	}
}

func aligned(size int) int { return (max(size, 1) + alignment - 1) / alignment * alignment }

// A heap hands out the parts of an arena, and grows it when no hole will do.
type heap struct {
	Arena
	limit int
	holes []hole // From the smallest.
	// The sizes of the holes by where they start and end, for joining neighbours.
	starting, ending map[int]int
}

type hole struct{ start, size int }

func bySize(a, b hole) int { return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.start, b.start)) }

// take uses the smallest hole that is large enough.
func (h *heap) take(size int) (offset int, ok bool) {
	if i, _ := slices.BinarySearchFunc(h.holes, hole{0, size}, bySize); i < len(h.holes) {
		found := h.holes[i]
		if h.remove(found); found.size > size {
			h.free(hole{found.start + size, found.size - size})
		}
		return found.start, true
	}
	last := hole{h.Size - h.ending[h.Size], h.ending[h.Size]}
	if h.limit > 0 && last.start+size > h.limit {
		return 0, false
	}
	h.remove(last)
	h.Size = last.start + size
	return last.start, true
}

func (h *heap) free(x hole) {
	end := x.start + x.size
	before, after := hole{x.start - h.ending[x.start], h.ending[x.start]}, hole{end, h.starting[end]}
	h.remove(before)
	h.remove(after)
	x = hole{before.start, before.size + x.size + after.size}
	i, _ := slices.BinarySearchFunc(h.holes, x, bySize)
	h.holes, h.starting[x.start], h.ending[x.start+x.size] = slices.Insert(h.holes, i, x), x.size, x.size
}

func (h *heap) remove(x hole) {
	if i, found := slices.BinarySearchFunc(h.holes, x, bySize); found {
		h.holes = slices.Delete(h.holes, i, i+1)
		delete(h.starting, x.start)
		delete(h.ending, x.start+x.size)
	}
}
