package contract

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func knownElementwise() []known {
	return []known{
		{"elementwise/in-place-forms-read-before-they-write", func(s desk) {
			difference := &ops.Binary{Name: "difference", DTypes: ops.Floats, Value: ops.Expr.Sub}
			s.trial.ExpectCopies(6)
			for want, update := range map[string]func(dst, b *tensor.Tensor){
				"[1 2 8 32]":  s.MulInPlace,
				"[1 2 2 2]":   s.DivInPlace,
				"[1 1.5 3 6]": func(dst, b *tensor.Tensor) { s.LerpScalarInPlace(dst, b, 0.5) },
				"[1 4 12 40]": func(dst, b *tensor.Tensor) { s.AddcmulInPlace(dst, dst, b, 1) },
				"[1 1 2 4]":   func(dst, b *tensor.Tensor) { s.BinaryInPlace(difference, dst, b) },
			} {
				v := s.f32("[1 2 4 8]")
				update(s.Narrow(v, 0, 1, 3), s.Narrow(v, 0, 0, 3))
				s.near(v, want)
				s.Check(s.trial.Require(v.Version() == 1, "the version is %d after one write", v.Version()))
			}
			flags := s.tensor(tensor.Bool, "[1 0 0 0]")
			s.MaskedFillInPlace(s.Narrow(flags, 0, 1, 3), s.Narrow(flags, 0, 0, 3), true)
			s.is(flags, tensor.Bool, "[1 1 0 0]")
		}},
		{"elementwise/an-expanded-view-takes-no-scalar-in-place", func(s desk) {
			x := s.Expand(s.f32("[3]"), 4)
			s.refuses(tensor.ErrLayout, func(s desk) { s.AddScalarInPlace(x, 1) })
			s.refuses(tensor.ErrLayout, func(s desk) { s.FillInPlace(x, 1) })
			s.equals(s.AddScalar(x, 1), "[4 4 4 4]")
		}},
		{"elementwise/clamp-keeps-NaN", func(s desk) {
			x := s.f32("[NaN -2 3]")
			s.equals(s.Clamp(x, 0, 1), "[NaN 0 1]")
			s.equals(s.Clamp(x, nil, nil), "[NaN -2 3]")
			s.equals(s.ClampTensor(x, s.f32("0"), s.f32("1")), "[NaN 0 1]")
			s.equals(s.ClampTensor(x, nil, nil), "[NaN -2 3]")
			s.equals(s.Hardtanh(x, 0, 1), "[NaN 0 1]")
			s.equals(s.Relu6(x), "[NaN 0 3]")
		}},
		{"elementwise/activations-do-not-overflow", func(s desk) {
			x := s.f32("[10000 -10000]")
			for _, f := range []func(*tensor.Tensor) *tensor.Tensor{s.Silu, s.Mish, s.Softplus, s.Hardswish} {
				s.near(f(x), "[10000 0]")
			}
			s.near(s.LogSigmoid(x), "[0 -10000]")
			s.near(s.Elu(x, 1), "[10000 -1]")
			s.near(s.LogAddExp(s.f32("[-Inf Inf 1000]"), s.f32("[-Inf 1 1000]")), "[-Inf Inf 1000.693]")
		}},
		{"elementwise/a-negative-base-has-whole-powers", func(s desk) {
			s.near(s.Pow(s.f32("[-3 -3 -3 0]"), s.f32("[2 3 0.5 0]")), "[9 -27 NaN 1]")
			for exponent, want := range map[float64]string{2: "9", 3: "-27", 5: "-243", 0.5: "NaN", 0: "1"} {
				s.near(s.PowScalar(s.f32("-3"), exponent), want)
			}
		}},
		{"elementwise/integers-keep-their-low-digits", func(s desk) {
			if !s.trial.Capabilities.I64 {
				s.trial.AllowFallbacks(6, "i64")
			}
			x := s.tensor(tensor.I64, "[-9007199254740993 16777217]")
			s.is(s.FloorDivScalar(x, 1), tensor.I64, "[-9007199254740993 16777217]")
			s.is(s.RemainderScalar(x, 2), tensor.I64, "[1 1]")
			s.is(s.Round(x), tensor.I64, "[-9007199254740993 16777217]")
			s.is(s.Clamp(x, int64(-9007199254740993), nil), tensor.I64, "[-9007199254740993 16777217]")
			s.is(s.LtScalar(x, int64(-9007199254740992)), tensor.Bool, "[1 0]")
			s.is(s.PowScalar(s.tensor(tensor.I64, "3"), 39), tensor.I64, "4052555153018976267")
			s.is(s.CastSaturating(x, tensor.I32), tensor.I32, "[-2147483648 16777217]")
		}},
		{"elementwise/a-quotient-and-its-remainder-round-the-same-way", func(s desk) {
			for _, d := range []tensor.DType{tensor.I32, tensor.F32} {
				a, b := s.tensor(d, "[-9 9 -9]"), s.tensor(d, "[4 -4 -4]")
				s.is(s.FloorDiv(a, b), d, "[-3 -3 2]")
				s.is(s.Remainder(a, b), d, "[3 -3 -1]")
				s.is(s.TruncDiv(a, b), d, "[-2 -2 2]")
				s.is(s.Fmod(a, b), d, "[-1 1 -1]")
			}
			// 0.1 is a little more than a tenth, though 1 / 0.1 rounds to 10.
			s.equals(s.FloorDiv(s.f32("1"), s.f32("0.1")), "9")
		}},
		{"elementwise/an-integer-divisor-of-zero-is-an-error", func(s desk) {
			five, zero := s.tensor(tensor.I32, "[5]"), s.tensor(tensor.I32, "[0]")
			for _, divide := range []func(desk, *tensor.Tensor, *tensor.Tensor) *tensor.Tensor{desk.FloorDiv, desk.Remainder, desk.TruncDiv, desk.Fmod} {
				s.refuses(tensor.ErrDivideByZero, func(s desk) { divide(s, five, zero) })
			}
			s.equals(s.DivScalar(s.f32("[5 -5 0]"), 0), "[Inf -Inf NaN]")
			s.equals(s.FloorDiv(s.f32("[5 -5 0]"), s.f32("0")), "[Inf -Inf NaN]")
		}},
		{"casts/eight-bit-floats-saturate-only-on-request", func(s desk) {
			x := s.f32("[464 465 1e6 -Inf NaN]")
			widened := func(y *tensor.Tensor) *tensor.Tensor { return s.Cast(y, tensor.F32) }
			s.equals(widened(s.Cast(x, tensor.F8E4M3)), "[448 NaN NaN NaN NaN]")
			s.equals(widened(s.Cast(x, tensor.F8E5M2)), "[448 448 Inf -Inf NaN]")
			s.equals(widened(s.CastSaturating(x, tensor.F8E4M3)), "[448 448 448 -448 NaN]")
			s.equals(widened(s.CastSaturating(x, tensor.F8E5M2)), "[448 448 57344 -57344 NaN]")
		}},
		{"casts/f64-reaches-a-half-through-f32", func(s desk) {
			if !s.trial.Capabilities.F64 || !s.trial.Capabilities.I64 {
				s.trial.AllowFallbacks(2, "f64")
			}
			// Each is 2⁻⁴⁰ above a tie, which F32 drops. PyTorch's answers are the even neighbours.
			s.is(s.Cast(s.tensor(tensor.F64, "0x3FF0020000001000"), tensor.F16), tensor.F16, "1")
			s.is(s.Cast(s.tensor(tensor.F64, "0x3FF0100000001000"), tensor.BF16), tensor.BF16, "1")
		}},
		{"casts/saturating-bf16-rounds-to-nearest-even", func(s desk) {
			x := s.f32("[0x3F808000 0x3F818000 0x3F80C000 0x7F800001 0x7F7FFFFF]")
			s.is(s.CastSaturating(x, tensor.BF16), tensor.BF16, "[0x3F80 0x3F82 0x3F81 NaN 0x7F7F]")
		}},
	}
}
