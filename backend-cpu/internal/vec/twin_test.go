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

// agrees reports whether two results of sig are the same: to the bit, but for
// the encoding of a NaN, the sign of a tie between zeros, and a function's error.
func (sig signature) agrees(got, want []byte) bool {
	if bytes.Equal(got, want) {
		return true
	}
	if !sig.to.IsFloat() || sig.to == driver.F64 {
		return false
	}
	bound, n := 0.0, len(got)/sig.to.Size()
	if IsFunction(sig.op) || sig.op == driver.OpPow || sig.op == driver.OpAtan2 {
		bound = 5
	}
	x, y, widen := make([]float32, n), make([]float32, n), portableKernel(driver.OpCast, sig.to, driver.F32)
	widen(Pointer(x), Pointer(got), nil, nil, n, 0)
	widen(Pointer(y), Pointer(want), nil, nil, n, 0)
	for i := range x {
		tie := x[i] == y[i] && (sig.op == driver.OpMax || sig.op == driver.OpMin)
		if !tie && ulps(x[i], float64(y[i])) > bound {
			return false
		}
	}
	return true
}

func TestEachSetAgreesWithThePortableKernels(t *testing.T) {
	for _, level := range isa.Supported() {
		for _, sig := range slices.AppendSeq(slices.Collect(maps.Keys(sets[level].kernels)), maps.Keys(sets[level].packed)) {
			// A seed of its own makes a failure repeat, whatever the order of the map.
			random := rand.New(rand.NewPCG(uint64(sig.op), uint64(sig.from)<<8|uint64(sig.to)))
			for _, n := range []int{1, 15, 18, 67, 211} {
				x, y, z := elements(random, sig.from, n), elements(random, sig.from, n), elements(random, sig.from, n)
				if sig.op == driver.OpWhere {
					x = elements(random, driver.Bool, n)
				}
				for scalars := range Scalars(1)<<sig.op.Arity() - 1 {
					run := func(level isa.Level) []byte {
						dst := Slice[byte](Pointer(make([]uint64, n)), n*sig.to.Size())
						Find(level, sig.op, sig.from, sig.to)(Pointer(dst), Pointer(x), Pointer(y), Pointer(z), n, scalars)
						return dst
					}
					if got, want := run(level), run(isa.Portable); !sig.agrees(got, want) {
						t.Errorf("%v: %v from %v to %v of %d with scalars %b:\n got %x\nwant %x", level, sig.op, sig.from, sig.to, n, scalars, got, want)
					}
				}
			}
		}
	}
}

func TestEachSetAgreesOnLongCopiesAndFills(t *testing.T) {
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

func TestEachSetCopiesEveryOtherElement(t *testing.T) {
	src := count(make([]float32, 300), 0)
	for _, level := range isa.Supported() {
		restore := isa.Force(level)
		for n := 1; n <= 50; n++ {
			got, want := make([]float32, 3*(n+1)), make([]float32, 3*(n+1))
			for i := range 3 * n {
				want[i/n*(n+1)+i%n] = float32(i/n*100 + i%n*2)
			}
			if Copy(Packed(Pointer(got), n+1, 4), Grid{Pointer(src), 400, 8}, 3, n, 4); !slices.Equal(got, want) {
				t.Errorf("%v: got %v, want %v", level, got, want)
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
