package interp

import "encoding/binary"

// Nearly every access is to whole 32-bit elements and is correct. The functions
// here do just that case, quickly, and leave anything else to load and store.

// loadWords reports whether it did the load. If not, load may start over.
func (m *machine) loadWords(in *instr, active []lane, r *region, offsets []uint64) bool {
	count := uint64(len(in.results))
	if !r.wordsWritten(active, offsets, count) {
		return false
	}
	if r.shadow != nil && !r.shadow.noteWordLoads(m.clock, active, offsets, count) {
		return false
	}
	data := r.data
	if count == 4 {
		x, y := lanes[uint32](m, in.results[0]), lanes[uint32](m, in.results[1])
		z, w := lanes[uint32](m, in.results[2]), lanes[uint32](m, in.results[3])
		y, z, w = y[:len(x)], z[:len(x)], w[:len(x)]
		for _, l := range active {
			v := (*[16]byte)(data[offsets[l]:])
			x[l], y[l] = binary.LittleEndian.Uint32(v[0:]), binary.LittleEndian.Uint32(v[4:])
			z[l], w[l] = binary.LittleEndian.Uint32(v[8:]), binary.LittleEndian.Uint32(v[12:])
		}
		return true
	}
	for i, result := range in.results {
		dst, data := lanes[uint32](m, result), data[4*i:]
		for _, l := range active {
			offset := offsets[l]
			dst[l] = binary.LittleEndian.Uint32(data[offset : offset+4])
		}
	}
	return true
}

// sweepBytesPerLane is the span of memory whose bits can be swept in the time
// that it takes to test one lane's.
const sweepBytesPerLane = 256

func (r *region) wordsWritten(active []lane, offsets []uint64, count uint64) bool {
	written := r.written
	if r.latest.end-r.latest.start <= sweepBytesPerLane*uint64(len(active)) && written.allSet(r.latest) {
		return true
	}
	for _, l := range active {
		for i := range count {
			if written.element(offsets[l]+4*i, 4) == 0 {
				return false
			}
		}
	}
	return true
}

// noteWordLoads records loads of count words, unless one races.
func (s *shadow) noteWordLoads(now clock, active []lane, offsets []uint64, count uint64) bool {
	several := now.several()
	for _, l := range active {
		word, me := offsets[l]/4, now.of(l)
		cells := s.page(word / pageCells)[word%pageCells:][:count] // An aligned vector lies within one page.
		for i := range cells {
			c := &cells[i]
			if c.read == several {
				continue // Any write that races with this load raced with one of theirs.
			}
			if now.unordered(c.write, me) {
				return false
			}
			c.read = now.merge(c.read, me)
		}
	}
	return true
}

// storeWords stores for the active lanes, last first, until one meets an
// unordered access. It returns the lanes that are left, that one included.
func (m *machine) storeWords(in *instr, active []lane, r *region, offsets []uint64) []lane {
	var values [4][]uint32
	for i := range in.args[2:] {
		values[i] = m.spread(in.args[2+i], m.program.scratch[i])
	}
	count, now, shadow, data, written := uint64(len(in.args)-2), m.clock, r.shadow, r.data, r.written
	for n := len(active); n > 0; n-- {
		l := active[n-1]
		offset, me := offsets[l], now.of(l)
		cells := shadow.page(offset / 4 / pageCells)[offset/4%pageCells:][:count]
		for i := range cells {
			c := &cells[i]
			if *c != (cell{}) && (now.unordered(c.read, me) || now.unordered(c.write, me)) {
				return active[:n]
			}
			c.write = me
			binary.LittleEndian.PutUint32(data[offset:offset+4], values[i][l])
			written.setElement(offset, 4)
			offset += 4
		}
	}
	return nil
}

// spread returns the 32-bit r as a vector, using scratch if it is uniform.
func (m *machine) spread(r, scratch reg) []uint32 {
	if r.uniform {
		moveAs[uint32](m, scratch, r)
		r = scratch
	}
	return lanes[uint32](m, r)
}
