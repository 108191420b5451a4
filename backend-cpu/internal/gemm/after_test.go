package gemm

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/reference"
	"github.com/ingot/ingot/tensor/driver"
)

// epilogues returns maps of one step, of many, and of mixed dtypes.
func epilogues(t *testing.T, d driver.DType) (maps []*driver.Map) {
	input := func(i int, stored driver.DType) driver.Expr { return driver.Input(i, stored).Cast(d.Compute()) }
	y := input(0, d)
	for _, e := range []driver.Expr{
		y.Tanh(), y.Add(input(1, d)), y.Mul(y.Sigmoid()).Mul(input(1, d)), driver.Input(1, driver.Bool).Where(y, input(2, driver.I32)),
	} {
		program, err := driver.Compile(e.Cast(d))
		if err != nil {
			t.Fatal(err)
		}
		maps = append(maps, &driver.Map{Program: program})
	}
	return maps
}

func TestAnEpilogueGivesTheBitsOfTheUnfusedPairOnEveryPath(t *testing.T) {
	defer pool.SetThreads(pool.SetThreads(0))
	r := source()
	for _, size := range [][3]int{
		{5, 7, 9}, {1, 1, 1}, {3, 4, 0}, {1, 700, 300}, {300, 2, 200}, {3, 17, maxTerms + 1}, {9, 17, 4 * deepPart}, {maxRows/4 + 1, 70, 40}, {13, 400, blockDepth + 1},
	} {
		for range repeats(12) {
			p := anyProduct(r, size[0], size[1], size[2])
			p.batch, p.alpha = pick(r, nil, []int{2}, []int{2, 1, 2}), 0.1
			p.shared = r.IntN(len(p.batch) + 1)
			t.Run(fmt.Sprint(size), func(t *testing.T) {
				defer isa.Force(pick(r, isa.Supported()...))()
				y, in := p.operands(t, r.NormFloat64)
				after := pick(r, epilogues(t, p.dtype)...)
				var others []driver.Operand
				for _, d := range after.Program.Inputs[1:] {
					l := fixture.Arrangement(r.IntN(fixture.Arrangements)).Layout(y.Shape...)
					l.Strides[r.IntN(len(l.Strides))] *= r.IntN(2)
					others = append(others, fixture.New(t, d, l, func() float64 { return float64(r.IntN(4)) }))
				}
				want := []driver.Operand{fixture.Clone(t, y)}
				err := errors.Join(p.launch(t.Context(), want[0], in), elementwise.Launch(t.Context(), after, want, slices.Concat(want, others)))
				for _, threads := range []int{1, 3} {
					pool.SetThreads(threads)
					primitive, out, in := p.call(fixture.Clone(t, y), in)
					primitive.After = after
					in = slices.Concat(in, make([]driver.Operand, driver.MatmulAfterInputs-len(in)), others)
					err = errors.Join(err, Launch(t.Context(), primitive, out, in), fixture.Compare(out[0], want[0], 0))
				}
				if err != nil {
					t.Errorf("%v: %+v with\n%v\n%v", isa.Active(), p, after.Program, err)
				}
			})
		}
	}
}

func TestTheReferenceFusesANormThatTheKernelsDecline(t *testing.T) {
	of := func(values []float64, shape ...int) driver.Operand {
		return fixture.New(t, driver.F32, driver.RowMajor(shape...), func() (x float64) {
			x, values = values[0], values[1:]
			return x
		})
	}
	// [1 3] is standardized to [-1 1], which the weight and the bias make [-1 4].
	p := &driver.Matmul{Alpha: 1, Norm: &driver.LayerNorm{}, After: epilogues(t, driver.F32)[1]}
	in := []driver.Operand{of([]float64{1, 3}, 1, 2), of([]float64{10, 100}, 2, 1), {}, of([]float64{2, 3}, 2), of([]float64{1, 1}, 2), of([]float64{0.5}, 1, 1)}
	out := []driver.Operand{of([]float64{0}, 1, 1)}
	if err := Launch(t.Context(), p, out, in); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the kernels' error is %v", err)
	}
	if err := errors.Join(reference.Run(p, out, in), fixture.Compare(out[0], of([]float64{390.5}, 1, 1), 0)); err != nil {
		t.Error(err)
	}
}
