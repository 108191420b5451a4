package parity

import (
	"bytes"
	"errors"
	"flag"
	"slices"
	"testing"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// exactGradientChecks returns every sample in F64.
func (o *op) exactGradientChecks() (checks []gradientCheck) {
	if o.Gradient {
		for _, s := range o.gradientSamples(tensor.F64) {
			checks = append(checks, gradientCheck{check{o, tensor.F64, s, contiguous}})
		}
	}
	return checks
}

func TestEveryRowThatTakesFloatsHasAGradientOrSaysWhyNot(t *testing.T) {
	listed := map[string]bool{}
	for _, names := range absences {
		for _, name := range names {
			listed[name] = true
		}
	}
	for _, o := range table() {
		if !o.takesFloats() {
			continue
		}
		delete(listed, o.Name)
		c, got := gradientCheck{check{&o, tensor.F32, o.gradientSamples(tensor.F32)[0], contiguous}}, absence("")
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			x := c.packed(s, c.place())
			var leaves []*tensor.Tensor
			for _, i := range c.differentiated() {
				x.in[i] = s.Leaf(x.in[i])
				leaves = append(leaves, x.in[i])
			}
			y := c.callOnLeaves(s, x)
			if !y.DType().IsFloat() {
				got = discrete
			} else if !ops.RequiresGrad(y) || !slices.ContainsFunc(s.GradientsWith(y, leaves, ops.BackwardOptions{Seed: y, AllowUnused: true}), func(g *tensor.Tensor) bool { return g != nil }) {
				got = independent
			}
			return nil
		})
		if errors.Is(err, tensor.ErrCapability) {
			got, err = unsupported, nil
		}
		if want := withoutGradient(o); err != nil || got != want {
			t.Errorf("%s: its gradient is %q (%v), but the table says %q; give it one, or list it in absences", o.Name, got, err, want)
		}
	}
	for name := range listed {
		t.Errorf("absences lists %s, which is no row that takes floats", name)
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	// The check costs two calls for each element, so it takes the first samples that fit a budget of elements.
	budget := 400
	if testenv.Full() {
		budget = 4000
	}
	var cases []qualification.Case
	for _, o := range table() {
		// A sample with a note is about its very values, such as kinks and ties, and is left to PyTorch.
		checks := slices.DeleteFunc(o.exactGradientChecks(), func(c gradientCheck) bool {
			to, casts := c.sample.Args["to"].(tensor.DType)
			return c.sample.Note != "" || casts && to != tensor.F64 || slices.ContainsFunc(c.sample.Inputs, func(i input) bool { return i.DType.IsFloat() && i.DType != tensor.F64 })
		})
		slices.SortStableFunc(checks, func(a, b gradientCheck) int { return a.sample.size() - b.sample.size() })
		spent, substantial := 0, false
		for _, c := range checks {
			if !c.isFinite(t) {
				continue
			}
			if spent += c.sample.size(); spent > budget && substantial {
				break
			}
			substantial = substantial || c.sample.size() > 4
			cases = append(cases, qualification.Case{Name: c.name(), Run: c.againstDifferences})
		}
		if o.Gradient && !substantial {
			t.Errorf("%s has no sample for finite differences", o.Name)
		}
	}
	testdevice.Pass(t, tensor.CPU, qualification.NewWorkload("differences", cases...), testdevice.Options(t, "A*"))
}

// isFinite reports whether the result has differences at all.
func (c gradientCheck) isFinite(t *testing.T) (finite bool) {
	err := ops.Run(t.Context(), func(s *ops.Scope) (err error) {
		finite, err = tensor.Item[bool](s.All(s.IsFinite(c.reference(s, c.place())), ops.AllDims))
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v", c.name(), err)
	}
	return finite
}

func (c gradientCheck) againstDifferences(t *qualification.Trial) error {
	err := ops.Run(t.Context, func(s *ops.Scope) error {
		x, wanted := c.packed(s, c.place()), c.differentiated()
		var inputs []*tensor.Tensor
		for _, i := range wanted {
			inputs = append(inputs, x.in[i])
		}
		step := 1e-7
		if c.Name == "Fmod" || c.Name == "Remainder" {
			step = 1e-9 // These jump whenever the quotient passes a whole number, which is often for a small divisor.
		}
		return ops.GradCheck(t.Context, func(s *ops.Scope, in ...*tensor.Tensor) *tensor.Tensor {
			for n, i := range wanted {
				x.in[i] = in[n]
			}
			return c.callOnLeaves(s, x)
		}, inputs, ops.GradCheckOptions{Step: step})
	})
	return t.Require(err == nil, "%w", err)
}

// The other targets differentiate each row's first sample among their cases.
func TestGradientsOfEverySampleMatchTheReference(t *testing.T) {
	for _, target := range append(testdevice.CPUs(), testdevice.Emulated("least", emulator.Minimal()), testdevice.Emulated("most", emulator.Subgroup32())) {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			everyRow := target.Name == cpu.Vectors()[0] || target.Name == "least" || flag.Lookup("case").Value.String() != ""
			var cases []qualification.Case
			for _, o := range table() {
				for _, c := range o.gradientChecks(qualification.Full) {
					usual := c.sample.Weight != large && (c.dtype == tensor.F32 || c.dtype == tensor.BF16)
					// One instruction set and one interpreter take every row, and the others the rows of the primitives.
					if testenv.Full() || usual && (c.Primitive || everyRow) || c.Primitive && c.dtype == tensor.F32 && device == tensor.CPU {
						cases = append(cases, qualification.Case{Name: c.name(), Run: c.run})
					}
				}
			}
			w := qualification.NewWorkload("gradients", cases...)
			w.Rules.Budget = Workload().Rules.Budget
			testdevice.Pass(t, device, w, testdevice.Options(t, "Att*/gradient/f32"))
		})
	}
}

func TestTheCPUGivesTheSameGradientsAtAnyThreadCount(t *testing.T) {
	defer cpu.SetThreads(cpu.SetThreads(1))
	for _, o := range table() {
		for _, c := range o.gradientChecks(qualification.Full) {
			if c.sample.Weight != large || !o.Primitive || testing.Short() && o.Name != "Attention" {
				continue
			}
			var bits [2][]byte
			for i, threads := range []int{1, 5} {
				cpu.SetThreads(threads)
				err := ops.Run(t.Context(), func(s *ops.Scope) error {
					for _, g := range c.gradients(s, c.stage(s, tensor.CPU, c.place()).operands, c.layout, true) {
						data, err := g.Bytes()
						s.Check(err)
						bits[i] = append(bits[i], data...)
					}
					return nil
				})
				if err != nil {
					t.Fatalf("%s: %v", c.name(), err)
				}
			}
			if !bytes.Equal(bits[0], bits[1]) {
				t.Errorf("%s: the bits differ between 1 and 5 threads", c.name())
			}
		}
	}
}

func TestGradientKernelsWith64BitIndicesMatchTheReference(t *testing.T) {
	defer indexlimit.Lower(1)()
	rows := slices.DeleteFunc(table(), func(o op) bool { return !o.Primitive })
	testdevice.Pass(t, testdevice.Emulated("wide", emulator.Subgroup32()).Open(t), workload("primitives", rows), qualification.Options{Case: "*/gradient"})
}
