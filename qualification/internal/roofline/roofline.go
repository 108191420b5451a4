// Package roofline measures the speeds that bound all others on a device: bytes
// a second, arithmetic a second, and launches a second. Each case also checks
// rows of its result, so that a wrong kernel cannot set a record.
package roofline

import (
	_ "embed"
	"errors"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/draw"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Workload returns the cases, under the name "roofline".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "roofline", Generate: generate})
}

//go:embed workload.toml
var declaration string

// sides are those of square matrices.
type sides struct{ Streamed, Multiplied int }

type parameters struct{ CPU, GPU, Software, Emulated sides }

func (p parameters) on(t *qualification.Trial) sides {
	switch {
	case t.Device == tensor.CPU:
		return p.CPU
	case t.Kind == driver.Emulated:
		return p.Emulated
	case t.Kind == driver.Software:
		return p.Software
	}
	return p.GPU
}

// A roof is an operation on an n×n matrix a whose result has a row for each of a's.
// Its other operand is an n×n matrix b.
type roof struct {
	name, unit string
	dtype      tensor.DType
	side       func(sides) int
	amount     func(n float64) float64
	apply      func(s *ops.Scope, a, b *tensor.Tensor) *tensor.Tensor
	rowwise    bool // A row of the result depends only on that row of b.
}

func roofs() []roof {
	streamed := func(s sides) int { return s.Streamed }
	multiplied := func(s sides) int { return s.Multiplied }
	passes := func(count float64) func(float64) float64 {
		return func(n float64) float64 { return count * 4 * n * n / 1e9 }
	}
	flops := func(n float64) float64 { return 2 * n * n * n / 1e9 }
	sum := func(s *ops.Scope, a, _ *tensor.Tensor) *tensor.Tensor { return s.Sum(a, ops.Over(1)) }
	gemv := func(s *ops.Scope, a, b *tensor.Tensor) *tensor.Tensor { // As a layer does for one token.
		return s.Transpose(s.Matmul(s.Narrow(b, 0, 0, 1), s.Transpose(a, 0, 1)), 0, 1)
	}
	return []roof{
		{"read/f32", "GB/s", tensor.F32, streamed, passes(1), sum, false},
		{"add/f32", "GB/s", tensor.F32, streamed, passes(3), (*ops.Scope).Add, true},
		{"gemv/f32", "GB/s", tensor.F32, streamed, passes(1), gemv, false},
		{"matmul/f32", "GFLOP/s", tensor.F32, multiplied, flops, (*ops.Scope).Matmul, false},
		{"matmul/f16", "GFLOP/s", tensor.F16, multiplied, flops, (*ops.Scope).Matmul, false},
		{"launch/f32", "launches/s", tensor.F32, func(sides) int { return 4 }, func(float64) float64 { return 1 }, (*ops.Scope).Add, true},
	}
}

func generate(settings qualification.Settings) (cases []qualification.Case, err error) {
	var p parameters
	if err := settings.Parameters(&p); err != nil {
		return nil, err
	}
	for _, s := range []sides{p.CPU, p.GPU, p.Software, p.Emulated} {
		if min(s.Streamed, s.Multiplied) < 4 || max(s.Streamed, s.Multiplied) > 1<<15 {
			return nil, errors.New("parameters: each kind of device needs streamed and multiplied, from 4 to 32768")
		}
	}
	for _, r := range roofs() {
		cases = append(cases, qualification.Case{Name: r.name, Run: func(t *qualification.Trial) error { return r.run(t, r.side(p.on(t))) }})
	}
	return cases, nil
}

func (r roof) run(t *qualification.Trial, n int) error {
	return t.Run(func(s *ops.Scope) error {
		random := t.Rand()
		operand := func() *tensor.Tensor {
			return s.Block(func() *tensor.Tensor { return s.Cast(draw.Whole(s, random, n, n), r.dtype) })
		}
		hostA, hostB := operand(), operand()
		a, b := s.To(hostA, t.Device), s.To(hostB, t.Device)
		// The first row, the last, and two between them.
		some := func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Slice(x, 0, 0, n, (n-1)/3) }
		got := s.Block(func() *tensor.Tensor { return s.Copy(some(s, r.apply(s, a, b))) })
		s.Check(ops.Run(t.Context, func(s *ops.Scope) error {
			if r.rowwise {
				hostB = some(s, hostB)
			}
			return t.Compare(got, r.apply(s, some(s, hostA), hostB), tensortest.Tolerance{})
		}, ops.Reference()))
		return t.Measure(r.amount(float64(n)), r.unit, func(s *ops.Scope) error {
			r.apply(s, a, b)
			return nil
		})
	})
}
