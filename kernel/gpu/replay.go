package gpu

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// Replay implements [driver.Replayer]. To time its kernels, or to sync after each,
// it launches them one by one.
func (s *Stream) Replay(ctx context.Context, given driver.Recording) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	defer runtime.KeepAlive(given)
	if err := s.usable(ctx); err != nil {
		return err
	}
	r, err := d.ownRecording(given)
	if err != nil {
		return err
	}
	r.replaying++
	defer func() {
		if r.replaying--; r.freed {
			r.retire()
		}
	}()
	singly := d.switches.Sync || s.queue.timekeeper(ctx) != nil
	for i := 0; err == nil && i < len(r.passages); i++ {
		if singly {
			err = s.playSingly(ctx, r, &r.passages[i])
		} else {
			err = s.play(ctx, r, &r.passages[i])
		}
	}
	return err
}

// ownRecording returns a recording of d's that can be replayed.
func (d *Device) ownRecording(given driver.Recording) (*recording, error) {
	h, _ := given.(*recordingHandle)
	switch {
	case h == nil || h.device != d:
		return nil, driver.Errorf(driver.ErrDevice, "a recording does not belong to this opening of %s", d.info.Name).
			Check("record the steps on a stream of this device")
	case h.freed:
		return nil, driver.Errorf(driver.ErrMemory, "a recording is replayed after it was freed").Because(driver.ErrReleased).
			Check("free it only after its last replay has been started")
	}
	for _, t := range h.operands {
		if t.block.lives != t.life {
			return nil, driver.Errorf(driver.ErrMemory, "a recording is replayed after one of its buffers was freed").Because(driver.ErrReleased).
				Check("keep its buffers, or record the steps again with new ones")
		}
	}
	return h.recording, nil
}

func (s *Stream) playSingly(ctx context.Context, r *recording, p *passage) error {
	for i := range p.commands {
		c := &p.commands[i]
		err := s.play(ctx, r, &passage{commands: p.commands[i : i+1], touches: c.touches, work: c.work, flagged: c.flagged})
		if err == nil && s.device.switches.Sync {
			err = s.queue.sync(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) play(ctx context.Context, r *recording, p *passage) error {
	q := s.queue
	if err := cmp.Or(s.device.lost, ctx.Err()); err != nil {
		return err
	}
	if step := p.commands[0].product; step != nil && p.sequence == nil {
		return s.playCall(ctx, step)
	}
	if err := q.reserve(ctx, p.work); err != nil {
		return err
	}
	barrier, err := q.order(p.touches)
	if err == nil && p.flagged {
		barrier, err = true, q.lendFlag(r.flag)
	}
	if err == nil {
		err = q.time(ctx, p.commands[0].name)
	}
	started := 0
	if err == nil {
		started, err = q.start(p, barrier)
	}
	// After a failure too, what has been recorded must be waited for and may raise faults.
	r.noteRead(q.note(p.touches, barrier && started > 0, p.work))
	q.commands += max(started-1, 0)
	s.device.stats.Launches += uint64(started)
	if p.flagged && started > 0 && s.device.lost == nil {
		err = cmp.Or(err, q.returnFlag(r.flag))
	}
	if err != nil {
		return err
	}
	return q.pace()
}

// start hands p to the driver, and returns how many of its commands that took.
func (q *queue) start(p *passage, barrier bool) (int, error) {
	d := q.device
	if p.sequence != nil {
		if err := q.hal.(hal.Sequencer).Play(p.sequence, barrier); err != nil {
			return 0, d.failure("replaying", err)
		}
		d.stats.Replays++
		return len(p.commands), nil
	}
	for i := range p.commands {
		c := &p.commands[i]
		if q.replayed = c.launch; i == 0 {
			q.replayed.Barrier = barrier
		}
		if err := q.hal.Launch(&q.replayed); err != nil {
			return i, d.failure("launching kernel "+c.name, err)
		}
	}
	return len(p.commands), nil
}

// playCall is prepared for a library that declines what it took on the stream that recorded.
func (s *Stream) playCall(ctx context.Context, step *driver.Step) error {
	d, p := s.device, step.Primitive
	f := d.takeFrame()
	defer d.putFrame(f)
	if s.library != nil && s.library.Routine(f.describe(p, step.Out, step.In)) != "" {
		if err := s.callLibrary(ctx, f, p, step.Out, step.In); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return s.launchLowered(ctx, f, d.portable, p, step.Out, step.In)
}
