package lowering

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor/driver"
)

// A launch is one case: a primitive with its operands, of which inputs may be nil.
type launch struct {
	primitive driver.Primitive
	out, in   []*operand
	tolerance tolerance
	fault     error // What the launch must raise, if anything.
}

// A tolerance lets a float differ from the reference by units roundings of the
// arithmetic, relative to its magnitude plus scale, and by one rounding to a
// narrower output. The zero tolerance wants the same value and sign, or any NaN.
type tolerance struct {
	units float64
	scale float64 // The size of the terms that may cancel in a result.
	bits  bool    // Even a NaN must be the same.
}

var epsilons = map[driver.DType]float64{driver.F16: 0x1p-10, driver.BF16: 0x1p-7, driver.F32: 0x1p-23, driver.F64: 0x1p-52}

func (tol tolerance) accepts(d driver.DType, gotBits, wantBits []byte) bool {
	got, isFloat := decode(d, gotBits)
	want, _ := decode(d, wantBits)
	switch {
	case bytes.Equal(gotBits, wantBits):
		return true
	case !isFloat || tol.bits:
		return false
	case math.IsNaN(want):
		return math.IsNaN(got)
	case tol.units == 0 || math.IsInf(want, 0):
		return false
	}
	allowed := tol.units*epsilons[d.Compute()]*(math.Abs(want)+tol.scale) + leastNormal(d)
	if d != d.Compute() {
		allowed += epsilons[d] * max(math.Abs(want), 0x1p-14)
	}
	return math.Abs(got-want) <= allowed
}

// leastNormal bounds what a GPU may flush to zero.
func leastNormal(d driver.DType) float64 {
	if d == driver.F64 {
		return 0x1p-1022
	}
	return 0x1p-126
}

func (c launch) String() string {
	description := fmt.Sprintf("%s%+v", c.primitive.Kind(), c.primitive)
	if m, ok := c.primitive.(*driver.Map); ok {
		description = "Map\n" + m.Program.String()
	}
	return fmt.Sprintf("%s\nout: %v\nin:  %v", description, c.out, c.in)
}

// matchReference runs the cases that generate gives on every device.
func matchReference(t *testing.T, generate func(add func(launch))) {
	matchReferenceOn(t, targets(), generate)
}

func matchReferenceOn(t *testing.T, targets []target, generate func(add func(launch))) {
	var cases []launch
	seed = 0
	generate(func(c launch) { cases = append(cases, c) })
	expected := make([][][]byte, len(cases))
	for i, c := range cases {
		expected[i] = reference(t, c)
	}
	onEach(t, targets, func(t *testing.T, d device) {
		for i, c := range cases {
			// A real compiler takes up to a second for each kernel.
			if d.Info().Kind != driver.Emulated && !testenv.Full() && i%5 != 0 {
				continue
			}
			got, err := d.run(t, c)
			if errors.Is(err, errors.ErrUnsupported) && mayDecline(d.Info().Capabilities, c) {
				continue
			}
			if !errors.Is(err, c.fault) {
				t.Errorf("%v\ngave the error %v, want %v", c, err, c.fault)
				continue
			}
			for o, out := range c.out {
				if err := compare(out, got[o], expected[i][o], c.tolerance); err != nil {
					t.Errorf("%v\noutput %d: %v", c, o, err)
				}
			}
		}
	})
}

// mayDecline reports whether c has a 64-bit dtype that the device cannot compute
// with. Which of those cases it declines is pinned by the tests of [lower.Check].
func mayDecline(caps driver.Capabilities, c launch) bool {
	return slices.ContainsFunc(slices.Concat(c.out, c.in), func(o *operand) bool {
		return o != nil && o.dtype.Size() == 8 && (!caps.I64 || o.dtype == driver.F64 && !caps.F64)
	})
}

func reference(t *testing.T, c launch) [][]byte {
	stream, err := driver.Host().NewStream()
	must(t, err)
	results, err := device{driver.Host(), stream}.with(t, c, func(out, in []driver.Operand) error {
		return cpu.Reference(c.primitive, out, in)
	})
	if !errors.Is(err, c.fault) {
		t.Fatalf("%v\nthe reference gave the error %v, want %v", c, err, c.fault)
	}
	return results
}

func (d device) run(t *testing.T, c launch) ([][]byte, error) {
	return d.with(t, c, func(out, in []driver.Operand) error {
		if err := d.stream.Launch(t.Context(), c.primitive, out, in); err != nil {
			if declined := lower.Check(d.Info().Capabilities, c.primitive, out, in); declined == nil {
				t.Errorf("%v\nfailed with %v, though lower.Check accepts it", c, err)
			}
			return err
		}
		return d.stream.Sync(t.Context())
	})
}

// with puts c's operands on d, calls f, and returns the outputs' whole buffers with f's error.
func (d device) with(t *testing.T, c launch, f func(out, in []driver.Operand) error) (results [][]byte, err error) {
	buffers := map[*[]byte]driver.Buffer{}
	var operands []driver.Operand
	for _, o := range slices.Concat(c.out, c.in) {
		if o == nil {
			operands = append(operands, driver.Operand{})
			continue
		}
		if buffers[o.buffer] == nil {
			buffer, err := d.Alloc(len(*o.buffer))
			must(t, err)
			defer buffer.Free()
			must(t, d.stream.Upload(t.Context(), buffer, 0, *o.buffer))
			buffers[o.buffer] = buffer
		}
		operands = append(operands, driver.Operand{Buffer: buffers[o.buffer], DType: o.dtype, Layout: o.Layout})
	}
	err = f(operands[:len(c.out)], operands[len(c.out):])
	for _, o := range c.out {
		result := make([]byte, len(*o.buffer))
		must(t, d.stream.Download(t.Context(), result, buffers[o.buffer], 0))
		results = append(results, result)
	}
	return results, err
}

func compare(o *operand, got, want []byte, tol tolerance) error {
	i, size := 0, o.dtype.Size()
	for at := range o.Offsets() {
		g, w := got[at*size:][:size], want[at*size:][:size]
		if !tol.accepts(o.dtype, g, w) {
			x, _ := decode(o.dtype, g)
			y, _ := decode(o.dtype, w)
			return fmt.Errorf("element %d is %v (bytes % x), want %v (% x)", i, x, g, y, w)
		}
		copy(g, w)
		i++
	}
	if !bytes.Equal(got, want) {
		return errors.New("bytes outside its elements changed")
	}
	return nil
}

func operands(list ...*operand) []*operand { return list }
