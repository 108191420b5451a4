package tensor_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestAParameterKeepsOneIDAndRebuildsVariantsAfterAWrite(t *testing.T) {
	p := must(tensor.NewParameter(counting(tensor.CPU, 2)))
	var builds atomic.Int32
	doubled := func() *tensor.Tensor {
		return must(p.Variant("doubled", func(value T) (T, error) {
			builds.Add(1)
			return tensor.Dispatch2(nil, total2{}, value, value)
		}))
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { wantValues[float32](t, doubled(), 2, 4) })
	}
	wg.Wait()

	value, stale := must(p.Data()), must(p.On(staging))
	if err := tensor.DispatchInto(nil, total{true}, []T{value}, value, value, value); err != nil {
		t.Fatal(err)
	}
	wantValues[float32](t, doubled(), 6, 12)
	wantValues[float32](t, must(p.On(staging)), 3, 6)
	wantValues[float32](t, stale, 1, 2)
	if builds.Load() != 2 {
		t.Errorf("built %d times, want once for each version", builds.Load())
	}
	for _, handle := range []T{value, stale, doubled(), must(p.On(tensor.CPU))} {
		if handle.ID() != p.ID() {
			t.Errorf("a variant has ID %d, want %d", handle.ID(), p.ID())
		}
	}
}

func TestReleasingAParameterFreesItsVariants(t *testing.T) {
	p, inUse := must(tensor.NewParameter(counting(tensor.CPU, 2))), staging.Stats().InUse
	must(p.On(staging)).Release()
	broken := errors.New("cannot pack")
	wantError(t, failure(p.Variant("packed", func(T) (T, error) { return nil, broken })), broken)
	p.Release()
	if leaked := staging.Stats().InUse - inUse; leaked != 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
	wantError(t, failure(p.On(staging)), tensor.ErrReleased)
}

type mapping struct {
	driver.HostBuffer
	evictions int
}

func (m *mapping) Evict() { m.evictions++ }

func TestAVariantGivesBackMappedPagesOnlyWhileTheyAreUnwritten(t *testing.T) {
	m := &mapping{HostBuffer: must(driver.Host().Alloc(8)).(driver.HostBuffer)}
	value := must(tensor.FromBuffer(tensor.CPU, 8, driver.Operand{Buffer: m, DType: tensor.F32, Layout: driver.RowMajor(2)}))
	p := must(tensor.NewParameter(value))
	must(p.On(tensor.CPU))
	must(p.On(staging))
	if err := tensor.DispatchInto(nil, total{}, []T{value}, counting(tensor.CPU, 2)); err != nil {
		t.Fatal(err)
	}
	if must(p.On(staging)); m.evictions != 1 {
		t.Errorf("evicted %d times, want once: for the first copy, and not after the write", m.evictions)
	}
}
