package imported

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

type tensors = map[string]*tensor.Tensor

// try is one case, whose inputs are in a file unless its path is empty.
func (subject Subject) try(t *qualification.Trial, p parameters, path, pathDigest string) error {
	err := ops.Run(t.Context, func(host *ops.Scope) error {
		reference, err := subject.load(t.Context, onnx.Options{Eager: true})
		if err != nil {
			return err
		}
		defer reference.Release()
		var inputs, saved tensors
		if path == "" {
			inputs = draw(host, t, reference.Info().Inputs)
		} else {
			inputs, saved = read(host, path, reference.Info().Inputs)
		}
		want, err := runApart(host, reference, inputs)
		if err != nil && path == "" {
			return fmt.Errorf("the model refuses inputs drawn at random, so give it a file of them: %w", err)
		} else if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			// Only a NaN differs from itself.
			if d, err := tensortest.Compare(want[name], want[name], tensortest.Tolerance{}); err == nil && d.Len > 0 && d.Wrong == d.Len {
				return fmt.Errorf("the output %q is all NaN on the CPU, so agreeing with it would show nothing; check the weights, or give a file of real inputs", name)
			}
		}
		m, err := subject.load(t.Context, onnx.Options{Device: t.Device})
		if err != nil {
			return err
		}
		defer m.Release()
		return t.Run(func(s *ops.Scope) error {
			got := m.Run(s, inputs)
			for _, name := range slices.Sorted(maps.Keys(want)) {
				if err := t.Compare(got[name], want[name], toleranceFor(t, want[name].DType())); err != nil {
					return fmt.Errorf("%s; the output %q then differs from the CPU's: %w", subject.locate(t, m.Info(), inputs), name, err)
				}
			}
			for _, name := range slices.Sorted(maps.Keys(saved)) {
				if err := t.Require(got[name] != nil, "the file has output.%s, and the model no such output", name); err != nil {
					return err
				}
				if err := t.Compare(got[name], saved[name], toleranceFor(t, saved[name].DType())); err != nil {
					return fmt.Errorf("the output %q differs from the saved one: %w", name, err)
				}
			}
			return nil
		})
	})
	for name, want := range p.SHA256 {
		err = cmp.Or(err, unchanged(subject.beside(name), want))
	}
	if path != "" {
		err = cmp.Or(err, unchanged(path, pathDigest))
	}
	return err
}

func (subject Subject) load(ctx context.Context, options onnx.Options) (*onnx.Model, error) {
	options.Operators = subject.Operators
	return onnx.Load(ctx, subject.Model, options)
}

// runApart is m.Run with an error that leaves s going.
func runApart(s *ops.Scope, m *onnx.Model, inputs tensors) (outputs tensors, err error) {
	err = ops.Run(s.Exec().Context, func(inner *ops.Scope) error {
		outputs = m.Run(inner, inputs)
		for name, y := range outputs {
			outputs[name] = s.Own(inner.Keep(y), nil)
		}
		return nil
	})
	return outputs, err
}

// toleranceFor widens the workload's for the half types, in which one rounding may take all of it.
func toleranceFor(t *qualification.Trial, d tensor.DType) tensortest.Tolerance {
	factor := cmp.Or(map[tensor.DType]float64{tensor.F16: 16, tensor.BF16: 128}[d], 1)
	return tensortest.Tolerance{Abs: factor * t.Tolerance.Abs, Rel: factor * t.Tolerance.Rel, EqualNaN: true}
}

// locate runs the model again with every node's outputs as its own, and says which is the first to differ.
func (subject Subject) locate(t *qualification.Trial, info onnx.Info, inputs tensors) (finding string) {
	var names []string
	for _, n := range info.Nodes {
		names = append(names, n.Outputs...)
	}
	err := ops.Run(t.Context, func(s *ops.Scope) error {
		run := func(options onnx.Options) tensors {
			m, err := subject.load(t.Context, options)
			s.Check(err)
			defer m.Release()
			return m.Run(s, inputs)
		}
		got, want := run(onnx.Options{Outputs: names, Device: t.Device}), run(onnx.Options{Outputs: names, Eager: true})
		for _, n := range info.Nodes {
			for _, name := range n.Outputs {
				if difference := tensortest.AllClose(got[name], want[name], toleranceFor(t, want[name].DType())); difference != nil {
					finding = fmt.Sprintf("the first to diverge is %v, in %q: %v", n, name, difference)
					return nil
				}
			}
		}
		finding = "no node diverges when each result is stored, so the fault is in a fused kernel"
		return nil
	})
	if err != nil {
		return fmt.Sprintf("the node could not be found: %v", err)
	}
	return finding
}
