package cpu

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestTheHostDescribesItsKernels(t *testing.T) {
	defer SetThreads(SetThreads(5))
	eachVector(t, func(vector string) {
		info := driver.Host().Info()
		if c := info.Capabilities; info.Name == "" || info.Kind != driver.Hardware || info.Memory < 1<<24 || c.Vector != vector || c.ComputeUnits != 5 || !c.F64 {
			t.Errorf("with %s: %+v", vector, info)
		}
	})
}

func TestAnUnknownInstructionSetIsAnErrorThatListsTheOthers(t *testing.T) {
	if _, err := SetVector("mmx"); !errors.Is(err, driver.ErrCapability) || !strings.Contains(err.Error(), "portable") {
		t.Errorf("the error is %v", err)
	}
}

func TestASmallMapDoesNotAllocate(t *testing.T) {
	m, out, in := mapOf(t, x32.Add(y32)), list{f32(0, 0, 0, 0)}, list{f32(1, 2, 3, 4), f32(5)}
	if n := testing.AllocsPerRun(100, func() { launch(m, out, in) }); n != 0 {
		t.Errorf("%v allocations a launch", n)
	}
}

// A fuse is a context that is cancelled once it has been asked a few times.
type fuse struct {
	context.Context
	asked atomic.Int64
}

func (f *fuse) Err() error {
	if f.asked.Add(1) > 3 {
		return context.Canceled
	}
	return nil
}

func TestLongWorkStopsWhenCancelled(t *testing.T) {
	const long, endless = 1 << 20, 1 << 30
	ones, zeros, unit := repeated(driver.F32, 1, long), repeated(driver.I32, 0, long), driver.Window{Stride: 1, Dilation: 1}
	for _, c := range []struct {
		p  driver.Primitive
		y  driver.Operand
		in list
	}{
		{mapOf(t, x32.Exp()), blank(driver.F32, long), list{ones}},
		{&driver.Reduce{Op: driver.Sum}, blank(driver.F32, 1, 1), list{repeated(driver.F32, 1, endless, long)}},
		{&driver.Softmax{}, blank(driver.F32, long), list{ones}},
		{&driver.LayerNorm{}, blank(driver.F32, long), list{ones}},
		{&driver.Gather{}, blank(driver.F32, long), list{ones, zeros}},
		{&driver.Scatter{}, f32(0), list{repeated(driver.F32, 1, endless), repeated(driver.I32, 0, endless)}},
		{&driver.Pool{Adaptive: true}, blank(driver.F32, 1, 1, 1, 1, 1), list{repeated(driver.F32, 1, 1, 1, long, endless, 8)}},
		{
			&driver.Conv{Windows: [3]driver.Window{unit, unit, unit}}, blank(driver.F32, 1, 1, 1, 1, 1, 1),
			list{repeated(driver.F32, 1, 1, 1, 1, 1, long, endless), repeated(driver.F32, 1, 1, 1, 1, 1, long, endless)},
		},
	} {
		if err := new(kernels).Launch(&fuse{Context: t.Context()}, c.p, list{c.y}, c.in); !errors.Is(err, context.Canceled) {
			t.Errorf("%s returns %v", c.p.Kind(), err)
		}
	}
}

func TestManyGoroutinesMayLaunchAtOnce(t *testing.T) {
	x := newSource().tame(blank(driver.F32, 300, 300))
	index := repeated(driver.I32, 7, 300, 300)
	var callers sync.WaitGroup
	for _, p := range []driver.Primitive{mapOf(t, gelu(x32)), &driver.Softmax{}, &driver.Gather{}, &driver.Reduce{Op: driver.Sum}} {
		y := blank(driver.F32, 300, 300)
		if p.Kind() == "Reduce" {
			y = blank(driver.F32, 1, 1)
		}
		want, _ := runOnCopies(launch, p, list{y}, list{x, index})
		for range 3 {
			callers.Go(func() {
				for range 5 {
					got, err := runOnCopies(launch, p, list{y}, list{x, index})
					if problem := difference(tolerance{}, got[0], want[0]); problem != "" || err != nil {
						t.Errorf("%s: %s, %v", p.Kind(), problem, err)
					}
				}
			})
		}
	}
	callers.Wait()
}
