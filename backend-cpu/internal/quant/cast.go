package quant

import (
	"context"
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/index"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// pieceLen is the most of a row that is converted at a time. It is whole blocks of every format.
const pieceLen = 4096

// A conversion pairs the rows of a float operand with those of a quantized one.
type conversion struct {
	shape   []int
	floats  strided.Array
	format  strided.Format
	dtype   driver.DType
	blocks  []byte
	strides []int         // Those of the blocks, in elements.
	index   strided.Array // If it has a First, it picks the rows of the blocks.
}

var dequantizing, quantizing = pool.NewLoop((*conversion).dequantize), pool.NewLoop((*conversion).quantize)

// Dequantize runs [driver.Dequantize]. The caller keeps the operands' buffers reachable.
func Dequantize(ctx context.Context, out, in []driver.Operand) error {
	c := newConversion(&out[0], &in[0])
	if len(in) > 1 && in[1].Buffer != nil {
		if err := index.Check(&in[1], in[0].Shape[0]); err != nil {
			return err
		}
		c.index = strided.Of(&in[1], in[1].Strides)
	}
	return c.run(ctx, dequantizing)
}

// Quantize runs [driver.Quantize]. The caller keeps the operands' buffers reachable.
func Quantize(ctx context.Context, out, in []driver.Operand) error {
	c := newConversion(&in[0], &out[0])
	return c.run(ctx, quantizing)
}

func newConversion(floats, blocks *driver.Operand) conversion {
	return conversion{
		shape: floats.Shape, floats: strided.Of(floats, floats.Strides), format: strided.Reading(floats.DType, driver.F32),
		dtype: blocks.DType, blocks: blocksOf(blocks), strides: blocks.Strides,
	}
}

func (c *conversion) width() int { return c.shape[len(c.shape)-1] }

func (c *conversion) run(ctx context.Context, loop *pool.Loop[conversion]) error {
	rows := driver.Layout{Shape: c.shape}.Len() / c.width()
	return loop.Run(ctx, rows*ceilDiv(c.width(), pieceLen), 2*pieceLen/min(c.width(), pieceLen), *c)
}

// piece returns where the n elements of a piece lie in both operands.
func (c *conversion) piece(number int) (floats vec.Grid, blocks []byte, n int) {
	pieces, step := ceilDiv(c.width(), pieceLen), c.floats.Strides[len(c.shape)-1]
	row, col := number/pieces, number%pieces*pieceLen
	floats = vec.Grid{First: unsafe.Add(c.floats.First, (strided.RowOffset(c.shape, c.floats.Strides, row)+col*step)*c.floats.Size), Col: step * c.floats.Size}
	n = min(pieceLen, c.width()-col)
	return floats, c.blocks[c.dtype.Bytes(c.start(row)+col):][:c.dtype.Bytes(n)], n
}

// start returns the element of the blocks at which a row starts.
func (c *conversion) start(row int) int {
	if c.index.First == nil {
		return strided.RowOffset(c.shape, c.strides, row)
	}
	at := unsafe.Add(c.index.First, strided.RowOffset(c.shape, c.index.Strides, row)*c.index.Size)
	if c.index.Size == 4 {
		return int(*(*int32)(at)) * c.strides[0]
	}
	return int(*(*int64)(at)) * c.strides[0]
}

func (c *conversion) dequantize(scratch *pool.Scratch, lo, hi int) {
	stage := strided.Stage[float32]{Format: c.format, Scratch: scratch, Len: pieceLen}
	size, groups, zero := c.dtype.Size(), c.dtype.BlockLen()/groupLen, offset(c.dtype)
	var g group
	for number := lo; number < hi; number++ {
		floats, blocks, n := c.piece(number)
		values := stage.Place(floats, 1, n)
		for i := range n / groupLen {
			g.unpack(c.dtype, blocks[i/groups*size:][:size], i%groups)
			to := (*[groupLen]float32)(values[i*groupLen:])
			for j, q := range &g.q {
				to[j] = g.scales[j/16]*float32(int32(q)-zero) - g.minimum
			}
		}
		stage.Store(floats, 1, n, values)
	}
}

func (c *conversion) quantize(scratch *pool.Scratch, lo, hi int) {
	stage := strided.Stage[float32]{Format: c.format, Scratch: scratch, Len: pieceLen}
	for number := lo; number < hi; number++ {
		floats, blocks, n := c.piece(number)
		for values := stage.Load(floats, 1, n); len(values) > 0; values, blocks = values[groupLen:], blocks[c.dtype.Size():] {
			pack(c.dtype, blocks[:c.dtype.Size()], (*[groupLen]float32)(values))
		}
	}
}

// pack makes one block of Q8_0 or Q4_0.
func pack(d driver.DType, block []byte, values *[groupLen]float32) {
	const sign, infinity = 1 << 31, 0x7f800000
	// The key orders by magnitude and then by earliness, so that no branch depends on the data.
	var key uint64
	for i, x := range values {
		key = max(key, uint64(math.Float32bits(x)&^sign)<<8|uint64(groupLen-1-i))
	}
	scale, inverse := values[groupLen-1-key%groupLen]/-8, float32(0)
	if d == driver.Q8_0 {
		scale = math.Float32frombits(uint32(key>>8)) / 127
	}
	if scale != 0 {
		inverse = 1 / scale
	}
	clear(block)
	binary.LittleEndian.PutUint16(block, narrow.F16(scale))
	for i, x := range values {
		switch scaled := float32(x * inverse); {
		case math.Float32bits(scaled)&infinity == infinity:
		case d == driver.Q8_0: // The sum is exact in F64.
			block[2+i] = byte(int32(float64(scaled) + math.Copysign(0.5, float64(scaled))))
		default:
			block[2+i%16] |= byte(min(int32(scaled+8.5), 15)) << (i / 16 * 4)
		}
	}
}
