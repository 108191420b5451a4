package onnx

import (
	"iter"
	"slices"

	"github.com/ingot/ingot/onnx/internal/format"
)

// A block is a graph with its names resolved and its functions inlined, in an order that can run.
type block struct {
	in, out []*symbol
	steps   []*step
}

// A symbol is a value of the model.
type symbol struct {
	id     int
	maker  *step          // Nil for an input or a weight.
	stored *format.Tensor // Until it is loaded.
	weight *weight        // Its value, if that is the same whatever the inputs.

	sequence bool // See [step.givesSequence].

	// These are as of the last [block.prune].
	used    bool
	readers int // Of its elements, and not only of its shape.
}

// A step is a node. It has a call or a custom operator.
type step struct {
	info    NodeInfo
	in, out []*symbol // An input that is left out is nil.
	call    *call
	custom  Operator
	node    Node     // For the custom operator.
	bodies  []*block // Those of an If or a Loop.
	roles   []role   // Of the inputs.

	last []*symbol // The values that nothing needs after this step. A step of a body has none.
}

// is reports whether s, which may be nil, is one of this package's operators.
func (s *step) is(op string) bool { return s != nil && s.call != nil && s.call.node.Op == op }

// input returns nil if input i is left out.
func (s *step) input(i int) *symbol {
	if i >= len(s.in) {
		return nil
	}
	return s.in[i]
}

// needs yields what s and its bodies use, with whether that is for the elements.
func (s *step) needs(yield func(*symbol, bool) bool) {
	for i, v := range s.in {
		if v != nil && !yield(v, s.roles[i] != measured) {
			return
		}
	}
	for _, b := range s.bodies {
		for _, inner := range b.steps {
			for v, read := range inner.needs {
				if !yield(v, read) {
					return
				}
			}
		}
		for _, v := range b.out {
			if !yield(v, true) {
				return
			}
		}
	}
}

// blocks yields b and all those within it, each before its own.
func (b *block) blocks() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		for pending := []*block{b}; len(pending) > 0 && yield(pending[0]); pending = pending[1:] {
			for _, s := range pending[0].steps {
				pending = append(pending, s.bodies...)
			}
		}
	}
}

// prune drops the steps that no output needs, and notes how each symbol is used. It takes all of the model's.
func (b *block) prune(symbols []*symbol) {
	for _, v := range symbols {
		v.used, v.readers = false, 0
	}
	for _, v := range b.out {
		v.used, v.readers = true, v.readers+1
	}
	for i, s := range slices.Backward(b.steps) {
		if s.last = nil; !slices.ContainsFunc(s.out, func(v *symbol) bool { return v.used }) {
			b.steps[i] = nil
			continue
		}
		for _, v := range s.out {
			if !v.used {
				s.last = append(s.last, v)
			}
		}
		for v, read := range s.needs {
			if !v.used {
				v.used, s.last = true, append(s.last, v)
			}
			if read {
				v.readers++
			}
		}
	}
	b.steps = slices.DeleteFunc(b.steps, func(s *step) bool { return s == nil })
}
