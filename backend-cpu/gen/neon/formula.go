package main

import "slices"

// A formula is straight code on lanes of 32 bits, whose registers are chosen once it is complete.
type formula struct {
	*file
	steps []*step
}

// A step makes one value.
type step struct {
	operands []*step
	// overwrites says that the instruction's destination starts as the first operand.
	overwrites bool
	emit       func(d vector, operands []vector)
	home       vector
	uses       int
}

// A value is a *step, or a constant: an int or a float64 for an F32, the bits of a lane as a uint32, or a [4]uint32.
type value any

// firstTemporary is the first of the registers that a formula may change.
const firstTemporary vector = 12

// evaluate emits a function of x, and returns the register that holds the result.
func (f *file) evaluate(function func(*formula, *step) *step, x vector) vector {
	m := &formula{file: f}
	result := function(m, &step{home: x, uses: 1}) // The extra use keeps x as it is.
	var free []vector
	for v := firstTemporary; v < 32; v++ {
		free = append(free, v)
	}
	for _, s := range m.steps {
		var operands, dead []vector
		for _, o := range s.operands {
			if operands, o.uses = append(operands, o.home), o.uses-1; o.uses == 0 {
				dead = append(dead, o.home)
			}
		}
		if s.overwrites && slices.Contains(dead, operands[0]) {
			s.home = operands[0]
			dead = slices.DeleteFunc(dead, func(v vector) bool { return v == s.home })
		} else if s.home, free = free[0], free[1:]; s.overwrites {
			f.move(s.home, operands[0])
		}
		if s.overwrites {
			operands = operands[1:]
		}
		s.emit(s.home, operands)
		free = append(free, dead...)
	}
	return result.home
}

func (m *formula) add(overwrites bool, emit func(vector, []vector), operands ...value) *step {
	s := &step{overwrites: overwrites, emit: emit}
	for _, v := range operands {
		o := m.in(v)
		s.operands, o.uses = append(s.operands, o), o.uses+1
	}
	m.steps = append(m.steps, s)
	return s
}

// in loads a constant anew each time. That costs no more than the copy which a multiply-add would need of it.
func (m *formula) in(v value) *step {
	var words [4]uint32
	switch v := v.(type) {
	case *step:
		return v
	case int:
		words = singles(float64(v))
	case float64:
		words = singles(v)
	case uint32:
		words = repeated(v)
	default:
		words = v.([4]uint32)
	}
	return m.add(false, func(d vector, _ []vector) { m.load(16, d, m.constant(words)) })
}

// do applies an instruction of [file.op] to lanes of 32 bits, or a logical one.
func (m *formula) do(name string, operands ...value) *step {
	n := 4
	if slices.Contains([]string{"and", "orr", "bsl"}, name) {
		n = 1
	}
	overwrites := slices.Contains([]string{"fmla", "fmls", "bsl"}, name)
	return m.add(overwrites, func(d vector, from []vector) { m.op(name, n, slices.Insert(from, 0, d)...) }, operands...)
}

// fma is x·y + z, and fnma is z - x·y.
func (m *formula) fma(x, y, z value) *step  { return m.do("fmla", z, x, y) }
func (m *formula) fnma(x, y, z value) *step { return m.do("fmls", z, x, y) }

func (m *formula) shifted(name string, x value, count int) *step {
	return m.add(false, func(d vector, from []vector) { m.shift(name, 4, d, from[0], count) }, x)
}

func (m *formula) by(form form, operands ...value) *step {
	return m.add(false, func(d vector, from []vector) { m.emit(form, slices.Insert(from, 0, d)...) }, operands...)
}
