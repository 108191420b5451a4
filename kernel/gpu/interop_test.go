package gpu_test

import (
	"errors"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func (r rig) copyFromPeer(dst, src driver.Operand, offset int) error {
	return r.stream.(driver.PeerStream).CopyFromPeer(r.Context(), dst.Buffer, src.Buffer, offset, 4*dst.Len())
}

func TestAPeerCopyFollowsTheSourcesWriterAndPrecedesItsNext(t *testing.T) {
	a := setup{}.open(t)
	b := a.reopen(1)
	x, y := a.words(1, 2, 3), b.empty(driver.U32, 2)
	a.add(x, x, 10)
	a.ok(b.copyFromPeer(y, x, 4))
	a.holds(a.add(x, x, 10), 21, 22, 23)
	b.holds(y, 12, 13)

	a.fails(b.copyFromPeer(y, x, 8), driver.ErrValue)
	a.fails(b.copyFromPeer(b.empty(driver.U32, 1), a.raise(driver.FaultIndex), 0), driver.ErrIndexRange)
	a.fails(b.copyFromPeer(y, setup{}.open(t).words(1, 2), 0), errors.ErrUnsupported)
}

func TestPeerCopiesMayCross(t *testing.T) {
	a := setup{}.open(t)
	b := a.reopen(1)
	var group errgroup.Group
	for _, pair := range [][2]rig{{a, b}, {b, a}} {
		src, dst := pair[0].words(7), pair[1].words(0)
		defer pair[1].holds(dst, 7)
		group.Go(func() (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				err = pair[1].copyFromPeer(dst, src, 0)
			}
			return err
		})
	}
	a.ok(group.Wait())
}

// A raw device has handles, as CUDA does. What the application owns is one memory.
type raw struct {
	hal.Device
	lent    hal.Memory
	queue   *spiedQueue
	exposed []hal.Use
}

func (d *raw) AdoptMemory(address uint64, _ int) (hal.Memory, error) {
	if address != d.lent.Address() {
		return nil, errors.New("not an allocation")
	}
	return d.lent, nil
}

func (d *raw) AdoptQueue(handle uintptr) (hal.Queue, error) {
	q, err := d.NewQueue()
	d.queue, _ = q.(*spiedQueue)
	return rawQueue{d.queue, d, handle}, err
}

type rawQueue struct {
	*spiedQueue
	device *raw
	handle uintptr
}

func (q rawQueue) Expose(uses []hal.Use, record func(uintptr) error) error {
	q.device.exposed = slices.Clone(uses)
	return record(q.handle)
}

func TestAdoptedMemoryAndForeignWorkAreOrderedWithTheRest(t *testing.T) {
	vendor := &raw{}
	r := setup{wrap: func(d hal.Device) hal.Device { vendor.Device = d; return vendor }}.open(t)
	device := r.device.(*gpu.Device)
	var err error
	vendor.lent, err = vendor.Alloc(64, hal.Local)
	r.ok(err)
	address := vendor.lent.Address()
	_, err = device.AdoptBuffer(address+4, 8)
	r.fails(err, driver.ErrValue, "multiple of 64")
	_, err = device.AdoptBuffer(address+64, 8)
	r.fails(err, driver.ErrDevice, "not an allocation")

	theirs := driver.Operand{DType: driver.U32, Layout: driver.RowMajor(2)}
	theirs.Buffer, err = device.AdoptBuffer(address, 8)
	r.ok(err)
	r.usage(0, 0)
	r.add(theirs, r.words(1, 2), 10)

	adopted := r
	adopted.stream, err = device.AdoptStream(0xabc)
	r.ok(err)
	first, second := theirs, theirs
	first.Layout, second.Layout = driver.Layout{}, driver.Layout{Offset: 1}
	duplicate := &kernel.Foreign{Record: func(stream uintptr, out, in []uint64) error {
		equal(r, "the handle and pointers", [3]uint64{uint64(stream), out[0], in[0]}, [3]uint64{0xabc, address + 4, address})
		return vendor.queue.Copy(&hal.Copy{Dst: vendor.lent, DstOffset: 4, Src: vendor.lent, Size: 4, Barrier: true})
	}}
	r.ok(adopted.stream.Launch(t.Context(), duplicate, operands(second), operands(first)))
	equal(r, "the first use", vendor.exposed[0], hal.Use{Memory: vendor.lent, Access: hal.Write})
	refusal := errors.New("refused")
	r.fails(adopted.stream.Launch(t.Context(), &kernel.Foreign{Record: func(uintptr, []uint64, []uint64) error { return refusal }}, nil, nil), refusal)
	r.fails(adopted.stream.Launch(t.Context(), &kernel.Foreign{}, nil, nil), driver.ErrValue)

	r.fails(r.stream.Launch(t.Context(), duplicate, operands(second), operands(first)), errors.ErrUnsupported)
	r.holds(theirs, 11, 11)
}

func TestAdoptedMemoryIsGivenBackOnlyAfterItsWorkAndNeverCached(t *testing.T) {
	vendor := &raw{}
	r := setup{wrap: func(d hal.Device) hal.Device { vendor.Device = d; return vendor }}.open(t)
	idle := r.emulator.Allocations()
	vendor.lent, _ = vendor.Alloc(64, hal.Local)
	b, err := r.device.(*gpu.Device).AdoptBuffer(vendor.lent.Address(), 64)
	r.ok(err)
	r.ok(r.stream.Launch(t.Context(), raising(0), operands(driver.Operand{Buffer: b, DType: driver.U32}), nil))
	b.Free()
	r.usage(0, 0)
	equal(r, "allocations while in flight", r.emulator.Allocations(), idle+1)
	r.device.Trim()
	equal(r, "allocations", r.emulator.Allocations(), idle)
}

func TestADriverWithoutHandlesAdoptsNothing(t *testing.T) {
	r := setup{}.open(t)
	_, err := r.device.(*gpu.Device).AdoptBuffer(64, 64)
	r.fails(err, errors.ErrUnsupported)
	_, err = r.device.(*gpu.Device).AdoptStream(1)
	r.fails(err, errors.ErrUnsupported)
}
