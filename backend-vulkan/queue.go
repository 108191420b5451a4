package vulkan

import (
	"runtime"
	"time"
	"unsafe"

	"github.com/ingot/ingot/backend-vulkan/internal/vk"
	"github.com/ingot/ingot/kernel/hal"
)

// A queue implements [hal.Queue] and [hal.Waiter]. Batch n is one command
// buffer, which sets the queue's timeline semaphore to n.
type queue struct {
	device   *device
	pool     vk.CommandPool
	timeline vk.Semaphore
	frame    *frame

	recorder
	spare               []vk.CommandBuffer
	inFlight            [hal.MaxInFlight]vk.CommandBuffer // By batch number; null for an empty batch.
	submitted, finished uint64
	trips               int // How many of the device's it has reported or had no part in.

	timestamps vk.QueryPool // Null until a batch is timed.
	firstTick  uint64
}

// A frame holds what the frequent commands take by address. It is pinned, so
// that calling them allocates nothing.
type frame struct {
	arguments [maxPushBytes]byte
	region    vk.BufferCopy
	barrier   vk.MemoryBarrier
	begin     vk.CommandBufferBeginInfo
	submit    vk.SubmitInfo
	signal    vk.TimelineSemaphoreSubmitInfo
	commands  vk.CommandBuffer
	timeline  vk.Semaphore
	batch     uint64
}

// pinned returns the address of a field of a frame.
func pinned[T any](field *T) uintptr { return uintptr(unsafe.Pointer(field)) }

func (d *device) NewQueue() (hal.Queue, error) {
	q := &queue{device: d}
	var err error
	q.pool, err = create[vk.CommandPool](d, "vkCreateCommandPool", d.vk.CreateCommandPool, &vk.CommandPoolCreateInfo{
		SType:            vk.STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		Flags:            vk.COMMAND_POOL_CREATE_TRANSIENT_BIT | vk.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
		QueueFamilyIndex: uint32(d.adapter.queueFamily()),
	})
	if err == nil {
		info := vk.SemaphoreCreateInfo{SType: vk.STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}
		vk.Chain(&info.PNext, &vk.SemaphoreTypeCreateInfo{SemaphoreType: vk.SEMAPHORE_TYPE_TIMELINE}, vk.STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO)
		q.timeline, err = create[vk.Semaphore](d, "vkCreateSemaphore", d.vk.CreateSemaphore, &info)
	}
	if err != nil {
		q.Close()
		return nil, err
	}

	f := &frame{timeline: q.timeline}
	f.barrier.SType = vk.STRUCTURE_TYPE_MEMORY_BARRIER
	f.begin = vk.CommandBufferBeginInfo{SType: vk.STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, Flags: vk.COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT}
	f.submit = vk.SubmitInfo{SType: vk.STRUCTURE_TYPE_SUBMIT_INFO, PCommandBuffers: &f.commands, SignalSemaphoreCount: 1, PSignalSemaphores: &f.timeline}
	f.signal = vk.TimelineSemaphoreSubmitInfo{SignalSemaphoreValueCount: 1, PSignalSemaphoreValues: &f.batch}
	vk.Chain(&f.submit.PNext, &f.signal, vk.STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO)
	q.frame = f
	// A Pinner that is collected while it holds a pin ends the program, so this cannot be left to Close.
	pinner := new(runtime.Pinner)
	pinner.Pin(f)
	runtime.AddCleanup(q, (*runtime.Pinner).Unpin, pinner)
	return q, nil
}

// After has nothing to do. All queues submit to one hardware queue, where the
// other's batch already stands, and every batch ends in a full barrier.
func (q *queue) After(hal.Queue, uint64) error { return nil }

func (q *queue) Submit() error {
	d, f := q.device, q.frame
	var err error
	if f.commands, err = q.end(); err != nil {
		return err
	}
	f.batch, f.submit.CommandBufferCount = q.submitted+1, 0
	if f.commands != 0 {
		f.submit.CommandBufferCount = 1
	}
	if err := d.check("vkQueueSubmit", d.vk.QueueSubmit.CallPinned(uintptr(d.hardwareQueue), 1, pinned(&f.submit), 0)); err != nil {
		return err
	}
	if q.finished == q.submitted {
		q.trips = d.trips // It had nothing in flight during those.
	}
	q.submitted++
	q.inFlight[q.submitted%hal.MaxInFlight] = f.commands
	return nil
}

func (q *queue) Finished() (uint64, error) {
	if q.finished == q.submitted {
		return q.finished, nil
	}
	d, f := q.device, q.frame
	err := d.check("vkGetSemaphoreCounterValue", d.vk.GetSemaphoreCounterValue.CallPinned(uintptr(d.handle), uintptr(q.timeline), pinned(&f.batch)))
	if err == nil && f.batch > q.submitted {
		// Windows releases the waiters of a removed device by setting its fences to all ones.
		err = &hal.Lost{Reason: "its timeline ran ahead of the work submitted"}
	}
	if err != nil {
		return q.finished, err
	}
	if d.tripped() {
		d.resetTripwire()
		f.batch = q.submitted
	}
	if q.trips != d.trips {
		q.trips, err = d.trips, &hal.Failed{Err: errLoopsCut}
	}
	for q.finished < f.batch {
		q.finished++
		if commands := q.inFlight[q.finished%hal.MaxInFlight]; commands != 0 {
			q.spare = append(q.spare, commands)
		}
	}
	return q.finished, err
}

func (q *queue) Wait(batch uint64, timeout time.Duration) error {
	d, timeline := q.device, q.timeline
	info := vk.SemaphoreWaitInfo{SType: vk.STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, SemaphoreCount: 1, PSemaphores: &timeline, PValues: &batch}
	return d.check("vkWaitSemaphores", d.vk.WaitSemaphores.Call(uintptr(d.handle), uintptr(unsafe.Pointer(&info)), uintptr(max(timeout, 0))))
}

func (q *queue) Close() {
	d := q.device
	d.settle() // Even a lost device's command buffers count as pending until then.
	d.vk.DestroyCommandPool.Call(uintptr(d.handle), uintptr(q.pool), 0)
	d.vk.DestroyQueryPool.Call(uintptr(d.handle), uintptr(q.timestamps), 0)
	d.vk.DestroySemaphore.Call(uintptr(d.handle), uintptr(q.timeline), 0)
}
