// Package dynlib opens a driver's shared library at run time and calls its C
// functions, without cgo. A program that imports it starts whether or not the
// library is installed.
package dynlib

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Library is a loaded shared library. It is never unloaded, because drivers
// leave threads and exit handlers behind that would outlive their code.
type Library struct {
	name   string
	handle uintptr
}

// signalsKept keeps [Open] and [KeepingSignals] apart. A library may install signal
// handlers as it loads, and an overlapping KeepingSignals would remove them.
var signalsKept sync.Mutex

// Open loads the first of the candidates that can be loaded. Each is an
// absolute path, or a bare file name for the system's search. The error gives
// the system's reason for every one.
func Open(candidates ...string) (*Library, error) {
	signalsKept.Lock()
	defer signalsKept.Unlock()
	var reasons []string
	for _, name := range candidates {
		if name == "" { // dlopen would return the program itself.
			continue
		}
		handle, err := open(name)
		if err == nil {
			return &Library{name, handle}, nil
		}
		reason := err.Error()
		if !strings.Contains(reason, name) {
			reason = name + ": " + reason
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		reasons = []string{"no file was named"}
	}
	return nil, fmt.Errorf("cannot load a library: %s", strings.Join(reasons, "; "))
}

// Name returns the candidate that was loaded.
func (l *Library) Name() string { return l.name }

// Lookup returns the function with the given symbol, or 0 if there is none.
func (l *Library) Lookup(symbol string) Func { return Func(lookup(l.handle, symbol)) }

// IsStandIn reports whether l only stands in for a vendor's driver, so that its devices are emulated.
func (l *Library) IsStandIn() bool { return l.Lookup("ingot_standin") != 0 }

// Publish lets the libraries that are loaded from now on use l's symbols, as some plugins expect to.
func (l *Library) Publish() error { return publish(l.name) }

// A Func is the address of a C function whose parameters and result are all
// integers or pointers.
type Func uintptr

// Call calls f. A result narrower than a word has undefined upper bits, so
// convert it to its own type before looking at it.
//
// Write a Go pointer as uintptr(unsafe.Pointer(p)) in the argument list itself.
// That places *p, and all that its typed pointers reach, on the heap and keeps
// it there until Call returns. Memory that C uses for longer must be pinned
// with a [runtime.Pinner].
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// CallPinned is [Func.Call] for hot paths: it does not allocate. In return,
// every address among its 16 arguments at most is of C memory or is pinned.
func (f Func) CallPinned(args ...uintptr) uintptr {
	frame := frames.Get().(*[16]uintptr)
	copy(frame[:], args)
	result, _, _ := purego.SyscallN(uintptr(f), frame[:len(args)]...)
	frames.Put(frame)
	return result
}

// frames holds argument lists, which SyscallN would otherwise move to the heap.
var frames = sync.Pool{New: func() any { return new([16]uintptr) }}

// Bind sets every exported [Func] field of the struct that table points to. A
// field's symbol is prefix followed by its name, unless a tag gives it:
//
//	MemAlloc dynlib.Func `c:"cuMemAlloc_v2"`
//	Newer    dynlib.Func `c:",optional"` // Stays 0 if it is absent.
//
// The error lists all the required symbols that lookup did not find.
func Bind(table any, prefix string, lookup func(symbol string) Func) error {
	var missing []string
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		if field.Type != reflect.TypeFor[Func]() || !field.IsExported() {
			continue
		}
		symbol, option, _ := strings.Cut(field.Tag.Get("c"), ",")
		if symbol == "" {
			symbol = prefix + field.Name
		}
		f := lookup(symbol)
		if f == 0 && option != "optional" {
			missing = append(missing, symbol)
		}
		value.SetUint(uint64(f))
	}
	if len(missing) > 0 {
		return fmt.Errorf("the library lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// CString returns s as a NUL-terminated string in Go memory.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString copies the NUL-terminated string at p, which may be nil.
func GoString(p *byte) string {
	if p == nil {
		return ""
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// ReturnedString copies the string that a C function returned from its own memory.
func ReturnedString(returned uintptr) string { return GoString(*(**byte)(unsafe.Pointer(&returned))) }
