package parity

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestEveryOperationHasARow(t *testing.T) {
	rows := map[string]bool{}
	for _, o := range table() {
		method, _, _ := strings.Cut(o.Name, ".")
		rows[method] = true
	}
	delete(rows, "tensormath") // It has a test of its own.
	notOperations := []string{"Block", "Check", "Exec", "Keep", "Own", "Param"}
	// Every gradient's case goes through these, and package ops tests the rest of what they do.
	notOperations = append(notOperations, "Apply", "Backward", "BackwardWith", "Checkpoint", "DetachInPlace", "EnableGrad",
		"Grad", "Gradients", "GradientsWith", "NoGrad", "RetainGrad", "ZeroGrad")
	// The functions of package ops are generated from these methods.
	for method := range reflect.TypeFor[*ops.Scope]().Methods() {
		if !rows[method.Name] && !slices.Contains(notOperations, method.Name) {
			t.Errorf("ops.%s has no row; add one to a table_*.go file", method.Name)
		}
		delete(rows, method.Name)
	}
	for name := range rows {
		t.Errorf("the row %s names no operation", name)
	}
}

// Layouts are held to by the last tests in this file, and guards round outputs by guard_test.go.
func TestEveryRowHasEmptyZeroDNonFiniteAndInvalidInputs(t *testing.T) {
	listed := degenerates()
	for _, o := range table() {
		delete(listed, o.Name)
		samples := o.Samples(o.usual())
		need := func(what string, is func(sample) bool) {
			if !slices.ContainsFunc(samples, is) {
				t.Errorf("%s has no sample with %s; add one to its row, or to degenerates", o.Name, what)
			}
		}
		// An operation without inputs has none to be 0-d, NaN or released.
		if len(samples[0].Inputs) == 0 {
			need("an empty result", func(s sample) bool { return s.Err == nil && resultLen(t, check{&o, o.usual(), s, contiguous}) == 0 })
			need("arguments that are refused", func(s sample) bool { return s.Err != nil })
			continue
		}
		need("an empty input that is accepted", func(s sample) bool {
			return s.Err == nil && slices.ContainsFunc(s.Inputs, func(i input) bool { return elements(i.Shape) == 0 })
		})
		if !o.usual().IsQuantized() { // A block needs a dimension.
			need("a 0-d first input", sample.isZeroD)
		}
		if o.DTypes&ops.Floats != 0 {
			need("NaN and an infinity", sample.isNonFinite)
		}
		if !slices.ContainsFunc(o.cases(qualification.Covering), func(c qualification.Case) bool { return c.Name == o.Name+"/misuse" }) {
			t.Errorf("%s is not tried with invalid inputs", o.Name)
		}
	}
	for name := range listed {
		t.Errorf("degenerates lists %s, which is no row", name)
	}
}

func resultLen(t *testing.T, c check) (n int) {
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		n = c.reference(s, nil).Len()
		return nil
	}, ops.Reference())
	if err != nil {
		t.Fatalf("%s: %v", c.name(), err)
	}
	return n
}

func TestEveryStepOfAnExpressionIsReached(t *testing.T) {
	reached := map[driver.Op]bool{}
	device := tampered(t, func(p driver.Primitive, _, _ []driver.Operand, launch func() error) error {
		if m, ok := p.(*driver.Map); ok {
			for _, step := range m.Program.Code {
				reached[step.Op] = true
			}
		}
		return launch()
	})
	for _, pattern := range []string{"*/f32/edges*", "*/i32/edges*", "Arange/i32/*"} {
		qualify(t, device, pattern)
	}
	for step := driver.OpInput; !strings.HasPrefix(step.String(), "Op("); step++ {
		if !reached[step] {
			t.Errorf("no row reaches %v; add one to formulaOps", step)
		}
	}
}

func TestTheFusedRowIsOneProductOnAGPU(t *testing.T) {
	device, row := testdevice.Emulated("fusing", emulator.Subgroup32()).Open(t), fusedProducts()[0]
	for _, sample := range gatedLayers(tensor.F32) {
		const fewRows = 8 // With more, the norm is a launch of its own.
		if c := (check{&row, tensor.F32, sample, contiguous}); !sample.isEmpty() && sample.Inputs[0].Shape[0] <= fewRows {
			err := ops.Run(t.Context(), func(s *ops.Scope) error {
				k := graph.Trace(s, gatedLayer, c.stage(s, device, c.place()).in[:5]...)
				defer k.Release()
				if steps := k.Plan().Steps; len(steps) != 1 || steps[0].Kind != "Matmul" {
					t.Errorf("%s runs as\n%v", c.name(), k.Plan())
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestCaseNamesAreUniqueAndSelectThemselves(t *testing.T) {
	full := map[string]bool{}
	for c := range Workload().Cases(qualification.Full) {
		if full[c.Name] || strings.ContainsAny(c.Name, `*?[\' `) {
			t.Errorf("%q is taken, or cannot be its own pattern", c.Name)
		}
		full[c.Name] = true
	}
	for c := range Workload().Cases(qualification.Covering) {
		if !full[c.Name] {
			t.Errorf("%s is not among the full cases", c.Name)
		}
	}
	t.Logf("%d cases in all", len(full))
}

func TestCoveringCasesMeetEachPrimitiveInEachDTypeAndLayout(t *testing.T) {
	wantEveryLayout(t, qualification.Covering, func(o op) bool { return o.Primitive })
}

func TestCrossedCasesMeetEveryOperationInEachDTypeAndLayout(t *testing.T) {
	wantEveryLayout(t, qualification.Crossed, func(op) bool { return true })
}

func wantEveryLayout(t *testing.T, depth qualification.Depth, required func(op) bool) {
	for _, o := range table() {
		checks := o.checks(depth)
		for _, d := range each(o.DTypes) {
			var met []string
			for _, c := range checks {
				if c.dtype == d && c.sample.Err == nil && !slices.Contains(met, c.layout.name) {
					met = append(met, c.layout.name)
				}
			}
			if len(met) == 0 || required(o) && len(met) < len(layouts) {
				t.Errorf("%s in %v is tried only with %v", o.Name, d, met)
			}
		}
	}
}
