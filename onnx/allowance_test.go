package onnx

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// vast begins a graph with big, which is 2⁴⁰ zeros in the memory of one.
const vast = "shape := i64[2] 1048576 1048576; one := f32[1 1] 1; big = ConstantOfShape shape; "

// greedy has graphs of a few hundred bytes whose constants would take from a gigabyte up, or for ever.
var greedy = []string{
	vast + "y = Neg big",
	vast + "y = ReduceSum big",
	vast + "y = NonZero big",
	vast + "y = Tile one shape",
	vast + "wide = Expand one shape; y = Concat wide wide axis=0",
	vast + "pads := i64[4] 0 0 30000 30000; y = Pad one pads",
	vast + "sizes := i64[2] 1 60000000; y = Resize one - - sizes mode=linear",
	"from := i64[] 0; to := i64[] 500000000; by := i64[] 1; y = Range from to by",
	"shape := i64[4] 1 1 30000 30000; w = ConstantOfShape shape; k := f32[1] 1; c = Conv x w; y = BatchNormalization c k k k k",
}

// held returns the bytes of tensors that a model has on loading, and those that loading took from Go's heap.
func held(t testing.TB, file string) (tensors, heap int, m *Model, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	before := tensor.CPU.Stats().InUse
	heap = testenv.Allocated(func() { m, err = LoadFS(ctx, fstest.MapFS{"m": {Data: []byte(file)}}, "m", Options{}) })
	t.Cleanup(m.Release)
	return int(tensor.CPU.Stats().InUse - before), heap, m, err
}

func TestLoadingLeavesConstantsOutOfProportionToTheRun(t *testing.T) {
	for _, text := range greedy {
		if tensors, heap, m, err := held(t, fileOf(graphOf(t, "in x f32[1 1 1 1]; "+text+"; out y"))); err != nil || tensors+heap > 4<<20 || len(m.main.steps) == 0 {
			t.Errorf("%s: %d bytes of tensors, %d of heap, and %v", text, tensors, heap, err)
		}
	}
	m := mustLoad(t, fileOf(graphOf(t, vast+"y = Tile one shape; out y")), Options{})
	tensor.CPU.SetMemoryLimit(1 << 30)
	defer tensor.CPU.SetMemoryLimit(0)
	if err := ops.Run(t.Context(), func(s *ops.Scope) error { m.Run(s, nil); return nil }); !errors.Is(err, tensor.ErrOutOfMemory) {
		t.Errorf("the run gave %v", err)
	}
}

func TestTheAllowanceIsForAllNodesTogetherAndChangesNoResult(t *testing.T) {
	// Each Gather is charged for 2²⁶ elements, so the fourth finds the allowance spent.
	text := "in x f32[]; shape := i64[1] 67108864; one := f32[] 1; ones = Expand one shape; index := i64[] 5; y = Gather ones index; out y"
	if m := mustLoad(t, fileOf(graphOf(t, text)), Options{}); len(m.main.steps) != 0 {
		t.Errorf("%d steps are left", len(m.main.steps))
	}
	for i := range 6 {
		text += fmt.Sprintf("; y%d = Gather ones index; out y%[1]d", i)
	}
	m := mustLoad(t, fileOf(graphOf(t, text)), Options{})
	if left := len(m.main.steps); left != 4 {
		t.Errorf("%d of 7 steps are left", left)
	}
	expect(t, m, "f32[] 0", strings.Repeat("f32[] 1; ", 6)+"f32[] 1")
}

func TestOrdinaryConstantsAreComputedOnLoading(t *testing.T) {
	m := mustLoad(t, fileOf(graphOf(t, "in x f32[]; w := f32[3] 1 0 2; two := i64[1] 2; t = Tile w two; n = Neg t; y = NonZero n; out y")), Options{})
	if expect(t, m, "f32[] 0", "i64[1 4] 0 2 3 5"); len(m.main.steps) != 0 {
		t.Errorf("%d steps are left", len(m.main.steps))
	}
}

func FuzzLoadingTakesMemoryInProportionAndGivesItBack(f *testing.F) {
	body := graphOf(f, "in i i64[]; in go bool[]; in v f32[4]; next = Add v y; out go next v")
	f.Add(fileOf(graphOf(f, affine+"; last all = Loop two - y body=@0; out last all", body)))
	f.Add(fileOf(graphOf(f, "in x f32[1]; y = my::F x; out y")) + proto(25, proto(1, "F", 10, "my", 4, "a", 5, "b", 7, nodeOf("b = Relu a", nil))))
	f.Add(fileOf(graphOf(f, "y = Neg w; out y") + proto(5, proto(8, "w", 2, 1, 1, 2, 4, float32(1), 4, float32(2)))))
	f.Add(fileOf(graphOf(f, "out w") + proto(5, proto(8, "w", 2, 1, 1, 2, 14, 1, 13, proto(1, "location", 2, "m")))))
	for _, text := range greedy {
		f.Add(fileOf(graphOf(f, "in x f32[1 1 1 1]; "+text+"; out y")))
	}
	f.Fuzz(func(t *testing.T, file string) {
		before := tensor.CPU.Stats().InUse
		tensors, _, m, err := held(t, file)
		if _, typed := errors.AsType[*tensor.Error](err); err != nil && !typed && !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("the error %v names no boundary", err)
		}
		m.Release()
		if after := tensor.CPU.Stats().InUse; after > before || tensors > 2*baseAllowance+1000*len(file) {
			t.Errorf("%d bytes took %d, and left %d", len(file), tensors, after-before)
		}
	})
}

func TestTensorsThatNameOneRegionShareItAndOtherOverlapsAreBounded(t *testing.T) {
	const n, names = 1 << 12, 64
	load := func(step int) (*Model, error) {
		text, stored := "in x f32[]", ""
		for i := range names {
			text += fmt.Sprintf("; p%d = Mul x w%[1]d; y%[1]d = ReduceSum p%[1]d keepdims=0; out y%[1]d", i)
			stored += proto(5, proto(8, fmt.Sprint("w", i), 2, 1, 1, 1<<(i%2), 1, n>>(i%2), 14, 1,
				13, proto(1, "location", 2, "w"), 13, proto(1, "offset", 2, fmt.Sprint(step*i))))
		}
		files := fstest.MapFS{"m": {Data: []byte(fileOf(graphOf(t, text) + stored))}, "w": {Data: []byte(strings.Repeat("\x00\x00\x80\x3f", n+names))}}
		return LoadFS(t.Context(), files, "m", Options{})
	}
	before := tensor.CPU.Stats().InUse
	if _, err := load(4); !errors.Is(err, tensor.ErrFormat) || !strings.Contains(err.Error(), `overlap, and with "w4"`) {
		t.Errorf("shifted regions gave %v", err)
	}
	m, err := load(0)
	if taken := tensor.CPU.Stats().InUse - before; err != nil || taken > 4*n {
		t.Fatalf("one region of %d bytes took %d, and gave %v", 4*n, taken, err)
	}
	defer m.Release()
	expect(t, m, "f32[] 2", strings.Repeat("f32[] 8192; ", names-1)+"f32[] 8192")
}

func TestALackOfMemoryWhileFoldingIsAnError(t *testing.T) {
	const filter = "in x f32[1 1 256 256]; shape := i64[4] 1 1 256 256; w = ConstantOfShape shape; "
	for _, text := range []string{filter + "k := f32[1] 1; c = Conv x w; y = BatchNormalization c k k k k; out y", filter + "y = Cos w; out y"} {
		file := fileOf(graphOf(t, text))
		tensor.CPU.SetMemoryLimit(tensor.CPU.Stats().InUse + 64<<10)
		_, _, _, err := held(t, file)
		if tensor.CPU.SetMemoryLimit(0); !errors.Is(err, tensor.ErrOutOfMemory) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
