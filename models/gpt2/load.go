package gpt2

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

const headName = "lm_head.weight"

// A Source returns a new handle to the weight with a given name in transformers'
// GPT2Model, such as "h.0.attn.c_attn.weight", which should have the given shape.
type Source func(name string, shape []int) (*tensor.Tensor, error)

// Options say where a model runs and how its matrices are kept.
type Options struct {
	Device tensor.Device
	// Quantize, if it is tensor.Q8_0 or tensor.Q4_0, converts the layers' matrices to that, and those
	// of the vocabulary to Q8_0. They are then not among the model's Weights, and cannot be trained.
	Quantize tensor.DType
	// Split divides the blocks, in order and as evenly as can be, among these
	// devices. The embeddings and the head stay on Device.
	Split []tensor.Device
}

// Load builds a model from a checkpoint saved by transformers.
func Load(ctx context.Context, config Config, checkpoint *safetensors.File, options Options) (*Model, error) {
	if checkpoint == nil {
		return New(ctx, config, nil, options)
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
	return New(ctx, config, func(name string, _ []int) (*tensor.Tensor, error) {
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
	}, options)
}

// New builds a model, taking one weight at a time from source.
// Matrices in F16 or BF16 are used as they are; all else becomes F32.
func New(ctx context.Context, config Config, source Source, options Options) (*Model, error) {
	split := options.Split
	if err := cmp.Or(config.check(), weights.Options{Quantize: options.Quantize}.Check()); err != nil {
		return nil, err
	}
	if source == nil {
		return nil, &tensor.Error{Op: "gpt2", Boundary: tensor.ErrValue, Detail: "there are no weights", Next: "pass a checkpoint or a Source"}
	}
	if len(split) > config.Layers {
		return nil, &tensor.Error{Op: "gpt2", Boundary: tensor.ErrValue, Detail: fmt.Sprintf("%d layers cannot be split %d ways", config.Layers, len(split)), Next: "name fewer devices"}
	}
	m := &Model{Weights: map[string]*nn.Parameter{}, config: config}
	err := ops.Run(ctx, func(s *ops.Scope) error {
		device := options.Device // Of the weights now being read.
		parameter := func(name string, shape ...int) weight {
			m.Weights[name] = nn.NewParameter(s, s.Block(func() *tensor.Tensor { return s.To(stored(s, source, name, shape), device) }))
			return weight{parameter: m.Weights[name]}
		}
		// matrix quantizes, if that is asked for, in blocks along the dimension that a product sums over.
		matrix := func(name string, format tensor.DType, summed int, shape ...int) weight {
			if options.Quantize == 0 || shape[summed]%format.BlockLen() != 0 {
				return parameter(name, shape...)
			}
			m.quantized = append(m.quantized, s.Keep(s.Block(func() *tensor.Tensor {
				rows := s.Transpose(stored(s, source, name, shape), summed, 1)
				return s.Transpose(s.To(s.Cast(rows, format), device), summed, 1)
			})))
			return weight{quantized: m.quantized[len(m.quantized)-1]}
		}
		layer := func(name string, shape ...int) affine {
			if len(shape) == 1 {
				return affine{parameter(name+".weight", shape...), parameter(name+".bias", shape...)}
			}
			return affine{matrix(name+".weight", options.Quantize, 0, shape...), parameter(name+".bias", shape[1])}
		}
		width, inner := config.Width, cmp.Or(config.Inner, 4*config.Width)
		m.tokens, m.positions = matrix("wte.weight", tensor.Q8_0, 1, config.Vocabulary, width), parameter("wpe.weight", config.Positions, width)
		for i := range config.Layers {
			if len(split) > 0 {
				device = split[i*len(split)/config.Layers]
			}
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
		device = options.Device
		m.finalNorm, m.head = layer("ln_f", width), m.tokens
		if !config.TiedHead {
			m.head = matrix(headName, tensor.Q8_0, 1, config.Vocabulary, width)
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

// stored checks a weight and returns it in the dtype it is used in.
func stored(s *ops.Scope, source Source, name string, shape []int) *tensor.Tensor {
	t := s.Own(source(name, shape))
	s.Check(t.Err())
	if !slices.Equal(t.Shape(), shape) || !t.DType().IsFloat() {
		s.Check(mismatch("%s is %v %v, but the config calls for floats of %v", name, t.DType(), t.Shape(), shape))
	}
	if len(shape) == 1 || t.DType() == tensor.F64 {
		t = s.Cast(t, tensor.F32)
	}
	return t
}

func mismatch(format string, args ...any) error {
	return &tensor.Error{
		Op: "gpt2", Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...),
		Next: "check that config.json and the weights belong to one model",
	}
}
