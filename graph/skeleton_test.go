package graph_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

var negate = unary((*ops.Scope).Neg)

func TestAReplayAllocatesOnlyItsOutputs(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := counting(s, 64, 64)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			return s.Sum(s.Softmax(s.Matmul(s.Softmax(x, 0), x), 1), ops.Over(0))
		}), graph.Placeholder(s, tensor.CPU, tensor.F32, 64, 64))
		defer k.Release()
		first := peakOf(t, func() { k.Run(s, x) })
		if later := peakOf(t, func() { k.Run(s, x) }); later != 64*4 || first != later+int64(k.Plan().WorkspaceBytes) {
			t.Errorf("the first run took %d bytes and the second %d, for\n%v", first, later, k.Plan())
		}
	})
}

func TestARunSeesAndWritesWhatTheFunctionCaptured(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		total, x := vector(s, 0, 0), vector(s, 1, 2)
		k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			before := s.Copy(total)
			s.AddInPlace(total, in[0])
			return []*tensor.Tensor{before, s.Narrow(total, 0, 1, 1), s.Narrow(in[0], 0, 1, 1)}
		}, x)
		defer k.Release()
		expect(t, total, 0, 0)
		k.Run(s, x)
		s.MulScalarInPlace(total, 10)

		var promised *tensor.Tensor
		s.Check(try(t, func(lazy *ops.Scope) { promised = s.Own(lazy.Keep(lazy.Neg(total)), nil) }, graph.Lazy()))
		version, shifted := total.Version(), s.Narrow(vector(s, 9, 3, 4), 0, 1, 2)
		out := k.Run(s, shifted)
		expect(t, out[0], 10, 20)
		expect(t, out[1], 24)
		expect(t, out[2], 4)
		expect(t, promised, -10, -20)
		if total.Version() != version+1 || !out[1].SharesStorage(total) || !out[2].SharesStorage(shifted) {
			t.Errorf("the version went from %d to %d, or a view was copied", version, total.Version())
		}
	})
}

func TestWhatTheFunctionUploadsStartsAfreshInEachRun(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		x := vector(s, 1, 2)
		k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			total := vector(s, 10, 20)
			s.AddInPlace(total, in[0])
			return []*tensor.Tensor{total, vector(s, 5)}
		}, x)
		defer k.Release()
		s.FillInPlace(k.Run(s, x)[1], 0)
		out := k.Run(s, x)
		expect(t, out[0], 11, 22)
		expect(t, out[1], 5)
	})
}

func TestAUsersOperationIsCalledInEachRun(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		op, x := plusCalls{new(int)}, vector(s, 1, 2)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			return s.Neg(s.Own(tensor.Dispatch1(s.Exec(), op, s.MulScalar(x, 10))))
		}), x)
		defer k.Release()
		expectKinds(t, k.Plan(), "Map", "Call", "Map")
		expect(t, k.Run(s, x)[0], -11, -21)
		expect(t, k.Run(s, x)[0], -12, -22)
	})
}

func TestAVariantFollowsItsParameter(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		master := vector(s, 1, 2)
		p, err := tensor.NewParameter(master)
		s.Check(err)
		defer p.Release()
		s.Param(p, tensor.CPU, tensor.BF16) // Now it is cached.
		k := graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{s.Cast(s.Param(p, tensor.CPU, tensor.BF16), tensor.F32)}
		})
		defer k.Release()
		s.MulScalarInPlace(master, 2)
		expect(t, k.Run(s)[0], 2, 4)
	})
}

func TestWhatCannotBeTracedSaysWhatToDo(t *testing.T) {
	type T = *tensor.Tensor
	for name, c := range map[string]struct {
		f       func(s *ops.Scope, x, captured T) T
		phrases []string
	}{
		"reading a result": {func(s *ops.Scope, x, _ T) T {
			_, err := tensor.Item[float32](s.Sum(x, ops.AllDims))
			s.Check(err)
			return x
		}, []string{"skeleton_test.go", "read it afterwards"}},
		"reading a captured tensor": {func(s *ops.Scope, x, captured T) T {
			s.Check(tensor.Download(s.Exec(), make([]float32, 16), captured))
			return x
		}, []string{"read it afterwards"}},
		"reading what it wrote": {func(s *ops.Scope, x, captured T) T {
			s.AddInPlace(captured, x)
			_, err := captured.Bytes()
			s.Check(err)
			return x
		}, []string{"read the tensor afterwards"}},
		"a shape from data": {func(s *ops.Scope, x, _ T) T { return s.MaskedSelect(x, s.GtScalar(x, 0)) }, []string{"ops.MaskedSelect", "depends on the data", "Where"}},
		"keeping a result":  {func(s *ops.Scope, x, _ T) T { return s.Keep(s.Neg(x)) }, []string{"ops.Neg", "return it"}},
	} {
		t.Run(name, func(t *testing.T) {
			inScope(t, func(outer *ops.Scope) {
				captured := counting(outer, 16)
				err := try(t, func(s *ops.Scope) {
					graph.Trace(s, unary(func(s *ops.Scope, x T) T { return c.f(s, x, captured) }), captured)
				})
				refused(t, err, tensor.ErrTracing, c.phrases...)
				expect(t, outer.Sum(captured, ops.AllDims), 120)
			})
		})
	}
}

func TestAGradientThatOutlivesATraceIsRefused(t *testing.T) {
	inScope(t, func(outer *ops.Scope) {
		w := outer.Leaf(vector(outer, 1, 2))
		err := try(t, func(s *ops.Scope) {
			graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
				s.Backward(s.Dot(w, w))
				return nil
			})
		})
		refused(t, err, tensor.ErrTracing, "Step or ZeroGrad")
		refused(t, try(t, func(s *ops.Scope) { s.Neg(s.Grad(w)) }), tensor.ErrTracing, "ZeroGrad")
	})
}

func TestAGradientFromBeforeATraceIsRefused(t *testing.T) {
	for _, size := range []int{2, 16} { // The references to a tiny tensor are not counted.
		inScope(t, func(outer *ops.Scope) {
			w := outer.Leaf(counting(outer, size))
			outer.Backward(outer.Dot(w, w))
			err := try(t, func(s *ops.Scope) {
				graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
					s.SubInPlace(s.Detach(w), s.Grad(w))
					s.ZeroGrad(w)
					return nil
				})
			})
			refused(t, err, tensor.ErrTracing, "Backward and Step together")
		})
	}
}

func TestReleasingACapturedTensorWithinATraceIsRefused(t *testing.T) {
	err := try(t, func(s *ops.Scope) {
		x := counting(s, 16)
		graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
			defer x.Release()
			return []*tensor.Tensor{s.Neg(x)}
		})
	})
	refused(t, err, tensor.ErrTracing, "a second run would lack")
}

func TestNoGradientIsLostInSilence(t *testing.T) {
	inScope(t, func(outer *ops.Scope) {
		w := outer.Leaf(vector(outer, 1, 2))
		k := graph.Trace(outer, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Mul(x, w) }), w)
		defer k.Release()
		err := try(t, func(s *ops.Scope) { s.Backward(s.Dot(k.Run(s, vector(s, 3, 4))[0], w)) })
		refused(t, err, tensor.ErrCapability, "Backward within the traced function")
	})
}

func TestOnlyTheResultsThatNeededAGradientDoSo(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		w, x := s.Leaf(vector(s, 1, 2)), counting(s, 16, 2)
		k := graph.Trace(s, func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{s.Detach(s.Neg(w)), s.Mul(in[0], w)}
		}, x)
		defer k.Release()
		out := k.Run(s, x)
		s.Backward(s.Dot(out[0], w))
		expect(t, s.Grad(w), -1, -2)
		if !ops.RequiresGrad(out[1]) || !out[1].Storage().Sole() {
			t.Error("the second result needs no gradient, or releasing it would not free it")
		}
	})
}

func TestNoGradientGoesThroughARunsEffects(t *testing.T) {
	type T = *tensor.Tensor
	part := func(s *ops.Scope, x T) T { return s.Narrow(x, 0, 1, 2) }
	// Each has a leaf w, a tensor h that was computed of it, and one that needs no gradient.
	for name, c := range map[string]struct {
		f      func(s *ops.Scope, in, w, h, plain T)
		phrase string
	}{
		"a written input": {func(s *ops.Scope, in, _, _, _ T) { s.MulScalarInPlace(in, 3) }, "Detach the input"},
		"a backward pass that should reach the input": {func(s *ops.Scope, in, w, _, _ T) {
			s.Backward(s.Dot(in, w))
			s.NoGrad(func() { s.SubInPlace(w, s.Grad(w)) })
			s.ZeroGrad(w)
		}, "move that into the function"},
		"a captured result":           {func(s *ops.Scope, _, _, h, _ T) { s.MulScalarInPlace(h, 3) }, "captured f32 [16]"},
		"a view of a captured result": {func(s *ops.Scope, _, _, h, _ T) { s.FillInPlace(part(s, h), 3) }, "captured f32 [2]"},
		"a captured total":            {func(s *ops.Scope, _, w, _, plain T) { s.AddInPlace(plain, w) }, "Detach the tensor"},
		"a view of a captured cache":  {func(s *ops.Scope, in, w, _, plain T) { s.CopyInto(part(s, plain), part(s, s.Mul(in, w))) }, "under NoGrad"},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(options ...ops.Option) error {
				return try(t, func(s *ops.Scope) {
					w, plain := s.Leaf(counting(s, 16)), counting(s, 16)
					h, x := s.Neg(w), s.AddScalar(w, 1)
					d := graph.NewDynamicSkeleton(func(s *ops.Scope, in ...T) []T {
						c.f(s, in[0], w, h, plain)
						return nil
					}, 1)
					defer d.Release()
					d.Run(s, x)
				}, options...)
			}
			refused(t, run(), tensor.ErrTracing, c.phrase)
			if err := run(ops.NoGrad()); err != nil && !strings.Contains(name, "backward") {
				t.Errorf("under NoGrad: %v", err)
			}
		})
	}
}

func TestAGradientFollowsWritesThatStayWithinATrace(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		w, buffer := s.Leaf(vector(s, 1, 2)), vector(s, 0, 0)
		k := graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
			own, borrowed := vector(s, 10, 20), s.Detach(buffer)
			s.MulInPlace(own, w)
			s.CopyInto(borrowed, own)
			s.AddInPlace(borrowed, w)
			return s.Gradients(s.Sum(borrowed, ops.AllDims), w)
		})
		defer k.Release()
		k.Run(s)
		expect(t, k.Run(s)[0], 11, 21)
		expect(t, buffer, 11, 42)
	})
}

func TestWhatTheFunctionUploadsMayBeWrittenWithGradientsOn(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		w, x := s.Leaf(vector(s, 1, 2)), vector(s, 3, 4)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			first, second := vector(s, 10, 20), vector(s, 0, 0)
			s.AddInPlace(first, s.Mul(s.Mul(x, w), vector(s, 1, -1)))
			s.AddInPlace(second, s.Mul(first, w))
			return second
		}), x)
		defer k.Release()
		k.Run(s, x)
		expect(t, k.Run(s, x)[0], 13, 24)
	})
}

func TestAWrongInputSaysWhatToDo(t *testing.T) {
	inScope(t, func(outer *ops.Scope) {
		x, state := counting(outer, 4, 4), counting(outer, 4, 4)
		k := graph.Trace(outer, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			s.AddInPlace(state, x)
			return x
		}), x)
		run := func(in ...*tensor.Tensor) error { return try(t, func(s *ops.Scope) { k.Run(s, in...) }) }
		refused(t, run(outer.Transpose(x, 0, 1)), tensor.ErrLayout, "strides [1 4]", "Contiguous", "DynamicSkeleton")
		refused(t, run(counting(outer, 4, 5)), tensor.ErrShape, "f32[4 5] on cpu", "f32[4 4]", "DynamicSkeleton")
		refused(t, run(outer.Cast(x, tensor.F64)), tensor.ErrDType, "f64")
		refused(t, run(x, x), tensor.ErrValue, "2 inputs")
		refused(t, run(nil), tensor.ErrValue, "nil")
		refused(t, run(state), tensor.ErrLayout, "shares storage")
		refused(t, run(graph.Placeholder(outer, tensor.CPU, tensor.F32, 4, 4)), tensor.ErrTracing, "placeholder")
		expect(t, outer.Sum(state, ops.AllDims), 120)
		state.Release()
		refused(t, run(x), tensor.ErrReleased, "trace again")
		k.Release()
		k.Release()
		refused(t, run(x), tensor.ErrReleased, "after its last run")
	})
}

func TestNothingPanicsOnNil(t *testing.T) {
	var k *graph.Skeleton
	var d *graph.DynamicSkeleton
	k.Release()
	d.Release()
	for _, f := range []func(s *ops.Scope){
		func(s *ops.Scope) { k.Run(s) },
		func(s *ops.Scope) { d.Run(s) },
		func(s *ops.Scope) { new(graph.Skeleton).Run(s) },
		func(s *ops.Scope) { graph.NewDynamicSkeleton(negate, 0).Run(s, nil) },
		func(s *ops.Scope) { graph.Trace(s, nil) },
		func(s *ops.Scope) { graph.Trace(s, negate, nil) },
		func(s *ops.Scope) {
			graph.Trace(s, unary(func(*ops.Scope, *tensor.Tensor) *tensor.Tensor { return nil }), vector(s, 1))
		},
		func(s *ops.Scope) { graph.Materialize(s, nil) },
		func(s *ops.Scope) { graph.Explain(s, vector(s, 1)) },
		func(s *ops.Scope) {
			_, err := k.Plan().Source()
			s.Check(err)
		},
	} {
		refused(t, try(t, f), tensor.ErrValue, "graph.")
	}
}

// cancelling is a user's operation that ends a context.
type cancelling struct {
	plusCalls
	cancel func()
}

func (op cancelling) CPU(y, x *tensor.Tensor) error {
	op.cancel()
	return op.plusCalls.CPU(y, x)
}

func TestCancellingNeverLeavesEffectsHalfDone(t *testing.T) {
	for _, late := range []bool{false, true} {
		inScope(t, func(s *ops.Scope) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			first, second := vector(s, 0), vector(s, 0)
			k := graph.Trace(s, func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
				if late {
					s.AddScalarInPlace(first, 1)
				}
				s.AddInPlace(second, s.Own(tensor.Dispatch1(s.Exec(), cancelling{plusCalls{new(int)}, cancel}, first)))
				return nil
			})
			defer k.Release()
			err := ops.Run(ctx, func(s *ops.Scope) error {
				k.Run(s)
				return nil
			})
			if errors.Is(err, context.Canceled) == late {
				t.Errorf("with an effect before the cancelling (%t), got %v", late, err)
			}
			expect(t, second, map[bool]float32{true: 2}[late])
		})
	}
}

func TestARunIsCountedTracedAndStrict(t *testing.T) {
	inScope(t, func(outer *ops.Scope) {
		x := counting(outer, 2, 2)
		k := graph.Trace(outer, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
			return s.Softmax(s.Reshape(s.Transpose(s.Neg(x), 0, 1), 4), 0)
		}), x)
		defer k.Release()
		var counters profile.Counters
		var trace profile.Trace
		run := func(s *ops.Scope) { k.Run(s, x) }
		outer.Check(errors.Join(try(t, run, ops.Count(&counters)), try(t, run, ops.Count(&counters), ops.Profile(&trace))))
		softmax := profile.Operation{Route: profile.Route{Backend: "cpu", Arity: 1}, Op: "ops.Softmax"}
		if counters.Read().ContiguousCopies != 2 || counters.Operations()[softmax] != 2 || len(trace.Rows()) != 2 {
			t.Errorf("two runs counted %d copies and %v, and one traced %v", counters.Read().ContiguousCopies, counters.Operations(), trace.Rows())
		}
		refused(t, try(t, run, ops.Strict()), tensor.ErrStrict, "layout copy")
	})
}

func TestASkeletonWithinATraceBecomesPartOfIt(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		inner, x := graph.NewDynamicSkeleton(negate, 1), vector(s, 1, 2)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.AddScalar(inner.Run(s, x)[0], 1) }), x)
		defer k.Release()
		expectKinds(t, k.Plan(), "Map")
		expect(t, k.Run(s, x)[0], 0, -1)
	})
}

func TestTheLeastRecentlyUsedLayoutIsDropped(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		d := graph.NewDynamicSkeleton(negate, 2)
		defer d.Release()
		square := counting(s, 2, 2)
		a, b, c := square, s.Transpose(square, 0, 1), s.Narrow(counting(s, 3), 0, 1, 2)
		for i, step := range []struct {
			x      *tensor.Tensor
			traces int
		}{{a, 1}, {b, 2}, {a, 2}, {c, 3}, {vector(s, 5, 6), 3}, {a, 3}, {b, 4}} {
			if d.Run(s, step.x); d.TraceCount() != step.traces || len(d.Plans()) > 2 {
				t.Errorf("after run %d there are %d traces and %d plans", i, d.TraceCount(), len(d.Plans()))
			}
		}
	})
}

func TestManyGoroutinesShareADynamicSkeleton(t *testing.T) {
	const goroutines, runs = 8, 50
	for _, writes := range []bool{false, true} {
		inScope(t, func(s *ops.Scope) {
			count := vector(s, 0)
			d := graph.NewDynamicSkeleton(unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
				if writes {
					s.AddScalarInPlace(count, 1)
				}
				return s.Max(s.CumSum(s.CumSum(x, 0), 0), ops.AllDims)
			}), 3)
			defer d.Release()
			var all sync.WaitGroup
			for g := range goroutines {
				all.Go(func() {
					err := try(t, func(s *ops.Scope) {
						for i := range runs {
							n := 1 + (g+i/10)%5
							expect(t, d.Run(s, s.Full(tensor.CPU, tensor.F32, g, n))[0], float32(g*n*(n+1)/2))
						}
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			expect(t, count, map[bool]float32{true: goroutines * runs}[writes])
		})
	}
}

func TestARunWhoseGeneratorHasGoneIsRefused(t *testing.T) {
	inScope(t, func(s *ops.Scope) {
		g, x := ops.NewGenerator(1), counting(s, 16)
		k := graph.Trace(s, unary(func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Dropout(g, x, 0.5) }), x)
		defer k.Release()
		k.Run(s, x)
		g.Release()
		refused(t, try(t, func(s *ops.Scope) { k.Run(s, x) }), tensor.ErrReleased, "generator")
	})
}
