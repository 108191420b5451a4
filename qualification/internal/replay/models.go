package replay

import (
	"math/rand/v2"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

const vocabulary, width, heads, positions = 32, 16, 2, 12

// A decoder is one transformer block with a cache of its own.
type decoder struct {
	Tokens       *nn.Embedding
	Norm         *nn.LayerNorm
	QKV, Out     *nn.Linear
	MLP          nn.Sequential
	keys, values *tensor.Tensor // [heads, positions, head size]
}

func newDecoder(s *ops.Scope, device tensor.Device) *decoder {
	g := new(ops.Generator)
	defer g.Release()
	d := &decoder{
		Tokens: nn.NewEmbedding(s, g, vocabulary, width), Norm: nn.NewLayerNorm(s, width),
		QKV: nn.NewLinear(s, g, width, 3*width), Out: nn.NewLinear(s, g, width, width),
		MLP:  nn.Sequential{nn.NewLayerNorm(s, width), nn.NewLinear(s, g, width, 2*width), nn.Gelu, nn.NewLinear(s, g, 2*width, width)},
		keys: s.Zeros(device, tensor.F32, heads, positions, width/heads), values: s.Zeros(device, tensor.F32, heads, positions, width/heads),
	}
	nn.To(s, d, device)
	nn.Freeze(s, d)
	return d
}

// step takes a token, its position and the new length in one tensor.
func (d *decoder) step(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
	fields := s.Split(in[0], 1, 0)
	x := d.Tokens.Forward(s, fields[0])
	qkv := s.Unbind(s.View(d.QKV.Forward(s, d.Norm.Forward(s, x)), 3, heads, 1, -1), 0)
	s.IndexCopyInPlace(d.keys, 1, fields[1], qkv[1])
	s.IndexCopyInPlace(d.values, 1, fields[1], qkv[2])
	attended := s.Attention(s.Unsqueeze(qkv[0], 0), s.Unsqueeze(d.keys, 0), s.Unsqueeze(d.values, 0), ops.AttentionOptions{Lengths: fields[2]})
	x = s.Add(x, d.Out.Forward(s, s.View(attended, 1, width)))
	x = s.Add(x, d.MLP.Forward(s, x))
	return []*tensor.Tensor{s.Linear(x, d.Tokens.Weight.Value(s), nil)}
}

// decodes follows a growing context with one skeleton. After the first, a
// step compiles nothing, allocates only its result, and is one submission.
func decodes(t *qualification.Trial) error {
	return t.Run(func(s *ops.Scope) error {
		eager, traced := newDecoder(s, tensor.CPU), newDecoder(s, t.Device)
		defer nn.Release(eager)
		defer nn.Release(traced)
		k := graph.Trace(s, traced.step, graph.Placeholder(s, t.Device, tensor.I32, 3))
		defer k.Release()
		s.Check(audit(k.Plan()))
		tokens := t.Rand()
		for position := range int32(positions) {
			fields := []int32{tokens.Int32N(vocabulary), position, position + 1}
			in := vector(s, t, fields...)
			s.Check(t.Device.Sync(t.Context))
			before := t.Device.Stats()
			logits := k.Run(s, in)[0]
			got, now := read(s, logits), t.Device.Stats()
			if logits.Release(); position > 0 {
				after := t.Device.Stats()
				s.Check(t.Require(now.Compiles == before.Compiles && after.InUse == before.InUse && (now.Submits <= before.Submits+1 || s.Exec().Profile != nil),
					"before position %d the device reads %+v, and afterwards %+v", position, before, after))
			}
			want := eager.step(s, s.Own(tensor.FromSlice(fields, 3)))[0]
			s.Check(t.Compare(s.Own(tensor.FromSlice(got, 1, vocabulary)), want, t.Tolerance))
		}
		return nil
	}, ops.Strict())
}

// A learner is a small classifier with dropout and a batch norm, and all that trains it.
type learner struct {
	generator *ops.Generator
	model     nn.Sequential
	optimizer *optim.Optimizer
}

func newLearner(s *ops.Scope, device tensor.Device) learner {
	g := ops.NewGenerator(1)
	l := learner{generator: g, model: nn.Sequential{
		nn.NewLinear(s, g, width, 2*width, nn.NoBias()), nn.NewBatchNorm(s, 2*width), nn.Gelu, nn.NewDropout(g, 0.25), nn.NewLinear(s, g, 2*width, 4),
	}}
	nn.To(s, l.model, device)
	l.optimizer = optim.New(s, l.model, optim.AdamW{Rate: 0.01, WeightDecay: 0.1}, optim.Options{Schedule: optim.Cosine(8, 0.1)})
	return l
}

func (l learner) release() {
	l.generator.Release()
	nn.Release(l.model)
	l.optimizer.Release()
}

func (l learner) step(s *ops.Scope, batch ...*tensor.Tensor) []*tensor.Tensor {
	loss := s.CrossEntropy(l.model.Forward(s, batch[0]), batch[1], ops.CrossEntropyOptions{})
	s.Backward(loss)
	l.optimizer.ClipNorm(s, 0.5)
	l.optimizer.Step(s)
	return []*tensor.Tensor{s.Detach(loss)}
}

// trains replays whole steps, from the forward pass to the optimizer, and must come to the eager losses and weights.
func trains(t *qualification.Trial) error {
	return t.Run(func(s *ops.Scope) error {
		eager, traced := newLearner(s, tensor.CPU), newLearner(s, t.Device)
		defer eager.release()
		defer traced.release()
		k := graph.NewDynamicSkeleton(traced.step, 1)
		defer k.Release()
		values := t.Rand()
		for range 6 {
			x, y := batch(s, values)
			s.Check(t.Compare(k.Run(s, s.To(x, t.Device), s.To(y, t.Device))[0], eager.step(s, x, y)[0], t.Tolerance))
		}
		want := nn.StateDict(s, eager.model)
		for name, got := range nn.StateDict(s, traced.model) {
			s.Check(t.Compare(got, want[name], t.Tolerance))
		}
		return audit(k.Plans()[0])
	}, ops.Strict())
}

func batch(s *ops.Scope, r *rand.Rand) (x, y *tensor.Tensor) {
	const rows = 8
	values, classes := make([]float32, rows*width), make([]int32, rows)
	for i := range values {
		values[i], classes[i%rows] = float32(r.NormFloat64()), r.Int32N(4)
	}
	return s.Own(tensor.FromSlice(values, rows, width)), s.Own(tensor.FromSlice(classes, rows))
}
