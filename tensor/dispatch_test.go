package tensor_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

// total adds up any number of F32 tensors of one shape. It has no native path.
type total struct{ inPlace bool }

func (total) Name() string                                       { return "total" }
func (op total) InPlace(int) bool                                { return op.inPlace }
func (total) Native(_ *tensor.Exec, _, _ []*tensor.Tensor) error { return errors.ErrUnsupported }

func (total) Infer(out, in []tensor.Spec) error {
	out[0] = in[0]
	return nil
}

// CPU goes element by element, so that an overlap left unresolved shows.
func (total) CPU(out, in []*tensor.Tensor) error {
	positions := make([][]int, len(in))
	for k, x := range in {
		for _, at := range x.Positions() {
			positions[k] = append(positions[k], at)
		}
	}
	for i, at := range out[0].Positions() {
		var sum float32
		for k, x := range in {
			sum += must(tensor.Data[float32](x))[positions[k][i]]
		}
		must(tensor.Data[float32](out[0]))[at] = sum
	}
	return nil
}

type (
	total1 struct{ total }
	total2 struct{ total }
	total3 struct{ total }
	T      = *tensor.Tensor
)

func (total1) Infer(a tensor.Spec) (tensor.Spec, error)       { return a, nil }
func (total2) Infer(a, _ tensor.Spec) (tensor.Spec, error)    { return a, nil }
func (total3) Infer(a, _, _ tensor.Spec) (tensor.Spec, error) { return a, nil }
func (op total1) CPU(out, a T) error                          { return op.total.CPU([]T{out}, []T{a}) }
func (op total2) CPU(out, a, b T) error                       { return op.total.CPU([]T{out}, []T{a, b}) }
func (op total3) CPU(out, a, b, c T) error                    { return op.total.CPU([]T{out}, []T{a, b, c}) }
func (total1) Native(_ *tensor.Exec, _, _ T) error            { return errors.ErrUnsupported }
func (total2) Native(_ *tensor.Exec, _, _, _ T) error         { return errors.ErrUnsupported }
func (total3) Native(_ *tensor.Exec, _, _, _, _ T) error      { return errors.ErrUnsupported }

func TestFallbacksGiveTheRightAnswerAndAreCountedByBackendArityAndOperation(t *testing.T) {
	for device, counted := range map[tensor.Device]uint64{tensor.CPU: 0, staging: 1} {
		x := &tensor.Exec{Counters: new(profile.Counters)}
		before, inUse := profile.HostFallbackCounts(), staging.Stats().InUse
		base := counting(device, 2, 3)
		a := must(base.Select(1, 1))
		want := map[profile.Operation]uint64{}
		for i, y := range []T{must(tensor.Dispatch1(x, total1{}, a)), must(tensor.Dispatch2(x, total2{}, a, a)), must(tensor.Dispatch3(x, total3{}, a, a, a))} {
			arity := i + 1
			wantValues(t, y, 2*float32(arity), 5*float32(arity))
			if y.Device() != device || y.Version() != 0 {
				t.Errorf("the result is on %v at version %d", y.Device(), y.Version())
			}
			y.Release()
			route := profile.Route{Backend: device.Backend(), Arity: arity}
			if got := profile.HostFallbackCounts()[route] - before[route]; got != counted {
				t.Errorf("%+v rose by %d, want %d", route, got, counted)
			}
			if counted > 0 {
				want[profile.Operation{Route: route, Op: "total"}] = 1
			}
		}
		if got := x.Counters.HostFallbacks(); !maps.Equal(got, want) || x.Counters.Read().ContiguousCopies != 0 {
			t.Errorf("on %v the counters read %v and %d copies, want %v and none", device, got, x.Counters.Read().ContiguousCopies, want)
		}
		a.Release()
		base.Release()
		if leaked := staging.Stats().InUse - inUse; leaked != 0 {
			t.Errorf("%d bytes leaked", leaked)
		}
	}
}

func TestABackendWithoutFallbackReportsTheMissingKernel(t *testing.T) {
	x, a := &tensor.Exec{Counters: new(profile.Counters)}, counting(refusing, 2)
	inUse := refusing.Stats().InUse
	wantError(t, failure(tensor.Dispatch1(x, total1{}, a)), tensor.ErrMissingKernel, "total", "refusing:0")
	if x.Counters.Read().HostFallbacks != 0 || refusing.Stats().InUse != inUse {
		t.Error("the refused call was counted, or leaked its output")
	}
}

func TestStrictnessRefusesFallbacksAndCopiesAndNamesTheCallSite(t *testing.T) {
	strict := &tensor.Exec{Strict: true}
	wantError(t, failure(tensor.Dispatch1(strict, total1{}, counting(staging, 2))), tensor.ErrStrict, "total", "dispatch_test.go:")
	transposed := must(counting(tensor.CPU, 2, 2).Transpose(0, 1))
	wantError(t, failure(strict.Contiguous(transposed)), tensor.ErrStrict, "dispatch_test.go:")
	wantError(t, failure(strict.Reshape(transposed, 4)), tensor.ErrStrict)
	wantError(t, failure(strict.To(must(transposed.Select(0, 0)), staging)), tensor.ErrStrict)
	// The reference is no fallback on the CPU, and a transposed tensor moves as it is.
	wantValues[float32](t, must(tensor.Dispatch1(strict, total1{}, transposed)), 1, 3, 2, 4)
	wantValues[float32](t, must(strict.To(transposed, staging)), 1, 3, 2, 4)
}

func TestBadDispatchesFailBeforeAnyWork(t *testing.T) {
	a, gone := counting(tensor.CPU, 2), counting(tensor.CPU, 2)
	gone.Release()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	into := func(dst, src T) error { return tensor.DispatchInto(nil, total{}, []T{dst}, src) }

	wantError(t, failure(tensor.Dispatch2(nil, total2{}, a, counting(staging, 2))), tensor.ErrDevice, "cpu and staging:0")
	wantError(t, failure(tensor.Dispatch3(nil, total3{}, counting(staging, 2), counting(staging, 2), counting(staging1, 2))), tensor.ErrDevice, "staging:1")
	wantError(t, failure(tensor.Dispatch2(nil, total2{}, a, gone)), tensor.ErrReleased)
	wantError(t, failure(tensor.Dispatch2(nil, total2{}, a, nil)), tensor.ErrValue, "nil")
	wantError(t, failure(tensor.Dispatch1(nil, nil, a)), tensor.ErrValue)
	wantError(t, failure(tensor.Dispatch1(&tensor.Exec{Context: cancelled}, total1{}, a)), context.Canceled)
	wantError(t, into(a, counting(tensor.CPU, 3)), tensor.ErrShape)
	wantError(t, into(a, must(tensor.FromSlice([]int8{1, 2}, 2))), tensor.ErrDType)
	wantError(t, into(a, counting(staging, 2)), tensor.ErrDevice)
	wantError(t, into(must(must(a.Narrow(0, 0, 1)).Expand(2)), a), tensor.ErrLayout, "several times")
	if wantValues[float32](t, a, 1, 2); a.Version() != 0 {
		t.Errorf("refused writes raised the version to %d", a.Version())
	}
}

func TestWritesReachAStridedDestinationAndRaiseTheSharedVersion(t *testing.T) {
	for _, device := range []tensor.Device{tensor.CPU, staging} {
		base := must(tensor.Zeros(device, tensor.F32, 2, 4))
		middle := must(must(base.Narrow(1, 1, 2)).Transpose(0, 1))
		if err := tensor.DispatchInto(nil, total{}, []T{middle}, counting(device, 2, 2)); err != nil {
			t.Fatal(err)
		}
		wantValues[float32](t, base, 0, 1, 3, 0, 0, 2, 4, 0)
		if base.Version() != 1 || middle.Version() != 1 {
			t.Errorf("versions are %d and %d, want 1", base.Version(), middle.Version())
		}
	}
}

func TestAnInputIsCopiedOnlyIfTheWriteWouldClobberIt(t *testing.T) {
	same := func(x T) T { return x }
	column := func(i int) func(T) T { return func(x T) T { return must(x.Select(1, i)) } }
	for name, c := range map[string]struct {
		dst, src func(T) T
		inPlace  bool
		copies   uint64
		want     []float32
	}{
		"its transpose":           {same, func(x T) T { return must(x.Transpose(0, 1)) }, true, 1, []float32{2, 5, 5, 8}},
		"itself":                  {same, same, true, 0, []float32{2, 4, 6, 8}},
		"itself, not an inplacer": {same, same, false, 2, []float32{2, 4, 6, 8}},
		"another column":          {column(0), column(1), true, 0, []float32{3, 2, 7, 4}},
	} {
		x, a := &tensor.Exec{Counters: new(profile.Counters)}, counting(tensor.CPU, 2, 2)
		if err := tensor.DispatchInto(x, total{c.inPlace}, []T{c.dst(a)}, c.dst(a), c.src(a)); err != nil {
			t.Fatal(err)
		}
		wantValues(t, a, c.want...)
		if got := x.Counters.Read().ContiguousCopies; got != c.copies {
			t.Errorf("adding %s made %d copies, want %d", name, got, c.copies)
		}
	}
}

func TestManyGoroutinesShareATensorAndADevice(t *testing.T) {
	a := counting(staging, 4)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			stream := must(staging.NewStream())
			defer stream.Close()
			for range 200 {
				y := must(tensor.Dispatch2(&tensor.Exec{Stream: stream}, total2{}, a, a))
				wantValues[float32](t, y, 2, 4, 6, 8)
				y.Release()
			}
		})
	}
	wg.Wait()
}

func TestAStreamCanBeMadeOfABackendsOwn(t *testing.T) {
	own := must(must(staging.Driver()).NewStream())
	stream := must(tensor.FromStream(staging, own))
	defer stream.Close()
	if stream.Driver() != own {
		t.Error("the stream does not stand for the one that it was made of")
	}
	if _, err := tensor.FromStream(staging, nil); !errors.Is(err, tensor.ErrValue) {
		t.Errorf("with no stream, got %v", err)
	}
}

// sevens has no inputs.
type sevens struct{ total }

func (sevens) Infer(out, _ []tensor.Spec) error {
	out[0] = tensor.Spec{DType: tensor.F32, Shape: []int{2}}
	return nil
}

func (sevens) CPU(out, _ []*tensor.Tensor) error {
	copy(must(tensor.Data[float32](out[0])), []float32{7, 7})
	return nil
}

func TestADispatchWithoutInputsIsToldItsDevice(t *testing.T) {
	out := make([]*tensor.Tensor, 1)
	for _, d := range []tensor.Device{tensor.CPU, staging} {
		if err := tensor.DispatchOn(nil, d, sevens{}, out); err != nil || out[0].Device() != d {
			t.Fatalf("the result is on %v (%v), want %v", out[0].Device(), err, d)
		}
		wantValues[float32](t, out[0], 7, 7)
	}
	wantError(t, tensor.Dispatch(nil, sevens{}, out), tensor.ErrValue, "DispatchOn")
	wantError(t, tensor.DispatchOn(nil, staging, sevens{}, out, counting(tensor.CPU, 2)), tensor.ErrDevice, "cpu", "staging")
	wantError(t, tensor.DispatchOn(nil, tensor.CUDA(0), sevens{}, out), tensor.ErrCapability, "total")
	wantError(t, tensor.DispatchOn(nil, tensor.CUDA(0), nil, out), tensor.ErrValue)
}
