package onnx

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A weight is a value that no input decides: one that is stored, or was computed from such when the model was loaded.
type weight struct {
	// tensor is on the host, where it may decide a shape, unless it is large and the model's device is another.
	tensor *tensor.Tensor

	mu     sync.Mutex
	placed *tensor.Tensor // Its copy on the device, once a kernel needs one.
}

// largeWeight is the number of elements from which a weight is not worth keeping on the host too.
const largeWeight = 1 << 14

func (w *weight) on(ctx context.Context, device tensor.Device) (t *tensor.Tensor, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.placed == nil {
		w.placed, err = place(tensor.Exec{Context: ctx}, w.tensor, device)
	}
	return w.placed, err
}

func (w *weight) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tensor.Release()
	w.placed.Release()
}

// place returns t on a device. What an expanded view repeats is moved once.
func place(x tensor.Exec, t *tensor.Tensor, device tensor.Device) (*tensor.Tensor, error) {
	placed, err := under(x, func(s *ops.Scope) list {
		part := t
		for d, stride := range t.Strides() {
			if stride == 0 && t.Dim(d) > 1 {
				part = s.Narrow(part, d, 0, 1)
			}
		}
		if !part.Operand().IsDense() {
			part = s.Copy(part)
		}
		return list{s.Expand(s.To(part, device), t.Shape()...)}
	})
	if err != nil {
		return nil, err
	}
	return placed[0], nil
}

// prepare loads the weights that the outputs need, computes all that depends on nothing else, and moves the large ones to the device.
func (m *Model) prepare(ctx context.Context, from *store) error {
	attributes := from.loaded
	for _, v := range m.symbols {
		if v.stored != nil && v.used {
			t, err := from.load(v.stored)
			if v.weight = (&weight{tensor: t}); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
		v.stored = nil
	}
	host := tensor.Exec{Context: ctx, NoGrad: true}
	if err := m.fold(host, &allowance{left: baseAllowance + allowancePerByte*(from.loaded-attributes)}); err != nil {
		return err
	}

	for _, v := range m.symbols {
		switch w := v.weight; {
		case w == nil:
		case !v.used:
			w.release()
			v.weight = nil
		case m.device != tensor.CPU && w.tensor.Operand().Span() >= largeWeight:
			placed, err := place(host, w.tensor, m.device)
			if err != nil {
				return err
			}
			w.tensor.Release()
			w.tensor = placed
		}
	}
	return ctx.Err()
}

// fold does what can be done once. A step that is wrong or costs too much is left to the run, since it may be in a
// branch that is never taken. A lack of memory is an error, or a model's speed and last bits would depend on when it was loaded.
func (m *Model) fold(host tensor.Exec, budget *allowance) error {
	for b := range m.main.blocks() {
		var left []*step
		for _, s := range b.steps {
			if done, err := s.foldConstant(host, budget); errors.Is(err, tensor.ErrOutOfMemory) {
				return err
			} else if !done {
				left = append(left, s)
			}
		}
		b.steps = left
	}
	if m.main.prune(m.symbols); m.eager.Load() {
		return nil
	}
	for b := range m.main.blocks() {
		for _, s := range b.steps {
			if err := m.foldBatchNorm(host, budget, s); errors.Is(err, tensor.ErrOutOfMemory) {
				return err
			}
		}
	}
	m.main.prune(m.symbols)
	return nil
}

// weights returns the values of s's inputs from first on, and whether all those are weights or left out.
func (s *step) weights(first int) (values list, ok bool) {
	for _, v := range s.in[min(first, len(s.in)):] {
		switch {
		case v == nil:
			values = append(values, nil)
		case v.weight == nil:
			return nil, false
		default:
			values = append(values, v.weight.tensor)
		}
	}
	return values, true
}

// foldConstant makes weights of the outputs of a step that reads only weights, and reports whether it did.
func (s *step) foldConstant(host tensor.Exec, budget *allowance) (bool, error) {
	in, constant := s.weights(0)
	if !constant || s.call == nil || s.call.operator.run == nil {
		return false, nil
	}
	fixed := slices.Repeat([]bool{true}, len(in))
	out, err := budget.compute(host, in, func(scope *ops.Scope) list { return s.call.apply(scope, in, fixed) })
	for i, t := range out {
		s.out[i].maker, s.out[i].weight = nil, &weight{tensor: t}
	}
	return err == nil, err
}

// foldBatchNorm moves a batch norm into the convolution of which it is the only reader:
//
//	k = scale / √(variance + ε);  weight ← k·weight;  bias ← k·(bias - mean) + shift
func (m *Model) foldBatchNorm(host tensor.Exec, budget *allowance, norm *step) error {
	if !norm.is("BatchNormalization") || len(norm.in) != 5 || len(norm.out) > 1 || slices.Contains(norm.in, nil) || norm.call.flag("training_mode") {
		return nil
	}
	x := norm.in[0]
	conv := x.maker
	if !conv.is("Conv") && !conv.is("ConvTranspose") || x.readers > 1 {
		return nil
	}
	filter, filterKnown := conv.weights(1)
	statistics, statisticsKnown := norm.weights(1)
	if !filterKnown || !statisticsKnown || len(filter) < 1 || len(filter) > 2 || filter[0].Rank() < 3 || !filter[0].DType().IsFloat() {
		return nil
	}
	w, groups := filter[0], conv.call.int("group")
	along := []int{w.Dim(0), 1, 1} // The channels, among the dimensions of a weight whose first is split by groups.
	if conv.is("ConvTranspose") {
		along = []int{groups, 1, w.Dim(1)}
	}
	for _, t := range slices.Concat(statistics, filter[1:]) {
		if t != nil && !slices.Equal(t.Shape(), []int{product(along)}) {
			return nil
		}
	}
	folded, err := budget.compute(host, nil, func(s *ops.Scope) list {
		exact := func(i int) *tensor.Tensor { return s.Cast(statistics[i], tensor.F64) }
		k, bias := s.Div(exact(0), s.Sqrt(s.AddScalar(exact(3), norm.call.float("epsilon")))), s.Neg(exact(2))
		if len(filter) > 1 && filter[1] != nil {
			bias = s.Add(bias, s.Cast(filter[1], tensor.F64))
		}
		d := w.DType().Compute()
		scaled := s.Mul(s.Reshape(s.Cast(w, d), along[0], -1, w.Dim(1), product(w.Shape()[2:])), s.Reshape(s.Cast(k, d), append(along, 1)...))
		return list{s.Cast(s.Reshape(scaled, w.Shape()...), w.DType()), s.Cast(s.Add(s.Mul(k, bias), exact(1)), w.DType())}
	})
	if err != nil {
		return err
	}
	conv.in, conv.roles = conv.in[:1], make([]role, 3)
	for _, t := range folded {
		v := &symbol{id: len(m.symbols), weight: &weight{tensor: t}}
		m.symbols, conv.in = append(m.symbols, v), append(conv.in, v)
	}
	// The norm becomes a step that only renames, since others may still take the shape of what the convolution makes.
	norm.call, _ = Node{Op: "Identity", Opset: newestOpset}.resolve()
	norm.in, norm.roles = norm.in[:1], norm.roles[:1]
	return nil
}
