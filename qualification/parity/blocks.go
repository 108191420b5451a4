package parity

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// quantized is the dtypes that store their elements in blocks.
const quantized ops.DTypes = 1<<tensor.Q4_0 | 1<<tensor.Q5_0 | 1<<tensor.Q8_0 | 1<<tensor.Q4_K | 1<<tensor.Q5_K | 1<<tensor.Q6_K

// blockScales has where each format keeps its F16 scales, and the largest number that they multiply.
var blockScales = map[tensor.DType]struct {
	offsets []int
	largest float32
}{
	tensor.Q4_0: {[]int{0}, 8}, tensor.Q5_0: {[]int{0}, 16}, tensor.Q8_0: {[]int{0}, 128},
	tensor.Q4_K: {[]int{0, 2}, 63 * 16}, tensor.Q5_K: {[]int{0, 2}, 63 * 32}, tensor.Q6_K: {[]int{208}, 128 * 32},
}

// guardBlock returns a block of huge values, since a scale must be finite.
func guardBlock(d tensor.DType) []byte { return bytes.Repeat([]byte{0x7b}, d.Size()) }

// drawBlock fills block n with random integers, and with scales such that f gives their reach.
func drawBlock(block []byte, d tensor.DType, n int, f fill, r *rand.Rand) {
	for i := range block {
		block[i] = byte(r.Uint32())
	}
	for _, at := range blockScales[d].offsets {
		reach := math.Float32frombits(uint32(f(r, tensor.F32, n)))
		scale := narrow.F16(reach / blockScales[d].largest)
		block[at], block[at+1] = byte(scale), byte(scale>>8)
	}
}

// ofBlocks returns as much of l as a tensor can have whose blocks run along its last dimension.
func (l layout) ofBlocks(rank int) layout {
	if reorder := l.reorder; reorder != nil {
		l.reorder = func(order []int) { reorder(order[:rank-1]) }
	}
	if l.step = 0; l.repeat != nil && l.repeat(rank) == rank-1 {
		l.repeat = nil
	}
	return l
}

// inBlocks returns a shape with its last size counted in the blocks of d, and inElements undoes that.
func inBlocks(d tensor.DType, shape []int) []int {
	if shape = slices.Clone(shape); len(shape) > 0 {
		shape[len(shape)-1] /= d.BlockLen()
	}
	return shape
}

func inElements(d tensor.DType, shape []int) []int {
	if shape = slices.Clone(shape); len(shape) > 0 {
		shape[len(shape)-1] *= d.BlockLen()
	}
	return shape
}
