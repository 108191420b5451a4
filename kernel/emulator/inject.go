package emulator

import (
	"sync"

	"github.com/ingot/ingot/kernel/hal"
)

// FailAllocations lets the next pass allocations of the driver succeed, and
// makes the fail after them run out of memory. The runtime retries once, so it
// takes two failures for a user to see one.
func (e *Emulator) FailAllocations(pass, fail int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.passAllocs, e.failAllocs = pass, fail
}

func (e *Emulator) allocationFails() bool {
	switch {
	case e.passAllocs > 0:
		e.passAllocs--
	case e.failAllocs > 0:
		e.failAllocs--
		return true
	}
	return false
}

// Lose makes every open device lost. With restart, none can be opened again.
func (e *Emulator) Lose(restart bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lost := &hal.Lost{Reason: "a loss was injected", Restart: restart}
	for d := range e.open {
		d.lost = lost
		d.cancel()
	}
	if restart {
		e.unopenable = lost
	}
	e.changed.Broadcast()
}

// Hold keeps the devices from starting any batch until release is called, as
// if they were busy for that long.
func (e *Emulator) Hold() (release func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.holds++
	return sync.OnceFunc(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.holds--
		e.changed.Broadcast()
	})
}

// Allocations returns the number of the driver's allocations that have not been freed, on all devices.
func (e *Emulator) Allocations() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.allocations
}
