package cuda

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/backend-cuda/internal/nvrtc"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/ir"
)

// withEachNVRTC runs test with a function that gives the real compiler's PTX for a source.
func withEachNVRTC(t *testing.T, card nvrtc.Architecture, test func(t *testing.T, compile func(string) (string, error))) {
	withEachToolkit(t, func(t *testing.T, folder, major string) {
		library, err := nvrtc.Load(filepath.Join(folder, "lib", "libnvrtc.so."+major))
		if err != nil {
			t.Fatal(err)
		}
		target, err := library.Target(card, 13000)
		if err != nil {
			t.Fatal(err)
		}
		test(t, func(source string) (string, error) {
			program, err := library.Compile("test.cu", source, target)
			return program.PTX, err
		})
	})
}

func TestParametersAreMeasuredInRealPTX(t *testing.T) {
	const source = `
		struct alignas(16) Wide { char bytes[20]; };
		extern "C" __global__ void none() {}
		extern "C" __global__ void odd(char, float* p, short) { *p = 1; }
		extern "C" __global__ void odder(bool, Wide, double, int) {}`
	// PTX for the later card also gives the alignment of what a pointer points to.
	for _, card := range []nvrtc.Architecture{80, 120, 999} {
		withEachNVRTC(t, card, func(t *testing.T, compile func(string) (string, error)) {
			ptx, err := compile(source)
			for entry, want := range map[string]int{"none": 0, "odd": 18, "odder": 60} {
				if got, ok := nvrtc.ParameterBytes(ptx, entry); !ok || got != want {
					t.Errorf("%s has %d bytes, want %d (error: %v) in\n%s", entry, got, want, err, ptx)
				}
			}
			if _, ok := nvrtc.ParameterBytes(ptx, "od"); ok {
				t.Error("the start of a name is taken for a kernel")
			}
		})
	}
}

func TestARefusedTextComesBackWithTheCompilersMessage(t *testing.T) {
	withEachNVRTC(t, 80, func(t *testing.T, compile func(string) (string, error)) {
		_, err := compile("\n__global__ void f() { mistake; }")
		if refused, ok := errors.AsType[*cudalike.SourceError](err); !ok || !strings.Contains(refused.Log, `test.cu(2): error: identifier "mistake"`) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNVRTCKeepsWhatTheIRPromises(t *testing.T) {
	for name, c := range map[string]struct {
		build     func(b *ir.Builder, y, x ir.Ptr, i ir.Value)
		has, lack string
	}{
		"a vector is one access": {func(_ *ir.Builder, y, x ir.Ptr, i ir.Value) { y.StoreVec(i, x.LoadVec(i, 4)...) }, "ld.global.v4", "ld.global.f32"},
		"so is one of halves": {func(_ *ir.Builder, y, x ir.Ptr, i ir.Value) {
			v := x.As(ir.U16).LoadVec(i, 4)
			y.StoreVec(i, v[0].FromF16(), v[1].FromF16(), v[2].FromF16(), v[3].FromF16())
		}, "ld.global.v4", "ld.global.u16"},
		"and one in shared memory": {func(b *ir.Builder, y, x ir.Ptr, i ir.Value) {
			tile := b.Shared(ir.F32, 128)
			tile.StoreVec(i, x.LoadVec(i, 4)...)
			b.Barrier()
			y.StoreVec(i, tile.LoadVec(i.Xor(4), 4)...)
		}, "ld.shared.v4", "st.shared.f32"},
		"a product is rounded": {func(_ *ir.Builder, y, x ir.Ptr, i ir.Value) { y.Store(i, x.Load(0).Mul(x.Load(1)).Add(x.Load(2))) }, "mul.rn.f32", "fma"},
		"a quotient is exact":  {func(_ *ir.Builder, y, x ir.Ptr, i ir.Value) { y.Store(i, x.Load(0).Div(x.Load(1))) }, "div.rn.f32", "ftz"},
		"pointers of different types may alias": {func(_ *ir.Builder, y, x ir.Ptr, i ir.Value) {
			before := x.As(ir.U32).Load(i)
			y.Store(0, 1)
			y.As(ir.U32).Store(1, x.As(ir.U32).Load(i).Xor(before))
		}, "xor.b32", ".nc"},
	} {
		t.Run(name, func(t *testing.T) {
			b := ir.NewBuilder("sample", 32)
			c.build(b, b.Output("y", ir.F32), b.Input("x", ir.F32), b.LocalID().Mul(4))
			k, err := b.Build()
			if err != nil {
				t.Fatal(err)
			}
			source, err := cfamily.CUDA().Render(k, false)
			if err != nil {
				t.Fatal(err)
			}
			withEachNVRTC(t, 80, func(t *testing.T, compile func(string) (string, error)) {
				if ptx, err := compile(string(source.Code)); !strings.Contains(ptx, c.has) || strings.Contains(ptx, c.lack) {
					t.Errorf("want %s and no %s (error: %v) in\n%s", c.has, c.lack, err, ptx)
				}
			})
		})
	}
}
