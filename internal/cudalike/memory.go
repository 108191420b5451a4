package cudalike

import (
	"unsafe"

	"github.com/ingot/ingot/kernel/hal"
)

// A memory is on the device, or pinned on the host. Addressing is unified, so
// the host, kernels and copies all know it by one address.
type memory struct {
	owner   *Context // Nil if it is the host application's.
	address uintptr
	host    []byte
}

// Alloc is that of [hal.Device].
func (c *Context) Alloc(size int, place hal.Place) (hal.Memory, error) {
	m := &memory{owner: c}
	err := c.Within(func() error {
		if place == hal.Local {
			return c.check(c.api.MemAlloc, c.api.MemAlloc.Call(uintptr(unsafe.Pointer(&m.address)), uintptr(size)))
		}
		var host *byte
		returned := c.api.MemHostAlloc.Call(uintptr(unsafe.Pointer(&host)), uintptr(size), c.constants.HostMemory)
		if err := c.check(c.api.MemHostAlloc, returned); err != nil {
			return err
		}
		m.address, m.host = uintptr(unsafe.Pointer(host)), unsafe.Slice(host, size)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// ForeignMemory wraps the host application's device memory, which Free leaves alone.
func ForeignMemory(address uint64) hal.Memory { return &memory{address: uintptr(address)} }

func (m *memory) Address() uint64 { return uint64(m.address) }

func (m *memory) Bytes() []byte { return m.host }

func (m *memory) Free() {
	switch c := m.owner; {
	case c == nil:
	case m.host != nil:
		c.Release(func() { c.api.MemFreeHost.Call(m.address) })
	default:
		c.Release(func() { c.api.MemFree.Call(m.address) })
	}
}
