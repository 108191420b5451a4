package lowering

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	cuda "github.com/ingot/ingot/backend-cuda"
	metal "github.com/ingot/ingot/backend-metal"
	rocm "github.com/ingot/ingot/backend-rocm"
	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

var quantized = []driver.DType{driver.Q8_0, driver.Q4_0, driver.Q5_0, driver.Q4_K, driver.Q5_K, driver.Q6_K}

// scalesOf has where each format keeps its F16s, and the largest number that they multiply.
var scalesOf = map[driver.DType]struct {
	offsets []int
	largest float32
}{
	driver.Q8_0: {[]int{0}, 128}, driver.Q4_0: {[]int{0}, 8}, driver.Q5_0: {[]int{0}, 16},
	driver.Q4_K: {[]int{0, 2}, 63 * 16}, driver.Q5_K: {[]int{0, 2}, 63 * 32}, driver.Q6_K: {[]int{208}, 128 * 32},
}

// blocks returns random blocks that run along the last dimension, with values
// between -1 and 1. The arrangement is one of blocks. The buffer ends with the last.
func blocks(d driver.DType, a arrangement, shape ...int) *operand {
	last, length := len(shape)-1, d.BlockLen()
	l := a(append(slices.Clone(shape[:last]), shape[last]/length))
	buffer := slices.Repeat([]byte{0xff}, (l.Offset+l.Span())*d.Size())
	source := rand.New(rand.NewPCG(uint64(len(buffer)), seed))
	seed++
	for at := range l.Offsets() {
		block := buffer[at*d.Size():][:d.Size()]
		for i := range block {
			block[i] = byte(source.Uint32())
		}
		for _, offset := range scalesOf[d].offsets {
			binary.LittleEndian.PutUint16(block[offset:], narrow.F16((2*source.Float32()-1)/scalesOf[d].largest))
		}
	}
	strides := make([]int, len(shape))
	for i, stride := range l.Strides {
		strides[i] = stride * length
	}
	strides[last] = 1
	return &operand{driver.Layout{Shape: shape, Strides: strides, Offset: l.Offset * length}, d, &buffer}
}

// weight returns the [batch..., k, n] transpose of blocks that are stored as [batch..., n, k].
func weight(d driver.DType, a arrangement, shape ...int) *operand {
	swap := func(x []int) []int {
		x = slices.Clone(x)
		slices.Reverse(x[len(x)-2:])
		return x
	}
	o := blocks(d, a, swap(shape)...)
	o.Shape, o.Strides = shape, swap(o.Strides)
	return o
}

func expansion(y, x, index *operand) launch {
	return launch{primitive: &driver.Dequantize{}, out: operands(y), in: operands(x, index)}
}

func TestDequantizeGivesTheReferencesBits(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for i, d := range quantized {
			n, indexType := 3*d.BlockLen(), []driver.DType{driver.I32, driver.I64}[i%2]
			add(expansion(blank(f, contiguous, 8, n), blocks(d, contiguous, 8, n), nil))
			add(expansion(blank(f, transposed, 2, 3, n), blocks(d, shifted, 2, 3, n), nil))
			add(expansion(blank(f, shifted, 2, n), blocks(d, repeating(padded, 0), 2, n), nil))

			// Subnormal, largest, both zeros, infinite and NaN.
			scales := []uint16{0x0001, 0x83ff, 0x7bff, 0x0000, 0x8000, 0xfc00, 0x7e00}
			extreme := blocks(d, contiguous, len(scales)*d.BlockLen())
			for b, scale := range scales {
				binary.LittleEndian.PutUint16((*extreme.buffer)[b*d.Size()+scalesOf[d].offsets[0]:], scale)
			}
			add(expansion(blank(f, contiguous, extreme.Shape...), extreme, nil))

			add(expansion(blank(f, padded, 2, 2, n), blocks(d, shifted, 5, n), blank(indexType, transposed, 2, 2).with(0, 4, 0, 3, 4)))
			add(expansion(blank(f, contiguous, n), blocks(d, contiguous, 5, n), blank(indexType, contiguous).with(0, 1)))
			for _, bad := range []float64{5, -1} {
				c := expansion(blank(f, contiguous, 2, n), blocks(d, contiguous, 5, n), vectorOf(indexType, bad, 2))
				c.fault = driver.ErrIndexRange
				add(c)
			}
		}
	})
}

// quantizedProducts reaches each product kernel, whole and split, in one format.
func quantizedProducts(d driver.DType, add func(launch)) {
	const f = driver.F32
	short, long := 3*d.BlockLen(), 1024+d.BlockLen()
	of := func(m, n, k int, y, b arrangement) launch {
		return product(blank(f, y, m, n), random(f, padded, m, k), weight(d, b, k, n), random(f, repeating(padded, 0), m, n))
	}
	add(gated(normed(of(1, 21, long, padded, shifted), driver.RootMeanSquare, random(f, padded, long), nil), padded, padded))
	add(gated(of(35, 37, d.BlockLen(), transposed, shifted), padded, padded))
	add(of(3, 2, short, contiguous, padded))
	add(of(8, 5, d.BlockLen(), stepped, contiguous))
	add(of(9, 1, long, contiguous, contiguous))
	add(product(blank(f, contiguous, 2, 2, 8), random(f, stepped, 2, 2, short), weight(d, contiguous, 2, short, 8), nil))
}

func TestMatmulDecodesEachQuantizedFormat(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, d := range quantized {
			quantizedProducts(d, add)
		}
		add(product(blank(f, contiguous, 129, 131), random(f, padded, 129, 32), weight(driver.Q5_0, shifted, 32, 131), nil))
		for _, m := range []int{2, 9} {
			add(product(blank(f, contiguous, m, 5), blank(f, contiguous, m, 0), weight(driver.Q4_K, shifted, 0, 5), random(f, contiguous, m, 5)))
			add(product(blank(f, contiguous, m, 5), random(f, contiguous, m, 64).with(3, nan), weight(driver.Q4_0, contiguous, 64, 5), nil))
		}
	})
}

func TestMatmulReadsFloat8Weights(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, d := range []driver.DType{driver.F8E4M3, driver.F8E5M2} {
			for _, size := range [][3]int{{1, 35, 1100}, {20, 2, 19}, {35, 37, 21}} {
				m, n, k := size[0], size[1], size[2]
				for _, b := range []arrangement{paddedTransposed, padded, shifted} {
					add(gated(product(blank(f, padded, m, n), random(f, padded, m, k), random(d, b, k, n), nil), padded, padded))
				}
			}
			add(normed(product(blank(f, padded, 2, 9), random(f, padded, 2, 70), random(d, paddedTransposed, 70, 9), nil), driver.Standardized, random(f, padded, 70), nil))
		}
	})
}

func TestQuantizedKernelsRunInEachDialect(t *testing.T) {
	for i, dialect := range []struct {
		name string
		open func(*testing.T) hal.Driver
	}{
		{"cuda", func(t *testing.T) hal.Driver {
			l := standin.CUDA(t)
			return cuda.NewDriver(cuda.Options{Library: l.Path, NVRTC: l.Path, CUBLASLt: "off"})
		}},
		{"rocm", func(t *testing.T) hal.Driver {
			l := standin.ROCm(t)
			return rocm.NewDriver(rocm.Options{Library: l.Path, HIPRTC: l.Path, HIPBLAS: "off"})
		}},
		{"metal", func(t *testing.T) hal.Driver { return metal.NewDriver(metal.Options{Library: standin.Metal(t).Path}) }},
	} {
		t.Run(dialect.name, func(t *testing.T) {
			formats := quantized
			if !testenv.Full() {
				formats = quantized[2*i+1:][:1]
			}
			backend := gpu.NewBackend(dialect.open(t), gpu.Options{CacheDir: "off"})
			matchReferenceOn(t, []target{{"formats", backend, false}}, func(add func(launch)) {
				for _, d := range formats {
					quantizedProducts(d, add)
					add(expansion(blank(driver.F32, contiguous, 2, 256), blocks(d, shifted, 3, 256), vectorOf(driver.I64, 2, 1)))
				}
			})
		})
	}
}
