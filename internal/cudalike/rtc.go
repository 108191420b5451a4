package cudalike

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
)

// An RTC is a run-time compiler. It is safe for concurrent use.
type RTC struct {
	api struct {
		GetErrorString, CreateProgram, CompileProgram, DestroyProgram, GetProgramLogSize, GetProgramLog dynlib.Func
	}
	refused int32
}

// NewRTC takes its functions from a table that [dynlib.Bind] has filled, whose
// fields have NVRTC's names. Refused is the result for a text with errors.
func NewRTC(table any, refused int32) *RTC {
	r := &RTC{refused: refused}
	borrow(&r.api, table, "")
	return r
}

// An Output is the two functions that measure and fetch one of a program's results.
type Output struct{ Size, Get dynlib.Func }

// A SourceError holds the compiler's messages about a text that it refuses.
type SourceError struct{ Log string }

func (e *SourceError) Error() string { return e.Log }

// Compile returns the given outputs, of which a text keeps its terminator.
func (r *RTC) Compile(name, source string, options []string, outputs ...Output) ([][]byte, error) {
	var program uintptr
	err := r.Check(r.api.CreateProgram.Call(uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(dynlib.CString(source))), uintptr(unsafe.Pointer(dynlib.CString(name))), 0, 0, 0))
	if err != nil {
		return nil, err
	}
	defer func() { r.api.DestroyProgram.Call(uintptr(unsafe.Pointer(&program))) }()

	var words []*byte
	for _, option := range options {
		words = append(words, dynlib.CString(option))
	}
	returned := r.api.CompileProgram.Call(program, uintptr(len(words)), uintptr(unsafe.Pointer(unsafe.SliceData(words))))
	if err := r.Check(returned); err != nil {
		log, _ := r.fetch(program, Output{r.api.GetProgramLogSize, r.api.GetProgramLog}) // The error is worth more than a failure to explain it.
		text := strings.Trim(string(log), "\x00\n")
		if int32(returned) == r.refused {
			return nil, &SourceError{text}
		}
		return nil, fmt.Errorf("%w: %s", err, text)
	}
	results := make([][]byte, len(outputs))
	for i, output := range outputs {
		if results[i], err = r.fetch(program, output); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (r *RTC) fetch(program uintptr, output Output) ([]byte, error) {
	var size uintptr
	if err := r.Check(output.Size.Call(program, uintptr(unsafe.Pointer(&size)))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size, size+1) // hiprtc does not count its log's terminator.
	return data, r.Check(output.Get.Call(program, uintptr(unsafe.Pointer(&data[0]))))
}

// Check returns the error for what one of the compiler's functions returned.
func (r *RTC) Check(returned uintptr) error {
	if int32(returned) == 0 {
		return nil
	}
	return errors.New(dynlib.ReturnedString(r.api.GetErrorString.Call(uintptr(int32(returned)))))
}
