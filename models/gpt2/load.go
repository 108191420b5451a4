package gpt2

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

const headName = "lm_head.weight"

// A Source returns a new handle to the weight with a given name in transformers'
// GPT2Model, such as "h.0.attn.c_attn.weight", which should have the given shape.
type Source func(name string, shape []int) (*tensor.Tensor, error)

// Load builds a model on a device from a checkpoint saved by transformers.
func Load(ctx context.Context, config Config, device tensor.Device, checkpoint *safetensors.File) (*Model, error) {
	if checkpoint == nil {
		return New(ctx, config, device, nil)
	}
	prefix := "transformer." // As GPT2LMHeadModel saves them; GPT2Model has none.
	has := func(name string) bool {
		_, ok := checkpoint.Spec(name)
		return ok
	}
	if !has(prefix + "wpe.weight") {
		prefix = ""
	}
	if has(fmt.Sprintf("%sh.%d.ln_1.weight", prefix, config.Layers)) {
		return nil, mismatch("the checkpoint has more than n_layer = %d layers", config.Layers)
	}
	return New(ctx, config, device, func(name string, _ []int) (*tensor.Tensor, error) {
		switch {
		case name == "wte.weight" && config.TiedHead && !has(prefix+name) && has(headName):
			name = headName // Of two tied names, a checkpoint may keep either.
		case name != headName:
			name = prefix + name
		}
		if !has(name) {
			return nil, mismatch("the checkpoint has no tensor %q", name)
		}
		return checkpoint.Map(name)
	})
}

// New builds a model on a device, taking one weight at a time from source.
// Matrices in F16 or BF16 are used as they are; all else becomes F32.
func New(ctx context.Context, config Config, device tensor.Device, source Source) (*Model, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if source == nil {
		return nil, &tensor.Error{Op: "gpt2", Boundary: tensor.ErrValue, Detail: "there are no weights", Next: "pass a checkpoint or a Source"}
	}
	m := &Model{Weights: map[string]*nn.Parameter{}, config: config}
	err := ops.Run(ctx, func(s *ops.Scope) error {
		weight := func(name string, shape ...int) *nn.Parameter {
			m.Weights[name] = nn.NewParameter(s, s.Block(func() *tensor.Tensor { return place(s, name, s.Own(source(name, shape)), shape, device) }))
			return m.Weights[name]
		}
		layer := func(name string, shape ...int) affine {
			return affine{weight(name+".weight", shape...), weight(name+".bias", shape[len(shape)-1])}
		}
		width, inner := config.Width, cmp.Or(config.Inner, 4*config.Width)
		m.tokens, m.positions = weight("wte.weight", config.Vocabulary, width), weight("wpe.weight", config.Positions, width)
		for i := range config.Layers {
			h := fmt.Sprintf("h.%d.", i)
			m.blocks = append(m.blocks, block{
				attentionNorm: layer(h+"ln_1", width),
				qkv:           layer(h+"attn.c_attn", width, 3*width),
				attentionOut:  layer(h+"attn.c_proj", width, width),
				mlpNorm:       layer(h+"ln_2", width),
				up:            layer(h+"mlp.c_fc", width, inner),
				down:          layer(h+"mlp.c_proj", inner, width),
			})
		}
		m.finalNorm, m.head = layer("ln_f", width), m.tokens
		if !config.TiedHead {
			m.head = weight(headName, config.Vocabulary, width)
		}
		nn.Freeze(s, m)
		return nil
	})
	if err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

// place checks a weight and returns it on the device, in the dtype it is used in.
func place(s *ops.Scope, name string, t *tensor.Tensor, shape []int, device tensor.Device) *tensor.Tensor {
	s.Check(t.Err())
	if !slices.Equal(t.Shape(), shape) || !t.DType().IsFloat() {
		s.Check(mismatch("%s is %v %v, but the config calls for floats of %v", name, t.DType(), t.Shape(), shape))
	}
	if len(shape) == 1 || t.DType() == tensor.F64 {
		t = s.Cast(t, tensor.F32)
	}
	return s.To(t, device)
}

func mismatch(format string, args ...any) error {
	return &tensor.Error{
		Op: "gpt2", Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...),
		Next: "check that config.json and the weights belong to one model",
	}
}
