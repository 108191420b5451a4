package emulator

import (
	"slices"

	"github.com/ingot/ingot/kernel/hal"
)

// A sequence is played as its launches, so each is judged as if it were new.
type sequence struct {
	device   *device
	launches []hal.Launch
	users    users
	freed    bool
}

func (q *queue) Sequence(commands []hal.Command) (hal.Sequence, error) {
	d := q.device
	defer d.enter()()
	if err := d.state(); err != nil {
		return nil, err
	}
	s := &sequence{device: d}
	for i, c := range commands {
		if c.Launch == nil {
			return nil, unsupported("the emulator has no library to call")
		}
		if i == 0 && c.Launch.Barrier {
			return nil, misuse("a sequence starts with a barrier")
		}
		l := *c.Launch
		l.Arguments, l.Uses = slices.Clone(l.Arguments), slices.Clone(l.Uses)
		s.launches = append(s.launches, l)
	}
	d.live++
	return s, nil
}

func (q *queue) Play(given hal.Sequence, barrier bool) error {
	defer q.device.enter()()
	s, ok := given.(*sequence)
	if !ok || s.device != q.device || s.freed {
		return misuse("a sequence is played that is freed or not the device's")
	}
	s.users.add(q)
	for i, l := range s.launches {
		l.Barrier = l.Barrier || i == 0 && barrier
		if err := q.launch(&l); err != nil {
			return err
		}
	}
	return nil
}

func (s *sequence) Free() {
	d := s.device
	defer d.enter()()
	switch {
	case s.freed:
		d.noteMisuse("a sequence is freed twice")
		return
	case s.users.busy() && d.lost == nil:
		d.noteMisuse("a sequence is freed while a batch uses it")
	case slices.ContainsFunc(s.launches, func(l hal.Launch) bool { return l.Kernel.(*kernel).freed }):
		d.noteMisuse("a sequence outlives one of its kernels")
	}
	s.freed = true
	d.live--
}
