//go:build unix

package vec

import (
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
)

// fenced returns zeroed memory between two pages that may not be touched.
func fenced(t *testing.T) []byte {
	page := os.Getpagesize()
	all, err := unix.Mmap(-1, 0, 4*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { unix.Munmap(all) })
		err = unix.Mprotect(all[page:3*page], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all[page : 3*page]
}

func TestAssemblyTouchesNothingOutsideItsOperands(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	memory := [5][]byte{fenced(t), fenced(t), fenced(t), fenced(t), fenced(t)}
	for _, level := range isa.Supported() {
		for _, atEnd := range []bool{false, true} {
			against := func(k, bytes int) pointer {
				if atEnd {
					return Pointer(memory[k][len(memory[k])-bytes:])
				}
				return Pointer(memory[k])
			}
			check := func(what any, n int, call func()) {
				defer func() {
					if fault := recover(); fault != nil {
						t.Fatalf("%v: %v of %d elements: %v", level, what, n, fault)
					}
				}()
				call()
			}
			for n := 1; n <= 150; n++ {
				for _, sig := range slices.AppendSeq(slices.Collect(maps.Keys(sets[level].kernels)), maps.Keys(sets[level].packed)) {
					kernel := Find(level, sig.op, sig.from, sig.to)
					for scalars := range Scalars(1)<<sig.op.Arity() - 1 {
						var args [3]pointer
						for k := range sig.op.Arity() {
							size := sig.from.Size()
							if k == 0 && sig.op.Arity() == 3 {
								size = 1
							}
							args[k] = against(k, size*[]int{n, 1}[scalars>>k&1])
						}
						check(sig, n, func() { kernel(against(3, n*sig.to.Size()), args[0], args[1], args[2], n, scalars) })
					}
				}
				line := func(k int) []float32 { return Slice[float32](against(k, 4*n), n) }
				check("a line", n, func() {
					l, x := LinesOf[float32](level), line(0)
					for _, fold := range []func([]float32) float32{l.Sum, l.Product, l.Max, l.Min} {
						fold(x)
					}
					l.Dot(x, line(1))
					l.Moments(x, 0)
					l.ColumnMoments(line(3), line(2), x, line(1), n)
					l.NormalizeColumns(line(3), x, line(1), line(2), line(2), n, n)
					l.ExpSum(line(3), x, 0)
					for _, weight := range [][]float32{nil, line(1)} {
						l.Normalize(line(3), x, weight, nil, 0, 0, 0)
						l.Normalize(line(3), x, weight, line(2), 0, 0, 0)
					}
				})
				if s := sets[level]; s.move != nil {
					check("a move or a fill", n, func() {
						s.move(against(3, 4*n), against(0, 4*n), n)
						s.thin(against(3, 8*n), against(0, 4*(4*n-1)), 4*n, 8*n, 2, n)
						s.fill(against(3, 4*n), 0, n)
					})
				}
				if rows := 17; n <= 40 {
					restore := isa.Force(level)
					check("a reversal or a transposition", n, func() {
						Copy(Packed(against(3, 4*n), n, 4), Grid{First: Packed(against(0, 4*n), n, 4).At(0, n-1), Col: -4}, 1, n, 4)
						Copy(Packed(against(3, 4*rows*n), n, 4), Packed(against(0, 4*rows*n), rows, 4).Transposed(), rows, n, 4)
					})
					restore()
				}
			}
		}
	}
}
