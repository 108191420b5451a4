package nn

import (
	"iter"
	"reflect"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Parameters yields a model's parameters by name, in the order of their
// declaration. One that several layers share comes once, under its first name.
func Parameters(s *ops.Scope, model any) iter.Seq2[string, *Parameter] {
	return distinct[*Parameter](partsOf(s, "nn.Parameters", model))
}

// Buffers is [Parameters] for the tensors that a model holds and does not train. They remain the model's.
func Buffers(s *ops.Scope, model any) iter.Seq2[string, *tensor.Tensor] {
	return distinct[*tensor.Tensor](partsOf(s, "nn.Buffers", model))
}

// Generators is [Parameters] for the generators that a model draws from.
func Generators(s *ops.Scope, model any) iter.Seq2[string, *ops.Generator] {
	return distinct[*ops.Generator](partsOf(s, "nn.Generators", model))
}

func distinct[T comparable](parts []part) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		seen := map[T]bool{}
		for _, p := range parts {
			if value, ok := p.value.(T); ok && !seen[value] {
				if seen[value] = true; !yield(p.name, value) {
					return
				}
			}
		}
	}
}

// A Mode tells a layer such as [Dropout] whether the model is being trained. Any
// exported field of this type is set by [Train] and [Eval].
type Mode uint8

// The modes. They do not decide whether gradients are recorded: the scope does.
const (
	Training Mode = iota
	Evaluation
)

// Train puts a model in the mode that it starts in.
func Train(s *ops.Scope, model any) { setMode(s, "nn.Train", model, Training) }

// Eval switches a model's dropout off, and has its batch norms use their running statistics.
func Eval(s *ops.Scope, model any) { setMode(s, "nn.Eval", model, Evaluation) }

func setMode(s *ops.Scope, op string, model any, mode Mode) {
	for _, p := range partsOf(s, op, model) {
		if _, ok := p.value.(Mode); ok {
			p.needSettable(s, op)
			p.set(reflect.ValueOf(mode))
		}
	}
}

// Freeze stops the parameters of a model, a layer or a single [Parameter] from getting gradients, and drops any that they have.
func Freeze(s *ops.Scope, model any) { setFrozen(s, "nn.Freeze", model, true) }

// Unfreeze undoes [Freeze]. An optimizer trains only what was not frozen when it was made, so make another.
func Unfreeze(s *ops.Scope, model any) { setFrozen(s, "nn.Unfreeze", model, false) }

func setFrozen(s *ops.Scope, op string, model any, frozen bool) {
	for _, p := range distinct[*Parameter](partsOf(s, op, model)) {
		if p.Frozen() != frozen {
			p.reset(s, op, p.master, frozen)
		}
	}
}

// To moves a model's parameters and buffers to a device, and drops their gradients.
// Do so before making its optimizer. If it fails, nothing has moved.
func To(s *ops.Scope, model any, device tensor.Device) {
	convert(s, "nn.To", model, func(t *tensor.Tensor) *tensor.Tensor { return s.Transfer(t, device) })
}

// Cast is [To] for the dtype in which a model's floats are stored. To train in
// BF16, whose 8 bits would lose small updates, use [ComputeIn].
func Cast(s *ops.Scope, model any, dtype tensor.DType) {
	const op = "nn.Cast"
	needFloat(s, op, dtype)
	convert(s, op, model, func(t *tensor.Tensor) *tensor.Tensor {
		if !t.DType().IsFloat() {
			return t
		}
		return s.Cast(t, dtype)
	})
}

// ComputeIn gives mixed precision. Each parameter of the model, its gradient and
// its optimizer's state keep their dtype, and layers use a copy of it in another,
// such as BF16. The copy is made once after each update. Cast the model's input to match.
func ComputeIn(s *ops.Scope, model any, dtype tensor.DType) {
	const op = "nn.ComputeIn"
	needFloat(s, op, dtype)
	for _, p := range distinct[*Parameter](partsOf(s, op, model)) {
		p.computeIn(s, op, dtype)
	}
}

func needFloat(s *ops.Scope, op string, dtype tensor.DType) {
	if !dtype.IsFloat() {
		fail.On(s, op, driver.Errorf(tensor.ErrDType, "a parameter cannot be %v", dtype).Check("use f16, bf16, f32 or f64"))
	}
}

// convert replaces each tensor of a model by f of it, once all of those have been made.
func convert(s *ops.Scope, op string, model any, f func(*tensor.Tensor) *tensor.Tensor) {
	parts := partsOf(s, op, model)
	s.Block(func() *tensor.Tensor {
		made := map[any]*tensor.Tensor{} // By parameter or buffer, for those that change.
		add := func(key any, old *tensor.Tensor) {
			if t := f(old); !t.SharesStorage(old) {
				made[key] = t
			}
		}
		for _, p := range distinct[*Parameter](parts) {
			add(p, p.Data(s))
		}
		for _, t := range distinct[*tensor.Tensor](parts) {
			add(t, s.Detach(t))
		}
		for _, p := range parts {
			if t, ok := p.value.(*tensor.Tensor); ok && made[t] != nil {
				p.needSettable(s, op)
			}
		}
		for key, t := range made {
			if p, ok := key.(*Parameter); ok {
				p.reset(s, op, t, p.Frozen())
				continue
			}
			buffer, err := t.Share()
			fail.On(s, op, err)
			for _, p := range parts {
				if p.value == key {
					p.set(reflect.ValueOf(buffer))
				}
			}
			key.(*tensor.Tensor).Release()
		}
		return nil
	})
}

// Release frees a model's parameters, gradients and buffers. Its generators remain
// the caller's, since other models may draw from them.
func Release(model any) {
	parts, _ := walk(model)
	for _, p := range parts {
		switch value := p.value.(type) {
		case *Parameter:
			value.release()
		case *tensor.Tensor:
			value.Release()
		}
	}
}
