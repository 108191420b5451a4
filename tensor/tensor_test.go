package tensor_test

import (
	"bytes"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/ingot/ingot/internal/reclaim"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func roundTrip[T tensor.Element](t *testing.T, dtype tensor.DType, a, b T) {
	t.Helper()
	for _, d := range []tensor.Device{tensor.CPU, refusing} {
		source := []T{a, b, b, b, a, a}
		x := must(tensor.FromSliceOn(d, source, 2, 3))
		clear(source)
		if x.DType() != dtype || x.Device() != d || !slices.Equal(x.Shape(), []int{2, 3}) || !slices.Equal(x.Strides(), []int{3, 1}) {
			t.Errorf("%T gave %v %v with strides %v on %v", a, x.DType(), x.Shape(), x.Strides(), x.Device())
		}
		wantValues(t, must(x.Transpose(0, 1)), a, b, b, a, b, a)
		wantValues(t, must(tensor.Zeros(d, dtype, 2)), *new(T), *new(T))
	}
}

func TestEveryElementTypeIsCopiedInAndReadBackInLogicalOrder(t *testing.T) {
	roundTrip(t, tensor.Bool, true, false)
	roundTrip[int8](t, tensor.I8, -128, 127)
	roundTrip[int16](t, tensor.I16, -32768, 5)
	roundTrip[int32](t, tensor.I32, math.MinInt32, 5)
	roundTrip[int64](t, tensor.I64, -9007199254740993, 5)
	roundTrip[uint8](t, tensor.U8, 255, 1)
	roundTrip[uint16](t, tensor.U16, 65535, 1)
	roundTrip[uint32](t, tensor.U32, math.MaxUint32, 1)
	roundTrip[uint64](t, tensor.U64, math.MaxUint64, 1)
	roundTrip(t, tensor.F16, tensor.NewFloat16(1.5), 0xfbff)
	roundTrip(t, tensor.BF16, tensor.NewBFloat16(1.5), 0xff7f)
	roundTrip[float32](t, tensor.F32, 0.1, -2)
	roundTrip(t, tensor.F64, 0.1, math.Inf(-1))
}

func TestZerosClearsRecycledMemory(t *testing.T) {
	counting(tensor.CPU, 3).Release()
	wantValues[float32](t, must(tensor.Zeros(tensor.CPU, tensor.F32, 3)), 0, 0, 0)
}

func TestBadConstructionNamesItsBoundary(t *testing.T) {
	x, three := counting(tensor.CPU, 2), []float32{1, 2, 3}
	wantError(t, failure(tensor.FromSlice(three, 2, 2)), tensor.ErrShape, "tensor.FromSlice", "[2 2] has 4 elements but the slice has 3")
	wantError(t, failure(tensor.FromSlice(three, -1, -3)), tensor.ErrShape, "negative")
	wantError(t, failure(tensor.Empty(tensor.CPU, tensor.F32, 1<<32, 1<<32)), tensor.ErrShape)
	wantError(t, failure(tensor.Empty(tensor.CPU, tensor.F32, 0, 1<<40, 1<<40)), tensor.ErrShape)
	wantError(t, failure(tensor.Empty(tensor.CPU, tensor.F32, make([]int, driver.MaxRank+1)...)), tensor.ErrShape, "limit")
	wantError(t, failure(tensor.Empty(tensor.CPU, tensor.F64, 1<<50)), tensor.ErrOutOfMemory, "9007199254740992 bytes")
	wantError(t, failure(tensor.Empty(tensor.CPU, 0, 1)), tensor.ErrDType)
	wantError(t, failure(tensor.FromBytes(tensor.CPU, []byte{1, 2, 3}, tensor.F16, 2)), tensor.ErrShape, "4 bytes")
	wantError(t, failure(tensor.FromBytes(tensor.CPU, []byte{1, 2}, tensor.Bool, 2)), tensor.ErrFormat, "element 1")
	wantError(t, failure(tensor.ToSlice[uint32](x)), tensor.ErrDType, "f32", "u32")
	wantError(t, failure(tensor.Item[float32](x)), tensor.ErrShape)
	wantError(t, failure(tensor.ToSlice[float32](must(x.Expand(1<<45, 2)))), tensor.ErrOutOfMemory)
	wantError(t, failure(tensor.Data[float32](counting(staging, 2))), tensor.ErrDevice, "staging:0")
}

func TestViewsAndSharesHaveTheStatedIdentity(t *testing.T) {
	x := counting(tensor.CPU, 2, 3)
	copies := profile.ContiguousCopyCount()
	for name, same := range map[string]*tensor.Tensor{"Share": must(x.Share()), "To": must(x.To(tensor.CPU)), "Contiguous": must(x.Contiguous())} {
		if same == x || same.ID() != x.ID() || !same.SharesStorage(x) {
			t.Errorf("%s did not give a second handle with the same ID", name)
		}
	}
	view := must(x.Reshape(3, -1))
	if view.ID() == x.ID() || !view.SharesStorage(x) || profile.ContiguousCopyCount() != copies {
		t.Error("reshaping a contiguous tensor did not give a view with a fresh ID")
	}
	copied := must(must(x.Transpose(0, 1)).Reshape(6))
	if copied.SharesStorage(x) || profile.ContiguousCopyCount() != copies+1 {
		t.Error("reshaping a transposed tensor did not make one counted copy")
	}
	wantValues[float32](t, copied, 1, 4, 2, 5, 3, 6)

	x.Shape()[0] = 99
	if x.Dim(0) != 2 || x.Dim(-1) != 3 {
		t.Error("writing to the result of Shape changed the tensor")
	}
}

func TestStorageLivesUntilItsLastHandleIsReleased(t *testing.T) {
	released := 0
	data := make([]byte, 16)
	x := must(tensor.External(data, func() { released++ }, tensor.U8, 4, 4))
	row := must(x.Select(0, 1))
	x.Release()
	x.Release()
	data[4] = 7
	wantValues[uint8](t, row, 7, 0, 0, 0)
	if released != 0 {
		t.Fatal("the memory was released while a view held it")
	}
	row.Release()
	if released != 1 {
		t.Fatalf("release ran %d times, want once", released)
	}
}

func TestForgottenExternalMemoryIsReleasedByTheCollector(t *testing.T) {
	released := make(chan struct{})
	must(tensor.External(make([]byte, 4), func() { close(released) }, tensor.U8, 4))
	reclaim.Garbage()
	<-released
}

func TestForeignMemoryIsCheckedBeforeItIsAdopted(t *testing.T) {
	buffer := must(driver.Host().Alloc(24))
	data := buffer.(driver.HostBuffer).Bytes()
	wantError(t, failure(tensor.External(data[1:9], nil, tensor.F32, 2)), tensor.ErrLayout, "aligned")
	adopt := func(size int, l driver.Layout) error {
		return failure(tensor.FromBuffer(tensor.CPU, size, driver.Operand{Buffer: buffer, DType: tensor.F32, Layout: l}))
	}
	for _, l := range []driver.Layout{
		{Shape: []int{2, 3}, Strides: []int{3, 1}, Offset: 1},
		{Shape: []int{2, 3}, Strides: []int{4, 1}},
		{Shape: []int{2}, Strides: []int{-1}, Offset: 1},
		{Shape: []int{1 << 20}, Strides: []int{1 << 44}},
		{Shape: []int{2}},
		{Offset: 6},
	} {
		wantError(t, adopt(24, l), tensor.ErrLayout)
	}
	wantError(t, adopt(28, driver.RowMajor(7)), tensor.ErrDevice)
	if err := adopt(24, driver.Layout{Shape: []int{3, 2}, Strides: []int{1, 3}}); err != nil {
		t.Error(err)
	}
}

// Every method is called by reflection, so that a new one is covered too.
func TestNoMethodPanicsOnANilOrReleasedTensorAndEachThatCanFailDoes(t *testing.T) {
	released := counting(tensor.CPU, 2, 3)
	released.Release()
	for x, want := range map[*tensor.Tensor]error{nil: tensor.ErrValue, {}: tensor.ErrValue, released: tensor.ErrReleased} {
		for method, f := range reflect.ValueOf(x).Methods() {
			var args []reflect.Value
			for parameter := range f.Type().Ins() {
				if parameter.Kind() != reflect.Slice || !f.Type().IsVariadic() {
					args = append(args, reflect.Zero(parameter))
				}
			}
			results := f.Call(args)
			if n := len(results); n == 2 {
				err, _ := results[1].Interface().(error)
				wantError(t, err, want, method.Name)
			}
		}
		wantError(t, failure(tensor.ToSlice[float32](x)), want)
		wantError(t, failure(tensor.NewParameter(x)), want)
	}
}

func TestReleaseDuringAReadGivesTheElementsOrAnError(t *testing.T) {
	for range 200 {
		x := counting(tensor.CPU, 1<<15)
		var wg sync.WaitGroup
		wg.Go(func() {
			runtime.Gosched()
			x.Release()
			tensor.CPU.Trim()
		})
		if values, err := tensor.ToSlice[float32](x); err != nil {
			wantError(t, err, tensor.ErrReleased)
		} else if values[1<<15-1] != 1<<15 {
			t.Fatal("read freed memory")
		}
		wg.Wait()
	}
}

func TestQuantizedTensorsAreValidatedAndViewedInWholeBlocks(t *testing.T) {
	const blockSize = 34 // Q8_0: an F16 scale and 32 bytes.
	data := make([]byte, 3*2*blockSize)
	for i := range data {
		data[i] = byte(i / blockSize)
	}
	for _, d := range []tensor.Device{tensor.CPU, staging} {
		x := must(tensor.FromBytes(d, data, tensor.Q8_0, 3, 64))
		right := must(must(x.Narrow(1, 32, 32)).Narrow(0, 1, 2))
		want := slices.Concat(data[3*blockSize:4*blockSize], data[5*blockSize:])
		for _, y := range []*tensor.Tensor{right, must(right.Contiguous()), must(right.To(tensor.CPU))} {
			if got := must(y.Bytes()); !bytes.Equal(got, want) {
				t.Errorf("on %v, the blocks are %v, want %v", d, got, want)
			}
		}
		wantError(t, failure(x.Narrow(1, 16, 32)), tensor.ErrLayout, "blocks of 32")
		wantError(t, failure(x.Slice(1, 0, 64, 2)), tensor.ErrLayout)
		wantError(t, failure(x.Select(1, 0)), tensor.ErrLayout)
		wantError(t, failure(x.Reshape(12, 16)), tensor.ErrLayout)
		wantError(t, failure(must(x.Transpose(0, 1)).Bytes()), tensor.ErrLayout)
	}
	wantError(t, failure(tensor.FromBytes(tensor.CPU, data, tensor.Q8_0, 4, 48)), tensor.ErrShape, "multiple of 32")
	data[2*blockSize+1] = 0x7e
	wantError(t, failure(tensor.FromBytes(tensor.CPU, data, tensor.Q8_0, 3, 64)), tensor.ErrFormat, "block 2", "NaN")
}

func TestPrintingShowsTheContractAndTheEndsOfALargeTensor(t *testing.T) {
	gone := counting(tensor.CPU, 2)
	gone.Release()
	for want, x := range map[string]*tensor.Tensor{
		"<nil>":                      nil,
		"f32[2] on cpu, released":    gone,
		"f32[2 0] on cpu":            counting(tensor.CPU, 2, 0),
		"i64[] on cpu\n-7":           must(tensor.FromSlice([]int64{-7})),
		"f16[2] on cpu\n[ 1.5 +Inf]": must(tensor.FromSlice([]tensor.Float16{0x3e00, 0x7c00}, 2)),
		"f32[2 1 2] on staging:0\n[[[1 3]]\n\n [[2 4]]]":                                                 must(counting(staging, 2, 1, 2).Transpose(0, 2)),
		"f32[2 600] on cpu\n[[   1    2    3 ...  598  599  600]\n [ 601  602  603 ... 1198 1199 1200]]": counting(tensor.CPU, 2, 600),
	} {
		if got := x.String(); got != want {
			t.Errorf("printed\n%s\nwant\n%s", got, want)
		}
	}
}

func TestAViewOutlivesItsParentAtSizesEitherSideOfInlineStorage(t *testing.T) {
	for _, n := range []int{1, 8, 9} {
		x := counting(tensor.CPU, n)
		last := must(x.Select(0, -1))
		x.Release()
		must(tensor.Zeros(tensor.CPU, tensor.F32, n))
		runtime.GC()
		wantValues(t, last, float32(n))
		wantError(t, failure(x.Share()), tensor.ErrReleased)
	}
}
