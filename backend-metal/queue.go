package metal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// commandBuffers is how many a queue may have before asking for another blocks.
// Metal's default is one short of the open batch and those in flight.
const commandBuffers = 2 * hal.MaxInFlight

// A queue is an MTLCommandQueue, and implements [hal.Queue], [hal.Waiter] and
// [hal.Exposer]. A batch is a command buffer that ends by setting the queue's
// event to its number.
//
// Between encoders, and so between batches, it is Metal that orders the commands:
// it tracks each buffer that an encoder has been told of.
type queue struct {
	*device
	handle, event objc.ID

	commands objc.ID // The open batch; 0 until something is recorded.
	encoder  encoder

	inFlight            [hal.MaxInFlight]objc.ID // By batch number.
	submitted, finished uint64
	failure             error                   // The first that Finished has yet to return.
	timings             [hal.MaxInFlight]timing // By batch number.

	// These are reused, so that recording makes no garbage.
	sizes    [2]objc.Size
	copyArgs []byte
}

func (d *device) NewQueue() (hal.Queue, error) {
	pool := d.mtl.NewPool()
	defer pool.Drain()
	handle := d.mtl.Device.NewQueue.Send(d.handle, commandBuffers)
	if handle == 0 {
		return nil, refused("command queue")
	}
	defer d.mtl.Release(handle)
	return d.wrapQueue(handle)
}

func (d *device) wrapQueue(handle objc.ID) (hal.Queue, error) {
	event := d.mtl.Device.NewSharedEvent.Send(d.handle)
	if event == 0 {
		return nil, refused("shared event")
	}
	q := &queue{device: d, handle: d.mtl.Retain(handle), event: event}
	d.queues = append(d.queues, q)
	return q, nil
}

// begin leaves the open batch with a command buffer, and without an encoder.
func (q *queue) begin() error {
	if q.endEncoder(); q.commands == 0 {
		if q.commands = q.mtl.Retain(q.mtl.Queue.CommandBuffer.Send(q.handle)); q.commands == 0 {
			return refused("command buffer")
		}
	}
	return nil
}

func (q *queue) After(other hal.Queue, batch uint64) error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	if err := q.begin(); err != nil {
		return err
	}
	q.mtl.Commands.WaitForEvent.Send(q.commands, other.(*queue).event, batch)
	return nil
}

func (q *queue) Submit() error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	if err := q.begin(); err != nil {
		return err
	}
	q.submitted++
	q.mtl.Commands.SignalEvent.Send(q.commands, q.event, q.submitted)
	q.mtl.Commands.Commit.Send(q.commands)
	q.inFlight[q.submitted%hal.MaxInFlight], q.commands = q.commands, 0
	return nil
}

func (q *queue) Finished() (uint64, error) {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	// This queue may be waiting for a batch of another that has failed.
	for _, each := range q.queues {
		each.retire()
	}
	err := q.failure
	q.failure = nil
	return q.finished, err
}

// retire releases the command buffers that have ended.
func (q *queue) retire() {
	m := q.mtl
	for ; q.finished < q.submitted; q.finished++ {
		batch := q.finished + 1
		commands := q.inFlight[batch%hal.MaxInFlight]
		switch m.Commands.Status.Send(commands) {
		case mtl.CommandBufferStatusCompleted:
		case mtl.CommandBufferStatusError:
			q.noteFailure(m.Commands.Error.Send(commands))
			if m.Event.Value.Send(q.event) < batch { // Nothing promises that its last command ran.
				m.Event.SetValue.Send(q.event, batch)
			}
		default:
			return
		}
		q.noteTimes(batch, commands)
		m.Release(commands)
	}
}

// noteFailure takes the NSError of a command buffer.
func (q *queue) noteFailure(problem objc.ID) {
	text := q.mtl.Describe(problem)
	var err error
	switch code := mtl.CommandBufferError(q.mtl.Error.Code.Send(problem)); code {
	case mtl.CommandBufferErrorAccessRevoked, mtl.CommandBufferErrorNotPermitted:
		q.failure = &hal.Lost{Reason: text, Restart: true}
		return
	case mtl.CommandBufferErrorDeviceRemoved:
		q.failure = &hal.Lost{Reason: text}
		return
	case mtl.CommandBufferErrorOutOfMemory:
		err = fmt.Errorf("%w: %s", driver.ErrOutOfMemory, text)
	case mtl.CommandBufferErrorTimeout:
		err = fmt.Errorf("%s; a lower gpu.Options.WorkBudget makes command buffers shorter", text)
	default:
		err = fmt.Errorf("%s (MTLCommandBufferError %d)", text, code)
	}
	q.failure = cmp.Or[error](q.failure, &hal.Failed{Err: err})
}

// Wait may return a moment before the command buffer's status shows that it has finished.
func (q *queue) Wait(batch uint64, timeout time.Duration) error {
	pool := q.mtl.NewPool()
	defer pool.Drain()
	q.mtl.Event.Wait.Send(q.event, batch, uint64(max(timeout.Milliseconds(), 1)))
	return nil
}

// Close finds work only on a lost device. Metal keeps what that work needs.
func (q *queue) Close() {
	m := q.mtl
	pool := m.NewPool()
	defer pool.Drain()
	q.endEncoder()
	m.Release(q.commands)
	for batch := q.finished + 1; batch <= q.submitted; batch++ {
		m.Release(q.inFlight[batch%hal.MaxInFlight])
	}
	m.Release(q.event)
	m.Release(q.handle)
	q.queues = slices.DeleteFunc(q.queues, func(each *queue) bool { return each == q })
}
