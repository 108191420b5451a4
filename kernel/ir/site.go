package ir

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// A site is the top of a call stack, resolved only when a message needs it.
type site [10]uintptr

func here() *site {
	s := new(site)
	runtime.Callers(3, s[:])
	return s
}

// String returns the file and line of the innermost call from outside this package.
func (s *site) String() string {
	if s == nil {
		return ""
	}
	own := reflect.TypeFor[site]().PkgPath() + "."
	frames := runtime.CallersFrames(s[:])
	for {
		frame, more := frames.Next()
		if frame.File != "" && !strings.HasPrefix(frame.Function, own) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
		if !more {
			return ""
		}
	}
}
