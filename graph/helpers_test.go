package graph_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// inScope fails the test if f fails, or leaves memory in use.
func inScope(t *testing.T, f func(s *ops.Scope), options ...ops.Option) {
	t.Helper()
	before := tensor.CPU.Stats().InUse
	if err := try(t, f, options...); err != nil {
		t.Fatal(err)
	}
	if leaked := tensor.CPU.Stats().InUse - before; leaked > 0 {
		t.Errorf("%d bytes were not released", leaked)
	}
}

func try(t *testing.T, f func(s *ops.Scope), options ...ops.Option) error {
	return ops.Run(t.Context(), func(s *ops.Scope) error {
		f(s)
		return nil
	}, options...)
}

// refused wants an error that matches kind and has all the phrases.
func refused(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		t.Errorf("got %v, want an error that matches %q and says %q", err, kind, phrases)
	}
}

func vector(s *ops.Scope, values ...float32) *tensor.Tensor {
	return s.Own(tensor.FromSlice(values, len(values)))
}

// counting returns 0, 1, 2 and so on, in a tensor that exists.
func counting(s *ops.Scope, shape ...int) *tensor.Tensor {
	t := s.Own(tensor.Empty(tensor.CPU, tensor.F32, shape...))
	data, err := tensor.Data[float32](t)
	s.Check(err)
	for i := range data {
		data[i] = float32(i)
	}
	return t
}

func expect(t *testing.T, x *tensor.Tensor, want ...float32) {
	t.Helper()
	if got, err := tensor.ToSlice[float32](x); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func expectKinds(t *testing.T, p *graph.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, s := range p.Steps {
		got = append(got, s.Kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the steps %v, want %v, in\n%v", got, want, p)
	}
}

func unary(f func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor) graph.Func {
	return func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(s, in[0])} }
}

// peakOf returns the most bytes that f had in use at once.
func peakOf(t *testing.T, f func()) int64 {
	device, err := tensor.CPU.Driver()
	if err != nil {
		t.Fatal(err)
	}
	peaks, before := device.(driver.PeakMeter), tensor.CPU.Stats().InUse
	peaks.TakePeak()
	f()
	return peaks.TakePeak() - before
}

// plusCalls is a user's operation that adds the number of times that it has run.
type plusCalls struct{ calls *int }

func (plusCalls) Name() string                             { return "PlusCalls" }
func (plusCalls) Infer(x tensor.Spec) (tensor.Spec, error) { return x, nil }
func (plusCalls) Native(*tensor.Exec, *tensor.Tensor, *tensor.Tensor) error {
	return errors.ErrUnsupported
}

func (op plusCalls) CPU(y, x *tensor.Tensor) error {
	in, err := tensor.Data[float32](x)
	out, other := tensor.Data[float32](y)
	if err != nil || other != nil {
		return errors.Join(err, other)
	}
	*op.calls++
	for i, at := range x.Positions() {
		out[i] = in[at] + float32(*op.calls)
	}
	return nil
}
