// Package tensortest helps test code that computes with tensors.
package tensortest

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/internal/element"
)

// A Tolerance says when two floats are close: |got - want| ≤ Abs + Rel·|want|.
// The zero value asks for equality.
type Tolerance struct {
	Abs, Rel float64
	EqualNaN bool // NaN matches NaN; otherwise it matches nothing.
}

// A Difference is how far one tensor is from another.
type Difference struct {
	Wrong, Len int     // Elements outside the tolerance, and in all.
	MaxAbs     float64 // The largest error between two finite elements.
	MaxUsed    float64 // The largest such error as a share of what a non-zero tolerance allows there.

	// The first wrong element, if any.
	Index     []int
	Got, Want string
}

func (d *Difference) Error() string {
	return fmt.Sprintf("%d of %d elements differ, by up to %.3g; the first is %v: got %s, want %s", d.Wrong, d.Len, d.MaxAbs, d.Index, d.Got, d.Want)
}

// AllClose returns nil if got and want have the same shape and dtype and all
// their elements are close. Integers, bools and quantized blocks must be equal,
// and an infinity matches only itself. The tensors may be on different devices.
// If elements differ the error is a [*Difference].
func AllClose(got, want *tensor.Tensor, tolerance Tolerance) error {
	d, err := Compare(got, want, tolerance)
	if err == nil && d.Wrong > 0 {
		return d
	}
	return driver.InOp("tensortest.AllClose", err)
}

// Compare is [AllClose] for callers that want the size of the error even when
// it is within the tolerance. It fails only if the tensors cannot be compared.
func Compare(got, want *tensor.Tensor, tolerance Tolerance) (*Difference, error) {
	d, err := compare(got, want, tolerance)
	return d, driver.InOp("tensortest.Compare", err)
}

func compare(got, want *tensor.Tensor, tolerance Tolerance) (*Difference, error) {
	gotData, err := got.Bytes()
	if err != nil {
		return nil, err
	}
	wantData, err := want.Bytes()
	if err != nil {
		return nil, err
	}
	dtype, shape := want.DType(), want.Shape()
	switch {
	case got.DType() != dtype:
		return nil, driver.Errorf(tensor.ErrDType, "got %v, want %v", got.DType(), dtype).Check("cast one if the difference is meant")
	case !slices.Equal(got.Shape(), shape):
		return nil, driver.Errorf(tensor.ErrShape, "got %v, want %v", got.Shape(), shape).Check("shapes are compared without broadcasting")
	}

	d := &Difference{Len: want.Len()}
	size := dtype.Size()
	for i := range len(wantData) / size {
		g, w := gotData[i*size:][:size], wantData[i*size:][:size]
		same := bytes.Equal(g, w)
		if !dtype.IsQuantized() {
			near := d.measure(element.At(g, dtype, 0).Float(), element.At(w, dtype, 0).Float(), tolerance)
			if dtype.Compute().IsFloat() {
				same = near
			}
		}
		if same {
			continue
		}
		if d.Wrong == 0 {
			d.Index, d.Got, d.Want = unravel(i*dtype.BlockLen(), shape), show(g, dtype), show(w, dtype)
		}
		d.Wrong += dtype.BlockLen()
	}
	return d, nil
}

// measure reports whether got is close to want, and records the error.
func (d *Difference) measure(got, want float64, tolerance Tolerance) bool {
	switch {
	case math.IsNaN(got) || math.IsNaN(want):
		return tolerance.EqualNaN && math.IsNaN(got) && math.IsNaN(want)
	case math.IsInf(got, 0) || math.IsInf(want, 0):
		return got == want
	}
	off, allowed := min(math.Abs(got-want), math.MaxFloat64), tolerance.Abs+tolerance.Rel*math.Abs(want)
	d.MaxAbs = max(d.MaxAbs, off)
	if allowed > 0 {
		d.MaxUsed = max(d.MaxUsed, min(off/allowed, math.MaxFloat64))
	}
	return off <= allowed
}

func show(data []byte, dtype tensor.DType) string {
	if dtype.IsQuantized() {
		return fmt.Sprintf("block %x", data)
	}
	return element.Format(element.At(data, dtype, 0), -1)
}

func unravel(i int, shape []int) []int {
	index := make([]int, len(shape))
	for d := len(shape) - 1; d >= 0; d-- {
		i, index[d] = i/shape[d], i%shape[d]
	}
	return index
}
