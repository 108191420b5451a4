package parity

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// A gradientCheck differentiates a check's result for a fixed seed.
type gradientCheck struct{ check }

func (c gradientCheck) name() string {
	return fmt.Sprintf("%s/gradient/%v/%v/%s", c.Name, c.dtype, c.sample, c.layout.name)
}

// gradientChecks covers a row with its first sample in F32, and a Primitive with two. Crossed, those
// are tried in every dtype, as are a Primitive's others. At full depth F32 has every sample.
func (o *op) gradientChecks(depth qualification.Depth) (checks []gradientCheck) {
	if !o.Gradient {
		return nil
	}
	turn := int(seed(o.Name) % 1000)
	for _, d := range each(o.DTypes & ops.Floats) {
		for i, s := range o.gradientSamples(d) {
			first, crossed := i == 0 || i == 1 && o.Primitive, depth != qualification.Covering
			if first && (d == tensor.F32 || crossed) || crossed && o.Primitive && (s.Weight != large || d == tensor.F32) || d == tensor.F32 && depth == qualification.Full {
				checks = append(checks, gradientCheck{check{o, d, s, layouts[(turn+i+int(d))%len(layouts)]}})
			}
		}
	}
	return checks
}

// gradientSamples returns the samples that are accepted and have a float result. Their values are finite.
func (o *op) gradientSamples(d tensor.DType) (samples []sample) {
	const most = 1 << 15 // Elements; how work is split is the forward cases' concern.
	for _, s := range o.Samples(d) {
		to, casts := s.Args["to"].(tensor.DType)
		if s.Err != nil || s.size() > most && s.Weight == large && !o.Primitive || casts && !to.IsFloat() {
			continue
		}
		s.Inputs = slices.Clone(s.Inputs)
		for i, input := range s.Inputs {
			// Which of an expanded leaf's elements a view by strides has taken is not defined.
			s.Inputs[i].Distinct = input.Distinct || o.Name == "tensormath.Matrix"
			if isMask := o.Name == "Attention" && i == 3; input.Fill != nil && s.Note != "" && !isMask {
				s.Inputs[i].Fill = tamed(input.Fill)
			}
		}
		samples = append(samples, s)
	}
	return samples
}

func (s sample) size() (n int) {
	for _, i := range s.Inputs {
		n += elements(i.Shape)
	}
	return n
}

// tamed is f with kinks of the activations in place of the floats that are extreme or not finite.
func tamed(f fill) fill {
	kinks := [...]float64{3, 6, -6, 0.25, -2, 4, -0.75}
	return func(r *rand.Rand, d tensor.DType, i int) uint64 {
		if !isFloat(d) {
			return f(r, d, i)
		}
		x := math.Float64frombits(f(r, tensor.F64, i))
		if size := math.Abs(x); !(size < 1e4) || size < 1e-20 && size > 0 {
			x = kinks[i%len(kinks)]
		}
		return encode(d, x)
	}
}

// seeds are exact in every dtype, and never 0.
func seeds(_ *rand.Rand, d tensor.DType, i int) uint64 {
	return encode(d, (float64((i*37+11)%29)-14.5)/16)
}

// differentiated lists the inputs that are given a gradient.
func (c gradientCheck) differentiated() (list []int) {
	for n, i := range c.sample.Inputs {
		if i.Fill != nil && cmp.Or(i.DType, c.dtype).IsFloat() && !slices.Contains(c.Constants, n) {
			list = append(list, n)
		}
	}
	return list
}

// callOnLeaves is Call for inputs that must not be written.
func (c gradientCheck) callOnLeaves(s *ops.Scope, x operands) *tensor.Tensor {
	for i, t := range x.in {
		if t != nil && (i == 0 && c.Effect != nil && c.Effect(x) == inPlace || slices.Contains(c.Constants, i)) {
			x.in[i] = s.Copy(t)
		}
	}
	return c.Call(s, x)
}

// gradients returns one for each differentiated input. The backward pass is strict if the device can be.
func (c gradientCheck) gradients(s *ops.Scope, x operands, l layout, strict bool) []*tensor.Tensor {
	var leaves []*tensor.Tensor
	for _, i := range c.differentiated() {
		x.in[i] = s.Leaf(x.in[i])
		leaves = append(leaves, x.in[i])
	}
	y, r := c.callOnLeaves(s, x), rand.New(rand.NewPCG(seed(c.name()), 0))
	_, seed := l.forInput(r).place(input{Shape: y.Shape(), Fill: seeds, Distinct: true}, y.DType(), r).upload(s, y.Device())
	s.Exec().Strict = strict
	gradients := s.GradientsWith(y, leaves, ops.BackwardOptions{Seed: seed, AllowUnused: true})
	for i, g := range gradients {
		if g == nil {
			gradients[i] = s.ZerosLike(leaves[i])
		}
	}
	return gradients
}

func (c gradientCheck) referenceGradients(s *ops.Scope, placed []*placement) []*tensor.Tensor {
	return c.gradients(s, c.packed(s, placed), contiguous, false)
}

func (c gradientCheck) run(t *qualification.Trial) error {
	placed, native := c.placeFor(t.Seed), true
	// Even the gradient of a move is a sum.
	if need := cmp.Or(arithmetic(c.dtype, nil), c.need()); need.absentFrom(t.Capabilities) {
		const steps = 1 << 10 // More than any gradient has.
		t.AllowFallbacks(steps, string(need))
		native = false
	}
	err := ops.Run(t.Context, func(s *ops.Scope) error {
		g := c.stage(s, t.Device, placed)
		if c.Effect != nil && c.Effect(g.operands)&repacks != 0 {
			t.ExpectCopies(1)
		}
		var got []*tensor.Tensor
		s.Check(t.Run(func(tested *ops.Scope) error {
			for _, gradient := range c.gradients(tested, g.operands, c.layout, native) {
				got = append(got, s.Own(gradient.Share()))
			}
			return nil
		}))
		s.Check(c.compareAll(s, t, got, c.referenceGradients(s, placed)))
		return g.intact(false)
	}, ops.Reference())
	if err != nil {
		return fmt.Errorf("%w; the inputs are %q", err, placed)
	}
	return nil
}

// compareAll allows each gradient an error in proportion to its largest element,
// since it is a sum of such terms. It takes twice as many steps as the result, each
// of which may round to F16 or BF16.
func (c gradientCheck) compareAll(s *ops.Scope, t *qualification.Trial, got, want []*tensor.Tensor) error {
	for i, input := range c.differentiated() {
		values, err := tensor.ToSlice[float64](s.Cast(want[i], tensor.F64))
		s.Check(err)
		scale := max(1, c.Tolerance.scale)
		for _, x := range values {
			if !math.IsInf(x, 0) && math.Abs(x) > scale {
				scale = math.Abs(x)
			}
		}
		share := 2 * max(c.Tolerance.ulps, accumulated.ulps) * 0x1p-23
		switch d := want[i].DType(); {
		case d == tensor.BF16 || c.dtype == tensor.BF16:
			share += 0x1p-7
		case d == tensor.F16 || c.dtype == tensor.F16:
			share += 0x1p-10
		case d == tensor.F64:
			share *= 0x1p-18 // Beside a pole, as of Atanh, PyTorch's 1 - x² loses eleven bits.
		}
		if c.sample.Note != "" { // At a pole or outside the domain there is no derivative, and it is enough that both say so.
			got[i], want[i] = undefinedAsNaN(s, got[i]), undefinedAsNaN(s, want[i])
		}
		if err := t.Compare(got[i], want[i], tensortest.Tolerance{Abs: share * scale, Rel: share, EqualNaN: true}); err != nil {
			return fmt.Errorf("the gradient of input %d: %w", input, err)
		}
	}
	return nil
}

func undefinedAsNaN(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return s.NanToNum(s.To(x, tensor.CPU), ops.NanToNumOptions{NaN: nan, PosInf: nan, NegInf: nan})
}
