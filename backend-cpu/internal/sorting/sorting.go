// Package sorting runs [driver.Sort].
//
// Each element becomes an entry: an unsigned key of the same order, and its
// position. Entries are sorted by radix, or sifted if few of them are wanted.
// Threads take whole lines, unless those are few and long, when all work on each
// line in turn. A stable order is unique, so neither choice shows in the result.
package sorting

import (
	"cmp"
	"context"
	"math"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes p. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, p *driver.Sort, out, in []driver.Operand) error {
	switch x := &in[0]; x.DType.Size() {
	case 1:
		return launchOn[uint8](ctx, p, out, x)
	case 2:
		return launchOn[uint16](ctx, p, out, x)
	case 4:
		return launchOn[uint32](ctx, p, out, x)
	default:
		return launch[uint64, uint64](ctx, p, out, x)
	}
}

func launchOn[E element](ctx context.Context, p *driver.Sort, out []driver.Operand, x *driver.Operand) error {
	if uint64(x.Shape[p.Axis]) > math.MaxUint32 {
		return launch[E, uint64](ctx, p, out, x)
	}
	return launch[E, uint32](ctx, p, out, x)
}

// An element is the bits of any dtype.
type element interface {
	uint8 | uint16 | uint32 | uint64
}

// A job is one launch on elements E with keys K.
type job[E element, K word] struct {
	coding[K]
	ctx          context.Context
	lines        strided.Tiling
	arrays       [3]strided.Array // x, the indices, and the values if they are wanted.
	steps        [3]int           // Bytes along a line.
	length, kept int
}

// A line is where one line of an operand lies.
type line struct {
	first unsafe.Pointer
	step  int
}

func (l line) at(i int) unsafe.Pointer { return unsafe.Add(l.first, i*l.step) }

const (
	// partLen elements of a long line are a task.
	partLen = strided.ChunkLen
	// Lines that are neighbours in memory are staged tileLines at a time, so that no cache line is fetched for one element.
	tileLines = 16
)

func launch[E element, K word](ctx context.Context, p *driver.Sort, out []driver.Operand, x *driver.Operand) error {
	operands, layouts := []*driver.Operand{x}, []driver.Layout{x.Layout}
	for i := range out {
		operands, layouts = append(operands, &out[i]), append(layouts, out[i].Layout)
	}
	around := strided.Around(new(driver.Coalescer), p.Axis, layouts...)
	j := &job[E, K]{
		coding: newCoding[K](p, x.DType), ctx: ctx, length: x.Shape[p.Axis], kept: out[0].Shape[p.Axis],
		lines: strided.Tiling{Shape: around[0].Shape, Rows: 1, Cols: 1},
	}
	for i, o := range operands {
		j.arrays[i], j.steps[i] = strided.Of(o, around[i].Strides), o.Strides[p.Axis]*o.DType.Size()
	}
	if last := len(j.lines.Shape) - 1; j.arrays[0].Strides[last] < x.Strides[p.Axis] && j.length <= partLen {
		j.lines.Cols = min(j.lines.Shape[last], tileLines)
	}
	lines := j.lines.Len()
	if j.length < 2*partLen || lines >= pool.Threads() {
		return cmp.Or(pool.For(ctx, lines, strided.ChunkLen/4/(j.length*j.lines.Cols), j.sortTiles), ctx.Err())
	}
	for i := range lines {
		if err := j.sortTogether(j.locate(i)); err != nil {
			return err
		}
	}
	return nil
}

// locate returns the i-th line of each operand.
func (j *job[E, K]) locate(i int) (lines [3]line) {
	var tile strided.Tile
	tile.Seek(&j.lines, i)
	for o, a := range j.arrays {
		if a.First != nil {
			lines[o] = line{tile.In(a).First, j.steps[o]}
		}
	}
	return lines
}

// sifts reports whether few enough entries are wanted to drop the others on sight.
func (j *job[E, K]) sifts() bool { return j.kept <= j.length/(2*sieveSlack) }

// sorter returns a function that sorts a line on the calling thread.
func (j *job[E, K]) sorter(s *pool.Scratch) func([3]line) {
	if j.sifts() {
		sieve := newSieve[K](s, j.kept)
		return func(lines [3]line) { j.write(lines, 0, j.sift(&sieve, lines[0], 0, j.length)) }
	}
	entries, spare := pool.Take[entry[K]](s, j.length), pool.Take[entry[K]](s, j.length)
	return func(lines [3]line) {
		encode[E](j.coding, entries, lines[0], 0)
		j.write(lines, 0, sorted(entries, spare)[:j.kept])
	}
}

// sortTiles sorts the lines of tiles lo to hi - 1.
func (j *job[E, K]) sortTiles(s *pool.Scratch, lo, hi int) {
	sort := j.sorter(s)
	if j.lines.Cols == 1 {
		for i := lo; i < hi; i++ {
			sort(j.locate(i))
		}
		return
	}
	lengths := [3]int{j.length, j.kept, j.kept}
	var stages [3]vec.Grid // A row for each line, padded so that the rows fall in different sets of a cache.
	for o, a := range j.arrays {
		row := lengths[o]*a.Size + 64
		if a.First != nil {
			stages[o] = vec.Grid{First: vec.Pointer(pool.Take[byte](s, j.lines.Cols*row)), Row: row, Col: a.Size}
		}
	}
	var tile strided.Tile
	inPlace := func(o int) vec.Grid {
		g := tile.In(j.arrays[o])
		return vec.Grid{First: g.First, Row: g.Col, Col: j.steps[o]}
	}
	for i := lo; i < hi; i++ {
		tile.Seek(&j.lines, i)
		vec.Copy(stages[0], inPlace(0), tile.Cols, j.length, j.arrays[0].Size)
		for row := range tile.Cols {
			var lines [3]line
			for o, stage := range stages {
				lines[o] = line{stage.At(row, 0), stage.Col}
			}
			sort(lines)
		}
		for o := 1; o < len(stages) && stages[o].First != nil; o++ {
			vec.Copy(inPlace(o), stages[o], tile.Cols, j.kept, j.arrays[o].Size)
		}
	}
}

// sift returns the first entries, in order, of the elements lo to hi - 1.
func (j *job[E, K]) sift(s *sieve[K], x line, lo, hi int) []entry[K] {
	s.reset()
	for ; lo < hi && j.ctx.Err() == nil; lo += len(s.block) {
		block := s.block[:min(len(s.block), hi-lo)]
		encode[E](j.coding, block, x, lo)
		s.add(block)
	}
	return s.best()
}

// sortTogether sorts one line on all threads.
func (j *job[E, K]) sortTogether(lines [3]line) error {
	// Each part of the line yields this many entries, or all that it has.
	part, yield := partLen, partLen
	if j.sifts() {
		part, yield = max(partLen, 2*sieveSlack*j.kept), j.kept
	}
	shared := pool.Borrow()
	defer shared.Return()
	n := j.length/part*yield + min(j.length%part, yield)
	entries, spare := pool.Take[entry[K]](shared, n), pool.Take[entry[K]](shared, n)
	err := pool.For(j.ctx, j.length, part, func(s *pool.Scratch, lo, hi int) {
		if j.sifts() {
			sieve := newSieve[K](s, j.kept)
			copy(entries[lo/part*yield:], j.sift(&sieve, lines[0], lo, hi))
		} else {
			encode[E](j.coding, entries[lo:hi], lines[0], lo)
		}
	})
	if err = cmp.Or(err, j.ctx.Err()); err != nil {
		return err
	}
	if entries, err = sortedTogether(j.ctx, shared, entries, spare); err != nil {
		return err
	}
	return pool.For(j.ctx, j.kept, partLen, func(_ *pool.Scratch, lo, hi int) { j.write(lines, lo, entries[lo:hi]) })
}

// write stores entries as the results from a place on.
func (j *job[E, K]) write(lines [3]line, place int, entries []entry[K]) {
	x, indices, values := lines[0], lines[1], lines[2]
	for i, e := range entries {
		*(*int64)(indices.at(place + i)) = int64(e.position)
	}
	if values.first != nil {
		for i, e := range entries {
			*(*E)(values.at(place + i)) = *(*E)(x.at(int(e.position)))
		}
	}
}
