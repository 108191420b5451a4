package lower

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func mustLower(t testing.TB, pl *Planner, c call) *Plan {
	t.Helper()
	plan := new(Plan)
	if err := pl.Lower(plan, c.primitive, c.out, c.in); err != nil {
		t.Fatalf("%s: %v", c.name, err)
	}
	return plan
}

func TestEveryKernelFitsItsDevice(t *testing.T) {
	cramped, wavefront := minimal, full
	cramped.I64, cramped.F64, cramped.SubgroupSize = true, true, 128
	wavefront.SubgroupSize, wavefront.MaxWorkgroupSize, wavefront.SharedMemory = 64, 256, 16<<10
	for name, caps := range map[string]driver.Capabilities{"full": full, "minimal": minimal, "cramped": cramped, "wavefront": wavefront} {
		t.Run(name, func(t *testing.T) {
			calls := append(floatCalls(driver.F32), floatCalls(driver.F16)...)
			if caps.F64 {
				calls = append(calls, floatCalls(driver.F64)...)
			}
			pl := NewPlanner(caps)
			for _, c := range calls {
				for _, l := range mustLower(t, pl, c).Launches {
					needs := l.Kernel.Features()
					if needs.WorkgroupSize > caps.MaxWorkgroupSize || needs.SharedBytes > caps.SharedMemory ||
						needs.Subgroups && needs.SubgroupSize != caps.SubgroupSize || needs.FloatAtomics ||
						needs.Storage8 && !caps.Storage8 || needs.Storage16 && !caps.Storage16 {
						t.Errorf("%s: kernel %s needs %+v", c.name, l.Kernel.Name, needs)
					}
					if len(l.Args) != l.Kernel.NumArgs() || min(l.Grid[0], l.Grid[1], l.Grid[2]) < 1 || l.Work < 1 {
						t.Errorf("%s: kernel %s has %d of %d arguments, grid %v and work %d", c.name, l.Kernel.Name, len(l.Args), l.Kernel.NumArgs(), l.Grid, l.Work)
					}
				}
			}
		})
	}
}

func TestAGrowingSequenceNeedsNoNewKernel(t *testing.T) {
	for _, caps := range []driver.Capabilities{full, minimal} {
		pl, known := NewPlanner(caps), map[*ir.Kernel]bool{}
		for keys := 1; keys <= 1024; keys++ {
			for _, c := range decodeStep(keys-1, keys) {
				for _, l := range mustLower(t, pl, c).Launches {
					if !known[l.Kernel] && keys > 1 {
						t.Fatalf("%s needs a new kernel %s at %d keys", c.name, l.Kernel.Name, keys)
					}
					known[l.Kernel] = true
				}
			}
		}
	}
}

func TestAlignedOperandsMoveOnlyAsVectors(t *testing.T) {
	x := driver.Input(0, driver.F32)
	calls := append(decodeStep(0, 1024)[1:4],
		newCall("row broadcast", formulaOf(x), f32(100, 768), f32(768)),
		newCall("halves", formulaOf(driver.Input(0, driver.F16)), operand(driver.F16, 800), operand(driver.F16, 800)),
		newCall("column sums", &driver.Reduce{Op: driver.Sum}, f32(1, 1024), f32(4096, 1024)),
		newCall("softmax", &driver.Softmax{Axis: 1}, f32(64, 1024), f32(64, 1024)),
		newCall("product", &driver.Matmul{}, f32(512, 512), f32(512, 512), f32(512, 512)),
		newCall("transposed product", &driver.Matmul{}, f32(512, 512), view(f32(512, 512), 0, 1, 512), view(f32(512, 512), 0, 1, 512)),
		newCall("prefill", &driver.Attention{}, f32(1, 2, 99, 64), f32(1, 2, 99, 64), f32(1, 2, 99, 64), f32(1, 2, 99, 64)),
	)
	for _, c := range calls {
		k := mustLower(t, NewPlanner(full), c).Launches[0].Kernel
		for s := range k.All() {
			lanes := max(len(s.Results), len(s.Args)-2)
			if (s.Op == ir.OpLoad || s.Op == ir.OpStore) && !k.Types[s.Args[0]].IsShared() && lanes != 4 {
				t.Errorf("%s: a %v of %d words, from %s", c.name, s.Op, lanes, s.Source())
			}
		}
	}
}

func TestFewOutputsAreSpreadOverTheDevice(t *testing.T) {
	for _, c := range []call{
		newCall("sum", &driver.Reduce{Op: driver.Sum}, f32(1), f32(1<<24)),
		newCall("column sums", &driver.Reduce{Op: driver.Sum}, f32(1, 8), f32(1<<20, 8)),
		newCall("dot", &driver.Matmul{}, f32(1, 1), f32(1, 1<<20), f32(1<<20, 1)),
		newCall("gram", &driver.Matmul{}, f32(64, 64), f32(64, 1<<17), f32(1<<17, 64)),
		newCall("decode", &driver.Attention{}, f32(1, 12, 1, 64), f32(1, 12, 1, 64), f32(1, 12, 4096, 64), f32(1, 12, 4096, 64)),
	} {
		grid := mustLower(t, NewPlanner(full), c).Launches[0].Grid
		if groups := grid[0] * grid[1] * grid[2]; groups < full.ComputeUnits {
			t.Errorf("%s has %d workgroups for %d compute units", c.name, groups, full.ComputeUnits)
		}
	}
}

func TestADeviceDeclinesOnlyWhatItCannotCompute(t *testing.T) {
	of := func(f func(x driver.Expr) driver.Expr, d driver.DType) call {
		y := f(driver.Input(0, d))
		return newCall(fmt.Sprint(d, " to ", y.DType()), formulaOf(y), operand(y.DType(), 9), operand(d, 9))
	}
	cast := func(from, to driver.DType) call {
		return of(func(x driver.Expr) driver.Expr { return x.Cast(to) }, from)
	}
	choose := func(x driver.Expr) driver.Expr { return driver.Const(driver.Bool, true).Where(x, x.Const(3)) }
	reduce := func(op driver.ReduceOp, y, x driver.DType) call {
		return newCall(fmt.Sprint("reduction ", op, " of ", x), &driver.Reduce{Op: op}, operand(y, 1), operand(x, 1<<20))
	}
	huge := operand(driver.U8, 1<<31)
	for missing, calls := range map[string][]call{
		"": {
			cast(driver.F64, driver.F64), of(choose, driver.F64), of(driver.Expr.Not, driver.U64),
			of(func(x driver.Expr) driver.Expr { return x.Eq(x.Const(7)) }, driver.I64),
			cast(driver.I64, driver.I8), cast(driver.I32, driver.I64), cast(driver.U64, driver.Bool), cast(driver.F16, driver.F8E4M3),
			reduce(driver.ArgMax, driver.I64, driver.BF16), reduce(driver.Max, driver.Bool, driver.Bool),
			newCall("gather", &driver.Gather{}, operand(driver.F64, 4), operand(driver.F64, 9), operand(driver.I64, 4)),
			newCall("scatter", &driver.Scatter{}, operand(driver.I64, 9), operand(driver.I64, 4), operand(driver.I64, 4)),
			newCall("largest copy", formulaOf(driver.Input(0, driver.U8)), operand(driver.U8, 1<<31-1), operand(driver.U8, 1)),
		},
		"I64": {
			of(driver.Expr.Neg, driver.I64), cast(driver.I64, driver.F32), cast(driver.F32, driver.U64),
			reduce(driver.Sum, driver.I64, driver.Bool), reduce(driver.Max, driver.I64, driver.I64),
			newCall("huge copy", formulaOf(driver.Input(0, driver.U8)), huge, huge),
			newCall("huge table", &driver.Gather{}, operand(driver.U8, 1), huge, operand(driver.I32, 1)),
			newCall("huge scatter", &driver.Scatter{}, f32(1, 1<<16), view(f32(1<<16, 1<<16), 0, 0, 1), view(operand(driver.I32, 1<<16, 1<<16), 0, 0, 0)),
			newCall("huge partial sums", &driver.Matmul{}, f32(1<<14, 1<<14), view(f32(1<<14, 1<<20), 0, 0, 1), view(f32(1<<20, 1<<14), 0, 1, 0)),
			newCall("huge fold", &driver.Reduce{Op: driver.Sum}, f32(1, 1), view(f32(1<<16, 1<<16), 0, 0, 0)),
		},
		"F64": {
			of(driver.Expr.Exp, driver.F64), cast(driver.F32, driver.F64), reduce(driver.ArgMax, driver.I64, driver.F64),
			newCall("softmax", &driver.Softmax{}, operand(driver.F64, 9), operand(driver.F64, 9)),
		},
	} {
		for _, c := range calls {
			err := Check(minimal, c.primitive, c.out, c.in)
			if missing == "" && err != nil {
				t.Errorf("%s: %v", c.name, err)
			} else if missing != "" && !(errors.Is(err, errors.ErrUnsupported) && strings.Contains(err.Error(), "needs "+missing)) {
				t.Errorf("%s: got the error %v, want one for the lack of %s", c.name, err, missing)
			}
			mustLower(t, NewPlanner(full), c)
		}
	}
}

type foreignPrimitive struct{}

func (foreignPrimitive) Kind() string { return "Foreign" }

func TestWhatHasNoKernelIsDeclinedWithAnEmptyPlan(t *testing.T) {
	tiny, c := minimal, decodeStep(0, 1)[0]
	tiny.MaxWorkgroupSize = 64
	for want, try := range map[string]func(*Plan) error{
		"Foreign":          func(p *Plan) error { return NewPlanner(full).Lower(p, foreignPrimitive{}, c.out, c.in) },
		"MaxWorkgroupSize": func(p *Plan) error { return NewPlanner(tiny).Lower(p, c.primitive, c.out, c.in) },
		"q8_0": func(p *Plan) error {
			return NewPlanner(full).Lower(p, &driver.Softmax{}, []driver.Operand{f32(32)}, []driver.Operand{operand(driver.Q8_0, 32)})
		},
	} {
		plan := mustLower(t, NewPlanner(full), c)
		if err := try(plan); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) || len(plan.Launches) > 0 {
			t.Errorf("got %d launches and the error %v, want none and a refusal that names %s", len(plan.Launches), err, want)
		}
	}
}

func TestDivisionByMultiplicationIsExactUpToTheIndexLimit(t *testing.T) {
	l := &lowering{Planner: NewPlanner(full)}
	for _, d := range []int{1, 2, 3, 7, 641, 768, 50257, 1<<16 + 1, 1<<30 - 1, 1 << 30, 1<<30 + 1, math.MaxInt32} {
		l.args = l.args[:0]
		(&kernel{l: l}).divisor("d", d)
		magic, shift := uint32(l.args[1].Bits), l.args[2].Bits
		last := math.MaxInt32 / d * d
		for _, i := range []int{0, d - 1, d, last - 1, last, math.MaxInt32} {
			if high, _ := bits.Mul32(uint32(i), magic); int((high+uint32(i))>>shift) != i/d {
				t.Errorf("%d / %d gave %d", i, d, (high+uint32(i))>>shift)
			}
		}
	}
}

func TestGoroutinesGetTheSameKernel(t *testing.T) {
	pl, c := NewPlanner(full), decodeStep(0, 1)[3]
	plans := make([]Plan, 8)
	var group sync.WaitGroup
	for i := range plans {
		group.Go(func() {
			if err := pl.Lower(&plans[i], c.primitive, c.out, c.in); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for i := range plans {
		if plans[i].Launches[0].Kernel != plans[0].Launches[0].Kernel {
			t.Errorf("goroutine %d has a kernel of its own", i)
		}
	}
}

func TestPlanningAKnownKernelMakesNoGarbage(t *testing.T) {
	pl := NewPlanner(full)
	for _, c := range append(decodeStep(5, 1024), floatCalls(driver.F32)...) {
		plan := mustLower(t, pl, c)
		if n := testing.AllocsPerRun(10, func() { _ = pl.Lower(plan, c.primitive, c.out, c.in) }); n > 0 {
			t.Errorf("%s makes %v allocations", c.name, n)
		}
	}
}

func BenchmarkLower(b *testing.B) {
	pl := NewPlanner(full)
	for _, c := range decodeStep(5, 1024) {
		b.Run(c.name, func(b *testing.B) {
			plan := mustLower(b, pl, c)
			b.ReportAllocs()
			for b.Loop() {
				if err := pl.Lower(plan, c.primitive, c.out, c.in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
