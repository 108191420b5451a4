package cublaslt

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// The matrices of a product, as the library names them.
const a, b, c, d = cudalike.A, cudalike.B, cudalike.C, cudalike.D

// mostPlans bounds the cache, since every length of a prompt is a new problem.
const mostPlans = 1024

// A plan is the library's description of a problem, and its choice of algorithm.
type plan struct {
	routine   string
	operation uintptr
	layouts   [4]uintptr
	found     *heuristicResult
	err       error // The first thing that went wrong, which makes the plan useless.
}

// Knows returns what [Handle.Prepare] would, if it has been asked before.
func (h *Handle) Knows(x cudalike.Problem) (routine string, known bool) {
	if p := h.plans[x]; p != nil {
		return p.routine, true
	}
	return "", false
}

// Prepare looks for an algorithm. It returns the name of x's kind of problem,
// or "" if the library has nothing for x.
func (h *Handle) Prepare(x cudalike.Problem) string { return h.plan(x).routine }

func (h *Handle) plan(x cudalike.Problem) *plan {
	if p := h.plans[x]; p != nil {
		return p
	}
	if len(h.plans) >= mostPlans {
		h.forget()
	}
	s := planner{h, &plan{found: new(heuristicResult)}}
	s.describe(x)
	if s.search(x); s.err == nil {
		s.routine = "cuBLASLt " + x.String()
	}
	h.plans[x] = s.plan
	return s.plan
}

// forget destroys the plans. The library has copied what running products need of them.
func (h *Handle) forget() {
	for _, p := range h.plans {
		if p.operation != 0 {
			h.api.MatmulDescDestroy.Call(p.operation)
		}
		for i, layout := range p.layouts {
			if layout != 0 && (i != d || layout != p.layouts[c]) {
				h.api.MatrixLayoutDestroy.Call(layout)
			}
		}
	}
	clear(h.plans)
}

// A planner fills a plan. After an error it makes no call on what may not exist.
type planner struct {
	h *Handle
	*plan
}

func (s planner) note(function string, returned uintptr) {
	s.err = cmp.Or(s.err, s.h.check(function, returned))
}

// set gives a descriptor an attribute, whose size is that of value's type.
func set[T int32 | uint32 | int64 | uint64](s planner, setter dynlib.Func, descriptor, attribute uintptr, value T) {
	if s.err == nil {
		s.note("setting an attribute", setter.Call(descriptor, attribute, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value)))
	}
}

var dataTypes = map[driver.DType]uintptr{driver.F16: typeF16, driver.BF16: typeBF16, driver.F32: typeF32, driver.F64: typeF64}

func (s planner) describe(x cudalike.Problem) {
	api := &s.h.api
	compute, scale := uintptr(computeF32), uintptr(typeF32)
	if x.DType == driver.F64 {
		compute, scale = computeF64, typeF64
	}
	s.note("cublasLtMatmulDescCreate", api.MatmulDescCreate.Call(uintptr(unsafe.Pointer(&s.operation)), compute, scale))
	for i, attribute := range [...]uintptr{a: descTransposeA, b: descTransposeB} {
		if x.Matrices[i].Transposed {
			set[int32](s, api.MatmulDescSetAttribute, s.operation, attribute, opTranspose)
		}
	}
	if x.Bias {
		set[uint32](s, api.MatmulDescSetAttribute, s.operation, descEpilogue, epilogueBias)
		// The search looks only at the alignment of the address, so any as poorly aligned will do.
		set[uint64](s, api.MatmulDescSetAttribute, s.operation, descBiasPointer, cudalike.FullAlignment+cudalike.BiasAlignment)
	}
	for i, m := range x.Matrices {
		if i == d && m == x.Matrices[c] { // A product in place needs the very same descriptor for both.
			s.layouts[d] = s.layouts[c]
			break
		}
		s.note("cublasLtMatrixLayoutCreate", api.MatrixLayoutCreate.Call(uintptr(unsafe.Pointer(&s.layouts[i])),
			dataTypes[x.DType], uintptr(m.Rows), uintptr(m.Columns), uintptr(m.Leading)))
		if x.Batch > 1 {
			set(s, api.MatrixLayoutSetAttribute, s.layouts[i], layoutBatchCount, int32(x.Batch))
			set(s, api.MatrixLayoutSetAttribute, s.layouts[i], layoutBatchStride, int64(m.Stride))
		}
	}
}

func (s planner) search(x cudalike.Problem) {
	api := &s.h.api
	var preference uintptr
	if s.note("cublasLtMatmulPreferenceCreate", api.MatmulPreferenceCreate.Call(uintptr(unsafe.Pointer(&preference)))); preference == 0 {
		return
	}
	defer api.MatmulPreferenceDestroy.Call(preference)
	set(s, api.MatmulPreferenceSetAttribute, preference, preferWorkspace, uint64(s.h.workspace))
	// The other ways to split a sum round its parts to the output's type.
	set[uint32](s, api.MatmulPreferenceSetAttribute, preference, preferReductions, reduceInComputeType)
	for i, attribute := range [...]uintptr{a: preferAlignmentA, b: preferAlignmentB, c: preferAlignmentC, d: preferAlignmentD} {
		set(s, api.MatmulPreferenceSetAttribute, preference, attribute, uint32(x.Matrices[i].Alignment))
	}
	if s.err != nil {
		return
	}
	var count int32
	s.note("cublasLtMatmulAlgoGetHeuristic", api.MatmulAlgoGetHeuristic.Call(s.h.handle, s.operation,
		s.layouts[a], s.layouts[b], s.layouts[c], s.layouts[d], preference, 1, uintptr(unsafe.Pointer(s.found)), uintptr(unsafe.Pointer(&count))))
	if s.err == nil && (count == 0 || s.found.State != statusSuccess) {
		s.err = fmt.Errorf("cuBLASLt has no algorithm: %w", errors.ErrUnsupported)
	}
}
