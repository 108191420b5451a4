package metal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/tensor/driver"
)

// maxArgumentBytes is the most that setBytes:length:atIndex: takes.
const maxArgumentBytes = 4096

// maxGrid is ours, since Metal states none. It keeps the threads along an axis,
// which some GPUs count in 32 bits, below 2³² at 1024 in a threadgroup.
var maxGrid = [3]int{1<<22 - 1, math.MaxUint16, math.MaxUint16}

// An adapter is an MTLDevice and what it has said of itself.
type adapter struct {
	mtl    *mtl.API
	handle objc.ID
	info   driver.Info
	// maxThreads bounds each axis of a threadgroup.
	maxThreads objc.Size
	unified    bool // It shares the host's memory.
	// apple says that it is of one of Apple's families. The others may compile
	// each kernel for another SIMD width, so their kernels do without subgroups.
	apple bool
}

// inspect queries a device. With an error, which says why it cannot be used, the adapter has only a name.
func inspect(m *mtl.API, handle objc.ID) (adapter, error) {
	ask := &m.Device
	a := adapter{mtl: m, handle: handle, info: driver.Info{Name: m.Text(ask.Name.Send(handle))}}
	// Kernels take pointers, which came with Metal 3. Before macOS 13 no device is of that family.
	if !isTrue(ask.SupportsFamily.Send(handle, mtl.GPUFamilyMetal3)) {
		return a, errors.New("does not support Metal 3")
	}
	if ask.ArgumentBuffers.Send(handle) < mtl.ArgumentBuffersTier2 {
		return a, errors.New("lacks argument buffers of tier 2")
	}
	a.maxThreads = ask.MaxThreads.Send(handle)
	a.unified = isTrue(ask.HasUnifiedMemory.Send(handle))
	a.apple = isTrue(ask.SupportsFamily.Send(handle, mtl.GPUFamilyApple7))
	a.info.Driver, a.info.Memory, a.info.Kind = systemVersion(m), int64(ask.WorkingSet.Send(handle)), driver.Hardware
	// Metal has no UUID or bus address. MoltenVK gives this number as the LUID.
	binary.BigEndian.PutUint64(a.info.Card.LUID[:], uint64(ask.RegistryID.Send(handle)))
	if m.StandIn {
		a.info.Kind = driver.Emulated
	}
	a.info.Capabilities = driver.Capabilities{
		HostFallback: true,
		I64:          true,
		Storage8:     true,
		Storage16:    true,
		FloatAtomics: a.apple,

		MaxWorkgroupSize: int(a.maxThreads.Width),
		MaxGrid:          maxGrid,
		SharedMemory:     int(ask.MaxThreadgroupMemory.Send(handle)),
		MaxArgumentBytes: maxArgumentBytes,
		MaxAllocation:    int64(ask.MaxBufferLength.Send(handle)),
	}
	if a.apple {
		// Only a pipeline tells the width.
		probe, err := a.buildCopier()
		if err != nil {
			return a, fmt.Errorf("cannot compile a kernel (%w)", err)
		}
		a.info.Capabilities.SubgroupSize = int(m.Pipeline.Width.Send(probe.handle))
		probe.Free()
	}
	// SIMD-group matrices came with the family Apple7.
	if a.apple && a.info.Capabilities.SubgroupSize == 32 {
		a.info.Capabilities.Matrix = driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}
	}
	return a, nil
}

// rank orders the devices: a Mac that has two draws its windows with the slower, integrated one.
func (a *adapter) rank() int {
	if a.unified {
		return 1
	}
	return 0
}

// owns reports whether another object's device is a's. The two may be different wrappers of it.
func (a *adapter) owns(device objc.ID) bool {
	return a.mtl.Device.RegistryID.Send(device) == a.mtl.Device.RegistryID.Send(a.handle)
}
