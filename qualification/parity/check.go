package parity

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// A check is one sample of a row, in one dtype and layout.
type check struct {
	*op
	dtype  tensor.DType
	sample sample
	layout layout
}

func (c check) name() string {
	return fmt.Sprintf("%s/%v/%v/%s", c.Name, c.dtype, c.sample, c.layout.name)
}

func seed(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

// place draws the inputs. One that is left out is nil.
func (c check) place() []*placement { return c.placeFor(0) }

// placeFor is place under a workload's seed.
func (c check) placeFor(workloadSeed uint64) []*placement {
	r := rand.New(rand.NewPCG(seed(c.name()), workloadSeed))
	placed := make([]*placement, len(c.sample.Inputs))
	for n, i := range c.sample.Inputs {
		if i.Fill == nil {
			continue
		}
		// A sample that is refused or has a note is about its very values, which broadcasting would replace.
		i.Distinct = i.Distinct || c.sample.Err != nil || c.sample.Note != ""
		l := c.layout.forInput(r)
		if l.repeat != nil && !i.Distinct && c.accumulatesAlong(i) {
			i.Fill = powersOfTwo(i.Fill)
		}
		placed[n] = l.place(i, cmp.Or(i.DType, c.dtype), r)
	}
	return placed
}

// accumulatesAlong reports whether many of an input's elements may be folded into
// one result. A tolerance for that assumes roundings that fall at random. Those of
// one repeated term all fall the same way, so such a term must not round at all.
func (c check) accumulatesAlong(i input) bool {
	const many = 128
	return c.Tolerance.ulps >= accumulated.ulps && slices.ContainsFunc(i.Shape, func(size int) bool { return size > many })
}

// A staging is a check's inputs on a device.
type staging struct {
	operands
	placed []*placement
	memory []*tensor.Tensor
}

func (c check) stage(s *ops.Scope, device tensor.Device, placed []*placement) *staging {
	g := &staging{operands: operands{args: c.sample.Args, device: device, dtype: c.dtype}, placed: placed, memory: make([]*tensor.Tensor, len(placed))}
	for i, p := range placed {
		if p != nil {
			g.memory[i], g.in[i] = p.upload(s, device)
		}
	}
	return g
}

func (c check) run(t *qualification.Trial) error { return c.runOn(t, c.placeFor(t.Seed)) }

func (c check) runOn(t *qualification.Trial, placed []*placement) error {
	// This scope is not the one under test. Its operations run the reference.
	err := ops.Run(t.Context, func(s *ops.Scope) error {
		g := c.stage(s, t.Device, placed)
		e := fresh
		if c.Effect != nil {
			e = c.Effect(g.operands)
		}
		// The device goes first, so that no recycled buffer holds the right answer.
		got, err := c.call(t, g.operands)
		defer got.Release()
		if c.sample.Err != nil {
			s.Check(t.Refused(cmp.Or(err, t.Device.Sync(t.Context)), c.sample.Err))
			return g.intact(e == inPlace)
		}
		s.Check(err)
		if e&repacks != 0 {
			t.ExpectCopies(1)
		}
		s.Check(c.compare(t, got, c.reference(s, placed)))
		s.Check(g.relates(got, e&^repacks))
		return g.intact(e == inPlace)
	}, ops.Reference())
	if err != nil {
		return fmt.Errorf("%w; the inputs are %q", err, placed)
	}
	return nil
}

func (c check) need() capability {
	if c.Needs == nil {
		return arithmetic(c.dtype, c.sample.Args)
	}
	return c.Needs(c.dtype, c.sample.Args)
}

// call runs the operation under test. The caller releases the result.
func (c check) call(t *qualification.Trial, x operands) (y *tensor.Tensor, err error) {
	if need := c.need(); need.absentFrom(t.Capabilities) {
		const steps = 64 // More than any composition has.
		t.AllowFallbacks(steps, string(need))
	}
	err = t.Run(func(s *ops.Scope) error {
		y = s.Keep(c.Call(s, x))
		return nil
	})
	return y, err
}

// reference returns the result for contiguous inputs on the CPU, in a scope that runs the reference.
func (c check) reference(s *ops.Scope, placed []*placement) *tensor.Tensor {
	return c.Call(s, c.packed(s, placed))
}

func (c check) packed(s *ops.Scope, placed []*placement) operands {
	x := operands{args: c.sample.Args, device: tensor.CPU, dtype: c.dtype}
	for i, p := range placed {
		if p != nil {
			x.in[i] = p.packed(s)
		}
	}
	return x
}

func (c check) compare(t *qualification.Trial, got, want *tensor.Tensor) error {
	if err := t.Compare(got, want, c.Tolerance.of(want.DType())); err != nil || c.Tolerance.anyZero {
		return err
	}
	return sameZeros(got, want)
}

// sameZeros returns an error if an element is 0 in one tensor and -0 in the other.
func sameZeros(got, want *tensor.Tensor) error {
	if !isFloat(want.DType()) {
		return nil
	}
	g, err := got.Bytes()
	if err != nil {
		return err
	}
	w, err := want.Bytes()
	if err != nil {
		return err
	}
	size := want.DType().Size()
	isZero := func(element []byte) bool {
		return element[size-1]&0x7f == 0 && slices.Max(append(element[:size-1:size-1], 0)) == 0
	}
	for at := 0; at < len(w); at += size {
		if top := at + size - 1; g[top] != w[top] && isZero(g[at:]) && isZero(w[at:]) {
			names := [2]string{"0", "-0"}
			return fmt.Errorf("element %d in row-major order: got %s, want %s", at/size, names[g[top]>>7], names[w[top]>>7])
		}
	}
	return nil
}

// relates checks a result's device, strides, storage and identity, and every version.
func (g *staging) relates(y *tensor.Tensor, e effect) error {
	first := g.in[0]
	if y.Device() != g.device {
		return fmt.Errorf("the result is on %v", y.Device())
	}
	if e == fresh && !y.IsContiguous() {
		return fmt.Errorf("the result, %v with strides %v, is not contiguous", y.Shape(), y.Strides())
	}
	if e&(inPlace|shared) != 0 && (!slices.Equal(y.Strides(), first.Strides()) || y.Offset() != first.Offset()) {
		return fmt.Errorf("the result has strides %v at offset %d, unlike its input", y.Strides(), y.Offset())
	}
	var writes uint64
	if e == inPlace {
		writes = 1
	}
	if y.Version() != writes {
		return fmt.Errorf("the result has version %d, want %d", y.Version(), writes)
	}
	for i, x := range g.in {
		sameStorage, sameID := i == 0 && e&(inPlace|shared|view) != 0, i == 0 && e&(inPlace|shared) != 0
		switch {
		case x == nil:
		case y.SharesStorage(x) != sameStorage:
			return fmt.Errorf("the result shares storage with input %d: got %t, want %t", i, !sameStorage, sameStorage)
		case (y.ID() == x.ID()) != sameID:
			return fmt.Errorf("the result has the ID of input %d: got %t, want %t", i, !sameID, sameID)
		case !sameStorage && x.Version() != 0:
			return fmt.Errorf("input %d was only read, but has version %d", i, x.Version())
		}
	}
	return nil
}

// intact checks that no input or guard value changed, but for the first input's elements if written.
func (g *staging) intact(written bool) error {
	for i, p := range g.placed {
		if p == nil {
			continue
		}
		if err := p.intact(g.memory[i], written && i == 0); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
	}
	return nil
}
