package abitest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const rightBinding = `package sh

import (
	"structs"
	"unsafe"

	"example.com/dynlib"
)

const (
	NAME   = "shapes"
	OK     = 0
	FAILED = -3
	Odd    = 7 // C: shOddlyNamed
)

type Canvas uintptr

type Box struct {
	_     structs.HostLayout
	Kind  int32
	Next  unsafe.Pointer
	_     int16
	Width float32 "c:\"Width\""
}

type Functions struct {
	Draw  dynlib.Func
	Clear dynlib.Func "c:\"shClear_v2,optional\""
}

func draw(f *Functions) { f.Draw.Call(1, 2); f.Clear.Call() }
`

// recorder is a test that keeps its failures to itself.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) { r.failures += fmt.Sprintf(format, args...) }

func TestEachKindOfMistakeIsReportedAtItsLine(t *testing.T) {
	for _, c := range []struct{ name, right, wrong, want string }{
		{"none", "", "", ""},
		{"string", `"shapes"`, `"shape"`, "sh.go:11"},
		{"value", "-3", "3", "sh.go:13"},
		{"renamed value", "= 7", "= 8", "sh.go:14"},
		{"handle size", "Canvas uintptr", "Canvas uint16", "sh.go:17"},
		{"struct size", "Kind  int32", "Kind  int32; _ [8]int32", "sh.go:19"},
		{"field size", "Kind  int32", "Kind  int16", "sh.go:21"},
		{"field name", "Next ", "After ", "sh.go:22"},
		{"field offset", "_     int16", "", "sh.go:24"},
		{"symbol", "_v2", "_v3", "sh.go:29"},
		{"argument count", "Call(1, 2)", "Call(1)", "sh.go:32"},
		{"import", `"structs"`, `"structs"; _ "os"`, "may import only"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "sh.go")
			if err := os.WriteFile(file, []byte(strings.Replace(rightBinding, c.right, c.wrong, 1)), 0o600); err != nil {
				t.Fatal(err)
			}
			r := &recorder{TB: t}
			Check(r, Binding{
				Files: []string{file}, Headers: []string{"shapes.h"}, Flags: []string{"-Itestdata"},
				ConstPrefix: "SH_", TypePrefix: "Sh", FuncPrefix: "sh",
			})
			if !strings.Contains(r.failures, c.want) || c.want == "" && r.failures != "" {
				t.Errorf("got %q, want %q", r.failures, c.want)
			}
		})
	}
}
