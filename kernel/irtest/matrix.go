package irtest

import (
	"encoding/binary"
	"math"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// matrixSamples has a kernel for each dtype that the device's matrix unit takes.
func matrixSamples(caps driver.Capabilities) (all []*sample) {
	for _, d := range []driver.DType{driver.F16, driver.BF16, driver.F32} {
		if u := caps.Matrix; u.Takes(d) {
			all = append(all, matrixSample(ir.MatrixShape{M: u.M, N: u.N, K: u.K, Input: d}, caps.SubgroupSize))
		}
	}
	return all
}

// matrixSample has each subgroup sum the products of its own operands, in every pair of orders.
func matrixSample(shape ir.MatrixShape, lanes int) *sample {
	subgroups, side := threads/lanes, max(shape.M, shape.N, shape.K)
	pitch, sumsPitch := side+4, shape.N+4
	words := (subgroups + 4) * side * pitch
	s, b, out, in := begin("matrix_"+shape.Input.String(), shape.Word(), smallNumbers(shape.Input, 4*words), 4*subgroups*shape.M*shape.N)
	b.SetSubgroupSize(lanes)
	b.SetMatrixShape(shape)
	operands, results := b.Shared(shape.Word(), words), b.Shared(ir.F32, subgroups*shape.M*sumsPitch)
	b.For(b.LocalID(), words, threads, func(i ir.Value) { operands.Store(i, in.Load(i)) })
	b.Barrier()

	sums, own := b.Accumulator(), operands.Offset(b.SubgroupID().Mul(side*pitch))
	for i := range 4 {
		sums.AddProduct(own.LoadMatrix(ir.MatrixA, i*pitch, pitch, ir.Order(i/2)), own.LoadMatrix(ir.MatrixB, i*side*pitch+4, pitch, ir.Order(i%2)))
	}
	results.StoreMatrix(b.SubgroupID().Mul(shape.M*sumsPitch), sumsPitch, sums)
	b.Barrier()
	b.For(b.LocalID(), subgroups*shape.M*shape.N, threads, func(i ir.Value) {
		out.As(ir.F32).Store(i, results.Load(i.Div(shape.N).FMA(sumsPitch, i.Rem(shape.N))))
	})
	return s
}

// smallNumbers returns size bytes of whole numbers from 1 to 16, whose sums of products are exact in any order.
func smallNumbers(d driver.DType, size int) (data []byte) {
	for _, n := range noise(size / d.Size()) {
		switch x := float32(n%16 + 1); d {
		case driver.F16:
			data = binary.LittleEndian.AppendUint16(data, narrow.F16(x))
		case driver.BF16:
			data = binary.LittleEndian.AppendUint16(data, narrow.BF16(x))
		default:
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
	}
	return data
}
