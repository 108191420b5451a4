package ir

import "slices"

// A Ptr addresses elements of global memory or of a shared array. An index is
// an integer Operand of any type; a Go number is taken as an I32.
type Ptr struct {
	base Value
	// Logical SPIR-V has no arithmetic on shared pointers, so their offset is
	// kept aside, as a U32, and added to each index.
	offset Value
}

// maxSharedElements keeps sizes in bytes far from overflow; no device comes near it.
const maxSharedElements = 1 << 24

// Shared declares an array of n 32- or 64-bit elements for each workgroup.
func (b *Builder) Shared(elem Type, n int) Ptr {
	if !elem.isNumber() || n < 1 || n > maxSharedElements {
		return Ptr{base: b.fail("a shared array cannot be %d × %v; it holds 1 to %d numbers of 32 or 64 bits", n, elem, maxSharedElements)}
	}
	// Not interned: two arrays of one shape are still two arrays.
	array := &node{key: key{op: OpShared, typ: elem | sharedBit, imm: uint64(n)}, b: b}
	return Ptr{base: Value{array}, offset: b.U32(0)}
}

// Elem returns the type of the elements in memory.
func (p Ptr) Elem() Type { return p.base.Type().Elem() }

func (p Ptr) index(i Operand) Value {
	b := p.base.builder()
	if p.base.Type().IsShared() {
		return p.offset.Add(b.count(i))
	}
	return b.operand(I32, i)
}

// Offset returns p advanced by i elements.
func (p Ptr) Offset(i Operand) Ptr {
	if p.base.Type().IsShared() {
		return Ptr{p.base, p.index(i)}
	}
	return Ptr{base: p.base.builder().pure(OpOffset, p.base.Type(), p.base, p.index(i))}
}

// As returns the global pointer p with another element type.
func (p Ptr) As(elem Type) Ptr {
	b := p.base.builder()
	switch {
	case !elem.isElement():
		return Ptr{base: b.fail("a pointer cannot point to %v; use a number type", elem)}
	case elem == p.Elem():
		return p
	}
	return Ptr{base: b.pure(OpReinterpret, p.base.Type()&^elemMask|elem, p.base)}
}

// Load returns p[i].
func (p Ptr) Load(i Operand) Value { return p.LoadVec(i, 1)[0] }

// LoadVec returns p[i] to p[i+lanes-1] from one access of 1, 2 or 4 lanes.
// The address must be a multiple of their total size, or of 16 if that is less.
func (p Ptr) LoadVec(i Operand, lanes int) []Value {
	b := p.base.builder()
	if !isLaneCount(lanes) {
		b.fail("a load has 1, 2 or 4 lanes, not %d", lanes)
		// The caller will index the result before it comes to Build.
		return make([]Value, min(max(lanes, 1), 1024))
	}
	_, values := b.effect(OpLoad, 0, slices.Repeat([]Type{p.Elem().Loaded()}, lanes), p.base, p.index(i))
	return values
}

// Store sets p[i] to x. An 8- or 16-bit element takes the low bits of an I32 or U32.
func (p Ptr) Store(i, x Operand) {
	if p.base.n == nil {
		builderOf(i, x).owns(p.base)
		return
	}
	p.StoreVec(i, p.element(x))
}

// StoreVec sets p[i] and the elements after it to 1, 2 or 4 lanes, in one
// access aligned as for LoadVec.
func (p Ptr) StoreVec(i Operand, lanes ...Value) { p.store(0, i, lanes) }

// StoreColliding is StoreVec for elements to which other invocations may store
// in the same way, as in a scatter with repeated indices. Each element gets one
// of the values, and the interpreter reports no race between them.
func (p Ptr) StoreColliding(i Operand, lanes ...Value) { p.store(1, i, lanes) }

func (p Ptr) store(mayCollide uint64, i Operand, lanes []Value) {
	b, args := builderOf(p.base, i), []Value{p.base, p.index(i)}
	for _, x := range lanes {
		b, args = builderOf(p.base, i, x), append(args, p.element(x))
	}
	b.effect(OpStore, mayCollide, nil, args...)
}

func (p Ptr) element(x Operand) Value {
	t := p.Elem().Loaded()
	v := p.base.builder().operand(t, x)
	if t != p.Elem() && (v.Type() == I32 || v.Type() == U32) {
		return v.Bitcast(t)
	}
	return v
}

// AtomicAdd adds x to the I32, U32 or global F32 p[i] and returns its old value.
func (p Ptr) AtomicAdd(i, x Operand) Value { return p.atomic(OpAtomicAdd, i, x) }

// AtomicAnd sets the I32 or U32 p[i] to p[i] & x and returns its old value.
func (p Ptr) AtomicAnd(i, x Operand) Value { return p.atomic(OpAtomicAnd, i, x) }

// AtomicOr sets the I32 or U32 p[i] to p[i] | x and returns its old value.
func (p Ptr) AtomicOr(i, x Operand) Value { return p.atomic(OpAtomicOr, i, x) }

// AtomicMax raises the I32 or U32 p[i] to at least x and returns its old value.
func (p Ptr) AtomicMax(i, x Operand) Value { return p.atomic(OpAtomicMax, i, x) }

// AtomicLoad returns the I32 or U32 p[i] while others may update it atomically.
func (p Ptr) AtomicLoad(i Operand) Value { return p.AtomicOr(i, 0) }

// AtomicCompareExchange sets the I32 or U32 p[i] to x if it equals expected,
// and returns its old value either way.
func (p Ptr) AtomicCompareExchange(i, expected, x Operand) Value {
	return p.atomic(OpAtomicCompareExchange, i, expected, x)
}

func (p Ptr) atomic(op Op, i Operand, operands ...Operand) Value {
	args := []Value{p.base, p.index(i)}
	for _, x := range operands {
		args = append(args, p.element(x))
	}
	return builderOf(p.base, i, operands[0]).result(op, 0, p.Elem(), args...)
}

func isLaneCount(n int) bool { return n == 1 || n == 2 || n == 4 }
