package parity

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// setDefault gives one of rapid's flags a value until the test ends, unless the user has given it one.
func setDefault(t *testing.T, name, untouched, value string) {
	f := flag.Lookup(name).Value
	if f.String() != untouched {
		return
	}
	if err := f.Set(value); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Set(untouched) })
}

// fixDraws makes rapid repeatable, with a seed for each test. To explore, give -rapid.seed and -rapid.checks.
func fixDraws(t *testing.T, draws int) {
	switch {
	case testing.Short():
		draws = max(draws/2, 5) // Rapid itself then takes a fifth.
	case testenv.Full():
		draws *= 10
	}
	setDefault(t, "rapid.seed", "0", fmt.Sprint(seed(t.Name())))
	setDefault(t, "rapid.checks", "100", strconv.Itoa(draws))
	setDefault(t, "rapid.nofailfile", "false", "true")
}

func checkProperty(t *testing.T, draws int, property func(*rapid.T)) {
	t.Helper()
	fixDraws(t, draws)
	rapid.Check(t, property)
}

// matchesTheReference is the property that a case passes whatever its row, dtype, shapes and views.
func matchesTheReference(ctx context.Context, device tensor.Device, kinds []kind) func(*rapid.T) {
	return func(t *rapid.T) {
		k := evenly(t, "kind", kinds)
		o := evenly(t, "row", k.rows)
		// The usual dtype has the most tuned paths, so it takes half of the draws.
		d := o.usual()
		if either(t, "another dtype") {
			d = evenly(t, "dtype", each(o.DTypes))
		}
		c := check{&o, d, k.draw(t, &o, d), layout{name: "views"}}

		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "values"), 0))
		placed, chains := make([]*placement, len(c.sample.Inputs)), make([]chain, len(c.sample.Inputs))
		for n, i := range c.sample.Inputs {
			if i.Fill == nil {
				continue
			}
			if d := cmp.Or(i.DType, d); d.IsQuantized() { // Most chains would cut through its blocks.
				placed[n] = evenly(t, "layout", layouts).place(i, d, r)
				continue
			}
			chains[n] = drawChain(t, i.Shape, i.Distinct || c.sample.Note != "")
			repeats := slices.ContainsFunc(chains[n].links, func(l *link) bool { return strings.HasPrefix(l.name, "Expand") })
			if repeats && c.accumulatesAlong(in(i.Fill, elements(i.Shape))) {
				i.Fill = powersOfTwo(i.Fill)
			}
			placed[n] = chains[n].place(i.Fill, cmp.Or(i.DType, d), r)
		}

		drawn := qualification.Case{Name: "drawn", Run: func(trial *qualification.Trial) error { return c.runOn(trial, placed) }}
		receipt, err := qualification.Run(ctx, device, []qualification.Workload{qualification.NewWorkload("property", drawn)}, qualification.Options{InProcess: true, Untimed: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, failure := range receipt.Workloads[0].Summary().Failures {
			t.Fatalf("%s of %v: %s", c.name(), chains, failure.Reason)
		}
		if err := receipt.Err(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRandomShapesAndViewsMatchTheReference(t *testing.T) {
	kinds := kinds()
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			draws := 24 // Nearly every draw is a new kernel for an outside compiler.
			switch {
			case slices.Contains(cpu.Vectors(), target.Name):
				draws = 3000
			case strings.HasPrefix(target.Name, "subgroup") || target.Name == "minimal":
				draws = 700
			}
			checkProperty(t, draws, matchesTheReference(t.Context(), openGuarded(t, target), kinds))
		})
	}
}

// A verdict is a test that keeps its failure to itself.
type verdict struct {
	*testing.T
	failure string
}

func (v *verdict) Errorf(format string, args ...any) { v.failure += fmt.Sprintf(format, args...) }
func (v *verdict) Failed() bool                      { return v.failure != "" }
func (v *verdict) FailNow()                          {}
func (v *verdict) Logf(string, ...any)               {}

func TestAPlantedStrideFaultIsFound(t *testing.T) {
	// The first input, or the first output, has its last stride taken for 1 where it is 3, as a wrong fast path might.
	for name, side := range map[string]func(out, in []driver.Operand) []driver.Operand{
		"input":       func(_, in []driver.Operand) []driver.Operand { return in },
		"destination": func(out, _ []driver.Operand) []driver.Operand { return out },
	} {
		t.Run(name, func(t *testing.T) {
			device := testdevice.Register(t, "tampered", tamperedBackend{guardedCPU{}, func(_ driver.Primitive, out, in []driver.Operand, launch func() error) error {
				if x := side(out, in); len(x) > 0 && len(x[0].Strides) > 1 && x[0].Strides[len(x[0].Strides)-1] == 3 {
					x[0].Strides = replaced(x[0].Strides, len(x[0].Strides)-1, 1)
				}
				return launch()
			}})
			fixDraws(t, 10000)
			setDefault(t, "rapid.shrinktime", "30s", "100ms")
			v := &verdict{T: t}
			rapid.Check(v, matchesTheReference(t.Context(), device, kinds()))
			if !strings.Contains(v.failure, "failed after") || !strings.Contains(v.failure, "got ") {
				t.Errorf("want a draw with a wrong element, and got %q", v.failure)
			}
		})
	}
}
