package rocm

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-rocm/internal/hiprtc"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/ir"
)

// An instruction is the bits that name an operation, in the first word of its encoding for gfx90a.
type instruction struct {
	name       string
	mask, bits uint32
}

var (
	load4       = instruction{"global_load_dwordx4", 0xfdfc_c000, 0xdc5c_8000}
	load1       = instruction{"global_load_dword", 0xfdfc_c000, 0xdc50_8000}
	multiply    = instruction{"v_mul_f32", 0xfe00_0000, 0x0a00_0000}
	multiplyAdd = instruction{"v_fmac_f32", 0xfe00_0000, 0x7600_0000}
	mixedNarrow = instruction{"v_fma_mixlo_f16", 0xffff_0000, 0xd3a1_0000}
)

func realHiprtc(t *testing.T) *hiprtc.Library {
	library, err := hiprtc.Load(filepath.Join(testenv.Variable(t, "INGOT_TEST_ROCM", "hiprtc"), "lib", "libhiprtc.so.6"))
	if err != nil {
		t.Fatal(err)
	}
	return library
}

// machineCode returns the words of what the real hiprtc makes of a text.
func machineCode(t *testing.T, text string) []uint32 {
	image, err := realHiprtc(t).Compile(text, "gfx90a")
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	section := file.Section(".text")
	words := make([]uint32, section.Size/4)
	if err := binary.Read(section.Open(), binary.LittleEndian, words); err != nil {
		t.Fatal(err)
	}
	return words
}

func (i instruction) in(words []uint32) bool {
	return slices.ContainsFunc(words, func(word uint32) bool { return word&i.mask == i.bits })
}

func TestHiprtcKeepsWhatTheIRPromises(t *testing.T) {
	for name, c := range map[string]struct {
		build     func(y, x ir.Ptr, i ir.Value)
		has, lack instruction
		careless  string // It does become what the kernel must lack.
	}{
		"a vector is one access": {
			func(y, x ir.Ptr, i ir.Value) { y.StoreVec(i, x.LoadVec(i, 4)...) },
			load4, load1, "y[i] = x[i];",
		},
		"a product is rounded": {
			func(y, x ir.Ptr, i ir.Value) { y.Store(i, x.Load(i).Mul(x.Load(i.Add(2))).Add(x.Load(i.Add(4)))) },
			multiply, multiplyAdd, "y[i] = fmaf(x[i], x[i + 2], x[i + 4]);",
		},
		"a narrowed product keeps the sign of zero": {
			func(y, x ir.Ptr, i ir.Value) { y.As(ir.U32).Store(i, x.Load(i).Mul(x.Load(i.Add(2))).ToF16()) },
			multiply, mixedNarrow, "((_Float16*)y)[i] = x[i] * x[i + 2];",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := ir.NewBuilder("sample", 64)
			c.build(b.Output("y", ir.F32), b.Input("x", ir.F32), b.LocalID().Mul(4))
			k, err := b.Build()
			if err != nil {
				t.Fatal(err)
			}
			source, err := cfamily.HIP().Render(k, false)
			if err != nil {
				t.Fatal(err)
			}
			if words := machineCode(t, string(source.Code)); !c.has.in(words) || c.lack.in(words) {
				t.Errorf("want %s and no %s in %08x", c.has.name, c.lack.name, words)
			}
			if !c.lack.in(machineCode(t, `extern "C" __global__ void f(float* y, float* x) { int i = threadIdx.x; `+c.careless+" }")) {
				t.Errorf("%s is not recognised in %s", c.lack.name, c.careless)
			}
		})
	}
}
