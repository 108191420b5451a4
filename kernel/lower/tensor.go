package lower

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/block"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A tensor is an operand inside a kernel. Offsets count elements from its first.
// A quantized one can only be read, and gives the bits of F32s.
type tensor struct {
	k     *kernel
	dtype driver.DType
	words ir.Ptr
	// skew is how many elements lie before the first in its word, for a dtype
	// that the device cannot address singly. For blocks, it counts pairs of bytes.
	skew ir.Value
	// collides says that invocations may store to one element, and one must land whole.
	collides bool
}

func (k *kernel) input(name string, o *driver.Operand) tensor  { return k.tensor(name, o, false) }
func (k *kernel) output(name string, o *driver.Operand) tensor { return k.tensor(name, o, true) }

func (k *kernel) tensor(name string, o *driver.Operand, written bool) tensor {
	l, t := k.l, tensor{k: k, dtype: o.DType}
	offset, skew, packed := o.DType.Bytes(o.Offset), 0, l.isPacked(o.DType)
	skewed := packed || block.Straddles(o.DType)
	if skewed {
		offset, skew = offset&^3, offset&3/min(o.DType.Size(), 2)
	}
	if _, ok := o.Buffer.(scratchBuffer); ok {
		l.args = append(l.args, Arg{Source: FromScratch, Bits: uint64(offset)})
	} else {
		l.args = append(l.args, Arg{Source: FromBuffer, Buffer: o.Buffer, Bits: uint64(offset)})
	}
	switch {
	case !k.isNew():
	case written || packed && l.contended: // An atomic load counts as a write.
		t.words = k.Output(name, ir.U32)
	default:
		t.words = k.Input(name, ir.U32)
	}
	if skewed {
		t.skew = k.size("skew", skew)
	}
	return t
}

// load returns the values of r in the type that they are computed in, with
// zeros for those that do not exist.
func (t tensor) load(r run) []ir.Value {
	return each(t.loadBits(r), func(b element.Bits) ir.Value { return b.Decode(t.dtype) })
}

// store rounds values to t's dtype and writes those of r that exist.
func (t tensor) store(r run, values []ir.Value) {
	t.storeBits(r, each(values, func(x ir.Value) element.Bits { return element.Encode(t.dtype, x) }))
}

func (t tensor) loadBits(r run) []element.Bits {
	k := t.k
	zero := element.Zero(k.Builder, t.dtype)
	// ifExists loads n elements from the i-th on, if the i-th exists.
	ifExists := func(i, n int, load func() []element.Bits) []ir.Value {
		return k.either(r.count.Gt(i),
			func() []ir.Value { return slices.Concat(load()...) },
			func() []ir.Value { return slices.Repeat(zero, n) })
	}
	singly := func(n int) (words []ir.Value) {
		for i := range n {
			words = append(words, ifExists(i, 1, func() []element.Bits { return []element.Bits{t.loadOne(r.offset(i))} })...)
		}
		return words
	}
	whole := func() []element.Bits { return t.loadVector(r.at, r.width) }

	var words []ir.Value
	switch {
	case r.access == strided || r.width == 1:
		words = singly(r.width)
	case r.access == repeated:
		words = singly(1)
		for i := 1; i < r.width; i++ {
			words = append(words, each(words[:len(zero)], func(word ir.Value) ir.Value { return r.count.Gt(i).Select(word, 0) })...)
		}
	case r.access == vector:
		words = ifExists(0, r.width, whole)
	default:
		words = k.either(r.count.Ge(r.width),
			func() []ir.Value { return slices.Concat(whole()...) },
			func() []ir.Value { return append(singly(r.width-1), zero...) })
	}
	return slices.Collect(slices.Chunk(element.Bits(words), len(zero)))
}

func (t tensor) storeBits(r run, elements []element.Bits) {
	k := t.k
	singly := func(n int) {
		for i, b := range elements[:n] {
			k.If(r.count.Gt(i), func() { t.storeOne(r.offset(i), b) })
		}
	}
	whole := func() { t.storeVector(r.at, elements) }
	switch {
	case !r.access.isVector() || r.width == 1:
		singly(r.width)
	case r.access == vector:
		k.If(r.count.Gt(0), whole)
	default:
		k.IfElse(r.count.Ge(r.width), whole, func() { singly(r.width - 1) })
	}
}

func (t tensor) blocks() block.Tensor {
	return block.Tensor{DType: t.dtype, Words: t.words, Skew: t.skew}
}

// loadVector reads n aligned elements, which fill whole words, 128 bits at a time.
func (t tensor) loadVector(at ir.Value, n int) []element.Bits {
	if t.dtype.IsQuantized() {
		return each(t.blocks().Load(at, n), element.Split)
	}
	count := t.dtype.Bytes(n) / 4
	var words []ir.Value
	for len(words) < count {
		words = append(words, t.words.LoadVec(t.word(at).Add(len(words)), min(count, 4))...)
	}
	return element.Unpack(t.dtype, words)
}

func (t tensor) storeVector(at ir.Value, elements []element.Bits) {
	words := element.Pack(t.dtype, elements)
	for i := 0; i < len(words); i += 4 {
		t.storeWords(t.word(at).Add(i), words[i:min(i+4, len(words))])
	}
}

func (t tensor) storeWords(word ir.Value, words []ir.Value) {
	if t.collides && t.dtype.Size() == 8 && t.k.l.caps.I64 {
		// As words, the halves of an element could come from different stores.
		whole := each(element.Unpack(t.dtype, words), func(b element.Bits) ir.Value { return b.Join(ir.U64) })
		t.write(t.words.As(ir.U64), word.Div(2), whole)
		return
	}
	t.write(t.words, word, words)
}

func (t tensor) write(p ir.Ptr, i ir.Value, lanes []ir.Value) {
	if t.collides {
		p.StoreColliding(i, lanes...)
	} else {
		p.StoreVec(i, lanes...)
	}
}

// word returns the index of the first word of the element at an offset.
func (t tensor) word(at ir.Value) ir.Value {
	if size := t.dtype.Size(); size < 4 {
		return at.Div(4 / size)
	}
	return at.Mul(t.dtype.Size() / 4)
}

// field locates a packed element: its word, and its bits in that.
func (t tensor) field(at ir.Value) (word, shift, mask ir.Value) {
	size := t.dtype.Size()
	at = at.Add(t.skew)
	shift = at.Convert(ir.U32).Rem(4 / size).Mul(8 * size)
	return t.word(at), shift, t.k.U32(1<<(8*size) - 1).Shl(shift)
}

func (t tensor) narrowPointer() ir.Ptr {
	if t.dtype.Size() == 1 {
		return t.words.As(ir.U8)
	}
	return t.words.As(ir.U16)
}

func (t tensor) loadOne(at ir.Value) element.Bits {
	switch size := t.dtype.Size(); {
	case t.dtype.IsQuantized():
		return element.Split(t.blocks().LoadOne(at))
	case size >= 4:
		return t.words.LoadVec(t.word(at), size/4)
	case !t.k.l.isPacked(t.dtype):
		return element.Bits{t.narrowPointer().Load(at)}
	}
	word, shift, mask := t.field(at)
	if t.k.l.contended {
		return element.Bits{t.words.AtomicLoad(word).And(mask).Shr(shift)}
	}
	return element.Bits{t.words.Load(word).And(mask).Shr(shift)}
}

func (t tensor) storeOne(at ir.Value, b element.Bits) {
	switch {
	case t.dtype.Size() >= 4:
		t.storeWords(t.word(at), b)
	case !t.k.l.isPacked(t.dtype):
		t.write(t.narrowPointer(), at, b)
	case t.collides:
		word, shift, mask := t.field(at)
		seen := t.k.Var(t.words.AtomicLoad(word))
		t.k.Loop(func() {
			old := seen.Get()
			seen.Set(t.words.AtomicCompareExchange(word, old, old.And(mask.Not()).Or(b[0].Shl(shift))))
			t.k.If(old.Eq(seen), t.k.Break)
		})
	default:
		// Other invocations own the rest of the word.
		word, shift, mask := t.field(at)
		t.words.AtomicAnd(word, mask.Not())
		t.words.AtomicOr(word, b[0].Shl(shift))
	}
}
