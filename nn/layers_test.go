package nn

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// composite has buffers, nested names and a tied weight.
func composite(s *ops.Scope, g *ops.Generator) Sequential {
	first := NewLinear(s, g, 4, 4)
	return Sequential{
		NewConv(s, g, 2, 3, []int{2}, ops.ConvOptions{}), NewBatchNorm(s, 3), Relu, first,
		NewTransformerBlock(s, g, 4, 2, TransformerOptions{Inner: 6}), &Linear{Weight: first.Weight},
	}
}

type crossAttention struct{ *MultiheadAttention }

func (a crossAttention) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return a.Attend(s, s.Narrow(x, 1, 0, 2), s.Narrow(x, 1, 2, 3), s.Narrow(x, 1, 1, 3), ops.AttentionOptions{})
}

type paddedBlock struct{ *TransformerBlock }

func (b paddedBlock) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	return b.ForwardMasked(s, x, s.Own(tensor.FromSlice([]bool{true, true, false, true, true, true}, 2, 1, 1, 3)))
}

// everyLayer returns the layers of testdata/goldens.py.
func everyLayer(s *ops.Scope) map[string]Layer {
	g := ops.NewGenerator(1)
	return map[string]Layer{
		"linear":          NewLinear(s, g, 3, 2),
		"embedding":       NewEmbedding(s, g, 5, 3),
		"conv1d":          NewConv(s, g, 2, 3, []int{2}, ops.ConvOptions{Dilation: []int{2}}, NoBias()),
		"conv2d":          NewConv(s, g, 4, 2, []int{3, 2}, ops.ConvOptions{Stride: []int{2}, Padding: []int{1}, Groups: 2}),
		"conv3d":          NewConv(s, g, 1, 2, []int{2, 2, 2}, ops.ConvOptions{}),
		"conv-transpose":  NewConvTranspose(s, g, 2, 4, []int{2, 2}, ops.ConvTransposeOptions{Stride: []int{2}, Groups: 2}),
		"pools":           Sequential{MaxPool{Size: []int{2, 2}}, AvgPool{Size: []int{1, 2}}, AdaptiveAvgPool{Size: []int{2, 1}}},
		"layer-norm":      NewLayerNorm(s, 4),
		"rms-norm":        NewRMSNorm(s, 4),
		"group-norm":      NewGroupNorm(s, 2, 4),
		"batch-norm":      NewBatchNorm(s, 2),
		"self-attention":  NewMultiheadAttention(s, g, 4, 2),
		"cross-attention": crossAttention{NewMultiheadAttention(s, g, 4, 2)},
		"causal-block":    NewTransformerBlock(s, g, 4, 2, TransformerOptions{Inner: 6, Causal: true}),
		"padded-block":    paddedBlock{NewTransformerBlock(s, g, 4, 2, TransformerOptions{Inner: 6, Activation: Relu}, NoBias())},
		"composite":       composite(s, g),
	}
}

func TestEveryLayerHasPyTorchsNamesResultsAndGradients(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		all := nntest.Read(s, "testdata/layers.safetensors")
		for name, layer := range everyLayer(s) {
			t.Run(name, func(t *testing.T) {
				nntest.Run(t, func(s *ops.Scope) {
					want := nntest.Under(all, name+"/")
					LoadStateDict(s, layer, nntest.Under(want, "state/"))
					got, x := nntest.Tensors{"x": want["x"], "seed": want["seed"]}, want["x"]
					for name, value := range nntest.Snapshot(s, StateDict(s, layer)) {
						got["state/"+name] = value
					}
					if x.DType().IsFloat() {
						x = s.Leaf(x)
					}
					got["y"] = layer.Forward(s, x)
					s.BackwardWith(got["y"], ops.BackwardOptions{Seed: want["seed"]})
					if ops.RequiresGrad(x) {
						got["grad/x"] = s.Grad(x)
					}
					for name, p := range Parameters(s, layer) {
						got["grad/"+name] = p.Grad(s)
					}
					Eval(s, layer)
					got["evaluated"] = layer.Forward(s, x)
					for name, buffer := range Buffers(s, layer) {
						got["buffer/"+name] = buffer
					}
					for name, value := range got {
						if strings.HasSuffix(name, "num_batches_tracked") {
							got[name] = s.Cast(value, tensor.I64)
						}
					}
					nntest.Agree(t, got, want, 2e-5)
				})
			})
		}
	})
}

func TestEveryLayerComputesInBF16OverF32Masters(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		all := nntest.Read(s, "testdata/layers.safetensors")
		for name, layer := range everyLayer(s) {
			want := nntest.Under(all, name+"/")
			LoadStateDict(s, layer, nntest.Under(want, "state/"))
			ComputeIn(s, layer, tensor.BF16)
			x := want["x"]
			if x.DType().IsFloat() {
				x = s.Cast(s.Leaf(x), tensor.BF16)
			}
			s.NoGrad(func() { layer.Forward(s, x) }) // The copies that this makes must pass gradients later.
			y := layer.Forward(s, x)
			s.Backward(s.Sum(y, ops.AllDims))
			for inner, p := range Parameters(s, layer) {
				if y.DType() != tensor.BF16 || p.Data(s).DType() != tensor.F32 || p.Grad(s).DType() != tensor.F32 {
					t.Errorf("%s gives %v, and its %s is %v with a gradient in %v", name, y.DType(), inner, p.Data(s).DType(), p.Grad(s).DType())
				}
			}
			// Some 20 roundings of 2⁻⁸ each, at most.
			nntest.Agree(t, nntest.Tensors{name: s.Cast(y, tensor.F32)}, nntest.Tensors{name: want["y"]}, 0.08)
		}
	})
}

func TestDropoutDrawsAfreshInTrainingAndNotAtAllInEvaluation(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		model, x := Sequential{NewDropout(ops.NewGenerator(1), 0.5)}, s.Ones(tensor.CPU, tensor.F32, 256)
		first, second := nntest.Floats(s, model.Forward(s, x)), nntest.Floats(s, model.Forward(s, x))
		if values := slices.Compact(slices.Sorted(slices.Values(first))); !slices.Equal(values, []float32{0, 2}) || slices.Equal(first, second) {
			t.Errorf("two masks are %v and %v", first, second)
		}
		if Eval(s, model); model.Forward(s, x) != x {
			t.Error("it drops in evaluation")
		}
		if Train(s, model); model.Forward(s, x) == x {
			t.Error("it does not drop after Train")
		}
	})
}

func TestInitialisationsHaveTheirStatedSpread(t *testing.T) {
	const out, in, taps = 200, 50, 4
	nntest.Run(t, func(s *ops.Scope) {
		g := ops.NewGenerator(1)
		fill := func(f func(*ops.Scope, *ops.Generator, *tensor.Tensor, float64)) *tensor.Tensor {
			w := s.Empty(tensor.CPU, tensor.F32, out, in, taps)
			f(s, g, w, 2)
			return w
		}
		xavier, kaiming := 2*math.Sqrt(2.0/((in+out)*taps)), 2/math.Sqrt(in*taps)
		cases := map[string]struct {
			weight  *tensor.Tensor
			std     float64
			uniform bool
		}{
			"XavierUniform": {fill(XavierUniform), xavier, true}, "XavierNormal": {fill(XavierNormal), xavier, false},
			"KaimingUniform": {fill(KaimingUniform), kaiming, true}, "KaimingNormal": {fill(KaimingNormal), kaiming, false},
			"Linear":    {NewLinear(s, g, 100, 400).Weight.Data(s), 0.1 / math.Sqrt(3), true},
			"Conv":      {NewConv(s, g, 25, 400, []int{2, 2}, ops.ConvOptions{}).Weight.Data(s), 0.1 / math.Sqrt(3), true},
			"Embedding": {NewEmbedding(s, g, 200, 200).Weight.Data(s), 1, false},
			"Attention": {NewMultiheadAttention(s, g, 128, 1).InProjWeight.Data(s), 1.0 / 16, true},
		}
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			c := cases[name]
			std := float64(nntest.Floats(s, s.Std(c.weight, ops.AllDims, 0))[0])
			most := float64(nntest.Floats(s, s.Max(s.Abs(c.weight), ops.AllDims))[0])
			if math.Abs(std/c.std-1) > 0.02 || most < 1.74*c.std != c.uniform {
				t.Errorf("%s: the deviation is %g and the extreme %g; want %g, uniform: %v", name, std, most, c.std, c.uniform)
			}
		}
	})
}

func TestWrongLayersSayWhatIsWrong(t *testing.T) {
	g := ops.NewGenerator(1)
	x := func(s *ops.Scope) *tensor.Tensor { return s.Ones(tensor.CPU, tensor.F32, 2, 4) }
	for want, f := range map[string]func(*ops.Scope){
		"nn.NewLinear: shape: the sizes are [0 2]": func(s *ops.Scope) { NewLinear(s, g, 0, 2) },
		"the window has 0 sizes":                   func(s *ops.Scope) { NewConv(s, g, 1, 1, nil, ops.ConvOptions{}) },
		"do not make 2 equal groups":               func(s *ops.Scope) { NewConv(s, g, 3, 4, []int{1}, ops.ConvOptions{Groups: 2}) },
		"does not make 3 equal heads":              func(s *ops.Scope) { NewTransformerBlock(s, g, 4, 3, TransformerOptions{}) },
		"an input is [2 4], for a width of 4":      func(s *ops.Scope) { NewMultiheadAttention(s, g, 4, 2).Forward(s, x(s)) },
		"the weight is [4]":                        func(s *ops.Scope) { XavierNormal(s, g, s.Select(x(s), 0, 0), 1) },
	} {
		nntest.Fails(t, tensor.ErrShape, f, want)
	}
	for _, layer := range []Layer{
		(*Linear)(nil), (*Embedding)(nil), (*Conv)(nil), (*ConvTranspose)(nil), (*LayerNorm)(nil), (*RMSNorm)(nil), (*GroupNorm)(nil), (*BatchNorm)(nil),
		(*MultiheadAttention)(nil), (*TransformerBlock)(nil), Func(nil), Sequential{nil},
		new(Linear), new(Embedding), new(Conv), new(ConvTranspose), new(MultiheadAttention), new(TransformerBlock), &Dropout{P: 0.5},
	} {
		nntest.Fails(t, tensor.ErrValue, func(s *ops.Scope) { layer.Forward(s, x(s)) }, "is nil")
	}
}

func TestNoBiasLeavesANormOnlyItsWeight(t *testing.T) {
	nntest.Run(t, func(s *ops.Scope) {
		for _, norm := range []Layer{NewLayerNorm(s, 2, NoBias()), NewRMSNorm(s, 2, NoBias()), NewGroupNorm(s, 1, 2, NoBias()), NewBatchNorm(s, 2, NoBias())} {
			defer Release(norm)
			norm.Forward(s, s.Ones(tensor.CPU, tensor.F32, 2, 2))
			if names := slices.Sorted(maps.Keys(maps.Collect(Parameters(s, norm)))); !slices.Equal(names, []string{"weight"}) {
				t.Errorf("%T has the parameters %v", norm, names)
			}
		}
	})
}
