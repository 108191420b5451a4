package spirv

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
	"github.com/ingot/ingot/tensor/driver"
)

func sampleModule(t testing.TB) []byte {
	t.Helper()
	code, err := richest.Emit(build(t, ir.F64, func(b *ir.Builder, out, in ir.Ptr) {
		b.SetSubgroupSize(8)
		tile := b.Shared(ir.F64, 100)
		tile.Store(b.LocalID(), in.Load(b.Arg("at", ir.U32).ShuffleXor(1)))
		b.Barrier()
		out.Store(b.LocalID(), tile.Load(0))
	}), false)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestInspectFindsWhatAModuleNeeds(t *testing.T) {
	got, err := richest.Inspect(sampleModule(t), Entry)
	if want := (Interface{Workgroup: [3]int{64, 1, 1}, ArgumentBytes: 20, SharedBytes: 800, Subgroups: true}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestInspectChecksAFloatModeAtItsOwnWidth(t *testing.T) {
	for want, controls := range map[string]FloatControls{"RTEFloat64": {KeepSpecials: true}, "NanPreserveFloat64": {RoundToEven: true}} {
		target := richest
		target.Controls64 = controls
		if _, err := target.Inspect(sampleModule(t), Entry); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInspectRefusesEveryCutOfAModule(t *testing.T) {
	code := sampleModule(t)
	for size := range code {
		if _, err := richest.Inspect(code[:size], Entry); !errors.Is(err, driver.ErrFormat) {
			t.Fatalf("the first %d of %d bytes: %v", size, len(code), err)
		}
	}
}

func TestInspectSaysWhatIsWrong(t *testing.T) {
	code := sampleModule(t)
	withWord := func(i int, word uint32) []byte {
		changed := slices.Clone(code)
		binary.LittleEndian.PutUint32(changed[4*i:], word)
		return changed
	}
	with := func(opcode uint32, operands ...uint32) []byte {
		var s section
		s.add(opcode, operands...)
		added, _ := binary.Append(nil, binary.LittleEndian, s)
		return slices.Insert(slices.Clone(code), 4*headerWords, added...)
	}
	for _, c := range []struct {
		code   []byte
		target Target
		entry  string
		is     error
		says   string
	}{
		{[]byte("#version 450\nvoid main() {}\n"), richest, Entry, driver.ErrFormat, "not its source"},
		{withWord(1, 0x10600), richest, Entry, driver.ErrFormat, "version 1.6"},
		{withWord(3, 1<<30), richest, Entry, driver.ErrFormat, "ids"},
		{withWord(headerWords, 0), richest, Entry, driver.ErrFormat, "0 words"},
		{code, richest, "other", driver.ErrFormat, `named "other"`},
		{with(spv.OpDecorate, 1, spv.DecorationBinding, 3), richest, Entry, driver.ErrFormat, "descriptor binding 3"},
		{with(spv.OpCapability, 4479), richest, Entry, errors.ErrUnsupported, "capability 4479"},
		{with(spv.OpExtension, literal("SPV_KHR_ray_query")...), richest, Entry, errors.ErrUnsupported, "SPV_KHR_ray_query"},
		{code, Target{}, Entry, errors.ErrUnsupported, "shaderFloat64"},
	} {
		if _, err := c.target.Inspect(c.code, c.entry); !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v that says %q", err, c.is, c.says)
		}
	}
}

func FuzzInspectNeverPanics(f *testing.F) {
	f.Add(sampleModule(f))
	f.Fuzz(func(t *testing.T, code []byte) {
		if needs, err := richest.Inspect(code, Entry); err == nil && (needs.SharedBytes < 0 || needs.ArgumentBytes < 0 || slices.Min(needs.Workgroup[:]) < 1) {
			t.Errorf("accepted with %+v", needs)
		}
	})
}
