// Package nvrtc loads NVIDIA's run-time compiler, chooses what it should produce
// for a card and a driver, and compiles. It needs no GPU.
package nvrtc

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
)

// A Library is a loaded NVRTC. It is safe for concurrent use.
type Library struct {
	Version       Version
	Architectures []Architecture // Those that it compiles for, oldest first.
	api           api
	rtc           *cudalike.RTC
	started       sync.Once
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

// A Program is compiled text.
type Program struct {
	Image  []byte // What a driver loads.
	PTX    string // What Image was made from.
	Spills bool   // Its machine code keeps some registers in memory.
}

// Compile compiles a text. One with errors gives a [*cudalike.SourceError].
func (l *Library) Compile(name, source string, t Target) (Program, error) {
	// The first compilation, and no other, takes over SIGINT and SIGTERM and hands
	// them back in a state that is fatal to Go. An empty one is over soonest.
	l.started.Do(func() {
		dynlib.KeepingSignals(func() { _, _ = l.rtc.Compile(name, "", l.Options(t)) })
	})
	wanted := []cudalike.Output{{Size: l.api.GetProgramLogSize, Get: l.api.GetProgramLog}, {Size: l.api.GetPTXSize, Get: l.api.GetPTX}}
	if t.Cubin {
		wanted = append(wanted, cudalike.Output{Size: l.api.GetCUBINSize, Get: l.api.GetCUBIN})
	}
	outputs, err := l.rtc.Compile(name, source, l.Options(t), wanted...)
	if err != nil {
		return Program{}, err
	}
	log, ptx := string(outputs[0]), string(outputs[1])
	return Program{outputs[len(outputs)-1], ptx, strings.Contains(log, "Registers are spilled")}, nil
}
