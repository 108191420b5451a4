package standin

import (
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/internal/testenv"
)

// A Library is a stand-in that is loaded in this process. Its state is the
// process's too, so the tests that use it cannot run in parallel.
type Library struct {
	// Path is the file that a binding loads in place of each of its vendor's libraries.
	Path string

	control struct {
		Set       dynlib.Func `c:"standin_set"`
		Inject    dynlib.Func `c:"standin_inject"`
		Count     dynlib.Func `c:"standin_count"`
		Violation dynlib.Func `c:"standin_violation"`
		Reset     dynlib.Func `c:"standin_reset"`
	}
}

// loaded holds a func() (*Library, error) for each recipe's name.
var loaded sync.Map

// load returns r's stand-in. When the test ends it fails for each violation that
// has not been taken, and settings, injections and failed devices are forgotten.
func (r recipe) load(t testing.TB) *Library {
	t.Helper()
	if runtime.GOOS != "linux" || !cpu.X86.HasAVX2 {
		testenv.Missing(t, "Linux on an amd64 processor with AVX2")
	}
	testenv.Program(t, "g++")
	open, _ := loaded.LoadOrStore(r.name, sync.OnceValues(r.open))
	l, err := open.(func() (*Library, error))()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, v := range l.TakeViolations() {
			t.Errorf("the %s stand-in was misused: %s", r.name, v)
		}
		l.control.Reset.Call()
	})
	return l
}

func (r recipe) open() (*Library, error) {
	path, err := r.build()
	if err != nil {
		return nil, err
	}
	library, err := dynlib.Open(path)
	if err != nil {
		return nil, err
	}
	l := &Library{Path: path}
	return l, dynlib.Bind(&l.control, "", library.Lookup)
}

// A Setting is a fact about the machine that a stand-in pretends to be.
type Setting string

// The settings that every stand-in has.
const (
	Devices Setting = "devices" // How many there are, up to the usual 2.
	Memory  Setting = "memory"  // The bytes on each; usually 8 GiB.
)

// PeerAccess is 0 if the devices of CUDA or ROCm have no link.
const PeerAccess Setting = "peer access"

// Set changes a setting until the test ends.
func (l *Library) Set(s Setting, value int) {
	l.control.Set.Call(uintptr(unsafe.Pointer(dynlib.CString(string(s)))), uintptr(value))
}

// A Fault is something that can be made to go wrong.
type Fault string

// The faults that every stand-in has.
const (
	OutOfMemory   Fault = "out of memory"  // An allocation fails.
	LaunchFailure Fault = "launch failure" // A launch is refused, and the device goes on.
	LostDevice    Fault = "lost device"    // A command, when its turn comes, ends the device's work.
	WrongProduct  Fault = "wrong product"  // A BLAS product is as inexact as with TF32.
)

// CaptureFailure invalidates a capture of CUDA or ROCm, as another thread's call may.
const CaptureFailure Fault = "capture failure"

// Inject spares the next few calls that could have the fault, and gives it to so many after them.
func (l *Library) Inject(f Fault, spared, times int) {
	l.control.Inject.Call(uintptr(unsafe.Pointer(dynlib.CString(string(f)))), uintptr(spared), uintptr(times))
}

// A Counter is a number that a stand-in keeps for the life of the process.
type Counter string

// The counters that every stand-in has.
const (
	Launches        Counter = "launches"
	Products        Counter = "products" // By BLAS.
	LiveAllocations Counter = "live allocations"
	LiveHandles     Counter = "live handles" // Streams, events, modules and the like.
)

// The counters that CUDA and ROCm also have.
const (
	Compiles      Counter = "compiles"
	PeerCopies    Counter = "peer copies"
	GraphLaunches Counter = "graph launches" // Their kernels and products are counted too.
)

// Count reads a counter.
func (l *Library) Count(c Counter) int {
	return int(l.control.Count.Call(uintptr(unsafe.Pointer(dynlib.CString(string(c))))))
}

// TakeViolations returns and forgets the misuses so far, for a test that provokes them.
func (l *Library) TakeViolations() []string {
	var all []string
	text := make([]byte, 4096)
	for l.control.Violation.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(len(text))) != 0 {
		all = append(all, dynlib.GoString(&text[0]))
	}
	return all
}
