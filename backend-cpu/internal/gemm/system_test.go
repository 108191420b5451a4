//go:build blas || gpu

package gemm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/blas"
	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

// eachLibrary runs test with each real BLAS in use. Threads asks the library for its own setting.
func eachLibrary(t *testing.T, test func(t *testing.T, threads func() int)) {
	for _, l := range []struct{ variable, file, threads string }{
		{"INGOT_TEST_OPENBLAS", "libopenblas.so.0", "openblas_get_num_threads"},
		{"INGOT_TEST_OPENBLAS", "libopenblas64_.so.0", "openblas_get_num_threads64_"},
		{"INGOT_TEST_MKL", "libmkl_rt.so", "MKL_Get_Max_Threads"},
	} {
		t.Run(l.file, func(t *testing.T) {
			path := filepath.Join(testenv.Variable(t, l.variable, "the libraries of scripts/install/blas"), l.file)
			library, err := blas.Load(path)
			file, errOpen := dynlib.Open(path)
			if err = errors.Join(err, errOpen); err != nil {
				t.Fatal(err)
			}
			defer blas.Use(library)()
			test(t, func() int { return int(int32(file.Lookup(l.threads).Call())) })
		})
	}
}

// large is just enough work for a BLAS.
var large = product{m: 97, n: 110, k: 101, dtype: driver.F32, weight: driver.F32, alpha: 1}

func (p product) suitsSystem(t *testing.T) bool {
	y, in := p.operands(t, nil)
	_, out, in := p.call(y, in)
	var x problem
	x.alpha, x.beta = p.alpha, p.beta
	x.describe(&out[0], &in[0], &in[1], &append(in, absent)[2])
	return suitsSystem(&x)
}

func TestABLASTakesOnlyWhatItCanComputeWell(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*product)
		want   bool
	}{
		"transposed":       {func(p *product) { p.y, p.a, p.b = fixture.Transposed, fixture.Transposed, fixture.Transposed }, true},
		"padded":           {func(p *product) { p.y, p.a, p.b = fixture.Padded, fixture.Padded, fixture.Padded }, true},
		"f64":              {func(p *product) { p.dtype, p.weight = driver.F64, driver.F64 }, true},
		"scattered addend": {func(p *product) { p.addend, p.c, p.beta = matrixAddend, fixture.Scattered, 1 }, true},
		"scattered y":      {func(p *product) { p.y = fixture.Scattered }, false},
		"scattered a":      {func(p *product) { p.a = fixture.Scattered }, false},
		"scattered b":      {func(p *product) { p.b = fixture.Scattered }, false},
		"narrow weight":    {func(p *product) { p.weight = driver.BF16 }, false},
		"few rows":         {func(p *product) { p.m, p.k = 8, 2000 }, false},
		"small":            {func(p *product) { p.k = 10 }, false},
		"no alpha":         {func(p *product) { p.alpha = 0 }, false},
		"no beta":          {func(p *product) { p.addend = biasAddend }, false},
	} {
		p := large
		if c.change(&p); p.suitsSystem(t) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

// Small integers have exact sums, so ingot's own kernels, which the reference holds, give the very same bits.
func TestABLASGivesTheProductInEveryLayout(t *testing.T) {
	eachLibrary(t, func(t *testing.T, _ func() int) {
		r, taken := source(), 0
		for i := range 48 {
			p := anyProduct(r, large.m, large.n, large.k)
			p.dtype = pick(r, driver.F32, driver.F64)
			p.weight, p.batch = p.dtype, pick(r, nil, nil, []int{2})
			if p.shared = r.IntN(len(p.batch) + 1); i%4 > 0 {
				p.y, p.a, p.b, p.alpha, p.beta = p.y%fixture.Scattered, p.a%fixture.Scattered, p.b%fixture.Scattered, -0.5, 2
			}
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				y, in := p.operands(t, func() float64 { return float64(r.IntN(9) - 4) })
				fixture.Set(in[0], in[0].Offset, math.NaN())
				if i%8 == 0 {
					in[0].Strides[len(p.batch)] = 0 // One row for all.
				} else if p.suitsSystem(t) {
					taken++
				}
				want := fixture.Clone(t, y)
				restore := blas.Use(nil)
				err := p.launch(t.Context(), want, in)
				restore()
				primitive, out, in := p.call(y, in)
				if i%3 == 0 {
					gate := fixture.New(t, p.dtype, y.Layout, r.NormFloat64)
					primitive.After, in = epilogues(t, p.dtype)[2], slices.Concat(in, make([]driver.Operand, driver.MatmulAfterInputs-len(in)), []driver.Operand{gate})
					err = errors.Join(err, elementwise.Launch(t.Context(), primitive.After, []driver.Operand{want}, []driver.Operand{want, gate}))
				}
				if err = errors.Join(err, Launch(t.Context(), primitive, out, in), fixture.Compare(y, want, 0)); err != nil {
					t.Errorf("%+v: %v", p, err)
				}
			})
		}
		if taken < 36 {
			t.Errorf("only %d products suited the library", taken)
		}
	})
}

func TestABLASFollowsTheThreadCount(t *testing.T) {
	defer pool.SetThreads(pool.SetThreads(0))
	eachLibrary(t, func(t *testing.T, threads func() int) {
		y, in := large.operands(t, source().Float64)
		for _, want := range []int{2, 1} {
			pool.SetThreads(want)
			if err := large.launch(t.Context(), y, in); err != nil || threads() != want {
				t.Errorf("the library has %d threads, want %d; the error is %v", threads(), want, err)
			}
		}
	})
}

func TestABLASServesManyCallersAndNoCancelledOne(t *testing.T) {
	eachLibrary(t, func(t *testing.T, _ func() int) {
		y, in := large.operands(t, func() float64 { return 1 })
		var callers sync.WaitGroup
		for range 8 {
			y := fixture.Clone(t, y)
			callers.Go(func() {
				if err := large.launch(t.Context(), y, in); err != nil || fixture.Get(y, y.Offset+y.Len()-1) != float64(large.k) {
					t.Errorf("the last element is %v; the error is %v", fixture.Get(y, y.Offset+y.Len()-1), err)
				}
			})
		}
		callers.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := large.launch(ctx, y, in); !errors.Is(err, context.Canceled) || !math.IsNaN(fixture.Get(y, y.Offset)) {
			t.Errorf("y starts with %v; the error is %v", fixture.Get(y, y.Offset), err)
		}
	})
}
