package ops_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// polar returns r·cos θ and r·sin θ, with its gradient by θ multiplied by skew.
func polar(skew float64) *ops.Function {
	return &ops.Function{
		Name: "polar",
		Forward: func(s *ops.Scope, in []T) (out, saved []T) {
			cos, sin := s.Cos(in[1]), s.Sin(in[1])
			return []T{s.Mul(in[0], cos), s.Mul(in[0], sin)}, []T{in[0], cos, sin}
		},
		Backward: func(s *ops.Scope, saved, g []T, _ []bool) []T {
			r, cos, sin := saved[0], saved[1], saved[2]
			return []T{s.Add(s.Mul(g[0], cos), s.Mul(g[1], sin)), s.Mul(s.MulScalar(r, skew), s.Sub(s.Mul(g[1], cos), s.Mul(g[0], sin)))}
		},
	}
}

func TestGradCheckPassesARightFunctionAndNamesAWrongOnesFault(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		check := func(f func(s *ops.Scope, in ...T) T, in ...T) error {
			return ops.GradCheck(t.Context(), f, in, ops.GradCheckOptions{})
		}
		r, angle := wave(s, 5), s.Exp(wave(s, 5))
		for _, f := range []func(s *ops.Scope, in ...T) T{
			func(s *ops.Scope, in ...T) T { return s.Stack(s.Apply(polar(1), in...), 0) },
			func(s *ops.Scope, in ...T) T { return s.Apply(polar(1), in...)[1] },
		} {
			if err := check(f, r, angle); err != nil {
				t.Error(err)
			}
		}
		wantError(t, check(func(s *ops.Scope, in ...T) T { return s.Apply(polar(1.01), in...)[0] }, r, angle), tensor.ErrValue, "by element 0 of input 1")
		wantError(t, check(func(s *ops.Scope, in ...T) T { return s.Detach(in[0]) }, r), tensor.ErrValue, "recorded as 0")
		wantError(t, check(func(s *ops.Scope, in ...T) T { return in[0] }, s.Cast(r, tensor.F32)), tensor.ErrDType, "an input is f32")
		wantError(t, check(func(s *ops.Scope, in ...T) T { return r }), tensor.ErrValue, "nothing to check")
	})
}

func TestAFunctionsWrongGradientsAreRefused(t *testing.T) {
	for mention, backward := range map[string]func(s *ops.Scope, g T) []T{
		"returned 0 gradients for 1 inputs": func(*ops.Scope, T) []T { return nil },
		"has none for its operand 0":        func(*ops.Scope, T) []T { return []T{nil} },
		"returned f64 [] on cpu":            func(s *ops.Scope, g T) []T { return []T{total(s, g)} },
	} {
		f := &ops.Function{
			Name:     "faulty",
			Forward:  func(_ *ops.Scope, in []T) (out, saved []T) { return in, nil },
			Backward: func(s *ops.Scope, _, g []T, _ []bool) []T { return backward(s, g[0]) },
		}
		err := attempt(t, func(s *ops.Scope) { s.Backward(total(s, s.Apply(f, s.Leaf(wave(s, 8)))[0])) })
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("error = %v, want one that mentions %q", err, mention)
		}
	}
}

func TestAFormulaIsDifferentiatedUnlessItHasAGrad(t *testing.T) {
	// The branch that is not taken overflows, and Sinh's own steps have no slope at 0.
	value := func(x ops.Expr) ops.Expr { return x.Gt(x.Const(1)).Where(x.Mul(x), x.Exp().Log().Add(x.Sinh())) }
	inScope(t, func(s *ops.Scope) {
		x := leaf(s, 0, 1000)
		wantValues[float32](t, s.Gradients(total(s, s.Unary(&ops.Unary{Name: "derived", DTypes: ops.Floats, Value: value}, x)), x)[0], 2, 2000)
		straight := &ops.Unary{Name: "straight", DTypes: ops.Floats, Value: ops.Expr.Round, Grad: func(_, g ops.Expr) ops.Expr { return g }}
		wantValues[float32](t, s.Gradients(total(s, s.Unary(straight, x)), x)[0], 1, 1)
	})
}

func TestACheckpointGivesTheSameGradientsInLessMemory(t *testing.T) {
	type outcome struct {
		values [][]float64
		held   int64
		draws  uint64
	}
	train := func(wrap func(s *ops.Scope, f func(*ops.Scope, ...T) T, in ...T) T) (o outcome) {
		inScope(t, func(s *ops.Scope) {
			g := ops.NewGenerator(1)
			defer g.Release()
			x, w, mean := s.Leaf(wave(s, 64, 16)), s.Leaf(wave(s, 16, 16)), s.Zeros(tensor.CPU, tensor.F64, 16)
			layer := func(s *ops.Scope, in ...T) T {
				y := s.BatchNormTraining(s.Dropout(g, s.Gelu(s.Linear(in[0], w, nil)), 0.25), mean, nil, nil, nil, 0.5, 1e-5)
				s.MulInPlace(s.Narrow(y, 1, 0, 4), s.Narrow(in[0], 1, 4, 4))
				return wrap(s, func(s *ops.Scope, in ...T) T { return s.Sin(in[0]) }, y)
			}
			start := tensor.CPU.Stats().InUse
			loss := s.Block(func() T { return total(s, wrap(s, layer, wrap(s, layer, x))) })
			o.held = tensor.CPU.Stats().InUse - start
			s.BackwardWith(loss, ops.BackwardOptions{RetainGraph: true})
			for _, y := range append(s.Gradients(loss, w), s.Grad(x), s.Grad(w), mean) {
				o.values = append(o.values, must(tensor.ToSlice[float64](y)))
			}
			o.draws = must(g.State()).Draws
		})
		return o
	}
	plain := train(func(s *ops.Scope, f func(*ops.Scope, ...T) T, in ...T) T { return f(s, in...) })
	checkpointed := train((*ops.Scope).Checkpoint)
	if !slices.EqualFunc(checkpointed.values, plain.values, slices.Equal) || checkpointed.draws != plain.draws {
		t.Error("the gradients, the running mean or the generator's state differ")
	}
	if checkpointed.held*4 > plain.held {
		t.Errorf("the graph holds %d bytes, against %d without checkpoints", checkpointed.held, plain.held)
	}
}

func TestACheckpointNoticesWhatChangedBeforeItRanAgain(t *testing.T) {
	for mention, change := range map[string]func(s *ops.Scope, x, w T, steps *int){
		"[8] tensor that it saved has since been written": func(s *ops.Scope, x, _ T, _ *int) { s.FillInPlace(x, 0) },
		"[1] tensor that it saved has since been written": func(s *ops.Scope, _, w T, _ *int) { s.FillInPlace(w, 0) },
		"ran other operations":                            func(_ *ops.Scope, _, _ T, steps *int) { *steps++ },
	} {
		err := attempt(t, func(s *ops.Scope) {
			x, w, steps := s.Leaf(wave(s, 8)), wave(s, 1), 1
			y := s.Checkpoint(func(s *ops.Scope, in ...T) T {
				y := in[0]
				for range steps {
					y = s.Mul(y, w)
				}
				return y
			}, x)
			s.NoGrad(func() { change(s, x, w, &steps) })
			s.Backward(total(s, y))
		})
		wantError(t, err, tensor.ErrValue, mention)
	}
}

func TestACheckpointsSecondRunIsGivenInputsLikeTheFirsts(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x, buffer := leaf(s, 3), floats(s, 0)
		s.CopyInto(buffer, x)
		y := s.Checkpoint(func(s *ops.Scope, in ...T) T {
			if in[0] != in[1] || in[2] != nil || ops.RequiresGrad(in[3]) {
				t.Errorf("the inputs are %v", in)
			}
			return s.Mul(s.Mul(in[0], in[1]), s.Square(in[3]))
		}, x, x, nil, s.Detach(buffer))
		wantValues[float32](t, s.Gradients(y, x)[0], 2*3*9)
	})
}
