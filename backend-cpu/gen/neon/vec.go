package main

import "fmt"

const kernelSignature = "(dst, x, y, z pointer, n int, scalars Scalars)"

func vecKernels(f *file) {
	for _, name := range []string{"add", "sub", "mul", "div", "max", "min"} {
		binaryKernel(f, name)
	}
	for _, name := range []string{"neg", "abs", "sqrt"} {
		unaryKernel(f, name, f32, f32, func(m *formula, x *step) *step { return m.do("f"+name, x) })
	}
	unaryKernel(f, "exp", f32, f32, (*formula).exp)
	unaryKernel(f, "tanh", f32, f32, (*formula).tanh)
	unaryKernel(f, "erf", f32, f32, (*formula).erf)
	unaryKernel(f, "toF16", f32, f16, func(m *formula, x *step) *step { return m.by(toHalves, x) })
	unaryKernel(f, "toBF16", f32, bf16, (*formula).toBF16)
	for _, e := range []element{f16, bf16} {
		unaryKernel(f, "from"+e.name, e, f32, func(_ *formula, x *step) *step { return x })
	}
	folds(f)
	normalize(f)
}

// A turn is some elements of a sweep: a vector of four, or one in the first lane.
type turn struct {
	*file
	slot     vector // Which of a loop's vectors it is.
	elements int
}

// sweep runs body over n elements: by so many vectors, by one, and then by single elements.
func (f *file) sweep(n register, vectors int, body func(turn)) {
	if vectors > 1 {
		f.loop(n, 4*vectors, func() {
			for slot := range vector(vectors) {
				body(turn{f, slot, 4})
			}
		})
	}
	f.loop(n, 4, func() { body(turn{f, 0, 4}) })
	f.loop(n, 1, func() { body(turn{f, 0, 1}) })
}

// read and write move the turn's F32s, and pass them.
func (t turn) read(v vector, from register) { t.load(4*t.elements, v, next(from, 4*t.elements)) }
func (t turn) write(v vector, to register)  { t.store(4*t.elements, v, next(to, 4*t.elements)) }

// trim clears the lanes that are not the turn's.
func (t turn) trim(v vector) {
	if t.elements == 1 {
		t.emit(keepFirst, v, v)
	}
}

// An operand is an array, whose step is 1, or one vector of equal lanes, whose step is 0.
type operand struct{ place, step register }

func (t turn) readOperand(v vector, o operand) {
	t.load(4*t.elements, v, at(o.place, 0))
	t.line("ADD %v<<%d, %v", o.step, log2(4*t.elements), o.place)
}

func unaryKernel(f *file, name string, from, to element, function func(*formula, *step) *step) {
	f.function(name+"NEON", kernelSignature, 0, func() {
		dst, x := f.argument("dst"), f.argument("x")
		f.sweep(f.argument("n"), 2, func(t turn) {
			f.load(t.elements*from.size, t.slot, next(x, t.elements*from.size))
			f.widen(from, t.slot)
			f.store(t.elements*to.size, f.evaluate(function, t.slot), next(dst, t.elements*to.size))
		})
	})
}

func binaryKernel(f *file, name string) {
	f.function(name+"NEON", kernelSignature, 32, func() {
		dst, scalars := f.argument("dst"), f.argument("scalars")
		var operands [2]operand
		for i, name := range []string{"x", "y"} {
			o, isScalar := operand{f.argument(name), f.set("$1")}, f.take()
			f.line("AND $%d, %v, %v", 1<<i, scalars, isScalar)
			f.unlessZero(isScalar, func() {
				f.broadcast(4, 0, o.place)
				f.line("MOVD %v, %v", f.local(32-16*i), o.place)
				f.line("MOVD ZR, %v", o.step)
				f.store(16, 0, at(o.place, 0))
			})
			operands[i] = o
		}
		f.sweep(f.argument("n"), 4, func(t turn) {
			t.readOperand(t.slot, operands[0])
			t.readOperand(4+t.slot, operands[1])
			f.op("f"+name, 4, t.slot, t.slot, 4+t.slot)
			t.write(t.slot, dst)
		})
	})
}

// folds writes the kernels that fold a line. Each result has four running vectors.
func folds(f *file) {
	const sums, squares, x, y, parameter vector = 0, 4, 8, 9, 10
	finish := func(name string, first vector, result string) {
		f.op(name, 4, first, first, first+1)
		f.op(name, 4, first+2, first+2, first+3)
		f.op(name, 4, first, first, first+2)
		f.fold(name+"p", 4, first)
		f.line("FMOVS F%d, %s", first, f.slot(result))
	}
	// adding reads x for body, which adds to sums. Lanes past the end of the line are zero.
	adding := func(name, signature string, begin func() (body func(turn))) {
		f.function(name+"NEON", signature, 0, func() {
			for v := range x {
				f.fill(v, 0)
			}
			from, body := f.argument("x_base"), begin()
			f.sweep(f.argument("x_len"), 4, func(t turn) {
				t.read(x, from)
				body(t)
			})
			finish("fadd", sums, "sum")
			if _, both := f.offsets["squares"]; both {
				finish("fadd", squares, "squares")
			}
		})
	}
	adding("sumLine", "(x []float32) (sum float32)", func() func(turn) {
		return func(t turn) { f.op("fadd", 4, sums+t.slot, sums+t.slot, x) }
	})
	adding("dotLine", "(x, y []float32) (sum float32)", func() func(turn) {
		other := f.argument("y_base")
		return func(t turn) {
			t.read(y, other)
			f.op("fmla", 4, sums+t.slot, x, y)
		}
	})
	adding("expSum", "(dst, x []float32, shift float32) (sum float32)", func() func(turn) {
		dst := f.argument("dst_base")
		f.single("shift", parameter)
		return func(t turn) {
			f.op("fsub", 4, x, x, parameter)
			e := f.evaluate((*formula).exp, x)
			t.write(e, dst)
			t.trim(e)
			f.op("fadd", 4, sums+t.slot, sums+t.slot, e)
		}
	})
	adding("moments", "(x []float32, centre float32) (sum, squares float32)", func() func(turn) {
		f.single("centre", parameter)
		return func(t turn) {
			f.op("fsub", 4, x, x, parameter)
			t.trim(x)
			f.op("fadd", 4, sums+t.slot, sums+t.slot, x)
			f.op("fmla", 4, squares+t.slot, x, x)
		}
	})
	for _, name := range []string{"max", "min"} {
		f.function(name+"LineNEON", "(x []float32) (extreme float32)", 0, func() {
			from := f.argument("x_base")
			for v := range squares {
				f.broadcast(4, v, from)
			}
			f.sweep(f.argument("x_len"), 4, func(t turn) {
				if t.read(x, from); t.elements == 1 {
					f.emit(repeatFirst, x, x)
				}
				f.op("f"+name, 4, t.slot, t.slot, x)
			})
			finish("f"+name, 0, "extreme")
		})
	}
}

// normalize writes dst = ((x - centre)·scale + shift)·weight + bias.
func normalize(f *file) {
	f.function("normalizeNEON", "(dst, x, weight, bias []float32, centre, scale, shift float32)", 0, func() {
		const x, y, factor, result, centre, scale, shift vector = 0, 1, 2, 3, 4, 5, 6
		optional := func(name string, neutral [4]uint32) operand {
			o := operand{f.set(fmt.Sprintf("$constants<>+%d(SB)", f.constant(neutral).offset)), f.set("ZR")}
			f.unlessZero(f.argument(name+"_len"), func() {
				f.line("MOVD %s, %v", f.slot(name+"_base"), o.place)
				f.line("MOVD $1, %v", o.step)
			})
			return o
		}
		const minusZero = 1 << 31 // Adding it changes nothing, even a sign.
		dst, from, weight, bias := f.argument("dst_base"), f.argument("x_base"), optional("weight", singles(1)), optional("bias", repeated(minusZero))
		f.single("centre", centre)
		f.single("scale", scale)
		f.single("shift", shift)
		f.sweep(f.argument("x_len"), 2, func(t turn) {
			t.read(x, from)
			t.readOperand(factor, weight)
			t.readOperand(result, bias)
			f.op("fsub", 4, x, x, centre)
			f.move(y, shift)
			f.op("fmla", 4, y, x, scale)
			f.op("fmla", 4, result, y, factor)
			t.write(result, dst)
		})
	})
}
