package parity

import (
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// replayed returns f of the operands, computed by a skeleton that was traced for them.
func replayed(s *ops.Scope, x operands, f func(*ops.Scope, operands) []*tensor.Tensor) []*tensor.Tensor {
	given := slices.DeleteFunc(slices.Clone(x.in[:]), func(t *tensor.Tensor) bool { return t == nil })
	k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		y := x
		for i := range y.in {
			if y.in[i] != nil {
				y.in[i], in = in[0], in[1:]
			}
		}
		return f(s, y)
	}, given...)
	defer k.Release()
	return k.Run(s, given...)
}

// inGraphs is a check under a lazy scope, and then through a skeleton.
func (c check) inGraphs(t *qualification.Trial) error {
	placed := c.placeFor(t.Seed)
	if need := c.need(); need.absentFrom(t.Capabilities) {
		t.AllowFallbacks(128, string(need))
	}
	return ops.Run(t.Context, func(reference *ops.Scope) error {
		want := c.reference(reference, placed)
		run := func(call func(*ops.Scope, operands) *tensor.Tensor, options ...ops.Option) error {
			g := c.stage(reference, t.Device, placed)
			return ops.Run(t.Context, func(s *ops.Scope) error {
				s.Check(c.compare(t, call(s, g.operands), want))
				return g.intact(c.Effect != nil && c.Effect(g.operands) == inPlace)
			}, options...)
		}
		reference.Check(run(c.Call, graph.Lazy()))
		err := run(func(s *ops.Scope, x operands) *tensor.Tensor {
			return replayed(s, x, func(s *ops.Scope, x operands) []*tensor.Tensor { return []*tensor.Tensor{c.Call(s, x)} })[0]
		})
		if slices.Contains(untraceable, c.Name) && errors.Is(err, tensor.ErrTracing) {
			return nil
		}
		return err
	}, ops.Reference())
}

// untraceable are the rows whose results have shapes that depend on data.
var untraceable = []string{"Nonzero", "MaskedSelect", "Index.Mask"}

// gradientsInGraphs compares a traced backward pass with the eager one.
func (c gradientCheck) gradientsInGraphs(t *qualification.Trial) error {
	return ops.Run(t.Context, func(s *ops.Scope) error {
		x := c.stage(s, t.Device, c.placeFor(t.Seed)).operands
		differentiate := func(s *ops.Scope, x operands) []*tensor.Tensor { return c.gradients(s, x, c.layout, false) }
		want := differentiate(s, x)
		for i, got := range replayed(s, x, differentiate) {
			s.Check(t.Compare(got, want[i], accumulated.of(got.DType())))
		}
		return t.Require(len(want) == len(c.differentiated()), "there are %d gradients", len(want))
	})
}

func TestEveryOperationIsTheSameInAGraph(t *testing.T) {
	for _, target := range []testdevice.Target{testdevice.CPUs()[0], testdevice.Emulated("graphs", emulator.Minimal())} {
		t.Run(target.Name, func(t *testing.T) {
			var cases []qualification.Case
			for _, o := range table() {
				for n, c := range o.checks(qualification.Covering) {
					// The interpreter is slow, and is there for the operations that fall back.
					if c.sample.Err == nil && c.sample.Weight != large && (target.Name != "graphs" || n%16 == 0 && c.sample.size() < 1000) {
						cases = append(cases, qualification.Case{Name: c.name(), Run: c.inGraphs})
					}
				}
				for _, c := range o.gradientChecks(qualification.Covering) {
					if target.Name != "graphs" && !slices.Contains(untraceable, o.Name) {
						cases = append(cases, qualification.Case{Name: c.name(), Run: c.gradientsInGraphs})
					}
				}
			}
			w := qualification.Workload{Name: "graphs", Cases: func(qualification.Depth) iter.Seq[qualification.Case] { return slices.Values(cases) }}
			testdevice.Pass(t, target.Open(t), w, testdevice.Options(t, "*ul/f32"))
		})
	}
}
