package cfamily

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/irtest"
)

// What the text computes is tested in the qualification module, which compiles and runs it.

func TestEachDialectSpellsEveryOperationOrDeclinesF64(t *testing.T) {
	caps := emulator.Subgroup32()
	caps.F64, caps.FloatAtomics = true, true
	for _, d := range []*Dialect{CUDA(), HIP(), MSL()} {
		for _, k := range irtest.Kernels(t, caps) {
			source, err := d.Render(k, false)
			if d == MSL() && k.Features().F64 {
				if !errors.Is(err, errors.ErrUnsupported) {
					t.Errorf("%s in MSL: got %v, want it declined", k.Name, err)
				}
				continue
			}
			text := string(source.Code)
			if err != nil || source.Format != d.format || !strings.Contains(text, " "+source.Entry+"(") || strings.Contains(text, "%!") {
				t.Errorf("%s in %s: %v\n%s", k.Name, d.format, err, text)
			}
		}
	}
}

func TestConstantsKeepEveryBit(t *testing.T) {
	single := func(x float32) uint64 { return uint64(math.Float32bits(x)) }
	r := &renderer{Dialect: CUDA()}
	for _, c := range []struct {
		t    ir.Type
		bits uint64
		want string
	}{
		{ir.Bool, 1, "true"},
		{ir.I32, 0xffff_fffe, "(-2)"},
		{ir.I32, 1 << 31, "i32(0x80000000u)"},
		{ir.U32, 256, "256u"},
		{ir.I64, math.MaxUint64, "i64(-1)"},
		{ir.I64, 1 << 63, "i64(0x8000000000000000u)"},
		{ir.U64, 1, "u64(1u)"},
		{ir.F32, single(1), "1.0f"},
		{ir.F32, single(1e30), "1e+30f"},
		{ir.F32, 0x3eaaaaab, "0.33333334f"},
		{ir.F32, 0x8000_0000, "(-0.0f)"},
		{ir.F32, 0xff80_0000, "__uint_as_float(0xff800000u)"},
		{ir.F32, 0x7fc0_0001, "__uint_as_float(0x7fc00001u)"},
		{ir.F32, 1, "__uint_as_float(1u)"},
		{ir.F32, 0x15ae43fd, "__uint_as_float(0x15ae43fdu)"}, // 7.038531e-26, which is misread by way of a double.
		{ir.F64, math.Float64bits(0.1), "0.1"},
		{ir.F64, math.Float64bits(math.Inf(1)), "__longlong_as_double(i64(u64(0x7ff0000000000000u)))"},
	} {
		if got := r.constant(c.t, c.bits); got != c.want {
			t.Errorf("%v %#x is written %s, want %s", c.t, c.bits, got, c.want)
		}
	}
}

func TestNamesCannotCollideWithTheLanguageOrEachOther(t *testing.T) {
	b := ir.NewBuilder("float", 32)
	b.Output("device", ir.U32).Store(b.Arg("int", ir.U32), b.Arg("int", ir.U32))
	k, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	source, err := MSL().Render(k, false)
	if want := "args.a0_device[args.a1_int] = args.a2_int;"; err != nil || source.Entry != "ingot_float" || !strings.Contains(string(source.Code), want) {
		t.Errorf("got %v and the entry %s in\n%s", err, source.Entry, source.Code)
	}
}
