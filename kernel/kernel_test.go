package kernel_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

type buffer string

func (buffer) Free() {}

func operand(name string, d driver.DType, offset int) []driver.Operand {
	return []driver.Operand{{Buffer: buffer(name), DType: d, Layout: driver.Layout{Shape: []int{2}, Strides: []int{1}, Offset: offset}}}
}

// declaring returns a kernel with the parameters y, x, a, n and flag.
func declaring(t *testing.T, x ir.Type) *kernel.Kernel {
	b := ir.NewBuilder("f", 64)
	b.Output("y", ir.F32)
	b.Input("x", x)
	b.Arg("a", ir.F32)
	b.Arg("n", ir.U32)
	b.Output("flag", ir.U32)
	program, err := b.Build()
	k, newErr := kernel.New(program)
	if err := errors.Join(err, newErr); err != nil {
		t.Fatal(err)
	}
	return k
}

func expect(t *testing.T, err, target error, phrase string) {
	t.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a %v error that mentions %q", err, target, phrase)
	}
}

func TestBindAppliesOffsetsInBytesAndConvertsNumbers(t *testing.T) {
	k := declaring(t, ir.U16)
	l := &kernel.Launch{Kernel: k, Grid: [3]int{5, 2}, Args: []any{kernel.Out(0), kernel.In(0), 2, 7, kernel.FaultFlag{}}}
	grid, args, err := l.Bind(operand("y", driver.F32, 3), operand("x", driver.F16, 1))
	want := []kernel.Argument{
		{Size: 8, Bits: 12, Buffer: buffer("y"), Writes: true},
		{Size: 8, Bits: 2, Buffer: buffer("x")},
		{Size: 4, Bits: 0x40000000},
		{Size: 4, Bits: 7},
		{Size: 8, Fault: true},
	}
	if err != nil || grid != [3]int{5, 2, 1} || !slices.Equal(args, want) {
		t.Errorf("got %v, %+v, %v", grid, args, err)
	}
}

func TestCoverRoundsUpToWholeWorkgroups(t *testing.T) {
	k := declaring(t, ir.F32)
	for n, want := range map[int][3]int{-1: {}, 0: {}, 1: {1, 1, 1}, 64: {1, 1, 1}, 65: {2, 1, 1}, math.MaxInt: {math.MaxInt/64 + 1, 1, 1}} {
		if got := k.Cover(n); got != want {
			t.Errorf("Cover(%d) = %v, want %v", n, got, want)
		}
	}
}

func TestABadLaunchSaysWhatIsWrong(t *testing.T) {
	code, err := kernel.FromCode(kernel.Code{Format: kernel.CUDA, Text: []byte("text"), Entry: "f", Workgroup: [3]int{1}})
	if err != nil {
		t.Fatal(err)
	}
	type call struct {
		kernel.Launch
		in []driver.Operand
	}
	for _, c := range []struct {
		spoil    func(*call)
		boundary error
		phrase   string
	}{
		{func(c *call) { c.Kernel = nil }, driver.ErrValue, "no kernel"},
		{func(c *call) { c.Kernel = new(kernel.Kernel) }, driver.ErrValue, "no kernel"},
		{func(c *call) { c.Grid = [3]int{} }, driver.ErrValue, "grid [0 0 0]"},
		{func(c *call) { c.Grid = [3]int{1, 0, 2} }, driver.ErrValue, "grid [1 0 2]"},
		{func(c *call) { c.Grid = [3]int{1, 1, -1} }, driver.ErrValue, "grid"},
		{func(c *call) { c.Grid[0] = math.MaxInt32 + 1 }, driver.ErrValue, "grid"},
		{func(c *call) { c.Work = -1 }, driver.ErrValue, "work"},
		{func(c *call) { c.Args = c.Args[1:] }, driver.ErrValue, "5 arguments, not 4"},
		{func(c *call) { c.Args[0] = kernel.Out(1) }, driver.ErrValue, "no output 1"},
		{func(c *call) { c.Args[1] = kernel.In(-1) }, driver.ErrValue, "no input -1"},
		{func(c *call) { c.in[0] = driver.Operand{} }, driver.ErrValue, "no input 0"},
		{func(c *call) { c.Args[0] = kernel.In(0) }, driver.ErrValue, "may write"},
		{func(c *call) { c.Args[1] = 1 }, driver.ErrDType, "argument 1 (x "},
		{func(c *call) { c.Args[2] = kernel.In(0) }, driver.ErrDType, "for a scalar"},
		{func(c *call) { c.Args[3] = -1 }, driver.ErrDType, "u32 cannot hold the int -1"},
		{func(c *call) { c.Args[3] = 1.5 }, driver.ErrDType, "cannot hold"},
		{func(c *call) { c.Args[3] = nil }, driver.ErrDType, "cannot hold"},
		{func(c *call) { c.Args[0] = kernel.FaultFlag{} }, driver.ErrDType, "writable u32"},
		{func(c *call) { c.in[0].DType = driver.I32 }, driver.ErrDType, "holds i32"},
		{func(c *call) { c.in[0].DType = driver.F16 }, driver.ErrDType, "holds f16"},
		{func(c *call) { c.in[0].Strides[0] = 2 }, driver.ErrLayout, "not contiguous"},
		{func(c *call) { c.Kernel, c.in = declaring(t, ir.U32), operand("x", driver.F16, 1) }, driver.ErrLayout, "starts at byte 2"},
		{func(c *call) { c.Kernel = code }, driver.ErrDType, "argument 2: the type int does not say"},
	} {
		args := []any{kernel.Out(0), kernel.In(0), 2, 7, kernel.FaultFlag{}}
		bad := call{kernel.Launch{Kernel: declaring(t, ir.F32), Grid: [3]int{1}, Args: args}, operand("x", driver.F32, 0)}
		c.spoil(&bad)
		_, _, err := bad.Bind(operand("y", driver.F32, 0), bad.in)
		expect(t, err, c.boundary, c.phrase)
	}
}

func TestAStridedLaunchTakesAnyLayout(t *testing.T) {
	x := operand("x", driver.F32, 0)
	x[0].Strides[0] = 2
	l := &kernel.Launch{Kernel: declaring(t, ir.F32), Grid: [3]int{1}, Args: []any{kernel.Out(0), kernel.In(0), 2, 7, kernel.FaultFlag{}}, Strided: true}
	if _, _, err := l.Bind(operand("y", driver.F32, 0), x); err != nil {
		t.Error(err)
	}
}

func TestBadKernelsAreRefusedWhenTheyAreMade(t *testing.T) {
	_, err := kernel.New(nil)
	expect(t, err, driver.ErrValue, "nil")
	_, err = kernel.New(&ir.Kernel{})
	expect(t, err, driver.ErrValue, "ir.Builder")

	module := append([]byte{0x03, 0x02, 0x23, 0x07}, make([]byte, 20)...)
	good := kernel.Code{Format: kernel.SPIRV, Text: module, Entry: "main", Workgroup: [3]int{8, 8}}
	for _, c := range []struct {
		spoil    func(*kernel.Code)
		boundary error
		phrase   string
	}{
		{func(c *kernel.Code) { c.Entry = "" }, driver.ErrValue, "Code.Entry"},
		{func(c *kernel.Code) { c.Workgroup = [3]int{} }, driver.ErrValue, "Code.Workgroup"},
		{func(c *kernel.Code) { c.Workgroup[2] = math.MaxInt }, driver.ErrValue, "Code.Workgroup"},
		{func(c *kernel.Code) { c.Format = "WGSL" }, driver.ErrValue, "unknown format"},
		{func(c *kernel.Code) { c.Text = module[:23] }, driver.ErrFormat, "not a SPIR-V module"},
		{func(c *kernel.Code) { c.Text = []byte("#version 450\nvoid main() {}\n") }, driver.ErrFormat, "not its source"},
		{func(c *kernel.Code) { c.Format = kernel.CUDA }, driver.ErrFormat, "not CUDA source"},
		{func(c *kernel.Code) { c.Format, c.Text = kernel.MSL, nil }, driver.ErrFormat, "not MSL source"},
	} {
		bad := good
		c.spoil(&bad)
		_, err := kernel.FromCode(bad)
		expect(t, err, c.boundary, c.phrase)
	}

	k, err := kernel.FromCode(good)
	if err != nil {
		t.Fatal(err)
	}
	module[20] = 1
	changed, _ := kernel.FromCode(good)
	if k.Source().Code[20] != 0 || changed.Hash() == k.Hash() {
		t.Error("a kernel does not keep its own copy of the code, or its hash ignores the code")
	}
}
