// Package nvrtc loads NVIDIA's run-time compiler, chooses what it should produce
// for a card and a driver, and compiles. It needs no GPU.
package nvrtc

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/kernel/cudalike"
	"github.com/ingot/ingot/kernel/dynlib"
)

// A Library is a loaded NVRTC. It is safe for concurrent use.
type Library struct {
	Version       Version
	Architectures []Architecture // Those that it compiles for, oldest first.
	api           api
	rtc           *cudalike.RTC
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
	l.rtc = cudalike.NewRTC(&l.api, errorCompilation)
	var major, minor, count int32
	if err := l.rtc.Check(l.api.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l.Version = Version(1000*major + 10*minor)
	if l.rtc.Check(l.api.GetNumSupportedArchs.Call(uintptr(unsafe.Pointer(&count)))) != nil || count < 1 {
		return nil, fmt.Errorf("%s compiles for no card, so it may be a linker's stub", name)
	}
	l.Architectures = make([]Architecture, count)
	if err := l.rtc.Check(l.api.GetSupportedArchs.Call(uintptr(unsafe.Pointer(&l.Architectures[0])))); err != nil {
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

// Compile returns the image that a driver loads, and the PTX from which it was
// made. A text with errors gives a [*cudalike.SourceError].
func (l *Library) Compile(name, source string, t Target) (image []byte, ptx string, err error) {
	wanted := []cudalike.Output{{Size: l.api.GetPTXSize, Get: l.api.GetPTX}}
	if t.Cubin {
		wanted = append(wanted, cudalike.Output{Size: l.api.GetCUBINSize, Get: l.api.GetCUBIN})
	}
	outputs, err := l.rtc.Compile(name, source, t.Options(), wanted...)
	if err != nil {
		return nil, "", err
	}
	return outputs[len(outputs)-1], string(outputs[0]), nil
}
