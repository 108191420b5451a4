package pool

import (
	"sync/atomic"
	"time"
)

// When other processes take the other cores, the system puts a worker on its caller's. It then
// adds nothing, and each one's polling holds up the other. So it stands aside for a while.
const (
	// displaced is a wait for the core that only another thread's time slice explains.
	displaced                 = 500 * time.Microsecond
	shortestRest, longestRest = 2 * time.Millisecond, 128 * time.Millisecond
)

var crowding struct {
	_ Gap
	// callerCore is 1 more than the core that a caller was on, 0 for none, or asked.
	callerCore atomic.Int64
	resting    atomic.Int64 // Workers.
	_          Gap
}

// asked has the next caller name its core. That takes a system call, which few loops should pay for.
const asked = -1

func answer() {
	if crowding.callerCore.Load() == asked {
		crowding.callerCore.Store(int64(currentCore() + 1))
	}
}

// Available is [Threads] without the workers that are standing aside. No result may depend on it.
func Available() int { return max(Threads()-int(crowding.resting.Load()), 1) }

// A courtesy is one worker's memory of standing aside.
type courtesy struct {
	rest             time.Duration
	until, lastAsked time.Time
}

// yield offers the core to another thread, and rests if a caller seems to have taken it.
func (c *courtesy) yield() {
	start := time.Now()
	if yield(); time.Since(start) < displaced {
		return
	}
	fresh := start.Sub(c.lastAsked) < 2*longestRest
	c.lastAsked = start
	if theirs := crowding.callerCore.Swap(asked); fresh && theirs > 0 && theirs == int64(currentCore()+1) {
		crowding.resting.Add(1)
		time.Sleep(c.next(time.Now()))
		crowding.resting.Add(-1)
	}
}

// next returns the length of a rest, which doubles for as long as they follow closely.
func (c *courtesy) next(now time.Time) time.Duration {
	if now.Sub(c.until) > longestRest/2 {
		c.rest = 0
	}
	c.rest = min(max(2*c.rest, shortestRest), longestRest)
	c.until = now.Add(c.rest)
	return c.rest
}
