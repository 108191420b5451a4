package ir

// SetSubgroupSize fixes the number of lanes in a subgroup: a power of two that
// divides the workgroup size. It comes before any other subgroup method.
func (b *Builder) SetSubgroupSize(lanes int) {
	switch {
	case !isSubgroupSize(lanes, b.workgroupSize):
		b.fail("subgroup size %d must be a power of two that divides the workgroup size %d", lanes, b.workgroupSize)
	case b.subgroupSize != 0 && b.subgroupSize != lanes:
		b.fail("the subgroup size is already %d; a kernel has only one", b.subgroupSize)
	default:
		b.subgroupSize = lanes
	}
}

func isSubgroupSize(lanes, workgroupSize int) bool {
	return lanes > 0 && lanes&(lanes-1) == 0 && workgroupSize%lanes == 0
}

// SubgroupSize returns what SetSubgroupSize set, or 0.
func (b *Builder) SubgroupSize() int { return b.subgroupSize }

// lanes returns the subgroup size, and fails if there is none.
func (b *Builder) lanes() int {
	if b == nil || b.subgroupSize == 0 {
		b.fail("the subgroup size is unknown; call SetSubgroupSize first")
		return 1
	}
	return b.subgroupSize
}

// SubgroupID returns the subgroup's index in its workgroup, a U32.
func (b *Builder) SubgroupID() Value { return b.LocalID().Div(b.lanes()) }

// Lane returns the invocation's index in its subgroup, a U32.
func (b *Builder) Lane() Value { return b.LocalID().Rem(b.lanes()) }

// Broadcast returns x as the given lane holds it; each lane may name another.
// As with every subgroup operation, all the lanes must reach it together.
func (x Value) Broadcast(lane Operand) Value {
	b := x.builder()
	b.lanes()
	source := b.count(lane)
	return x.byWords(func(word Value) Value { return b.result(OpShuffle, 0, word.Type(), word, source) })
}

// ShuffleXor returns x as the lane (own lane ^ mask) holds it.
func (x Value) ShuffleXor(mask int) Value {
	b := x.builder()
	if lanes := b.lanes(); mask < 0 || mask >= lanes {
		return b.fail("ShuffleXor mask %d reaches outside a subgroup of %d lanes", mask, lanes)
	}
	return x.byWords(func(word Value) Value { return b.result(OpShuffleXor, uint64(mask), word.Type(), word) })
}

// byWords moves a scalar of any type with a move for 32-bit words.
func (x Value) byWords(move func(Value) Value) Value {
	switch t := x.Type(); t {
	case Bool:
		return move(x.Convert(U32)).Ne(0)
	case I64, U64, F64:
		bits := x.Bitcast(U64)
		low, high := move(bits.Convert(U32)), move(bits.Shr(32).Convert(U32))
		return high.Convert(U64).Shl(32).Or(low.Convert(U64)).Bitcast(t)
	}
	return move(x)
}

// SubgroupReduce combines x over the subgroup in a butterfly. Every lane gets
// the same result if combine is commutative.
func (x Value) SubgroupReduce(combine func(x, y Value) Value) Value {
	if combine == nil {
		return x.builder().fail("SubgroupReduce has a nil function")
	}
	for mask := x.builder().lanes() / 2; mask > 0; mask /= 2 {
		x = combine(x, x.ShuffleXor(mask))
	}
	return x
}

// SubgroupAdd gives every lane the sum of x over its subgroup.
func (x Value) SubgroupAdd() Value {
	if b := x.builder(); b.lanes() > 1 && x.Type().Size() == 4 {
		return b.result(OpSubgroupAdd, 0, x.Type(), x)
	}
	return x.SubgroupReduce(func(x, y Value) Value { return x.Add(y) })
}

// SubgroupMin gives every lane the least x of its subgroup, or NaN if any is NaN.
func (x Value) SubgroupMin() Value {
	return x.SubgroupReduce(func(x, y Value) Value { return x.Min(y) })
}

// SubgroupMax gives every lane the greatest x of its subgroup, or NaN if any is NaN.
func (x Value) SubgroupMax() Value {
	return x.SubgroupReduce(func(x, y Value) Value { return x.Max(y) })
}
