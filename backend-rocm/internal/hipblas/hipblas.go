// Package hipblas loads hipBLAS and gives it matrix products.
package hipblas

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A Library is a loaded hipBLAS.
type Library struct {
	// Backend is an address in rocBLAS, which does the work, or else in hipBLAS.
	Backend dynlib.Func
	api     api
}

// Load loads the library with the given path or bare name, if it is built on the
// HIP whose hipInit is given. Another HIP would know none of this one's streams.
func Load(name string, hipInit dynlib.Func) (*Library, error) {
	library, err := dynlib.Open(name)
	if err != nil {
		return nil, err
	}
	l := new(Library)
	// In ROCm 6 the plain product has enums of its own, and the one with today's has a suffix.
	err = dynlib.Bind(&l.api, "hipblas", func(symbol string) dynlib.Func {
		return cmp.Or(library.Lookup(symbol+"_v2"), library.Lookup(symbol))
	})
	if err != nil {
		return nil, fmt.Errorf("%s is not hipBLAS: %w", name, err)
	}
	if library.Lookup("hipInit") != hipInit {
		return nil, fmt.Errorf("%s belongs to another installation of ROCm", name)
	}
	l.Backend = cmp.Or(library.Lookup("rocblas_create_handle"), l.api.Create)
	return l, nil
}

// A Handle serves one stream, since it owns the workspace that its products use.
// Its device is current during every call.
type Handle struct {
	*Library
	handle uintptr
}

// Open returns a handle for a stream of the current device.
func (l *Library) Open(stream uintptr) (*Handle, error) {
	h := &Handle{Library: l}
	if err := l.check("hipblasCreate", l.api.Create.Call(uintptr(unsafe.Pointer(&h.handle)))); err != nil {
		return nil, err
	}
	// ROCm 6 allows atomics by default, with which a product's bits differ from run to run.
	err := cmp.Or(
		l.check("hipblasSetAtomicsMode", l.api.SetAtomicsMode.Call(h.handle, noAtomics)),
		l.check("hipblasSetStream", l.api.SetStream.Call(h.handle, stream)))
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close frees the handle and its workspace.
func (h *Handle) Close() { h.api.Destroy.Call(h.handle) }

var elements = map[driver.DType]uintptr{driver.F16: realF16, driver.BF16: realBF16, driver.F32: realF32, driver.F64: realF64}

// Run adds to the stream a product that has no bias, and whose C is its D.
func (h *Handle) Run(x *cudalike.Product) error {
	// The two factors have the type in which the product is computed, and are read before the call returns.
	compute, alpha, beta := uintptr(computeF64), new(float64), new(float64)
	if *alpha, *beta = x.Alpha, x.Beta; x.DType != driver.F64 {
		compute = computeF32
		*(*float32)(unsafe.Pointer(alpha)), *(*float32)(unsafe.Pointer(beta)) = float32(x.Alpha), float32(x.Beta)
	}
	a, b, d, element := &x.Matrices[cudalike.A], &x.Matrices[cudalike.B], &x.Matrices[cudalike.D], elements[x.DType]
	depth := a.Columns
	if a.Transposed {
		depth = a.Rows
	}
	return h.check("hipblasGemmStridedBatchedEx", h.api.GemmStridedBatchedEx.Call(h.handle, operation(a), operation(b),
		uintptr(d.Rows), uintptr(d.Columns), uintptr(depth), uintptr(unsafe.Pointer(alpha)),
		uintptr(x.Addresses[cudalike.A]), element, uintptr(a.Leading), uintptr(a.Stride),
		uintptr(x.Addresses[cudalike.B]), element, uintptr(b.Leading), uintptr(b.Stride), uintptr(unsafe.Pointer(beta)),
		uintptr(x.Addresses[cudalike.D]), element, uintptr(d.Leading), uintptr(d.Stride),
		uintptr(x.Batch), compute, anyAlgorithm))
}

func operation(m *cudalike.Matrix) uintptr {
	if m.Transposed {
		return transposed
	}
	return asStored
}

func (l *Library) check(function string, returned uintptr) error {
	s := status(returned)
	if s == success {
		return nil
	}
	err := fmt.Errorf("%s: %s", function, dynlib.ReturnedString(l.api.StatusToString.Call(uintptr(s))))
	if s == notSupported || s == archMismatch || s == allocFailed { // The portable kernels need no workspace.
		return fmt.Errorf("%w: %w", err, errors.ErrUnsupported)
	}
	return err
}
