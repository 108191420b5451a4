package metal

import (
	"fmt"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// A device implements [hal.Device] and [hal.Adopter].
type device struct {
	adapter
	copier   *pipeline
	queues   []*queue
	encoders uint64 // How many there have been, on all the queues.
}

func (a adapter) open() (hal.Device, error) {
	copier, err := a.buildCopier()
	if err != nil {
		return nil, err
	}
	a.mtl.Retain(a.handle)
	return &device{adapter: a, copier: copier}, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Close() error {
	d.copier.Free()
	release(d.mtl, d.handle)
	return nil
}

// release is for callers that have no pool.
func release(m *mtl.API, object objc.ID) {
	pool := m.NewPool()
	defer pool.Drain()
	m.Release(object)
}

// A memory is an MTLBuffer whose hazards Metal tracks.
type memory struct {
	mtl     *mtl.API
	handle  objc.ID
	address uint64
	mapped  []byte

	// The last encoder that was told of it, and what it was told.
	encoder uint64
	usage   mtl.ResourceUsage
}

func (d *device) Alloc(size int, place hal.Place) (hal.Memory, error) {
	m := d.mtl
	pool := m.NewPool()
	defer pool.Drain()
	options := mtl.ResourceStorageModeShared
	if place == hal.Local {
		// Metal grants memory that it cannot keep resident, and fails the commands that use it.
		if held := int64(m.Device.Allocated.Send(d.handle)); held+int64(size) > d.info.Memory {
			return nil, fmt.Errorf("the process holds %d bytes of a working set of %d: %w", held, d.info.Memory, driver.ErrOutOfMemory)
		}
		if !d.unified {
			options = mtl.ResourceStorageModePrivate
		}
	}
	buffer := m.Device.NewBuffer.Send(d.handle, uint64(size), options)
	if buffer == 0 {
		return nil, refused("buffer")
	}
	mem := &memory{mtl: m, handle: buffer, address: m.Buffer.Address.Send(buffer)}
	if options == mtl.ResourceStorageModeShared {
		mem.mapped = m.Buffer.Contents.Send(buffer).Bytes(size)
	}
	return mem, nil
}

// refused is the error for a nil object, which is all that Metal says when it lacks the resources.
func refused(what string) error {
	return fmt.Errorf("the system gave no %s: %w", what, driver.ErrOutOfMemory)
}

func (m *memory) Address() uint64 { return m.address }
func (m *memory) Bytes() []byte   { return m.mapped }
func (m *memory) Free()           { release(m.mtl, m.handle) }
