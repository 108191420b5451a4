package llama

import (
	"context"
	"fmt"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// A Source returns a new handle to the weight with a given name in transformers'
// LlamaForCausalLM, such as "model.layers.0.mlp.up_proj.weight", which should have the given shape.
type Source func(name string, shape []int) (*tensor.Tensor, error)

// Options say where a model runs and how its matrices are kept.
type Options struct {
	Device tensor.Device
	// Quantize is 0 to use the matrices as they are stored, or else tensor.Q8_0 or tensor.Q4_0.
	Quantize tensor.DType
}

const (
	tokensName = "model.embed_tokens.weight"
	headName   = "lm_head.weight"
)

// Load builds a model from a checkpoint saved by transformers. A tensor that the config has no place for is an error.
func Load(ctx context.Context, config Config, file *safetensors.File, options Options) (*Model, error) {
	checkpoint := weights.NewCheckpoint(file)
	source := func(name string, _ []int) (*tensor.Tensor, error) {
		if name == tokensName && config.TiedHead {
			return checkpoint.Take(name, headName) // Of two tied names, a checkpoint may keep either.
		}
		return checkpoint.Take(name)
	}
	return fromAllOf(ctx, config, source, options, checkpoint, headName, "*.rotary_emb.inv_freq")
}

// fromAllOf is New for a source that must use up a checkpoint, but for the spare tensors.
func fromAllOf(ctx context.Context, config Config, source Source, options Options, checkpoint *weights.Checkpoint, spare ...string) (*Model, error) {
	m, err := New(ctx, config, source, options)
	if err != nil {
		return nil, err
	}
	if err := checkpoint.CheckAllTaken(spare...); err != nil {
		m.Release()
		return nil, driver.InOp("llama", err)
	}
	return m, nil
}

// New builds a model, taking a few weights at a time from source. On the CPU,
// a matrix that is not to be quantized is used where it lies, unless it is quantized already and under 1 MiB.
func New(ctx context.Context, config Config, source Source, options Options) (*Model, error) {
	if err := config.check("llama"); err != nil {
		return nil, err
	}
	m, c := &Model{config: config}, config
	m.config = m.Config() // Its lists are now m's own.
	var err error
	m.all, err = weights.Load(ctx, source, weights.Options(options), func(l *weights.Loader) {
		m.tokens = l.Table(tokensName, c.Vocabulary, c.Width)
		for layer := range c.Layers {
			m.blocks = append(m.blocks, loadBlock(l, c, layer))
		}
		m.finalNorm, m.head = l.Floats("model.norm.weight", c.Width), m.tokens
		if !c.TiedHead {
			m.head = l.Table(headName, c.Vocabulary, c.Width)
		}
		m.frequencies = l.Place(func() *tensor.Tensor { return l.Own(tensor.FromSlice(c.RoPE.frequencies(c.HeadSize), c.HeadSize/2)) })
	})
	if err != nil {
		return nil, driver.InOp("llama", err)
	}
	return m, nil
}

func loadBlock(l *weights.Loader, c Config, number int) block {
	prefix := fmt.Sprintf("model.layers.%d.", number)
	layer := func(name string, width int) weights.Layer { return weights.Layer{Name: prefix + name, Width: width} }
	queries, keys := c.Heads*c.HeadSize, c.Groups*c.HeadSize
	b := block{
		attentionNorm: l.Floats(prefix+"input_layernorm.weight", c.Width),
		qkv:           l.Fork(c.Width, c.QKVBias, layer("self_attn.q_proj", queries), layer("self_attn.k_proj", keys), layer("self_attn.v_proj", keys)),
		attentionOut:  l.Linear(queries, c.OutputBias, layer("self_attn.o_proj", c.Width)),
		mlpNorm:       l.Floats(prefix+"post_attention_layernorm.weight", c.Width),
		gateAndUp:     l.Fork(c.Width, c.MLPBias, layer("mlp.gate_proj", c.Inner), layer("mlp.up_proj", c.Inner)),
		down:          l.Linear(c.Inner, c.MLPBias, layer("mlp.down_proj", c.Width)),
	}
	if len(c.Windows) > 0 {
		b.window = c.Windows[number]
	}
	if c.HeadNorms {
		forEach := func(name string, heads int) *tensor.Tensor {
			return l.Expand(weights.InF32(l.Scope, l.Stored(prefix+name, c.HeadSize)), heads, c.HeadSize)
		}
		b.headNorms = l.Place(func() *tensor.Tensor {
			return l.Concat([]*tensor.Tensor{forEach("self_attn.q_norm.weight", c.Heads), forEach("self_attn.k_norm.weight", c.Groups)}, 0)
		})
	}
	return b
}
