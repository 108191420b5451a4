package gpu

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

const flagBytes = 4

// A faultFlag is the word in which a queue's kernels raise faults. A batch that
// uses it clears it first and copies it to the host last, so the flag is known
// as soon as the batch is known to have finished, at no further wait.
type faultFlag struct {
	word    hal.Memory
	address uint64
	reports hal.Memory // A word for each batch in flight.
	armed   bool       // The open batch has cleared the word.
	cleared uint64     // The epoch in which a copy last wrote it.
	due     [hal.MaxInFlight]bool

	// What has been collected and not yet returned.

	raised driver.Fault
	failed error
	// The batches from which it may have come; first is 0 if there is nothing.
	first, last uint64
}

func (f *faultFlag) init(d *Device) (err error) {
	ctx := context.Background()
	if d.zeros == nil {
		zeros, err := d.allocInternal(ctx, flagBytes, hal.Upload)
		if err != nil {
			return err
		}
		if d.zeros != nil { // Another stream made them while this one was short of memory.
			zeros.Free()
		} else {
			clear(zeros.Bytes())
			d.zeros = zeros
		}
	}
	if f.word, err = d.allocInternal(ctx, flagBytes, hal.Local); err != nil {
		return err
	}
	if f.reports, err = d.allocInternal(ctx, flagBytes*len(f.due), hal.Readback); err != nil {
		f.word.Free()
		return err
	}
	if d.lost != nil {
		f.free()
		return d.lost
	}
	f.address = f.word.Address()
	return nil
}

func (f *faultFlag) free() {
	f.word.Free()
	f.reports.Free()
}

// armFlag readies the flag for the next command, and reports whether that needs a barrier.
func (q *queue) armFlag() (barrier bool, err error) {
	f := &q.flag
	if !f.armed {
		q.copy = hal.Copy{Dst: f.word, Src: q.device.zeros, Size: flagBytes}
		if err := q.hal.Copy(&q.copy); err != nil {
			return false, q.device.failure("clearing the fault flag", err)
		}
		f.armed, f.cleared = true, q.note(nil, false, 0).epoch
	}
	return f.cleared == q.epoch, nil
}

// reportFlag ends the open batch with a copy of the flag to the host.
func (q *queue) reportFlag() error {
	f, slot := &q.flag, int(q.open%hal.MaxInFlight)
	if !f.armed {
		return nil
	}
	f.armed, f.due[slot] = false, true
	q.copy = hal.Copy{Dst: f.reports, DstOffset: slot * flagBytes, Src: f.word, Size: flagBytes, Barrier: true}
	return q.hal.Copy(&q.copy)
}

// collect reads what a finished batch reported.
func (f *faultFlag) collect(batch uint64) {
	if slot := batch % hal.MaxInFlight; f.due[slot] {
		f.due[slot] = false
		if raised := binary.LittleEndian.Uint32(f.reports.Bytes()[slot*flagBytes:]); raised != 0 {
			f.raised |= driver.Fault(raised)
			f.first, f.last = cmp.Or(f.first, batch), max(f.last, batch)
		}
	}
}

// noteFailure records that one of the batches from first to last failed. The
// earliest failure is kept, since later ones may well follow from it.
func (f *faultFlag) noteFailure(err error, first, last uint64) {
	f.failed, f.first, f.last = cmp.Or(f.failed, err), cmp.Or(f.first, first), last
}

// takeFault returns, once, what q's finished batches up to the given one have
// raised. A later fault stays for the call that it concerns.
func (q *queue) takeFault(through uint64) error {
	f := &q.flag
	if f.first == 0 || f.first > through {
		return nil
	}
	raised, failed := f.raised, f.failed
	if f.last > through {
		f.first = through + 1
	} else {
		f.raised, f.failed, f.first, f.last = 0, nil, 0, 0
	}
	switch {
	case failed != nil:
		return driver.Errorf(driver.ErrDevice, "work on %s failed: %v", q.device.info.Name, failed).Because(failed).
			Check("the stream's results since its last sync are not to be trusted")
	case raised.Err() == nil:
		return driver.Errorf(driver.ErrValue, "a kernel raised the unknown fault %#x", uint32(raised)).
			Check("OR only the values of driver.Fault into the flag")
	}
	return raised.Err()
}

// lendFlag has a recording's word take the place of q's flag until returnFlag,
// in the same batch. The command after it needs a barrier.
func (q *queue) lendFlag(word *block) error {
	if _, err := q.armFlag(); err != nil {
		return err
	}
	return q.copyFlag(word.memory, q.flag.word, word)
}

func (q *queue) returnFlag(word *block) error {
	err := q.copyFlag(q.flag.word, word.memory, word)
	q.flag.cleared = q.epoch
	return err
}

func (q *queue) copyFlag(dst, src hal.Memory, word *block) error {
	touches := []touch{{word, true}}
	if _, err := q.order(touches); err != nil {
		return err
	}
	q.copy = hal.Copy{Dst: dst, Src: src, Size: flagBytes, Barrier: true}
	if err := q.hal.Copy(&q.copy); err != nil {
		return q.device.failure("copying the fault flag", err)
	}
	q.note(touches, true, 0)
	return nil
}
