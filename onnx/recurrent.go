package onnx

import (
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

var recurrences = family{
	"RNN": recurrent(cell{gates: 1, states: 1, activations: []string{"Tanh"}, step: rnnStep}, "", defaults{}),
	"GRU": recurrent(cell{gates: 3, states: 1, activations: []string{"Sigmoid", "Tanh"}, step: gruStep}, "", defaults{"linear_before_reset": false}),
	"LSTM": recurrent(cell{gates: 4, states: 2, activations: []string{"Sigmoid", "Tanh", "Tanh"}, step: lstmStep},
		" initial_c? P?", defaults{"input_forget": false}),
}

// A cell is a kind of recurrent layer.
type cell struct {
	gates, states int
	activations   []string // The defaults, for one direction.
	// step returns the next states, each [batch, hidden], given x·Wᵀ + Wb as [batch, gates·hidden].
	step func(p pass, x *tensor.Tensor, states list) list
}

// A pass is one direction of a layer.
type pass struct {
	*call
	hidden          int
	r, rb, peephole *tensor.Tensor // Rᵀ, its bias and P. The last two may be nil.
	activations     []activation
}

type activation func(c *call, x *tensor.Tensor) *tensor.Tensor

func recurrent(k cell, moreInputs string, attributes defaults) operator {
	maps.Copy(attributes, defaults{
		"hidden_size": 0, "direction": oneOf{"forward", "reverse", "bidirectional"}, "layout": false, "clip": 0.0,
		"activations": []string(nil), "activation_alpha": []float64(nil), "activation_beta": []float64(nil),
	})
	return operator{
		since: 7, inputs: "X W R B? sequence_lens? initial_h?" + moreInputs, outputs: 1 + k.states, attributes: attributes, run: k.run,
		check: func(c *call) *tensor.Error {
			_, err := k.activationsOf(c)
			return err
		},
	}
}

func (c *call) directions() int {
	if c.text("direction") == "bidirectional" {
		return 2
	}
	return 1
}

// gateFunctions are the activations that a layer may name. Each has the parameters of the operator of its name.
var gateFunctions = []string{"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"}

// activationsOf returns those of all directions. One that has an alpha or a beta takes the next of the node's.
func (k cell) activationsOf(c *call) (all []activation, _ *tensor.Error) {
	names, count := c.texts("activations"), len(k.activations)*c.directions()
	if len(names) == 0 {
		names = slices.Repeat(k.activations, c.directions())
	} else if len(names) < count {
		return nil, malformed("there are %d activations", len(names)).Check("give %d", count)
	}
	left := map[string][]float64{"alpha": c.floats("activation_alpha"), "beta": c.floats("activation_beta")}
	for _, name := range names[:count] {
		i := slices.IndexFunc(gateFunctions, func(known string) bool { return strings.EqualFold(known, name) })
		if i < 0 {
			return nil, unsupported("there is no activation %.80q", name).Check("use one of %s", strings.Join(gateFunctions, ", "))
		}
		op, known := activations[gateFunctions[i]]
		if !known {
			op = arithmetic[gateFunctions[i]]
		}
		node := Node{Op: gateFunctions[i], Opset: newestOpset, Attributes: Attributes{}, Outputs: 1}
		for parameter, values := range left {
			if _, takes := op.attributes[parameter]; takes && len(values) > 0 {
				node.Attributes[parameter], left[parameter] = values[0], values[1:]
			}
		}
		settled, err := node.Attributes.settle(op.attributes)
		if err != nil {
			return nil, err
		}
		all = append(all, func(c *call, x *tensor.Tensor) *tensor.Tensor {
			return call{node: node, operator: op, settled: settled}.apply(c.Scope, list{x}, nil)[0]
		})
	}
	return all, nil
}

// run multiplies all of X by W at once, and then takes a step for each position.
func (k cell) run(c *call) *tensor.Tensor {
	timeFirst := func(t *tensor.Tensor) *tensor.Tensor {
		if c.flag("layout") {
			return c.Transpose(t, 0, 1)
		}
		return t
	}
	c.typed(0, ops.Floats, "floats")
	x, n := timeFirst(c.ranked(0, 3, 3)), c.directions()
	length, batch, hidden := x.Dim(0), x.Dim(1), c.ranked(2, 3, 3).Dim(2)
	c.require(!c.has("hidden_size") || c.int("hidden_size") == hidden, "hidden_size is %d, and R is %v", c.int("hidden_size"), c.in[2].Shape())
	c.require(length > 0 && length <= maxList && hidden > 0, "there are %d steps of %d units", length, hidden)
	width, state := k.gates*hidden, []int{n, batch, hidden}
	if c.flag("layout") {
		state = []int{batch, n, hidden}
	}
	for i, want := range [][]int{1: {n, width, x.Dim(2)}, {n, width, hidden}, {n, 2 * width}, {batch}, state, state, {n, 3 * hidden}}[:len(c.in)] {
		c.require(i == 0 || c.in[i] == nil || slices.Equal(c.in[i].Shape(), want), "%s is %v, and must be %v", c.names[i], c.in[i].Shape(), want)
	}
	var live *tensor.Tensor // [length, batch, 1]: whether a sequence has the position.
	if c.in[4] != nil {
		lengths := c.Cast(c.typed(4, ops.Integers, "integers"), tensor.I32)
		live = c.Lt(c.View(c.Arange(x.Device(), tensor.I32, 0, length, 1), length, 1, 1), c.Unsqueeze(lengths, 1))
	}

	functions, _ := k.activationsOf(c)
	steps, lasts := make(list, length*n), make([]list, k.states) // The steps are by position, and then by direction.
	for d := range n {
		p := pass{call: c, hidden: hidden, r: c.Transpose(c.Select(c.in[2], 0, d), 0, 1), activations: functions[d*len(k.activations):]}
		var bias *tensor.Tensor
		if c.in[3] != nil {
			bias, p.rb = c.Narrow(c.Select(c.in[3], 0, d), 0, 0, width), c.Narrow(c.Select(c.in[3], 0, d), 0, width, width)
		}
		if len(c.in) > 7 && c.in[7] != nil {
			p.peephole = c.Select(c.in[7], 0, d)
		}
		states := make(list, k.states)
		for i := range states {
			if c.in[5+i] == nil {
				states[i] = c.Zeros(x.Device(), x.DType(), batch, hidden)
			} else {
				states[i] = c.Select(timeFirst(c.in[5+i]), 0, d)
			}
		}
		inputs := c.Linear(x, c.Select(c.in[1], 0, d), bias)
		for t := range length {
			if d == 1 || c.text("direction") == "reverse" {
				t = length - 1 - t
			}
			next := k.step(p, c.Select(inputs, 0, t), states)
			if steps[t*n+d] = next[0]; live != nil {
				has := c.Select(live, 0, t)
				steps[t*n+d] = c.MaskedFill(next[0], c.LogicalNot(has), 0)
				for i := range next {
					next[i] = c.Where(has, next[i], states[i])
				}
			}
			states = next
		}
		for i := range lasts {
			lasts[i] = append(lasts[i], states[i])
		}
	}
	for _, last := range lasts {
		c.also(timeFirst(c.Stack(last, 0)))
	}
	// Y is stored as [batch, length, directions, hidden], so that joining its directions takes no copy.
	y := c.Unflatten(c.Stack(steps, 1), 1, length, n)
	if c.flag("layout") {
		return y
	}
	return c.MoveDim(y, 0, 2)
}

// gate returns part i of gates that lie side by side.
func (p pass) gate(gates *tensor.Tensor, i int) *tensor.Tensor {
	return p.Narrow(gates, -1, i*p.hidden, p.hidden)
}

// recur returns h·Rᵀ + Rb for count gates.
func (p pass) recur(h *tensor.Tensor, first, count int) *tensor.Tensor {
	var bias *tensor.Tensor
	if p.rb != nil {
		bias = p.Narrow(p.rb, 0, first*p.hidden, count*p.hidden)
	}
	return p.Gemm(bias, h, p.Narrow(p.r, 1, first*p.hidden, count*p.hidden), 1, 1)
}

// activate applies the pass's i-th activation to a gate's clipped input.
func (p pass) activate(i int, x *tensor.Tensor) *tensor.Tensor {
	if limit := p.float("clip"); limit > 0 {
		x = p.Clamp(x, -limit, limit)
	}
	return p.activations[i](p.call, x)
}

func rnnStep(p pass, x *tensor.Tensor, states list) list {
	return list{p.activate(0, p.Add(x, p.recur(states[0], 0, 1)))}
}

// gruStep has its gates in the order update, reset, candidate.
func gruStep(p pass, x *tensor.Tensor, states list) list {
	h, together := states[0], 2
	if p.flag("linear_before_reset") {
		together = 3
	}
	r := p.recur(h, 0, together)
	gate := func(i int) *tensor.Tensor { return p.activate(0, p.Add(p.gate(x, i), p.gate(r, i))) }
	var recalled *tensor.Tensor
	if together == 3 {
		recalled = p.Mul(gate(1), p.gate(r, 2))
	} else {
		recalled = p.recur(p.Mul(gate(1), h), 2, 1)
	}
	return list{p.Lerp(p.activate(1, p.Add(p.gate(x, 2), recalled)), h, gate(0))}
}

// lstmStep has its gates in the order input, output, forget, candidate.
func lstmStep(p pass, x *tensor.Tensor, states list) list {
	sums := p.Add(x, p.recur(states[0], 0, 4))
	gate := func(i int, memory *tensor.Tensor) *tensor.Tensor {
		if p.peephole == nil {
			return p.activate(0, p.gate(sums, i))
		}
		return p.activate(0, p.Add(p.gate(sums, i), p.Mul(p.gate(p.peephole, i), memory)))
	}
	admit := gate(0, states[1])
	var keep *tensor.Tensor
	if p.flag("input_forget") {
		keep = p.RsubScalar(admit, 1)
	} else {
		keep = gate(2, states[1])
	}
	memory := p.Add(p.Mul(keep, states[1]), p.Mul(admit, p.activate(1, p.gate(sums, 3))))
	return list{p.Mul(gate(1, memory), p.activations[2](p.call, memory)), memory}
}
