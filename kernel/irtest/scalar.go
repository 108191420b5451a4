package irtest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// An operation is a scalar operation on operands of one type.
type operation struct {
	op    ir.Op
	build func(x, y, z ir.Value) ir.Value
}

func unary(op ir.Op, f func(ir.Value) ir.Value) operation {
	return operation{op, func(x, _, _ ir.Value) ir.Value { return f(x) }}
}

func dyadic(op ir.Op, f func(ir.Value, ir.Operand) ir.Value) operation {
	return operation{op, func(x, y, _ ir.Value) ir.Value { return f(x, y) }}
}

func operationsOn(t ir.Type, types []ir.Type) []operation {
	type V = ir.Value
	var ops []operation
	if !t.IsFloat() {
		ops = append(ops, dyadic(ir.OpAnd, V.And), dyadic(ir.OpOr, V.Or), dyadic(ir.OpXor, V.Xor), unary(ir.OpNot, V.Not))
	}
	if t == ir.Bool {
		return append(ops, operation{ir.OpSelect, func(x, y, z V) V { return x.Select(y, z) }})
	}
	ops = append(ops,
		dyadic(ir.OpAdd, V.Add), dyadic(ir.OpSub, V.Sub), dyadic(ir.OpMul, V.Mul), dyadic(ir.OpDiv, V.Div),
		dyadic(ir.OpMin, V.MinNum), dyadic(ir.OpMax, V.MaxNum),
		dyadic(ir.OpEq, V.Eq), dyadic(ir.OpNe, V.Ne), dyadic(ir.OpLt, V.Lt), dyadic(ir.OpLe, V.Le),
		// A compiler that assumes there is no NaN turns these into constants and into min.
		unary(ir.OpNe, V.IsNaN), operation{ir.OpSelect, func(x, y, _ V) V { return x.Lt(y).Select(x, y) }})
	if t.IsFloat() {
		ops = append(ops,
			unary(ir.OpNeg, V.Neg), unary(ir.OpAbs, V.Abs), unary(ir.OpSqrt, V.Sqrt),
			unary(ir.OpFloor, V.Floor), unary(ir.OpTrunc, V.Trunc), unary(ir.OpRoundEven, V.RoundEven),
			operation{ir.OpFMA, func(x, y, z V) V { return x.FMA(y, z) }},
			// These change if they are contracted or reassociated.
			operation{ir.OpMul, func(x, y, z V) V { return x.Mul(y).Add(z) }},
			operation{ir.OpAdd, func(x, y, _ V) V { return x.Add(y).Sub(x) }})
		// A compiler that takes 0 and -0 for one constant turns these into conversions of the condition.
		negativeZero := math.Copysign(0, -1)
		for _, pair := range [][2]float64{{1, 0}, {1, negativeZero}, {-1, 0}, {-1, negativeZero}, {0, negativeZero}} {
			for first := range pair {
				ops = append(ops, operation{ir.OpSelect, func(x, y, _ V) V {
					return x.Lt(y).Select(x.Builder().Const(t, pair[first]), pair[1-first])
				}})
			}
		}
	} else {
		ops = append(ops,
			operation{ir.OpShl, func(x, y, _ V) V { return x.Shl(y.Convert(ir.U32).And(8*t.Size() - 1)) }},
			operation{ir.OpShr, func(x, y, _ V) V { return x.Shr(y.Convert(ir.U32).And(8*t.Size() - 1)) }})
	}
	switch t {
	case ir.F32:
		ops = append(ops, unary(ir.OpExp2, V.Exp2), unary(ir.OpLog2, V.Log2))
	case ir.U32, ir.U64:
		ops = append(ops, dyadic(ir.OpRem, V.Rem), dyadic(ir.OpMulHi, V.MulHi))
	}
	for _, to := range types {
		if to != t && to != ir.Bool {
			ops = append(ops, unary(ir.OpConvert, func(x V) V { return x.Convert(to) }))
			if to.Size() == t.Size() {
				ops = append(ops, unary(ir.OpBitcast, func(x V) V { return x.Bitcast(to) }))
			}
		}
	}
	return ops
}

func scalarSamples(caps driver.Capabilities) []*sample {
	types := []ir.Type{ir.Bool, ir.I32, ir.U32, ir.F32}
	if caps.I64 {
		types = append(types, ir.I64, ir.U64)
	}
	if caps.F64 {
		types = append(types, ir.F64)
	}
	all := []*sample{widenHalves(), narrowToHalves()}
	for _, t := range types {
		all = append(all, scalarSample(t, operationsOn(t, types)))
	}
	return all
}

// scalarSample applies each operation to its own rows of operands. Every operand
// and result has a slot of 8 bytes, whatever its type.
func scalarSample(t ir.Type, ops []operation) *sample {
	const rows = 8 * threads
	s, b, out, in := begin("scalar_"+t.String(), ir.U32, nil, 8*rows*len(ops))
	s.groups[0] = rows / threads
	results, operands := make([]ir.Type, len(ops)), make([][][3]uint64, len(ops))
	for k, o := range ops {
		row := b.GlobalID().Add(k * rows)
		var args [3]ir.Value
		for i := range args {
			if slot := in.Offset(row.Mul(6).Add(2 * i)); t == ir.Bool {
				args[i] = slot.Load(0).Ne(0)
			} else {
				args[i] = slot.As(t).Load(0)
			}
		}
		result := o.build(args[0], args[1], args[2])
		if results[k] = result.Type(); results[k] == ir.Bool {
			result = result.Convert(ir.U32)
		}
		out.Offset(row.Mul(2)).As(result.Type()).Store(0, result)

		operands[k] = operandRows(o.op, results[k], t, rows)
		s.in, _ = binary.Append(s.in, binary.LittleEndian, operands[k])
	}
	s.compare = func(got, want []byte) error {
		var wrong []error
		for k, o := range ops {
			for i, x := range operands[k] {
				g, w := binary.LittleEndian.Uint64(got[8*(k*rows+i):]), binary.LittleEndian.Uint64(want[8*(k*rows+i):])
				if to := results[k]; !agrees(o.op, to, x, g, w) {
					wrong = append(wrong, fmt.Errorf("operation %d, %v to %v of %s, %s, %s, is %s, want %s",
						k, o.op, to, t.Format(x[0]), t.Format(x[1]), t.Format(x[2]), to.Format(g), to.Format(w)))
					break
				}
			}
		}
		return errors.Join(wrong...)
	}
	return s
}

// operandRows returns every pair of edge values for which op is defined, and then noise.
func operandRows(op ir.Op, to, from ir.Type, n int) [][3]uint64 {
	edges, random := edgeValues(from), noise(64*n)
	draw := func() uint64 {
		x := binary.LittleEndian.Uint64(random)
		random = append(random[8:], random[:8]...)
		switch {
		case from == ir.Bool:
			return x & 1
		case from.IsFloat(): // From -128 to 128, and smaller by up to 2¹⁵.
			return fromFloat(from, math.Ldexp(float64(int64(x)), -56-int(x&15)))
		}
		return x >> (64 - 8*from.Size()) >> (x & 1 * (x >> 1 & 31))
	}
	var rows [][3]uint64
	for i := 0; len(rows) < n; i++ {
		row := [3]uint64{draw(), draw(), draw()}
		if i < len(edges)*len(edges) {
			row[0], row[1] = edges[i/len(edges)], edges[i%len(edges)]
		}
		if op == ir.OpDiv || op == ir.OpRem || op == ir.OpConvert {
			if _, defined := ir.Eval(op, to, from, row[0], row[1], row[2]); !defined {
				continue
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// edgeValues leaves out subnormals, which a device may flush.
func edgeValues(t ir.Type) []uint64 {
	if t == ir.Bool {
		return []uint64{0, 1}
	}
	var edges []uint64
	if t.IsFloat() {
		for _, x := range []float64{0, 0.25, 0.5, 1, 1.5, 2.5, 0x1p23 - 0.5, 0x1p31, 0x1p32 - 256, 0x1p63, 1e-30, math.MaxFloat32, math.Inf(1)} {
			edges = append(edges, fromFloat(t, x), fromFloat(t, -x))
		}
		return append(edges, fromFloat(t, math.NaN()))
	}
	mask := ^uint64(0) >> (64 - 8*t.Size())
	// 2²⁴ + 1 and the like are ties when they become floats, and 2⁶² + 2³⁸ + 1 looks like one after a first rounding.
	for _, x := range []uint64{0, 1, 2, 7, 1<<24 + 1, 1<<24 + 3, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1<<53 + 1, 1<<62 + 1<<38 + 1, 1<<63 - 1, 1 << 63} {
		edges = append(edges, x&mask, -x&mask)
	}
	return edges
}

// agrees reports whether got is a result that the IR allows where the interpreter gives want.
func agrees(op ir.Op, t ir.Type, operands [3]uint64, got, want uint64) bool {
	if got == want || !t.IsFloat() || op == ir.OpBitcast {
		return got == want
	}
	g, w, x, y := toFloat(t, got), toFloat(t, want), toFloat(t, operands[0]), toFloat(t, operands[1])
	smallest, precision := 0x1p-126, 24
	if t == ir.F64 {
		smallest, precision = 0x1p-1022, 53
	}
	_, exponent := math.Frexp(w)
	// The interpreter's own rounding adds half a unit.
	within := func(units float64) bool { return w != 0 && math.Abs(g-w) <= math.Ldexp(units+0.5, exponent-precision) }
	switch {
	case math.IsNaN(w) && math.IsNaN(g), g == 0 && w != 0 && math.Abs(w) < smallest:
		return true
	case op == ir.OpFMA:
		product, _ := ir.Eval(ir.OpMul, t, t, operands[0], operands[1], 0)
		twiceRounded, _ := ir.Eval(ir.OpAdd, t, t, product, operands[2], 0)
		return got == twiceRounded
	case op == ir.OpMin, op == ir.OpMax:
		return x == 0 && y == 0 && g == 0
	case op == ir.OpDiv:
		return within(2.5)
	case op == ir.OpSqrt:
		return within(3)
	case op == ir.OpExp2:
		return within(3 + 2*math.Abs(x))
	case op == ir.OpLog2:
		return within(3) || 0.5 <= x && x <= 2 && math.Abs(g-w) <= 0x1p-21
	}
	return false
}

func toFloat(t ir.Type, bits uint64) float64 {
	if t == ir.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func fromFloat(t ir.Type, x float64) uint64 {
	if t == ir.F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// widenHalves converts every binary16, with noise in the half that must be ignored.
func widenHalves() *sample {
	s, b, out, in := begin("from_f16", ir.U32, noise(4), 4<<16)
	s.groups[0] = 1 << 16 / threads
	wide := in.Load(0).Shl(16).Or(b.GlobalID()).FromF16()
	out.Store(b.GlobalID(), wide.IsNaN().Select(1, wide.Bitcast(ir.U32)))
	return s
}

// narrowToHalves converts every F32 that has 10 bits of fraction, and so every
// normal binary16, and what lies at and on both sides of the tie above each.
func narrowToHalves() *sample {
	s, b, out, in := begin("to_f16", ir.U32, nil, 16<<19)
	s.in, _ = binary.Append(nil, binary.LittleEndian, []uint32{0, 0xfff, 0x1000, 0x1001})
	s.groups[0] = 1 << 19 / threads
	halves := in.LoadVec(0, 4)
	for i, low := range halves {
		half := b.GlobalID().Shl(13).Or(low).Bitcast(ir.F32).ToF16()
		isNaN := half.And(0x7fff).Gt(0x7c00)
		halves[i] = isNaN.Select(half.Or(0xffff), half)
	}
	out.StoreVec(b.GlobalID().Mul(4), halves...)
	return s
}
