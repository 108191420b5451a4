package ops

import (
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// SamePadding chooses the padding of a convolution or a pooling so that a size n
// becomes ⌈n / stride⌉, or n·stride if the convolution is transposed.
type SamePadding uint8

// Where an odd element of padding goes.
const (
	NotSame   SamePadding = iota // The padding is as given.
	SameUpper                    // At the end, as with PyTorch's padding="same".
	SameLower                    // At the start.
)

// largestSetting bounds spatial sizes, strides, dilations and paddings, so that a few products of two fit an int.
const largestSetting = 1 << 30

// An images is the input of an operation with some spatial dimensions: [n, channels, sizes...], with or without n.
type images struct {
	*Scope
	op          string
	x           *tensor.Tensor
	batch       []int // [n], or empty.
	n, channels int
	sizes       []int
}

func (s *Scope) images(op string, rank int, x *tensor.Tensor) images {
	shape := x.Shape()
	c := len(shape) - rank - 1
	if c != 0 && c != 1 {
		s.check(op, driver.Errorf(tensor.ErrShape, "the input is %v", shape).Check("it must be [batch, channels] or [channels], and then %d spatial sizes", rank))
	}
	m := images{s, op, x, shape[:c], 1, shape[c], shape[c+1:]}
	if c == 1 {
		m.n = shape[0]
	}
	m.needSizes("the input's", m.sizes)
	return m
}

func (m images) needSizes(whose string, sizes []int) {
	if slices.Min(sizes) < 1 || slices.Max(sizes) > largestSetting {
		m.check(m.op, driver.Errorf(tensor.ErrShape, "%s spatial sizes are %v", whose, sizes).Check("each must be from 1 to %d", largestSetting))
	}
}

// setting returns one value for each spatial dimension, from that many, or one for all. None stands for usual.
func (m images) setting(name string, given []int, least int, usual ...int) []int {
	if len(given) == 0 {
		given = usual
	}
	switch {
	case len(given) != 1 && len(given) != len(m.sizes):
		m.check(m.op, driver.Errorf(tensor.ErrValue, "%s is %v", name, given).Check("give one value, or one for each of the %d spatial dimensions", len(m.sizes)))
	case slices.Min(given) < least || slices.Max(given) > largestSetting:
		m.check(m.op, driver.Errorf(tensor.ErrValue, "%s is %v", name, given).Check("each value must be from %d to %d", least, largestSetting))
	}
	return slices.Repeat(given, len(m.sizes)/len(given))
}

// A geometry is the settings of a sliding window, with a value for each spatial dimension.
type geometry struct {
	taps, stride, dilation, before, after []int
	same                                  SamePadding
}

// geometry checks settings as the user gave them, and fills in those left out.
func (m images) geometry(g geometry) geometry {
	if g.same > SameLower || g.same != NotSame && len(g.before)+len(g.after) > 0 {
		m.check(m.op, driver.Errorf(tensor.ErrValue, "Same is %d, with a padding of %v and %v", g.same, g.before, g.after).
			Check("give either the padding, or SameUpper or SameLower"))
	}
	g.stride, g.dilation = m.setting("the stride", g.stride, 1, 1), m.setting("the dilation", g.dilation, 1, 1)
	g.before = m.setting("the padding", g.before, 0, 0)
	g.after = m.setting("the padding after", g.after, 0, g.before...)
	return g
}

// extent is the distance that a window covers along dimension d.
func (g geometry) extent(d int) int { return (g.taps[d]-1)*g.dilation[d] + 1 }

// share divides padding between the ends of dimension d.
func (g geometry) share(d, padding int) {
	padding = max(padding, 0)
	g.before[d], g.after[d] = padding-padding/2, padding/2
	if g.same == SameUpper {
		g.before[d], g.after[d] = g.after[d], g.before[d]
	}
}

// slide settles g's padding and returns how many windows there are along each
// dimension. With ceil the last may overhang, unless it starts after the input.
func (m images) slide(g geometry, ceil bool) []int {
	counts := make([]int, len(m.sizes))
	for d, n := range m.sizes {
		stride := g.stride[d]
		if g.same != NotSame {
			g.share(d, (n-1)/stride*stride+g.extent(d)-n)
		}
		room := g.before[d] + n + g.after[d] - g.extent(d)
		if ceil {
			room += stride - 1
		}
		if counts[d] = room/stride + 1; ceil && (counts[d]-1)*stride >= g.before[d]+n {
			counts[d]--
		}
		if room < 0 {
			m.check(m.op, driver.Errorf(tensor.ErrShape, "a window of %v with dilation %v does not fit %v padded by %v and %v", g.taps, g.dilation, m.sizes, g.before, g.after).
				Check("use a larger input or more padding, and check that the channels come before the spatial dimensions"))
		}
	}
	return counts
}

// windows returns g as the primitives take it, in three dimensions.
func (g geometry) windows() (windows [3]driver.Window) {
	stride, dilation, before := in3D(g.stride, 1), in3D(g.dilation, 1), in3D(g.before, 0)
	for d := range windows {
		windows[d] = driver.Window{Stride: stride[d], Dilation: dilation[d], Padding: before[d]}
	}
	return windows
}

// in3D puts filler before values until there are three.
func in3D(values []int, filler int) [3]int {
	all := [3]int{filler, filler, filler}
	copy(all[3-len(values):], values)
	return all
}

// volume returns a shape of some leading sizes and then three spatial ones.
func volume(sizes []int, leading ...int) []int {
	spatial := in3D(sizes, 1)
	return append(leading, spatial[:]...)
}

// result returns the shape of a result as the user sees it, having checked that a tensor can have it.
func (m images) result(channels int, sizes []int) []int {
	shape := slices.Concat(m.batch, []int{channels}, sizes)
	_, err := driver.CheckShape(shape)
	m.check(m.op, err)
	m.needSizes("the result's", sizes)
	return shape
}
