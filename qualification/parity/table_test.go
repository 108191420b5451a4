package parity

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor/driver"
)

func TestEveryOperationHasARow(t *testing.T) {
	rows := map[string]bool{}
	for _, o := range table() {
		method, _, _ := strings.Cut(o.Name, ".")
		rows[method] = true
	}
	delete(rows, "tensormath") // It has a test of its own.
	notOperations := []string{"Block", "Check", "Exec", "Keep", "Own"}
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
