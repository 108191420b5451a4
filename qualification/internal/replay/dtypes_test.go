package replay

import (
	"math"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
)

// The random programs are all F32. Here each rewrite meets x of another dtype, beside a w of F32.
func TestRewritesKeepEachDTypesRoundingAndWrapping(t *testing.T) {
	type T = *tensor.Tensor
	const f32 = tensor.F32
	rewrites := map[string]func(s *ops.Scope, x, w T) T{
		"a cast into a sum": func(s *ops.Scope, x, w T) T { return s.Sum(s.Mul(w, s.Cast(s.Transpose(x, 0, 1), f32)), ops.Over(0)) },
		"a round trip":      func(s *ops.Scope, x, w T) T { return s.Sub(s.Cast(s.Cast(s.MulScalar(w, 1.37), x.DType()), f32), w) },
		"a chain":           func(s *ops.Scope, x, _ T) T { return s.Sub(s.AddScalar(x, 100), s.MulScalar(s.MulScalar(x, 101), 3)) },
		"an epilogue":       func(s *ops.Scope, x, w T) T { return s.Add(s.Matmul(w, w), s.Cast(x, f32)) },
		"a narrow product":  func(s *ops.Scope, x, _ T) T { return s.Mul(s.AddScalar(s.Matmul(x, x), 3), x) },
		"a folded fill":     func(s *ops.Scope, x, w T) T { return s.Add(w, s.Cast(s.Cast(s.FullLike(w, -3.9), x.DType()), f32)) },
		"a staged input":    func(s *ops.Scope, x, _ T) T { return s.Concat([]T{x, x, x, x}, 0) },
	}
	values := make([]float32, 64)
	for i := range values {
		values[i] = float32(i*7%11) * 0.75
	}
	for _, target := range []testdevice.Target{testdevice.CPUs()[0], testdevice.Emulated("dtypes", emulator.Minimal())} {
		device := target.Open(t)
		for name, f := range rewrites {
			for _, dtype := range []tensor.DType{tensor.U8, tensor.I16, tensor.F16, tensor.BF16} {
				if name == "a narrow product" && !dtype.IsFloat() {
					continue
				}
				err := ops.Run(t.Context(), func(s *ops.Scope) error {
					w := s.Own(tensor.FromSliceOn(device, values, 8, 8))
					x := s.Cast(w, dtype)
					k := graph.Trace(s, func(s *ops.Scope, in ...T) []T { return []T{f(s, in[0], in[1])} }, x, w)
					defer k.Release()
					got := read(s, s.Cast(k.Run(s, x, w)[0], f32))
					for i, want := range read(s, s.Cast(f(s, x, w), f32)) {
						if !(math.Abs(float64(got[i]-want)) <= 1e-5) { // A contraction may change the last bit of an F32 below 16.
							t.Errorf("%s, %s of %v: element %d is %v, want %v", target.Name, name, dtype, i, got[i], want)
							break
						}
					}
					return audit(k.Plan())
				}, ops.Strict())
				if err != nil {
					t.Errorf("%s, %s of %v: %v", target.Name, name, dtype, err)
				}
			}
		}
	}
}
