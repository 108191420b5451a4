package parity

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A case puts guard values round its inputs and destinations, but a fresh result
// lies where the device allocates it. The interpreter checks every address against
// its buffer, and the stand-ins put each buffer between canaries and guard pages.
// The CPU has no such check, so guardedCPU runs its kernels on buffers that lie
// between guard values. They start full of them too, so an element that is never written shows.
type guardedCPU struct{}

type (
	guardedDevice struct{ driver.Device }
	guardedStream struct{ driver.Stream }
	guardedBuffer struct {
		driver.HostBuffer
		size int
	}
)

// fence lies on each side of a buffer. It is NaN in every float of 16 bits or more, and its length keeps any alignment.
var fence = bytes.Repeat([]byte{0xfb, 0x7f}, 256)

func (guardedCPU) Devices() ([]driver.Info, error) { return []driver.Info{driver.Host().Info()}, nil }
func (guardedCPU) Open(int) (driver.Device, error) { return guardedDevice{driver.Host()}, nil }

func (d guardedDevice) Alloc(size int) (driver.Buffer, error) {
	whole, err := d.Device.Alloc(size + 2*len(fence))
	if err != nil {
		return nil, err
	}
	b := &guardedBuffer{whole.(driver.HostBuffer), size}
	for rest := b.HostBuffer.Bytes(); len(rest) > 0; {
		rest = rest[copy(rest, fence):]
	}
	copy(b.HostBuffer.Bytes()[len(fence)+size:], fence)
	return b, nil
}

func (b *guardedBuffer) Bytes() []byte { return b.HostBuffer.Bytes()[len(fence):][:b.size:b.size] }

func (d guardedDevice) NewStream() (driver.Stream, error) {
	s, err := d.Device.NewStream()
	return guardedStream{s}, err
}

func (s guardedStream) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	err := s.Stream.Launch(ctx, p, out, in)
	for i, y := range out {
		if b, ok := y.Buffer.(*guardedBuffer); ok {
			if whole := b.HostBuffer.Bytes(); !bytes.HasPrefix(whole, fence) || !bytes.HasPrefix(whole[len(fence)+b.size:], fence) {
				return fmt.Errorf("%s wrote outside the buffer of output %d, which is %v %v", p.Kind(), i, y.DType, y.Shape)
			}
		}
	}
	return err
}

// openGuarded opens a target, and puts guardedCPU in the place of the CPU.
func openGuarded(t *testing.T, target testdevice.Target) tensor.Device {
	if device := target.Open(t); device != tensor.CPU {
		return device
	}
	return testdevice.Register(t, "guarded", guardedCPU{})
}

func TestTheCPUWritesNothingOutsideItsOutputs(t *testing.T) {
	for _, target := range testdevice.CPUs() {
		t.Run(target.Name, func(t *testing.T) {
			testdevice.Pass(t, openGuarded(t, target), Workload(), testdevice.Options(t, brief))
		})
	}
}

func TestAPlantedWriteBesideAFreshResultIsCaught(t *testing.T) {
	for name, beside := range map[string]func(size int) int{"before": func(int) int { return -1 }, "after": func(size int) int { return size }} {
		t.Run(name, func(t *testing.T) {
			stray := func(_ driver.Primitive, out, _ []driver.Operand, launch func() error) error {
				memory := out[0].Buffer.(driver.HostBuffer).Bytes()
				*(*byte)(unsafe.Add(unsafe.Pointer(&memory[0]), beside(len(memory)))) = 0
				return launch()
			}
			device := testdevice.Register(t, "tampered", tamperedBackend{guardedCPU{}, stray})
			wantFailure(t, qualify(t, device, "Exp/f32/3x17"), "wrote outside the buffer of output 0")
		})
	}
}
