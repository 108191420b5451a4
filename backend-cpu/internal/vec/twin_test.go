package vec

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// elements returns n of dtype d: any bits, and small numbers, which tie, saturate and serve as counts.
func elements(random *rand.Rand, d driver.DType, n int) []byte {
	data := Slice[byte](Pointer(make([]uint64, n)), n*d.Size())
	for i := range n {
		element := data[i*d.Size():][:d.Size()]
		switch small := random.IntN(70); {
		case d == driver.Bool:
			element[0] = byte(small & 1)
		case d == driver.F64:
			Slice[float64](Pointer(element), 1)[0] = 0.1 + float64(small)
		case d == driver.F32:
			Slice[float32](Pointer(element), 1)[0] = []float32{specials[small%len(specials)], float32(math.Ldexp(float64(small-35), random.IntN(34)-2))}[random.IntN(2)]
		case random.IntN(2) == 0:
			element[0] = byte(small)
		default:
			for k := range element {
				element[k] = byte(random.Uint32())
			}
		}
	}
	return data
}

func TestExactKernelsGiveTheBitsOfTheirPortableTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, level := range isa.Supported() {
		for _, sig := range slices.AppendSeq(slices.Collect(maps.Keys(sets[level].kernels)), maps.Keys(sets[level].packed)) {
			halves := sig.from.Compute() != sig.from || sig.to.Compute() != sig.to
			zerosTie := sig.from == driver.F32 && (sig.op == driver.OpMax || sig.op == driver.OpMin)
			if IsFunction(sig.op) || sig.op == driver.OpPow || sig.op == driver.OpAtan2 || halves || zerosTie {
				continue
			}
			for _, n := range []int{1, 3, 18, 67, 403} {
				for scalars := range Scalars(1)<<sig.op.Arity() - 1 {
					x, y, z := elements(random, sig.from, n), elements(random, sig.from, n), elements(random, sig.from, n)
					if sig.op == driver.OpWhere {
						x = elements(random, driver.Bool, n)
					}
					run := func(level isa.Level) []byte {
						dst := elements(random, sig.to, n)
						Find(level, sig.op, sig.from, sig.to)(Pointer(dst), Pointer(x), Pointer(y), Pointer(z), n, scalars)
						for i := 0; sig.to == driver.F32 && i < n; i++ {
							if v := &Slice[float32](Pointer(dst), n)[i]; math.IsNaN(float64(*v)) {
								*v = float32(math.NaN())
							}
						}
						return dst
					}
					if got, want := run(level), run(isa.Portable); !bytes.Equal(got, want) {
						t.Fatalf("%v: %v from %v to %v of %d with scalars %b:\n got %x\nwant %x", level, sig.op, sig.from, sig.to, n, scalars, got, want)
					}
				}
			}
		}
	}
}

func TestCopyMovesAndFillsLongRows(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, level := range isa.Supported() {
		restore := isa.Force(level)
		for _, d := range []driver.DType{driver.U8, driver.U16, driver.U32, driver.U64} {
			for _, n := range []int{12, 2052, 2053} {
				src, dst, size := elements(random, d, n), elements(random, d, n), d.Size()
				if Copy(Packed(Pointer(dst), n, size), Packed(Pointer(src), n, size), 1, n, size); !bytes.Equal(dst, src) {
					t.Errorf("%v: a copy of %d of %v differs", level, n, d)
				}
				if Copy(Packed(Pointer(dst), n, size), Grid{First: Pointer(src)}, 1, n, size); !bytes.Equal(dst, bytes.Repeat(src[:size], n)) {
					t.Errorf("%v: a fill of %d of %v differs", level, n, d)
				}
			}
		}
		restore()
	}
}

func TestCountersRoundEachPositionOnce(t *testing.T) {
	got := make([]float32, MaxCount)
	for _, level := range isa.Supported() {
		for _, first := range []int{0, 1<<24 + 1, 1<<31 - 500, 1 << 40} {
			NewCounter(level, driver.F32)(Pointer(got), first, len(got))
			for i, v := range got {
				if v != float32(first+i) {
					t.Fatalf("%v: position %d is %v", level, first+i, v)
				}
			}
		}
	}
}
