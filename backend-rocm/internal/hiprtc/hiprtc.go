// Package hiprtc loads AMD's run-time compiler and compiles. It needs no GPU.
package hiprtc

import (
	"fmt"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
)

// A Library is a loaded hiprtc. It is safe for concurrent use, though it compiles one text at a time.
type Library struct {
	api api
	rtc *cudalike.RTC
}

// Load loads the library with the given path or bare name.
func Load(name string) (*Library, error) {
	library, err := dynlib.Open(name)
	if err != nil {
		return nil, err
	}
	l := new(Library)
	if err := dynlib.Bind(&l.api, "hiprtc", library.Lookup); err != nil {
		return nil, fmt.Errorf("%s is not hiprtc: %w", name, err)
	}
	l.rtc = cudalike.NewRTC(&l.api, errorCompilation)
	return l, nil
}

// Code returns an address in the library's file.
func (l *Library) Code() dynlib.Func { return l.api.CompileProgram }

// Options returns the compiler's command line for a target, such as
// "gfx90a:sramecc+:xnack-". Its defaults already keep subnormals, and round
// quotients and roots correctly.
func Options(target string) []string {
	return []string{"--offload-arch=" + target, "-O3", "-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing"}
}

// Compile returns a code object. A text with errors gives a [*cudalike.SourceError].
func (l *Library) Compile(source, target string) (_ []byte, err error) {
	var outputs [][]byte
	// LLVM installs signal handlers, and each compilation puts back those that it
	// found. One that overlapped the first would put back LLVM's in place of Go's.
	dynlib.KeepingSignals(func() {
		// The name becomes that of a temporary file, so it does not come from the caller.
		outputs, err = l.rtc.Compile("kernel.hip", source, Options(target), cudalike.Output{Size: l.api.GetCodeSize, Get: l.api.GetCode})
	})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}
