// Package nvrtc loads NVIDIA's run-time compiler, chooses what it should produce
// for a card and a driver, and compiles. It needs no GPU.
package nvrtc

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/kernel/dynlib"
)

// A Library is a loaded NVRTC. It is safe for concurrent use.
type Library struct {
	Version       Version
	Architectures []Architecture // Those that it compiles for, oldest first.
	api           api
}

// Load loads the library with the given path or bare name.
func Load(name string) (*Library, error) {
	library, err := dynlib.Open(name)
	if err != nil {
		return nil, err
	}
	l := new(Library)
	if err := dynlib.Bind(&l.api, "nvrtc", library.Lookup); err != nil {
		return nil, fmt.Errorf("%s is not NVRTC 12 or later: %w", name, err)
	}
	var major, minor, count int32
	if err := l.check(l.api.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l.Version = Version(1000*major + 10*minor)
	if l.check(l.api.GetNumSupportedArchs.Call(uintptr(unsafe.Pointer(&count)))) != nil || count < 1 {
		return nil, fmt.Errorf("%s compiles for no card, so it may be a linker's stub", name)
	}
	l.Architectures = make([]Architecture, count)
	if err := l.check(l.api.GetSupportedArchs.Call(uintptr(unsafe.Pointer(&l.Architectures[0])))); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if filepath.IsAbs(name) {
		// NVRTC asks the system for this by its bare name, which finds one that is
		// already loaded. If it is nowhere, the first compilation says so.
		_, _ = dynlib.Open(filepath.Join(filepath.Dir(name), l.builtinsName()))
	}
	return l, nil
}

func (l *Library) builtinsName() string {
	if runtime.GOOS == "windows" {
		return "nvrtc-builtins64_" + strings.ReplaceAll(l.Version.String(), ".", "") + ".dll"
	}
	return "libnvrtc-builtins.so." + l.Version.String()
}

// A SourceError holds the compiler's messages about a text that it refuses.
type SourceError struct{ Log string }

func (e *SourceError) Error() string { return e.Log }

// Compile returns the image that a driver loads, and the PTX from which it was made.
func (l *Library) Compile(name, source string, t Target) (image []byte, ptx string, err error) {
	var p program
	err = l.check(l.api.CreateProgram.Call(uintptr(unsafe.Pointer(&p)),
		uintptr(unsafe.Pointer(dynlib.CString(source))), uintptr(unsafe.Pointer(dynlib.CString(name))), 0, 0, 0))
	if err != nil {
		return nil, "", err
	}
	defer func() { l.api.DestroyProgram.Call(uintptr(unsafe.Pointer(&p))) }()

	var options []*byte
	for _, option := range t.Options() {
		options = append(options, dynlib.CString(option))
	}
	returned := l.api.CompileProgram.Call(uintptr(p), uintptr(len(options)), uintptr(unsafe.Pointer(&options[0])))
	if err := l.check(returned); err != nil {
		log, _ := l.output(p, l.api.GetProgramLogSize, l.api.GetProgramLog) // The error is worth more than a failure to explain it.
		text := strings.Trim(string(log), "\x00\n")
		if result(returned) == errorCompilation {
			return nil, "", &SourceError{text}
		}
		return nil, "", fmt.Errorf("%w: %s", err, text)
	}
	image, err = l.output(p, l.api.GetPTXSize, l.api.GetPTX)
	if ptx = string(image); err == nil && t.Cubin {
		image, err = l.output(p, l.api.GetCUBINSize, l.api.GetCUBIN)
	}
	return image, ptx, err
}

// output returns one of a program's results. A text keeps its terminator.
func (l *Library) output(p program, measure, fetch dynlib.Func) ([]byte, error) {
	var size uintptr
	if err := l.check(measure.Call(uintptr(p), uintptr(unsafe.Pointer(&size)))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, l.check(fetch.Call(uintptr(p), uintptr(unsafe.Pointer(&data[0]))))
}

func (l *Library) check(returned uintptr) error {
	if result(returned) == success {
		return nil
	}
	name := l.api.GetErrorString.Call(uintptr(result(returned)))
	return fmt.Errorf("%s", dynlib.GoString(*(**byte)(unsafe.Pointer(&name))))
}
