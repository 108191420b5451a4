package driver

import (
	"errors"
	"fmt"
	"strings"
)

// A Boundary is the part of the contract that an operation ran into.
// Match one with [errors.Is].
type Boundary string

func (b Boundary) Error() string { return string(b) }

// The boundaries.
const (
	ErrDevice     Boundary = "device"
	ErrDType      Boundary = "dtype"
	ErrShape      Boundary = "shape"
	ErrLayout     Boundary = "layout"
	ErrCapability Boundary = "capability"
	ErrMemory     Boundary = "memory"
	ErrValue      Boundary = "value"  // An argument or an element is out of range.
	ErrFormat     Boundary = "format" // Stored bytes are not what they claim to be.
)

// Causes that a program may want to handle apart from the rest of their boundary.
var (
	ErrReleased        = errors.New("tensor was released")
	ErrOutOfMemory     = errors.New("out of memory")
	ErrDeviceLost      = errors.New("device lost")
	ErrFeatureDisabled = errors.New("backend is not linked, or is switched off")
	ErrMissingKernel   = errors.New("no native kernel")
	ErrStrict          = errors.New("refused in a strict scope")
	ErrTracing         = errors.New("not possible while tracing")
	ErrIndexRange      = errors.New("index out of range")
	ErrDivideByZero    = errors.New("integer division by zero")
	ErrProbability     = errors.New("not a probability")
)

// An Error says which operation failed, at which boundary, with which values,
// and what to check next.
type Error struct {
	Op       string // For example "ops.Matmul". Backends leave it to their caller.
	Boundary Boundary
	Detail   string
	Next     string
	Cause    error // May be nil.
}

// Errorf returns an Error whose detail is formatted as by [fmt.Sprintf].
func Errorf(b Boundary, format string, args ...any) *Error {
	return &Error{Boundary: b, Detail: fmt.Sprintf(format, args...)}
}

// Check sets what to check next and returns e.
func (e *Error) Check(format string, args ...any) *Error {
	e.Next = fmt.Sprintf(format, args...)
	return e
}

// Because sets the cause and returns e.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.Op != "" {
		b.WriteString(e.Op + ": ")
	}
	b.WriteString(string(e.Boundary) + ": " + e.Detail)
	if e.Next != "" {
		b.WriteString("; " + e.Next)
	}
	return b.String()
}

// Is reports whether target is e's boundary.
func (e *Error) Is(target error) bool { return target == e.Boundary }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// InOp returns err as a failure of the named operation, or nil if err is nil.
// The outermost name wins: it is the one that the user called.
func InOp(op string, err error) error {
	switch e := err.(type) {
	case nil:
		return nil
	case *Error:
		named := *e
		named.Op = op
		return &named
	}
	return fmt.Errorf("%s: %w", op, err)
}

// Within returns an [*Error] with a place, such as a file's name, in front of
// its detail. It returns any other error, and nil, as it is.
func Within(place string, err error) error {
	e, ok := err.(*Error)
	if !ok {
		return err
	}
	placed := *e
	placed.Detail = place + ": " + e.Detail
	return &placed
}

// A Fault is a set of errors that only a running kernel can see. Its bits are
// those of a stream's fault flag.
type Fault uint32

// The faults.
const (
	FaultIndex       Fault = 1 << iota // An index tensor points outside its dimension.
	FaultDivide                        // An integer was divided by zero.
	FaultProbability                   // A probability is not from 0 to 1.
)

// Err returns the error that reports f, or nil if f is empty.
func (f Fault) Err() error {
	switch {
	case f&FaultIndex != 0:
		return Errorf(ErrValue, "index out of range").Because(ErrIndexRange).
			Check("check that every index is at least 0 and less than the size of the dimension it selects from")
	case f&FaultDivide != 0:
		return Errorf(ErrValue, "integer division by zero").Because(ErrDivideByZero).
			Check("check the divisor, or cast to a floating-point dtype")
	case f&FaultProbability != 0:
		return Errorf(ErrValue, "invalid probabilities or weights").Because(ErrProbability).
			Check("check that a probability is from 0 to 1, that weights are finite and not negative, and that enough of them are positive")
	}
	return nil
}
