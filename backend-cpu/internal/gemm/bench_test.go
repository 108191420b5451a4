package gemm

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/tensor/driver"
)

// filled returns a buffer in which every element is a normal number in any float dtype.
func filled(b *testing.B, size int) driver.Buffer {
	buffer, err := driver.Host().Alloc(size)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(buffer.Free)
	halves, r := unsafe.Slice((*uint16)(unsafe.Pointer(&buffer.(driver.HostBuffer).Bytes()[0])), size/2), source()
	for i := range min(len(halves), 1<<12) {
		halves[i] = 0x3c00 | uint16(r.Uint32())&0x83ff
	}
	for done := 1 << 12; done < len(halves); done *= 2 {
		copy(halves[done:], halves[:done])
	}
	return buffer
}

// bench times p. If weights is given, b moves through it and so never comes from a cache.
func (p product) bench(b *testing.B, weights driver.Buffer) {
	name := fmt.Sprintf("%v_%v_%vx%dx%dx%d_%c%c", p.dtype, p.weight, p.batch[0], p.m, p.n, p.k, "NT"[p.a], "NT"[p.b])
	b.Run(name, func(b *testing.B) {
		operand := func(d driver.DType, a fixture.Arrangement, rows, cols int, buffer driver.Buffer) driver.Operand {
			if buffer == nil {
				buffer = filled(b, d.Bytes(p.batch[0]*rows*cols))
			}
			return driver.Operand{Buffer: buffer, DType: d, Layout: a.Layout(p.batch[0], rows, cols)}
		}
		out := []driver.Operand{operand(p.dtype, p.y, p.m, p.n, nil)}
		in := []driver.Operand{operand(p.dtype, p.a, p.m, p.k, nil), operand(p.weight, p.b, p.k, p.n, weights)}
		primitive, size := &driver.Matmul{Alpha: 1}, in[1].Len()
		copies := len(in[1].Buffer.(driver.HostBuffer).Bytes()) / p.weight.Bytes(size)
		b.ReportAllocs()
		b.SetBytes(int64(p.weight.Bytes(size)))
		for i := 0; b.Loop(); i++ {
			in[1].Offset = i % copies * size
			if err := Launch(b.Context(), primitive, out, in); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(2*float64(p.m*size)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
	})
}

func sized(count, m, n, k int) product {
	return product{m: m, n: n, k: k, batch: []int{count}, dtype: driver.F32, weight: driver.F32}
}

func BenchmarkWarm(b *testing.B) {
	for _, p := range []product{
		sized(1, 4, 4, 4), sized(1, 64, 64, 64), sized(1, 256, 256, 256), sized(1, 511, 509, 513), sized(1, 2048, 2048, 2048),
		sized(1, 128, 3072, 768), sized(1024, 8, 8, 8), sized(256, 32, 32, 32), sized(96, 128, 128, 64),
	} {
		p.bench(b, nil)
	}
	p := sized(1, 1024, 1024, 1024)
	for layouts := range fixture.Arrangement(4) {
		p.a, p.b = layouts/2, layouts%2
		p.bench(b, nil)
	}
	for _, p.dtype = range []driver.DType{driver.F16, driver.F64} {
		p.weight, p.a, p.b = p.dtype, fixture.Packed, fixture.Packed
		p.bench(b, nil)
	}
}

// BenchmarkCold has GPT-2's shapes, with weights that come from main memory as they do in the model.
func BenchmarkCold(b *testing.B) {
	weights := filled(b, 500<<20)
	for _, m := range []int{1, 8, 128} {
		for _, size := range [][2]int{{2304, 768}, {768, 768}, {3072, 768}, {768, 3072}} {
			sized(1, m, size[0], size[1]).bench(b, weights)
		}
		head := sized(1, m, 50257, 768)
		head.b = fixture.Transposed
		head.bench(b, weights)
	}
	for _, layout := range []fixture.Arrangement{fixture.Packed, fixture.Transposed} {
		p := sized(1, 1, 3072, 768)
		p.b = layout
		for _, p.m = range []int{4, 8, 9, 16, 32} {
			p.bench(b, weights)
		}
		p.m, p.weight = 1, driver.BF16
		p.bench(b, weights)
	}
}
