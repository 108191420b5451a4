package tensor

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/tensor/driver"
)

// A Device names a place where tensors live: a backend and an index. It is
// only a name, so it can be made, compared and stored whether or not the device
// exists. The zero value is the CPU.
type Device struct {
	backend string
	index   int
}

// CPU is the host.
var CPU Device

// CUDA returns the i-th NVIDIA device. It needs the build tag cuda or gpu.
func CUDA(i int) Device { return Device{"cuda", i} }

// ROCm returns the i-th AMD device. It needs the build tag rocm or gpu.
func ROCm(i int) Device { return Device{"rocm", i} }

// Vulkan returns the i-th Vulkan device. It needs the build tag vulkan or gpu.
func Vulkan(i int) Device { return Device{"vulkan", i} }

// Metal returns the i-th Apple device. It needs the build tag metal or gpu.
func Metal(i int) Device { return Device{"metal", i} }

// taggedBackends gives the title of each backend that the build tag of its name links.
var taggedBackends = map[string]string{"cuda": "CUDA", "metal": "Metal", "rocm": "ROCm", "vulkan": "Vulkan"}

// ParseDevice reads "cpu", or a backend and an index such as "vulkan:0". The
// index may be left out, and is then 0.
func ParseDevice(name string) (Device, error) {
	backend, number, indexed := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":")
	if !indexed {
		number = "0"
	}
	index, err := strconv.ParseUint(number, 10, 31)
	switch {
	case err == nil && backend == "cpu" && index == 0:
		return CPU, nil
	case err == nil && slices.Contains(Backends(), backend):
		return Device{backend, int(index)}, nil
	}
	return CPU, driver.InOp("tensor.ParseDevice", driver.Errorf(ErrDevice, "%q is not a device", name).
		Check("use cpu, or one of %s with an index, such as vulkan:0", strings.Join(Backends(), ", ")))
}

// Backend returns the name of d's backend, such as "cpu" or "vulkan".
func (d Device) Backend() string {
	if d == CPU {
		return "cpu"
	}
	return d.backend
}

// Index returns d's position among its backend's devices.
func (d Device) Index() int { return d.index }

func (d Device) String() string {
	if d == CPU {
		return "cpu"
	}
	return d.backend + ":" + strconv.Itoa(d.index)
}

// MarshalText returns d's name.
func (d Device) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText is [ParseDevice].
func (d *Device) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDevice(string(text))
	return err
}

// Driver opens d if need be and returns its backend's side of it, for code that
// works with one backend directly.
func (d Device) Driver() (driver.Device, error) {
	o, err := d.open()
	if err != nil {
		return nil, driver.InOp("tensor.Device.Driver", err)
	}
	return o.driver, nil
}

// Stats is a reading of a device's memory and of the work it has been given.
type Stats = driver.Stats

// Stats reads d's memory use and work counts. They are zero until it is first used.
func (d Device) Stats() Stats {
	if o := d.opened(); o != nil {
		return o.driver.Stats()
	}
	return Stats{}
}

// SetMemoryLimit bounds the bytes that tensors and the allocator's cache hold
// on d; 0 removes the bound. Mapped files, external memory and CPU tensors of
// up to 32 bytes do not count.
func (d Device) SetMemoryLimit(bytes int64) error {
	o, err := d.open()
	if err == nil && bytes < 0 {
		err = driver.Errorf(ErrValue, "a limit of %d bytes", bytes).Check("use 0 for no limit")
	}
	if err != nil {
		return driver.InOp("tensor.Device.SetMemoryLimit", err)
	}
	o.driver.SetMemoryLimit(bytes)
	return nil
}

// Trim returns the memory in d's cache to the system.
func (d Device) Trim() {
	if o := d.opened(); o != nil {
		o.driver.Trim()
	}
}

// Sync waits for the work on d's default stream, and returns any fault it raised.
func (d Device) Sync(ctx context.Context) error {
	if o := d.opened(); o != nil {
		return driver.InOp("tensor.Device.Sync", o.stream.Sync(orBackground(ctx)))
	}
	return nil
}
