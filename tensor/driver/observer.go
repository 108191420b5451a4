package driver

import (
	"context"
	"time"
)

// An Observer is a context whose owner wants to know what a stream does on its
// behalf. A backend finds one by a type assertion on the context that it is given,
// and may ignore it. It may call the methods with its own locks held.
type Observer interface {
	context.Context
	// Compiling says that the call has started to build a kernel, and waits for that until it calls done.
	Compiling(kernel string) (done func())
	// Waiting says that the call waits for the device until it calls done.
	Waiting() (done func())
}

// A Timekeeper is an [Observer] that also wants the device's time for each command,
// even if that slows the stream down.
type Timekeeper interface {
	Observer
	// Ran gives a command's times by the device's clock, shifted to the host's. It is called
	// from any goroutine, at the latest by a Sync of the stream.
	Ran(queue int, command string, start, end time.Time)
}
