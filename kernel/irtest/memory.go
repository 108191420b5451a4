package irtest

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

var laneCounts = []int{1, 2, 4}

func memorySamples(caps driver.Capabilities) []*sample {
	all := []*sample{throughGlobal(), atomicSample(ir.I32), atomicSample(ir.U32), atomicFloats()}
	for _, elem := range []ir.Type{ir.I8, ir.U8, ir.I16, ir.U16, ir.I32, ir.F32, ir.U64, ir.F64} {
		all = append(all, globalSample(elem))
	}
	for _, elem := range []ir.Type{ir.U32, ir.F32, ir.U64, ir.F64} {
		all = append(all, sharedSample(elem))
	}
	for _, index := range []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64} {
		all = append(all, indexSample(index))
	}
	if caps.I64 {
		all = append(all, sharedByWideIndex())
	}
	return all
}

// finite is noise that is neither NaN nor subnormal as a float of either size.
func finite(size int) []byte {
	data := noise(size)
	for i := 3; i < size; i += 4 {
		data[i] = data[i]&0x8f | 0x20
	}
	return data
}

// globalSample moves vectors of each width with their lanes reversed, at the
// least alignment allowed, and keeps a narrow element's extension too.
func globalSample(elem ir.Type) *sample {
	const region = 8 * 4 * (threads + 1) // Bytes.
	s, b, out, in := begin("global_"+elem.String(), elem, finite(region), 2*len(laneCounts)*region)
	for k, lanes := range laneCounts {
		at := b.LocalID().Mul(lanes).Add(elem.Alignment(lanes) / elem.Size())
		values := in.LoadVec(at, lanes)
		slices.Reverse(values)
		moved := out.Offset(2 * k * region / elem.Size())
		moved.StoreVec(at, values...)
		moved.Offset(region/elem.Size()).As(elem.Loaded()).StoreVec(b.LocalID().Mul(lanes), values...)
	}
	return s
}

// indexSample reaches the input from far away, by indices whose high bit is set
// and whose offsets in bytes do not fit 32 bits.
func indexSample(index ir.Type) *sample {
	s, b, out, in := begin("index_"+index.String(), ir.U32, noise(4*threads), 4*threads)
	// Far is 3·2³⁰ as a U32 and -2³⁰ as an I32, and step is 2³⁰.
	s.scalars = []uint64{0xc000_0000, 0x4000_0000}
	far, step := b.Arg("far", ir.U32), b.Arg("step", ir.I32)
	if index.IsSigned() {
		in, far = in.Offset(step), far.Bitcast(ir.I32)
	} else {
		in = in.Offset(step.Neg()).Offset(step.Neg()).Offset(step.Neg())
	}
	out.Store(b.LocalID(), in.Load(far.Convert(index).Add(b.LocalID().Convert(index))))
	return s
}

// sharedSample reverses the input through arrays written and read at each pair of widths.
func sharedSample(elem ir.Type) *sample {
	const n = 128
	s, b, out, in := begin("shared_"+elem.String(), elem, finite(n*elem.Size()), 9*n*elem.Size())
	for i, written := range laneCounts {
		for j, read := range laneCounts {
			array := b.Shared(elem, n+1)
			b.For(b.LocalID().Mul(written), n, threads*written, func(at ir.Value) { array.StoreVec(at, in.LoadVec(at, written)...) })
			b.Barrier()
			b.For(b.LocalID().Mul(read), n, threads*read, func(at ir.Value) {
				out.StoreVec(at.Add((3*i+j)*n), array.LoadVec(b.U32(n-read).Sub(at), read)...)
			})
		}
	}
	return s
}

func sharedByWideIndex() *sample {
	s, b, out, in := begin("shared_wide_index", ir.U32, noise(4*threads), 4*threads)
	array, i := b.Shared(ir.U32, threads), b.LocalID().Convert(ir.I64)
	array.Store(i, in.Load(i))
	b.Barrier()
	out.Store(i, array.Load(i.Xor(threads-1)))
	return s
}

// throughGlobal passes values between invocations by global memory and a barrier.
func throughGlobal() *sample {
	s, b, out, in := begin("global_barrier", ir.U32, noise(4*threads), 4*threads)
	i := b.LocalID()
	out.Store(i, in.Load(i))
	b.For(1, 4, 1, func(round ir.Value) {
		b.Barrier()
		neighbour := out.Load(i.Add(round.Mul(37)).Rem(threads))
		b.Barrier()
		out.Store(i, neighbour.Add(i))
	})
	return s
}

// atomicSample applies each update in global and in shared memory, such that the order does not matter.
func atomicSample(t ir.Type) *sample {
	const cells = 8
	s, b, out, in := begin("atomic_"+t.String(), t, noise(4*threads), 4*2*cells)
	i, array := b.LocalID(), b.Shared(t, cells)
	b.If(i.Lt(cells), func() { array.Store(i, 0) })
	b.Barrier()
	x, bit := in.Load(i), b.Const(t, 1).Shl(i.Rem(29))
	for _, p := range []ir.Ptr{out, array} {
		p.AtomicAdd(0, x)
		p.AtomicOr(1, bit)
		p.AtomicMax(2, x)
		p.AtomicAdd(4, p.AtomicAdd(3, 1)) // The old values are 0 to threads - 1.
		p.AtomicOr(5, x)
		b.Barrier()
		b.If(i.Lt(5), func() { p.AtomicAnd(5, bit.Not()) })

		seen := b.Var(p.AtomicLoad(6))
		b.Loop(func() {
			expected := seen.Get()
			seen.Set(p.AtomicCompareExchange(6, expected, expected.Xor(x)))
			b.If(seen.Get().Eq(expected), b.Break)
		})
	}
	b.Barrier()
	b.If(i.Lt(cells), func() { out.Store(i.Add(cells), array.Load(i)) })
	return s
}

// atomicFloats adds whole numbers, whose sums are exact in any order.
func atomicFloats() *sample {
	s, b, out, _ := begin("atomic_f32", ir.F32, noise(4), 4*4)
	s.groups[0] = 3
	out.AtomicAdd(b.LocalID().Rem(3), b.GlobalID().Convert(ir.F32))
	return s
}
