package cpu

import (
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestScansMatchTheReferenceInEveryForm(t *testing.T) {
	s := newSource()
	for _, shape := range [][]int{{3, 5, 7}, {9, 2100}, {140_001}, {50_001, 3}, {300, 530}} {
		for axis := range shape {
			for _, d := range []driver.DType{driver.F32, pick(s, integers...)} {
				p := &driver.Scan{Op: pick(s, driver.Sum, driver.Prod), Axis: axis, Exclusive: s.IntN(2) == 0, Reverse: s.IntN(2) == 0}
				// Every partial result of these is exact, or wraps, in any order.
				values, result := []float64{1, -1}, d
				if !d.IsFloat() {
					values, result = []float64{1, 3, 101}, pick(s, driver.I32, driver.I64)
				}
				x := fill(place(d, s.layout(shape)), func() uint64 { return encode(d, pick(s, values...)) })
				agree(t, tolerance{}, p, list{place(result, s.layout(shape))}, list{x})
			}
		}
	}
}

func TestARunningSumOfF64KeepsTermsBelowItsLastPlace(t *testing.T) {
	s, term := newSource(), 1.0
	x := fill(place(driver.F64, s.layout([]int{4096})), func() uint64 {
		defer func() { term = 0x1p-55 }()
		return encode(driver.F64, term)
	})
	for _, reverse := range []bool{false, true} {
		agree(t, tolerance{}, &driver.Scan{Op: driver.Sum, Reverse: reverse}, list{place(driver.F64, s.layout([]int{4096}))}, list{x})
	}
}
