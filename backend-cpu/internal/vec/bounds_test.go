package vec

import (
	"maps"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/fixture"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

func against(f *fixture.Fence, bytes int) pointer { return Pointer(fixture.Take[byte](f, bytes)) }

// eachLength takes every tail of every loop.
func eachLength(t *testing.T, test func(f *fixture.Fence, s *set, n int)) {
	fixture.EachFence(t, func(f *fixture.Fence) {
		for n := 1; n <= 150; n++ {
			test(f, sets[isa.Active()], n)
		}
	})
}

func TestKernelsTouchNothingOutsideTheirOperands(t *testing.T) {
	eachLength(t, func(f *fixture.Fence, s *set, n int) {
		for _, sig := range slices.AppendSeq(slices.Collect(maps.Keys(s.kernels)), maps.Keys(s.packed)) {
			kernel := Find(isa.Active(), sig.op, sig.from, sig.to)
			for scalars := range Scalars(1)<<sig.op.Arity() - 1 {
				f.Check(func() {
					var args [3]pointer
					for k := range sig.op.Arity() {
						size := sig.from.Size()
						if k == 0 && sig.op.Arity() == 3 {
							size = 1
						}
						args[k] = against(f, size*[]int{n, 1}[scalars>>k&1])
					}
					kernel(against(f, n*sig.to.Size()), args[0], args[1], args[2], n, scalars)
				}, sig, n, scalars)
			}
		}
	})
}

func TestLinesTouchNothingOutsideTheirOperands(t *testing.T) {
	eachLength(t, func(f *fixture.Fence, s *set, n int) {
		f.Check(func() {
			line := func() []float32 { return fixture.Take[float32](f, n) }
			l, dst, x, y, z := &s.lines, line(), line(), line(), line()
			for _, fold := range []func([]float32) float32{l.Sum, l.Product, l.Max, l.Min} {
				fold(x)
			}
			l.Dot(x, y)
			l.Moments(x, 0)
			l.ColumnMoments(dst, z, x, y, n)
			l.NormalizeColumns(dst, x, y, z, z, n, n)
			l.ExpSum(dst, x, 0)
			for _, weight := range [][]float32{nil, y} {
				l.Normalize(dst, x, weight, nil, 0, 0, 0)
				l.Normalize(dst, x, weight, z, 0, 0, 0)
			}
		}, n)
	})
}

func TestCopiesTouchNothingOutsideTheirOperands(t *testing.T) {
	eachLength(t, func(f *fixture.Fence, s *set, n int) {
		if s.move != nil {
			f.Check(func() {
				s.move(against(f, 4*n), against(f, 4*n), n)
				s.moveRows(against(f, 8*n), against(f, 12*n), 4*n, 8*n, 2, n)
				s.thin(against(f, 8*n), against(f, 4*(4*n-1)), 4*n, 8*n, 2, n)
				s.fill(against(f, 4*n), 0, n)
			}, "a move or a fill", n)
		}
		if rows := 17; n <= 40 {
			f.Check(func() {
				Copy(Packed(against(f, 4*n), n, 4), Grid{First: Packed(against(f, 4*n), n, 4).At(0, n-1), Col: -4}, 1, n, 4)
				Copy(Packed(against(f, 4*rows*n), n, 4), Packed(against(f, 4*rows*n), rows, 4).Transposed(), rows, n, 4)
			}, "a reversal or a transposition", n)
		}
	})
}

func TestHandlersTouchNothingOutsideTheirOperands(t *testing.T) {
	fixture.EachFence(t, func(f *fixture.Fence) {
		level := isa.Active()
		s, end := sets[level], FindHandler(level, Form{})
		for i, form := range s.forms {
			size := 4
			if form.Op == driver.OpInput {
				size = form.From.Size()
			} else if form.Op == 0 && form.To != 0 {
				size = form.To.Size()
			}
			f.Check(func() {
				handlers, code, places := fixture.Take[Handler](f, len(s.forms)), fixture.Take[Instruction](f, 2), fixture.Take[Place](f, 4)
				s.locateHandlers(&handlers[0])
				code[0], code[1] = NewInstruction(handlers[i], 0, 1, 2, 3), NewInstruction(end)
				for k := range places {
					places[k] = Place{At: uintptr(against(f, size*[]int{Turn(level), 1}[form.Scalars>>k&1])), Lead: 64}
				}
				Run(level, code, places, len(places), 2, against(f, 4*Turn(level)))
			}, form)
		}
	})
}
