package gpu

import "context"

// A mark is a command's place in a queue's timeline. The zero mark is in the past.
type mark struct {
	queue *queue
	batch uint64
	epoch uint64 // Commands of one epoch have no barrier between them.
}

// finished reports whether the host has seen the command's batch finish.
func (m mark) finished() bool { return m.queue == nil || m.batch <= m.queue.finished }

// wait returns once the command has finished.
func (m mark) wait(ctx context.Context) error {
	if m.queue == nil {
		return nil
	}
	return m.queue.wait(ctx, m.batch)
}

// settle is wait, but also returns the faults raised up to the command.
func (m mark) settle(ctx context.Context) error {
	if err := m.wait(ctx); err != nil || m.queue == nil {
		return err
	}
	return m.queue.takeFault(m.batch)
}

// A history is the commands that a new use of some memory may have to follow.
type history struct {
	write mark
	reads []mark // The last on each queue since the write.
}

// idle reports whether all the commands are known to have finished.
func (h *history) idle() bool {
	_, busy := h.pending()
	return !busy
}

// pending returns a command that is not known to have finished.
func (h *history) pending() (mark, bool) {
	for _, m := range h.reads {
		if !m.finished() {
			return m, true
		}
	}
	return h.write, !h.write.finished()
}

func (h *history) noteRead(m mark) {
	for i := range h.reads {
		if h.reads[i].queue == m.queue {
			if m.batch >= h.reads[i].batch { // Leases of one page may end in any order.
				h.reads[i] = m
			}
			return
		}
	}
	h.reads = append(h.reads, m)
}

// noteWrite forgets the rest of the history, all of which m follows.
func (h *history) noteWrite(m mark) { h.write, h.reads = m, h.reads[:0] }

// A touch is one command's use of a block.
type touch struct {
	block  *block
	writes bool
}

// order makes q's next command follow those that its touches conflict with,
// and reports whether that takes a barrier.
func (q *queue) order(touches []touch) (barrier bool, err error) {
	follow := func(m mark) {
		switch {
		case m.queue == q:
			barrier = barrier || m.epoch == q.epoch
		case !m.finished() && err == nil:
			err = q.after(m.queue, m.batch)
		}
	}
	for _, t := range touches {
		follow(t.block.write)
		if t.writes {
			for _, m := range t.block.reads {
				follow(m)
			}
		}
	}
	return barrier, err
}

// after makes q wait, on the device, for a batch of another queue. Only
// submitted batches are waited for, so there can be no cycle.
func (q *queue) after(other *queue, batch uint64) error {
	for len(q.follows) <= other.index {
		q.follows = append(q.follows, 0)
	}
	if q.follows[other.index] >= batch {
		return nil
	}
	if batch == other.open {
		if err := other.submit(); err != nil {
			return err
		}
	}
	if err := q.hal.After(other.hal, batch); err != nil {
		return q.device.failure("ordering two streams", err)
	}
	q.follows[other.index] = batch
	return nil
}

// note enters a command that the driver has recorded into the histories, and returns its mark.
func (q *queue) note(touches []touch, barrier bool, work int64) mark {
	if barrier {
		q.epoch++
	}
	m := mark{q, q.open, q.epoch}
	for _, t := range touches {
		if t.writes {
			t.block.noteWrite(m)
		} else {
			t.block.noteRead(m)
		}
	}
	q.commands++
	q.work += min(work, q.device.options.WorkBudget)
	return m
}
