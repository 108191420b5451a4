package vulkan

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// connect returns an instance of the test's own on the machine's drivers.
func connect(t testing.TB, s settings) *instance {
	t.Helper()
	in, err := newInstance(s)
	if err != nil {
		testenv.Missing(t, "Vulkan, as scripts/install/vulkan installs it: "+err.Error())
	}
	t.Cleanup(func() {
		in.destroy()
		ok(t, in.validator.err())
	})
	return in
}

// validated is connect with every message of the validation layer an error.
func validated(t testing.TB) *instance {
	t.Helper()
	return connect(t, settings{validate: true})
}

// openDevice opens the first device, which must have freed everything when the test ends.
func openDevice(t testing.TB, in *instance) *device {
	t.Helper()
	d, err := in.open(in.adapters[0])
	ok(t, err)
	t.Cleanup(func() { ok(t, d.Close()) })
	return d
}

// A rig is the first device under the shared runtime, as an application has it.
type rig struct {
	testing.TB
	instance *instance
	vulkan   *device
	device   driver.Device
	stream   driver.Stream
}

func newRig(t testing.TB, in *instance) *rig {
	t.Helper()
	r := &rig{TB: t, instance: in}
	var err error
	r.device, err = gpu.NewBackend(r, gpu.Options{CacheDir: "off"}).Open(0)
	ok(t, err)
	t.Cleanup(func() { ok(t, r.device.Close()) })
	r.stream, err = r.device.NewStream()
	ok(t, err)
	return r
}

func (r *rig) Devices() ([]driver.Info, error) {
	return []driver.Info{r.instance.adapters[0].info()}, nil
}

func (r *rig) Open(index int) (d hal.Device, err error) {
	r.vulkan, err = r.instance.open(r.instance.adapters[index])
	return r.vulkan, err
}

// words returns a new tensor of n U32s, which starts with the given ones.
func (r *rig) words(n int, first ...uint32) driver.Operand {
	r.Helper()
	buffer, err := r.device.Alloc(4 * n)
	ok(r, err)
	data, _ := binary.Append(nil, binary.LittleEndian, first)
	ok(r, r.stream.Upload(r.Context(), buffer, 0, data))
	return driver.Operand{Buffer: buffer, DType: driver.U32, Layout: driver.RowMajor(n)}
}

// word reads element i of x.
func (r *rig) word(x driver.Operand, i int) (uint32, error) {
	var data [4]byte
	err := r.stream.Download(r.Context(), data[:], x.Buffer, 4*i)
	return binary.LittleEndian.Uint32(data[:]), err
}

func (r *rig) wantWord(x driver.Operand, i int, want uint32) {
	r.Helper()
	if got, err := r.word(x, i); got != want || err != nil {
		r.Errorf("element %d is %d, %v; want %d", i, got, err, want)
	}
}

// launch runs one workgroup of k on x and further arguments.
func (r *rig) launch(k *kernel.Kernel, x driver.Operand, args ...any) error {
	return r.stream.Launch(r.Context(), &kernel.Launch{Kernel: k, Grid: [3]int{1}, Args: append([]any{kernel.Out(0)}, args...)}, []driver.Operand{x}, nil)
}

// counter returns the kernel (x, at, rounds) that adds 1 to x[at], in a loop of so many rounds.
func counter(t testing.TB) *kernel.Kernel {
	b := ir.NewBuilder("counter", 1)
	x, at, rounds := b.Output("x", ir.U32), b.Arg("at", ir.U32), b.Arg("rounds", ir.U32)
	b.For(0, rounds, 1, func(ir.Value) { x.Store(at, x.Load(at).Add(1)) })
	built, err := b.Build()
	ok(t, err)
	k, err := kernel.New(built)
	ok(t, err)
	return k
}

// failing is a command that does nothing but return a result.
func failing(result vk.Result) dynlib.Func {
	return dynlib.Func(purego.NewCallback(func() uintptr { return uintptr(result) }))
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}
