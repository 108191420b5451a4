// Package cublaslt runs matrix products by NVIDIA's cuBLASLt. F32 is never
// rounded to TF32, and the half types are summed in F32 throughout.
package cublaslt

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A Library is a loaded cuBLASLt.
type Library struct{ api api }

// Load loads the first of the given paths or bare names that is cuBLASLt.
func Load(candidates ...string) (*Library, error) {
	library, err := dynlib.Open(candidates...)
	if err != nil {
		return nil, err
	}
	l := new(Library)
	if err := dynlib.Bind(&l.api, "cublasLt", library.Lookup); err != nil {
		return nil, fmt.Errorf("%s is not cuBLASLt: %w", library.Name(), err)
	}
	return l, nil
}

// A Handle is the library on one device, whose context must be current in each
// call but [Handle.Knows]. It is not safe for concurrent use.
type Handle struct {
	*Library
	handle    uintptr
	workspace int
	plans     map[cudalike.Problem]*plan

	pinner  runtime.Pinner
	scalars *scalars
}

// scalars are what a product takes by address.
type scalars struct {
	wide   [2]float64 // Alpha and beta, for F64.
	narrow [2]float32 // For every other type.
	bias   uint64
}

// Open returns a handle whose products may each use a workspace of the given size.
func (l *Library) Open(workspace int) (*Handle, error) {
	h := &Handle{Library: l, workspace: workspace, plans: map[cudalike.Problem]*plan{}, scalars: new(scalars)}
	var handle uintptr
	if err := l.check("cublasLtCreate", l.api.Create.Call(uintptr(unsafe.Pointer(&handle)))); err != nil {
		return nil, err
	}
	h.handle = handle
	return h, nil
}

// Close frees the handle.
func (h *Handle) Close() {
	h.forget()
	h.api.Destroy.Call(h.handle)
}

// Run starts a product that [Handle.Prepare] has accepted on a stream. The
// workspace is the stream's own, and is aligned to 256 bytes.
func (h *Handle) Run(x *cudalike.Product, stream uintptr, workspace uint64) error {
	p, s := h.plan(x.Problem), h.scalars
	if p.err != nil {
		return p.err
	}
	h.pinner.Pin(s)
	h.pinner.Pin(p.found)
	defer h.pinner.Unpin()
	*s = scalars{[2]float64{x.Alpha, x.Beta}, [2]float32{float32(x.Alpha), float32(x.Beta)}, x.BiasAddress}
	alpha, beta := unsafe.Pointer(&s.narrow[0]), unsafe.Pointer(&s.narrow[1])
	if x.DType == driver.F64 {
		alpha, beta = unsafe.Pointer(&s.wide[0]), unsafe.Pointer(&s.wide[1])
	}
	if x.Bias {
		returned := h.api.MatmulDescSetAttribute.CallPinned(p.operation, descBiasPointer, uintptr(unsafe.Pointer(&s.bias)), unsafe.Sizeof(s.bias))
		if err := h.check("cublasLtMatmulDescSetAttribute", returned); err != nil {
			return err
		}
	}
	return h.check("cublasLtMatmul", h.api.Matmul.CallPinned(h.handle, p.operation,
		uintptr(alpha), uintptr(x.Addresses[a]), p.layouts[a], uintptr(x.Addresses[b]), p.layouts[b],
		uintptr(beta), uintptr(x.Addresses[c]), p.layouts[c], uintptr(x.Addresses[d]), p.layouts[d],
		uintptr(unsafe.Pointer(&p.found.Algo)), uintptr(workspace), uintptr(h.workspace), stream))
}

func (l *Library) check(function string, returned uintptr) error {
	switch status(returned) {
	case statusSuccess:
		return nil
	case statusNotSupported:
		return fmt.Errorf("%s: %w", function, errors.ErrUnsupported)
	}
	name := l.api.GetStatusName.Call(uintptr(status(returned)))
	return fmt.Errorf("%s: %s", function, dynlib.ReturnedString(name))
}
