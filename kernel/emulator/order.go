package emulator

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/kernel/hal"
)

// A clock holds, for each queue, the last batch that is sure to come before some point.
type clock map[*queue]uint64

// merged returns c advanced to other and to a batch of q. Clocks are shared, and never changed.
func (c clock) merged(other clock, q *queue, batch uint64) clock {
	merged := clock{q: batch}
	for _, source := range []clock{c, other} {
		for q, batch := range source {
			merged[q] = max(merged[q], batch)
		}
	}
	return merged
}

// users holds the last batch of each queue that uses a kernel or a sequence.
type users map[*queue]uint64

func (u *users) add(q *queue) {
	if *u == nil {
		*u = users{}
	}
	(*u)[q] = q.openNumber()
}

func (u users) busy() bool {
	for q, batch := range u {
		if batch > q.known {
			return true
		}
	}
	return false
}

// An access is a recorded command's use of the bytes from start to end of a memory.
type access struct {
	command    string
	queue      *queue
	batch      uint64
	epoch      int
	kind       hal.Access
	start, end int
}

func (a access) String() string {
	return fmt.Sprintf("%s (queue %d, batch %d)", a.command, a.queue.index, a.batch)
}

// A claim is an access that a command is about to make.
type claim struct {
	memory     *memory
	kind       hal.Access
	start, end int
}

// forgetFinished drops the accesses that the host has been told are over.
func (m *memory) forgetFinished() {
	m.accesses = slices.DeleteFunc(m.accesses, func(a access) bool { return a.batch <= a.queue.known })
}

// admit checks that a new command of q follows every one that it conflicts with, and notes its accesses.
func (q *queue) admit(command string, barrier bool, claims []claim) error {
	epoch := q.epoch
	if barrier {
		epoch++
	}
	for _, c := range claims {
		c.memory.forgetFinished()
		for _, a := range c.memory.accesses {
			switch {
			case a.end <= c.start || c.end <= a.start || a.kind == c.kind && c.kind != hal.Write:
			case a.queue == q && a.epoch == epoch:
				return misuse("%s conflicts with %v, and no barrier stands between them", command, a)
			case a.queue != q && q.follows[a.queue] < a.batch:
				return misuse("%s on queue %d conflicts with %v, and does not wait for it", command, q.index, a)
			}
		}
	}
	q.epoch = epoch
	for _, c := range claims {
		// An access that the new one covers and outlasts can never be the only conflict.
		c.memory.accesses = slices.DeleteFunc(c.memory.accesses, func(a access) bool {
			return c.start <= a.start && a.end <= c.end && (c.kind == hal.Write || c.kind == a.kind && a.queue == q)
		})
		c.memory.accesses = append(c.memory.accesses, access{command, q, q.openNumber(), epoch, c.kind, c.start, c.end})
	}
	return nil
}
