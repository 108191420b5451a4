package onnx

import (
	"math"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Only a model can give these their graphs, and it runs them itself.
var controls = family{
	"If":   {since: 1, inputs: "#cond", outputs: maxList, attributes: defaults{"then_branch": aGraph, "else_branch": aGraph}},
	"Loop": {since: 1, inputs: "#M? #cond? v_initial...", outputs: maxList, attributes: defaults{"body": aGraph}},
}

var aGraph = required{(*block)(nil)}

func (c *call) graph(name string) *block { return c.settled[name].(*block) }

// checkBodies returns how the graphs of an If or a Loop do not fit its inputs and outputs.
func (s *step) checkBodies() error {
	in, out, fits := 0, s.node.Outputs, len(s.in) == 1 && s.in[0] != nil
	switch {
	case s.is("Loop"):
		in, out, fits = max(len(s.in), 2), out+1, true
		for _, v := range s.in[min(2, len(s.in)):] {
			fits = fits && v != nil
		}
	case !s.is("If"):
		return nil
	}
	for _, b := range s.bodies {
		// The last outputs of a Loop may be left out.
		fits = fits && len(b.in) == in && (len(b.out) == out || s.is("Loop") && len(b.out) > out) && len(b.out) >= in-1
	}
	if !fits {
		return malformed("its graphs do not fit its %d inputs and %d outputs", len(s.in), s.node.Outputs).Check("export the model again")
	}
	return nil
}

// decide reads the one element of a value, or returns absent if there is none.
// Unless it is known, a trace fails, and the model then runs without one.
func (f *frame) decide(v value, absent int) (n int, err error) {
	x := f.exec
	switch {
	case v.items != nil:
		return 0, errSequence()
	case v.tensor == nil:
		return absent, nil
	case v.tensor.Len() != 1:
		return 0, driver.Errorf(tensor.ErrShape, "a condition, a count or a position is %v", v.tensor.Shape()).Check("it must have one element")
	case v.known:
		x = onHost(&x)
	}
	_, err = under(x, func(s *ops.Scope) list {
		n = read[int](&call{Scope: s, in: list{v.tensor}, names: []string{"cond"}}, 0)
		return nil
	})
	return n, err
}

func (f *frame) branch(s *step) error {
	condition, err := f.decide(f.get(s.in[0]), 0)
	if err != nil {
		return err
	}
	body := s.call.graph("then_branch")
	if condition == 0 {
		body = s.call.graph("else_branch")
	}
	err = f.block(body)
	for i := 0; i < len(s.out) && err == nil; i++ {
		err = f.share(s.out[i], f.get(body.out[i]))
	}
	return err
}

// maxUnrolled is the most turns of a Loop that a trace records.
const maxUnrolled = 1024

// loop runs a body that takes the turn, the condition and the carried values,
// and gives the condition, the carried values and those to be stacked.
func (f *frame) loop(s *step) error {
	body := s.call.graph("body")
	given := append(s.in[:len(s.in):len(s.in)], nil, nil)
	turns, err := f.decide(f.get(given[0]), math.MaxInt)
	if err != nil {
		return err
	}
	state, stacks := make([]value, len(body.in)-1), make([]list, len(body.out)-len(body.in)+1)
	defer func() {
		for i := range state {
			state[i].release()
		}
		for _, stack := range stacks {
			releaseAll(stack)
		}
	}()
	carry := func(from []*symbol) (err error) {
		for i := 0; i < len(state) && err == nil; i++ {
			if state[i].release(); from[i] == nil {
				state[i].known = true
				state[i].tensor, err = tensor.FromSlice([]bool{true})
			} else {
				state[i], err = f.get(from[i]).share()
			}
		}
		return err
	}
	err = carry(given[1:])
	for turn := 0; turn < turns && err == nil; turn++ {
		if given[1] != nil {
			if goOn, err := f.decide(state[0], 1); err != nil {
				return err
			} else if goOn == 0 {
				break
			}
		}
		if err = f.turn(body, turn, state, stacks); err == nil {
			err = carry(body.out)
		}
	}
	for i := 0; i < len(s.out) && err == nil; i++ {
		if carried := len(state) - 1; i < carried {
			err = f.share(s.out[i], state[1+i])
		} else {
			err = f.stack(s.out[i], stacks[i-carried])
		}
	}
	return err
}

func (f *frame) turn(body *block, turn int, state []value, stacks []list) error {
	if ctx := f.exec.Context; ctx != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if f.exec.Traces() && turn == maxUnrolled {
		return malformed("it takes more than %d turns", maxUnrolled).Because(tensor.ErrTracing).Check("run the model outside the traced function")
	}
	number, err := tensor.FromSlice([]int64{int64(turn)})
	f.set(body.in[0], number, true)
	for i := 0; i < len(state) && err == nil; i++ {
		err = f.share(body.in[1+i], state[i])
	}
	if err == nil {
		err = f.block(body)
	}
	for i := 0; i < len(stacks) && err == nil; i++ {
		var t *tensor.Tensor
		if t, err = f.onDevice(body.out[len(state)+i]); err == nil {
			t, err = t.Share()
			stacks[i] = append(stacks[i], t)
		}
	}
	return err
}

func (f *frame) stack(v *symbol, layers list) error {
	if !v.used {
		return nil
	}
	if len(layers) == 0 {
		return unsupported("it takes no turn, so the shape of what it stacks is not known").Check("give it inputs for which it takes one")
	}
	stacked, err := under(f.exec, func(s *ops.Scope) list { return list{s.Stack(layers, 0)} })
	if err == nil {
		f.set(v, stacked[0], false)
	}
	return err
}
