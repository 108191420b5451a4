// Package machine asks the operating system to describe the host.
package machine

import (
	"cmp"
	"runtime"
	"strings"
	"sync"
)

// Describe returns the processor's name, or else its architecture, and the
// bytes of physical memory, or else 0.
func Describe() (processor string, memory int64) { return describe() }

var describe = sync.OnceValues(func() (string, int64) {
	return cmp.Or(strings.Join(strings.Fields(processorName()), " "), runtime.GOARCH), physicalMemory()
})
