package ir_test

import (
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

var halves = ir.MatrixShape{M: 16, N: 8, K: 16, Input: driver.F16}

// withMatrices starts a kernel that has arrays for a matrix unit's operands and sums.
func withMatrices(shape ir.MatrixShape) (b *ir.Builder, words, sums ir.Ptr) {
	b = ir.NewBuilder("tiles", 32)
	b.SetSubgroupSize(32)
	if !shape.IsZero() {
		b.SetMatrixShape(shape)
	}
	return b, b.Shared(ir.U32, 128), b.Shared(ir.F32, 128)
}

func oneProduct(t *testing.T, shape ir.MatrixShape) *ir.Kernel {
	b, words, out := withMatrices(shape)
	sums := b.Accumulator()
	sums.AddProduct(words.LoadMatrix(ir.MatrixA, 0, 8, ir.ByRows), words.LoadMatrix(ir.MatrixB, 4, 8, ir.ByColumns))
	out.StoreMatrix(0, 8, sums)
	return build(t, b)
}

func TestAKernelSaysWhichMatrixUnitItNeeds(t *testing.T) {
	k, brain := oneProduct(t, halves), halves
	brain.Input = driver.BF16
	if f := k.Features(); f.Matrix != halves || f.SubgroupSize != 32 || k.Hash() == oneProduct(t, brain).Hash() {
		t.Errorf("got the features %+v, or a hash that ignores the input's dtype", f)
	}
	for _, phrase := range []string{"subgroup 32 matrix 16×8×16 f16", "accumulator = matrix_zero", "matrix_b = matrix_load v1[4], 8 by columns"} {
		if !strings.Contains(k.String(), phrase) {
			t.Errorf("the listing lacks %q:\n%v", phrase, k)
		}
	}
	unit := driver.MatrixUnit{M: 16, N: 8, K: 16, F16: true}
	if !halves.RunsOn(unit) || brain.RunsOn(unit) || halves.RunsOn(driver.MatrixUnit{M: 16, N: 16, K: 16, F16: true}) {
		t.Error("a shape must run on exactly the units that have its sizes and its dtype")
	}

	b, words, _ := withMatrices(halves)
	b.Accumulator()
	words.LoadMatrix(ir.MatrixA, 0, 8, ir.ByRows)
	if unused := build(t, b); !unused.Matrix.IsZero() {
		t.Errorf("matrices that nothing uses are kept:\n%v", unused)
	}
	if k.Matrix.Input = driver.F32; k.Verify() == nil {
		t.Error("a kernel that loads f32 matrices from words is verified")
	}
}

func TestMisuseOfMatricesIsAnError(t *testing.T) {
	left := func(p ir.Ptr) ir.Matrix { return p.LoadMatrix(ir.MatrixA, 0, 8, ir.ByRows) }
	for phrase, misuse := range map[string]func(b *ir.Builder, words, sums ir.Ptr){
		"multiples of 8": func(b *ir.Builder, _, _ ir.Ptr) {
			b.SetMatrixShape(ir.MatrixShape{M: 4, N: 8, K: 8, Input: driver.F32})
		},
		"has only one": func(b *ir.Builder, _, _ ir.Ptr) {
			b.SetMatrixShape(ir.MatrixShape{M: 8, N: 8, K: 8, Input: driver.F32})
		},
		"array of u32, not":       func(_ *ir.Builder, _, sums ir.Ptr) { left(sums) },
		"needs a shared array":    func(b *ir.Builder, _, _ ir.Ptr) { left(b.Input("x", ir.U32)) },
		"MatrixA or MatrixB":      func(_ *ir.Builder, words, _ ir.Ptr) { words.LoadMatrix(ir.Accumulator, 0, 8, ir.ByRows) },
		"a MatrixA and a MatrixB": func(b *ir.Builder, words, _ ir.Ptr) { b.Accumulator().AddProduct(left(words), left(words)) },
		"shared array of f32":     func(b *ir.Builder, words, _ ir.Ptr) { words.StoreMatrix(0, 8, b.Accumulator()) },
		"zero Value":              func(_ *ir.Builder, _, sums ir.Ptr) { sums.StoreMatrix(0, 8, ir.Matrix{}) },
		"outside the If": func(b *ir.Builder, _, sums ir.Ptr) {
			var inner ir.Matrix
			b.If(b.GroupID(0).Eq(0), func() { inner = b.Accumulator() })
			sums.StoreMatrix(0, 8, inner)
		},
	} {
		b, words, sums := withMatrices(halves)
		misuse(b, words, sums)
		if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
	b, _, _ := withMatrices(ir.MatrixShape{})
	b.Accumulator()
	if _, err := b.Build(); err == nil || !strings.Contains(err.Error(), "call SetMatrixShape") {
		t.Errorf("with no shape, got %v", err)
	}
}
