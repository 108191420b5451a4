package ops_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// Each operation's gradient is checked by the case table. These tests are about
// the graph, and their expected values are worked by hand or come from PyTorch.

type T = *tensor.Tensor

// attempt runs f in a scope, and fails the test if that leaks memory.
func attempt(t *testing.T, f func(s *ops.Scope), options ...ops.Option) error {
	t.Helper()
	before := tensor.CPU.Stats().InUse
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		f(s)
		return nil
	}, options...)
	if after := tensor.CPU.Stats().InUse; after > before {
		t.Errorf("%d bytes were not released", after-before)
	}
	return err
}

func inScope(t *testing.T, f func(s *ops.Scope), options ...ops.Option) {
	t.Helper()
	if err := attempt(t, f, options...); err != nil {
		t.Fatal(err)
	}
}

func floats(s *ops.Scope, values ...float32) T { return s.Own(tensor.FromSlice(values, len(values))) }
func leaf(s *ops.Scope, values ...float32) T   { return s.Leaf(floats(s, values...)) }
func total(s *ops.Scope, x T) T                { return s.Sum(x, ops.AllDims) }

// wave returns distinct F64s, in enough memory for its release to be counted.
func wave(s *ops.Scope, shape ...int) T {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return s.View(s.Sin(s.Arange(tensor.CPU, tensor.F64, n, 2*n, 1)), shape...)
}

func TestAValueUsedTwiceGetsBothContributions(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := leaf(s, 3)
		wantValues[float32](t, s.Gradients(s.Mul(x, x), x)[0], 6)
		y := s.MulScalar(x, 2)
		both := s.Gradients(s.Add(s.Mul(y, y), y), x, y)
		wantValues[float32](t, both[0], 26)
		wantValues[float32](t, both[1], 13)
		if s.Grad(x) != nil {
			t.Error("Gradients accumulated in the leaf")
		}
	})
}

func TestABroadcastOperandsGradientIsSummedToItsShape(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		a, b := s.Leaf(s.View(floats(s, 1, 2), 2, 1)), leaf(s, 10, 20, 30)
		s.Backward(total(s, s.Mul(a, b)))
		wantValues[float32](t, s.Grad(a), 60, 60)
		wantValues[float32](t, s.Grad(b), 3, 3, 3)
		if shape := s.Grad(a).Shape(); !slices.Equal(shape, []int{2, 1}) {
			t.Errorf("the gradient is %v", shape)
		}
	})
}

func TestRepeatedIndicesAddTheirGradients(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x, index := leaf(s, 7, 8, 9), s.Own(tensor.FromSlice([]int64{2, 0, 2, 2}, 4))
		for _, y := range []T{s.Gather(x, 0, index), s.IndexSelect(x, 0, index), s.Index(x, index), s.TakeAlongDim(x, 0, index)} {
			wantValues[float32](t, s.GradientsWith(y, []T{x}, ops.BackwardOptions{Seed: floats(s, 1, 2, 3, 4)})[0], 2, 0, 8)
		}
	})
}

func TestTiedMaximaShareTheGradientUnlessOneIsNamed(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := leaf(s, 5, 1, 5)
		wantValues[float32](t, s.Gradients(s.Max(x, ops.AllDims), x)[0], 0.5, 0, 0.5)
		named, _ := s.MaxDim(x, ops.Over(0))
		wantValues[float32](t, s.Gradients(named, x)[0], 1, 0, 0)
	})
}

func TestWritingASavedTensorThroughAViewFailsTheBackwardPass(t *testing.T) {
	for name, write := range map[string]func(s *ops.Scope, x T){
		"untouched": nil,
		"a view":    func(s *ops.Scope, x T) { s.AddScalarInPlace(s.Select(x, 1, 0), 10) },
		"detached":  func(s *ops.Scope, x T) { s.AddScalarInPlace(s.Detach(x), 10) },
		"no grad":   func(s *ops.Scope, x T) { s.NoGrad(func() { s.FillInPlace(x, 0) }) },
	} {
		err := attempt(t, func(s *ops.Scope) {
			x, w := s.View(floats(s, 2, 3), 1, 2), s.Leaf(s.View(floats(s, 1, 1), 2, 1))
			y := s.Matmul(x, w)
			if write != nil {
				write(s, x)
			}
			s.Backward(y)
			wantValues[float32](t, s.Grad(w), 2, 3)
		})
		if write != nil {
			wantError(t, err, tensor.ErrValue, "the gradient of ops.Matmul: value: the f32 [1 2] tensor that it saved has since been written in place")
		} else if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheBranchThatWhereDropsStillGivesNaN(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := leaf(s, -4, 4)
		positive := s.GtScalar(x, 0)
		y := s.Where(positive, s.Sqrt(x), x)
		wantValues[float32](t, y, -4, 2)
		if g := must(tensor.ToSlice[float32](s.Gradients(total(s, y), x)[0])); !math.IsNaN(float64(g[0])) || g[1] != 0.25 {
			t.Errorf("the gradient is %v, want [NaN 0.25]", g)
		}
		y = s.Where(positive, s.Sqrt(s.Where(positive, x, s.OnesLike(x))), x)
		wantValues[float32](t, s.Gradients(total(s, y), x)[0], 1, 0.25)
	})
}

func TestAChainOfAHundredThousandOperationsIsPassedAndFreed(t *testing.T) {
	n := 100_000
	if testing.Short() {
		n = 5_000
	}
	for _, differentiate := range []bool{true, false} {
		inScope(t, func(s *ops.Scope) {
			x, minusOne := s.Leaf(wave(s, 8)), s.Full(tensor.CPU, tensor.F64, -1, 8)
			y := s.Own(x.Share())
			for range n / 2 {
				earlier := y
				y = s.Block(func() T { return s.Add(s.Mul(s.View(y, -1), minusOne), x) })
				earlier.Release()
			}
			if differentiate {
				// y is x again after each even number of steps.
				wantValues(t, s.Gradients(total(s, y), x)[0], slices.Repeat([]float64{1}, 8)...)
			}
		})
	}
}

// spy calls f when the backward pass reaches it.
func spy(s *ops.Scope, x T, f func()) T {
	return s.Apply(&ops.Function{
		Name:    "spy",
		Forward: func(s *ops.Scope, in []T) (out, saved []T) { return in, nil },
		Backward: func(s *ops.Scope, _, grads []T, _ []bool) []T {
			f()
			return grads
		},
	}, x)[0]
}

func TestSavedTensorsAreReleasedAsTheBackwardPassGoesBy(t *testing.T) {
	const layers, size = 8, 1 << 16
	inScope(t, func(s *ops.Scope) {
		var held []int64
		x := s.Leaf(s.Zeros(tensor.CPU, tensor.F32, size/4))
		start := tensor.CPU.Stats().InUse
		loss := s.Block(func() T {
			y := x
			for range layers {
				y = spy(s, s.Tanh(y), func() { held = append(held, (tensor.CPU.Stats().InUse-start)/size) })
			}
			return total(s, y)
		})
		s.Backward(loss)
		// Each Tanh has saved its result, and after the first there is one gradient too.
		if want := []int64{8, 8, 7, 6, 5, 4, 3, 2}; !slices.Equal(held, want) {
			t.Errorf("the pass held %v tensors, want %v", held, want)
		}
	})
}

func TestASecondPassNeedsRetainGraphAndAccumulates(t *testing.T) {
	err := attempt(t, func(s *ops.Scope) {
		x := leaf(s, 3)
		y := s.MulScalar(x, 2)
		s.RetainGrad(y)
		loss := s.Square(y)
		s.BackwardWith(loss, ops.BackwardOptions{RetainGraph: true})
		s.Backward(loss)
		wantValues[float32](t, s.Grad(x), 48)
		wantValues[float32](t, s.Grad(y), 24)
		if s.ZeroGrad(x); s.Grad(x) != nil || s.Grad(loss) != nil {
			t.Error("there is a gradient after ZeroGrad, or without RetainGrad")
		}
		s.Backward(loss)
	})
	wantError(t, err, tensor.ErrReleased, "set RetainGraph")
}

func TestLeavesNeverShareAGradientWithEachOtherOrTheSeed(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		a, b, seed := s.Leaf(wave(s, 8)), s.Leaf(wave(s, 8)), s.Ones(tensor.CPU, tensor.F64, 8)
		for range 2 {
			s.BackwardWith(s.Add(s.Add(a, b), a), ops.BackwardOptions{Seed: seed})
		}
		s.MulScalarInPlace(s.Grad(a), 10)
		for x, want := range map[T]float64{s.Grad(a): 40, s.Grad(b): 2, seed: 1} {
			wantValues(t, x, slices.Repeat([]float64{want}, 8)...)
		}
	})
}

func TestOnlyDetachAndNoGradCutAGradient(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := s.Leaf(s.View(floats(s, 1, 2, 3, 4), 2, 2))
		turned := s.Own(x.Transpose(0, 1))
		parameter := must(tensor.NewParameter(turned))
		defer parameter.Release()
		for name, y := range map[string]T{
			"Share": s.Own(turned.Share()), "Contiguous": s.Own(turned.Contiguous()), "Reshape": s.Own(turned.Reshape(4)),
			"To": s.Own(s.Own(turned.To(staging)).To(tensor.CPU)), "Exec.Copy": s.Own(s.Exec().Copy(turned)),
			"AsStrided": s.Own(turned.AsStrided([]int{2, 2}, []int{1, 2})), "a function": s.Own(ops.MulScalar(turned, 1)),
			"Parameter.On": s.To(s.Own(parameter.On(staging)), tensor.CPU), "Cast": s.Cast(s.Cast(turned, tensor.BF16), tensor.F32),
		} {
			g := s.GradientsWith(y, []T{x}, ops.BackwardOptions{Seed: s.View(floats(s, 5, 6, 7, 8), y.Shape()...)})[0]
			if got := must(tensor.ToSlice[float32](g)); !slices.Equal(got, []float32{5, 7, 6, 8}) {
				t.Errorf("through %s the gradient is %v", name, got)
			}
		}

		handle := s.Own(x.Share())
		s.DetachInPlace(handle)
		cut := []T{s.Detach(x), s.Narrow(s.Detach(x), 0, 0, 1), handle, s.Cast(x, tensor.I32)}
		s.NoGrad(func() {
			cut = append(cut, s.Exp(x), s.Select(x, 0, 0), s.Contiguous(turned), s.Unbind(x, 0)[0], s.Linear(x, x, nil))
			cut = append(cut, s.Contiguous(x), s.Cast(x, tensor.F32), s.To(x, tensor.CPU), s.Transfer(x, tensor.CPU)) // These copy nothing.
			s.EnableGrad(func() { x = s.Exp(x) })
		})
		if i := slices.IndexFunc(cut, ops.RequiresGrad); i >= 0 || !ops.RequiresGrad(x) {
			t.Errorf("tensor %d needs a gradient, or EnableGrad did not record", i)
		}
	})
}

func TestWritesInPlaceAreDifferentiatedThroughEveryAlias(t *testing.T) {
	index := func(s *ops.Scope, values ...int32) T { return s.Own(tensor.FromSlice(values, len(values))) }
	for name, f := range map[string]func(s *ops.Scope, a, b T) T{
		"a view, read through the base": func(s *ops.Scope, a, b T) T {
			y := s.Sin(a)
			s.MulInPlace(s.Select(y, 1, 2), b)
			return y
		},
		"the base, read through an older view": func(s *ops.Scope, a, b T) T {
			y := s.Sin(a)
			older := s.Expand(s.Narrow(s.Transpose(y, 0, 1), 0, 1, 1), 2, 3)
			s.DivInPlace(y, s.Unsqueeze(s.Exp(b), 1))
			return older
		},
		"overlapping views in turn": func(s *ops.Scope, a, b T) T {
			y := s.Copy(a)
			left, right := s.Narrow(y, 1, 0, 3), s.Narrow(y, 1, 1, 3)
			s.MulInPlace(left, right)
			s.AddcmulInPlace(right, left, b, 2)
			s.FillInPlace(s.Select(y, 0, 1), 0)
			return s.Concat([]T{y, left}, 1)
		},
		"a buffer that needed no gradient": func(s *ops.Scope, a, b T) T {
			buffer := s.Ones(tensor.CPU, tensor.F64, 4, 4)
			older := s.Diagonal(buffer, 0, 0, 1)
			s.CopyInto(s.Narrow(buffer, 0, 1, 3), a)
			s.IndexCopyInPlace(s.Select(buffer, 1, 0), 0, index(s, 3, 0, 1), b)
			return s.Mul(buffer, older)
		},
		"a detached view with gaps": func(s *ops.Scope, a, b T) T {
			y := s.Detach(s.Slice(s.Ones(tensor.CPU, tensor.F64, 4, 7), 1, 1, 7, 2))
			older := s.Select(y, 1, 1)
			s.MulInPlace(s.Narrow(y, 0, 1, 2), b)
			return s.Mul(older, a)
		},
		"a result that is not row-major": func(s *ops.Scope, a, b T) T {
			x := s.View(a, 2, 2, 3)
			y := s.Copy(s.Attention(x, x, x, ops.AttentionOptions{}))
			y = s.To(s.To(s.Transpose(y, 0, 2), staging), tensor.CPU)
			s.MulInPlace(s.Select(s.Select(y, 1, 0), 1, 1), b)
			return y
		},
		"a product into a view": func(s *ops.Scope, a, b T) T {
			y := s.Sin(a)
			s.MatmulInto(s.Select(y, 0, 0), b, y)
			return y
		},
		"overlapping windows": func(s *ops.Scope, a, b T) T { return s.Mul(s.Own(a.AsStrided([]int{4, 3}, []int{2, 1})), b) },
	} {
		inScope(t, func(s *ops.Scope) {
			call := func(s *ops.Scope, in ...T) T { return f(s, in[0], in[1]) }
			if err := ops.GradCheck(t.Context(), call, []T{wave(s, 3, 4), wave(s, 3)}, ops.GradCheckOptions{}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestARetainedGradientIsThatOfTheLatestValue(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := leaf(s, 3)
		y := s.Copy(x)
		s.RetainGrad(y)
		s.MulScalarInPlace(y, 2)
		s.Backward(s.MulScalar(y, 5))
		wantValues[float32](t, s.Grad(y), 5)
		wantValues[float32](t, s.Grad(x), 10)
	})
}

func TestAParameterIsTrainedThroughItsVariants(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		p := must(tensor.NewParameter(leaf(s, 1, 2)))
		defer p.Release()
		master := s.Own(p.Data())
		s.NoGrad(func() { s.Param(p, staging, tensor.BF16) }) // The cached variant must still pass a gradient.
		for _, want := range [][]float32{{4, 8}, {-2, -4}} {
			for range 2 {
				s.Backward(total(s, s.Square(s.Param(p, staging, tensor.BF16))))
			}
			wantValues(t, s.Grad(master), want...)
			s.NoGrad(func() { s.SubInPlace(master, s.MulScalar(s.Grad(master), 0.375)) })
			s.ZeroGrad(master)
		}
	})
}

func TestGoroutinesShareLeavesAndAGraph(t *testing.T) {
	const goroutines, rounds = 8, 25
	inScope(t, func(s *ops.Scope) {
		x := s.Leaf(s.Ones(tensor.CPU, tensor.F64, 16))
		shared := s.Square(x)
		var wait sync.WaitGroup
		for range goroutines {
			wait.Go(func() {
				for range rounds {
					if err := ops.Run(t.Context(), func(s *ops.Scope) error {
						s.BackwardWith(total(s, s.Mul(s.View(shared, 4, 4), s.View(x, 4, 4))), ops.BackwardOptions{RetainGraph: true})
						return nil
					}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wait.Wait()
		wantValues(t, s.Grad(x), slices.Repeat([]float64{3 * goroutines * rounds}, 16)...)
	})
}

func TestAPassThatFailsChangesNoLeaf(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		early, late := s.Leaf(wave(s, 8)), s.Leaf(wave(s, 8))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		loss := total(s, s.Mul(spy(s, s.Exp(early), cancel), late))
		err := ops.Run(ctx, func(s *ops.Scope) error {
			s.Backward(loss)
			return nil
		})
		if !errors.Is(err, context.Canceled) || s.Grad(early) != nil || s.Grad(late) != nil {
			t.Errorf("error = %v, with the gradients %v and %v", err, s.Grad(early), s.Grad(late))
		}
	})
}

func TestAnomalyDetectionNamesTheOperationAndItsCaller(t *testing.T) {
	err := attempt(t, func(s *ops.Scope) {
		s.Backward(total(s, s.MulScalar(s.Sqrt(s.Relu(leaf(s, 0, 4))), 2)))
	}, ops.DetectAnomalies())
	wantError(t, err, tensor.ErrValue, "the gradient of ops.Sqrt at backward_test.go:")
}

// opaque is an operation that ops knows nothing about.
type opaque struct{}

func (opaque) Name() string                             { return "opaque" }
func (opaque) Infer(x tensor.Spec) (tensor.Spec, error) { return x, nil }
func (opaque) CPU(_, _ T) error                         { return nil }
func (opaque) Native(_ *tensor.Exec, _, _ T) error      { return nil }

func TestMisuseOfGradientsIsAClearError(t *testing.T) {
	for _, c := range []struct {
		boundary error
		mention  string
		misuse   func(s *ops.Scope, x T)
	}{
		{tensor.ErrShape, "not one number", func(s *ops.Scope, x T) { s.Backward(x) }},
		{tensor.ErrShape, "a seed of [1]", func(s *ops.Scope, x T) { s.BackwardWith(x, ops.BackwardOptions{Seed: s.Narrow(x, 0, 0, 1)}) }},
		{tensor.ErrDType, "f64 and f32", func(s *ops.Scope, x T) { s.BackwardWith(x, ops.BackwardOptions{Seed: s.Cast(x, tensor.F32)}) }},
		{tensor.ErrValue, "not recorded as made of any leaf", func(s *ops.Scope, x T) { s.Backward(total(s, s.Detach(x))) }},
		{tensor.ErrValue, "the tensor is nil", func(s *ops.Scope, x T) { s.Backward(nil) }},
		{tensor.ErrValue, "does not depend on input 1", func(s *ops.Scope, x T) { s.Gradients(total(s, x), x, s.Leaf(x)) }},
		{tensor.ErrValue, "needs no gradient", func(s *ops.Scope, x T) { s.RetainGrad(s.Detach(x)) }},
		{tensor.ErrValue, "ops.AddInPlace: value: the destination is a leaf", func(s *ops.Scope, x T) { s.AddInPlace(x, x) }},
		{tensor.ErrValue, "or a view of one", func(s *ops.Scope, x T) { s.FillInPlace(s.Select(x, 0, 0), 1) }},
		{tensor.ErrShape, "cannot be written into", func(s *ops.Scope, x T) { s.AddInPlace(s.Copy(s.Narrow(x, 0, 0, 1)), x) }},
		{tensor.ErrCapability, "the gradient of opaque: capability: the operation has none", func(s *ops.Scope, x T) {
			s.Backward(total(s, s.Own(tensor.Dispatch1(s.Exec(), opaque{}, x))))
		}},
		{tensor.ErrCapability, "the gradient of ops.Cast", func(s *ops.Scope, x T) {
			s.Backward(total(s, s.Cast(s.Cast(x, tensor.F8E4M3), tensor.F32)))
		}},
		{tensor.ErrCapability, "the gradient of ops.CrossEntropy: capability: the operation has none for its operand 1", func(s *ops.Scope, x T) {
			s.Backward(s.CrossEntropy(x, s.Zeros(tensor.CPU, tensor.I32), ops.CrossEntropyOptions{Weight: x}))
		}},
		{tensor.ErrCapability, "the gradient of tensor.Parameter.Variant", func(s *ops.Scope, x T) {
			p := must(tensor.NewParameter(x))
			defer p.Release()
			s.Backward(total(s, s.Own(p.Variant("zeros", ops.ZerosLike))))
		}},
	} {
		wantError(t, attempt(t, func(s *ops.Scope) { c.misuse(s, s.Leaf(wave(s, 8))) }), c.boundary, c.mention)
	}
}

func TestTensorsThatNeedNoGradientAllocateNothingForOne(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := wave(s, 1, 4)
		for name, y := range map[string]T{"plain": x, "detached": s.Detach(s.Leaf(x))} {
			// The handle and the storage of so short a row are one allocation.
			if n := testing.AllocsPerRun(100, func() { s.Block(func() T { s.Add(y, y); return nil }) }); n > 1 && !testing.Short() {
				t.Errorf("adding %s tensors takes %v allocations", name, n)
			}
			if ops.RequiresGrad(s.Transpose(y, 0, 1)) {
				t.Errorf("a view of a %s tensor needs a gradient", name)
			}
		}
	})
}

func TestGradientsAreTrueWherePyTorchsAreNot(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		// In F32, 0.1 goes into 1 nine times, though 1 / 0.1 rounds to 10.
		divisor := leaf(s, 0.1)
		wantValues[float32](t, s.Gradients(s.Fmod(floats(s, 1), divisor), divisor)[0], -9)

		x, src := leaf(s, 5), leaf(s, 5, 5)
		y := s.ScatterReduce(x, 0, s.Zeros(tensor.CPU, tensor.I32, 2), src, ops.CombineMax.WithoutSelf())
		both := s.Gradients(y, x, src)
		wantValues[float32](t, both[0], 0)
		wantValues[float32](t, both[1], 0.5, 0.5)

		x = leaf(s, 1, 3)
		wantValues(t, s.Gradients(s.Var(x, ops.AllDims, 2), x)[0], float32(math.Inf(-1)), float32(math.Inf(1)))
	})
}

func TestAnElementAtItsOnlyBoundTakesAllOfTheGradient(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x, bound := leaf(s, 1, 2, 3), leaf(s, 2, 2, 2)
		backward := ops.BackwardOptions{Seed: floats(s, 10, 20, 30)}
		lower := s.GradientsWith(s.ClampTensor(x, bound, nil), []T{x, bound}, backward)
		wantValues[float32](t, lower[0], 0, 20, 30)
		wantValues[float32](t, lower[1], 10, 0, 0)
		upper := s.GradientsWith(s.ClampTensor(x, nil, bound), []T{x, bound}, backward)
		wantValues[float32](t, upper[0], 10, 20, 0)
		wantValues[float32](t, upper[1], 0, 0, 30)
	})
}
