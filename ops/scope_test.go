package ops_test

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

func TestRunReleasesAllButWhatWasKept(t *testing.T) {
	x := vector[float32](staging, 1, 2)
	before := staging.Stats().InUse
	var dropped, kept, again, input *tensor.Tensor
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		dropped = s.Add(x, x)
		kept = s.Keep(s.Mul(dropped, dropped))
		again, input = s.Keep(kept), s.Keep(x)
		return nil
	}))
	wantError(t, dropped.Err(), tensor.ErrReleased, "Keep")
	kept.Release()
	wantValues[float32](t, again, 4, 16)
	again.Release()
	input.Release()
	wantValues[float32](t, x, 1, 2)
	if leaked := staging.Stats().InUse - before; leaked != 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
}

func TestEveryWayOutOfAFailedRunReleasesEverything(t *testing.T) {
	x, own := vector[float32](staging, 1, 2), errors.New("own error")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		exit func(s *ops.Scope) error
		want any
	}{
		{func(s *ops.Scope) error { s.Add(x, vector[float32](tensor.CPU, 1)); panic("went on") }, tensor.ErrDevice},
		{func(s *ops.Scope) error {
			s.Block(func() *tensor.Tensor { return s.Select(s.Neg(x), 0, 9) })
			return nil
		}, tensor.ErrShape},
		{func(s *ops.Scope) error { return own }, own},
		{func(s *ops.Scope) error { panic("the caller's own") }, "the caller's own"},
		{func(s *ops.Scope) error { runtime.Goexit(); return nil }, nil},
		{func(s *ops.Scope) error {
			ops.Run(ctx, func(inner *ops.Scope) error { inner.Keep(inner.Neg(x)); s.Check(own); return nil })
			panic("the inner scope swallowed the outer's failure")
		}, own},
		{func(s *ops.Scope) error { cancel(); s.Neg(x); return nil }, context.Canceled},
	} {
		before, outcome := staging.Stats().InUse, make(chan any)
		go func() {
			var err error
			defer func() {
				if r := recover(); r != nil {
					outcome <- r
				} else {
					outcome <- err
				}
			}()
			err = ops.Run(ctx, func(s *ops.Scope) error {
				s.Keep(s.Neg(s.Neg(x)))
				return c.exit(s)
			})
		}()
		got := <-outcome
		gotErr, _ := got.(error)
		if wantErr, _ := c.want.(error); got != c.want && (wantErr == nil || !errors.Is(gotErr, wantErr)) {
			t.Errorf("outcome = %v, want %v", got, c.want)
		}
		if leaked := staging.Stats().InUse - before; leaked != 0 {
			t.Errorf("after %v, %d bytes leaked", got, leaked)
		}
	}
}

func TestBlockFreesItsIntermediatesAtOnce(t *testing.T) {
	x := vector[float32](staging, 1, 2)
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		outer := s.Neg(x)
		before := staging.Stats().InUse
		y := s.Block(func() *tensor.Tensor {
			return s.Abs(s.Add(s.Mul(outer, x), s.Block(func() *tensor.Tensor { return outer })))
		})
		if held := staging.Stats().InUse - before; held != 8 {
			t.Errorf("the block left %d bytes, want its 8-byte result", held)
		}
		wantValues[float32](t, y, 2, 6)
		wantValues[float32](t, outer, -1, -2)
		return nil
	}))
}

func TestAScopeCountsItsOwnFallbacksAndCopies(t *testing.T) {
	x := must(tensor.FromSliceOn(staging, []float32{1, 2, 3, 4}, 2, 2))
	var counters profile.Counters
	must(0, ops.Run(t.Context(), func(s *ops.Scope) error {
		wantValues[float32](t, s.Matmul(x, s.Transpose(x, 0, 1)), 5, 11, 11, 25)
		wantValues[float32](t, must(ops.Neg(x)), -1, -2, -3, -4) // Not this scope's work.
		s.Reshape(s.Transpose(s.To(x, tensor.CPU), 0, 1), 4)
		return nil
	}, ops.Count(&counters)))
	want := map[profile.Operation]uint64{{Route: profile.Route{Backend: "staging", Arity: 2}, Op: "ops.Matmul"}: 1}
	if got := counters.HostFallbacks(); !reflect.DeepEqual(got, want) || counters.Read().ContiguousCopies != 1 {
		t.Errorf("counted %v and %d copies, want %v and 1", got, counters.Read().ContiguousCopies, want)
	}
}

func TestPolicyErrorsNameTheOperationAndTheCallersLine(t *testing.T) {
	strictly := func(f func(s *ops.Scope)) error {
		return ops.Run(t.Context(), func(s *ops.Scope) error { f(s); return nil }, ops.Strict())
	}
	square := must(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2))
	wantError(t, strictly(func(s *ops.Scope) { s.Exp(vector[float32](staging, 1)) }), tensor.ErrStrict, "scope_test.go:")
	wantError(t, strictly(func(s *ops.Scope) { s.AddInPlace(square, s.Transpose(square, 0, 1)) }), tensor.ErrStrict, "scope_test.go:")
	wantValues[float32](t, square, 1, 2, 3, 4)
	wantError(t, failure(ops.Exp(vector[float32](refusing, 1))), tensor.ErrMissingKernel, "ops.Exp")
	wantError(t, failure(ops.Add(square, vector[float32](staging, 1))), tensor.ErrDevice, "ops.Add: device: operands are on cpu and staging:0")
}

// Every operation is called by reflection, so that a new one is covered too.
func TestEveryOperationRefusesANilOrReleasedOperand(t *testing.T) {
	gone := vector[float32](tensor.CPU, 1)
	gone.Release()
	for bad, want := range map[*tensor.Tensor]error{nil: tensor.ErrValue, gone: tensor.ErrReleased} {
		for method := range reflect.TypeFor[*ops.Scope]().Methods() {
			if method.Type.NumIn() < 2 || method.Type.In(1) != reflect.TypeOf(bad) || method.Name == "Own" {
				continue
			}
			err := ops.Run(t.Context(), func(s *ops.Scope) error {
				args := []reflect.Value{reflect.ValueOf(s)}
				for i := 1; i < method.Type.NumIn(); i++ {
					if parameter := method.Type.In(i); parameter == reflect.TypeOf(bad) {
						args = append(args, reflect.ValueOf(bad))
					} else if !method.Type.IsVariadic() || i < method.Type.NumIn()-1 {
						args = append(args, reflect.Zero(parameter))
					}
				}
				method.Func.Call(args)
				return nil
			})
			wantError(t, err, want, method.Name)
		}
	}
}
