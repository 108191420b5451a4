package conv

import (
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/tensor/driver"
)

// An axis says how one spatial dimension of x is staged for a block of y.
//
// Over neighbouring positions of y, a tap reads elements that are a stride
// apart: a line. Taps a whole number of strides apart read one line at different
// shifts, so it is staged once, longer than the block by a halo.
type axis struct {
	driver.Window
	size, step  int // Of x.
	block       int // The most positions of y in a block.
	lines, halo int
}

// newAxis gives each tap its own line if sharing would take a halo above widest.
func newAxis(w driver.Window, size, step, taps, block, widest int) axis {
	a := axis{Window: w, size: size, step: step, block: block, lines: min(taps, w.Period())}
	if a.lines < taps {
		a.halo = (taps - 1) * max(w.Dilation, -w.Dilation) / w.Stride
	}
	if a.halo > widest {
		a.lines, a.halo = taps, 0
	}
	return a
}

// length is that of a staged line.
func (a *axis) length() int { return a.block + a.halo }

// place returns the line that a tap reads, and where in it the tap starts.
func (a *axis) place(tap int) (line, shift int) {
	line = tap % a.lines
	return line, a.lead() + (tap-line)*a.Dilation/a.Stride
}

// lead is how far a line starts before its first tap, which the others precede if the dilation is negative.
func (a *axis) lead() int {
	if a.Dilation < 0 {
		return a.halo
	}
	return 0
}

// A stretch is the part of a line that lies in x.
type stretch struct {
	skip, count  int // Of the line's elements.
	offset, step int // In x.
}

// stretch locates a line for the count positions of y from first on.
func (a *axis) stretch(line, first, count int) stretch {
	origin := (first-a.lead())*a.Stride + line*a.Dilation - a.Padding
	skip, end := ceilDiv(max(-origin, 0), a.Stride), min(ceilDiv(max(a.size-origin, 0), a.Stride), count+a.halo)
	return stretch{skip, max(end-skip, 0), (origin + skip*a.Stride) * a.step, a.Stride * a.step}
}

// A staging lays out the stage: for each channel, a plane for each choice of a
// line along all three axes. A block is one position deep.
type staging struct {
	axes                  [3]axis
	pitch, plane, channel int // The elements in a row, in a plane and in a channel.
}

func newStaging(d, h, w axis) staging {
	plane := h.length() * w.length()
	return staging{[3]axis{d, h, w}, w.length(), plane, plane * d.lines * h.lines * w.lines}
}

// overlapRows lets the padding that ends a staged row also begin the next, which
// leaves fewer columns to compute and drop. Blocks must be as wide as y.
func (s *staging) overlapRows() {
	d, h, w := &s.axes[0], &s.axes[1], &s.axes[2]
	shared := w.halo
	for line := range w.lines {
		if inside := w.stretch(line, 0, w.block); inside.count > 0 {
			shared = min(shared, inside.skip, w.length()-inside.skip-inside.count)
		}
	}
	s.pitch = w.length() - shared
	s.plane = h.length()*s.pitch + shared
	s.channel = s.plane * d.lines * h.lines * w.lines
}

func (s *staging) start(d, h, w int) int {
	return ((d*s.axes[1].lines+h)*s.axes[2].lines + w) * s.plane
}

// runs returns where in the stage the run of each tap of so many channels starts, in the weight's order.
func (s *staging) runs(channels int, taps []int) []int {
	offsets := make([]int, 0, channels*product(taps))
	for d := range taps[0] {
		for i := range taps[1] {
			h, down := s.axes[1].place(i)
			for j := range taps[2] {
				w, across := s.axes[2].place(j)
				offsets = append(offsets, s.start(d, h, w)+down*s.pitch+across)
			}
		}
	}
	for i := 0; len(offsets) < cap(offsets); i++ {
		offsets = append(offsets, offsets[i]+s.channel)
	}
	return offsets
}

// stage fills space for a block, but for the padding, which the caller clears. The rows of x are the channels to stage, at their first pixel.
func stage[T micro.Float](k micro.Kernels[T], s *staging, space []T, x micro.Matrix, b *block) {
	for d := range s.axes[0].lines {
		deep := s.axes[0].stretch(d, b.depth, 1)
		for h := range s.axes[1].lines * deep.count {
			down := s.axes[1].stretch(h, b.top, b.height)
			for w := range s.axes[2].lines {
				across := s.axes[2].stretch(w, b.left, b.width)
				if down.count == 0 || across.count == 0 {
					continue
				}
				dst, src := micro.Dense(space[s.start(d, h, w)+down.skip*s.pitch+across.skip:], 1, across.count), x.Shift(deep.offset+down.offset+across.offset)
				src.Cols, src.ColStride = across.count, across.step
				copyBox(k.Copy, dst, src, level{x.Rows, s.channel, x.RowStride}, level{down.count, s.pitch, down.step})
			}
		}
	}
}

// A level is a dimension of a copy, with its strides in the destination and the source.
type level struct{ size, dst, src int }

// copyBox repeats the copy of a row along two levels, as matrices along the longer one.
func copyBox(move func(dst, src micro.Matrix), dst, src micro.Matrix, outer, inner level) {
	if outer.size > inner.size {
		outer, inner = inner, outer
	}
	dst.Rows, dst.RowStride, src.Rows, src.RowStride = inner.size, inner.dst, inner.size, inner.src
	for i := range outer.size {
		move(dst.Shift(i*outer.dst), src.Shift(i*outer.src))
	}
}
