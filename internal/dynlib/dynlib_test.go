package dynlib_test

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
)

func openC(t testing.TB) *dynlib.Library {
	t.Helper()
	library, err := dynlib.Open("", "libingot-absent.so", "libc.so.6", "/usr/lib/libSystem.B.dylib", "msvcrt.dll", "libc.so")
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func TestCallsAFunctionOfTheFirstLibraryThatLoads(t *testing.T) {
	var c struct {
		Len    dynlib.Func `c:"strlen"`
		Number dynlib.Func `c:"atoi"`
		Absent dynlib.Func `c:",optional"`
	}
	library := openC(t)
	if err := dynlib.Bind(&c, "str", library.Lookup); err != nil {
		t.Fatal(err)
	}
	if n := c.Len.Call(uintptr(unsafe.Pointer(dynlib.CString("ingot")))); n != 5 {
		t.Errorf("strlen in %s = %d, want 5", library.Name(), n)
	}
	if n := int32(c.Number.Call(uintptr(unsafe.Pointer(dynlib.CString("-42"))))); n != -42 {
		t.Errorf("atoi = %d, want -42", n)
	}
	if n := int32(library.Lookup("toupper").CallPinned('g')); n != 'G' {
		t.Errorf("toupper = %q, want 'G'", n)
	}
	if c.Absent != 0 {
		t.Errorf("an absent symbol is at %#x", c.Absent)
	}
}

func TestErrorsNameAllThatIsMissing(t *testing.T) {
	var c struct{ First, Second dynlib.Func }
	if err := dynlib.Bind(&c, "str", openC(t).Lookup); err == nil || !strings.HasSuffix(err.Error(), "lacks strFirst, strSecond") {
		t.Errorf("Bind: %v", err)
	}
	_, err := dynlib.Open("libingot-one.so", "libingot-two.so")
	if err == nil || !strings.Contains(err.Error(), "libingot-one.so") || !strings.Contains(err.Error(), "libingot-two.so") {
		t.Errorf("Open: %v", err)
	}
}

func TestStringsSurviveTheRoundTrip(t *testing.T) {
	for _, s := range []string{"", "a", "größe"} {
		if got := dynlib.GoString(dynlib.CString(s)); got != s {
			t.Errorf("%q came back as %q", s, got)
		}
	}
	if got := dynlib.GoString(nil); got != "" {
		t.Errorf("a null pointer is %q", got)
	}
}
