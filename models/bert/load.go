package bert

import (
	"context"
	"fmt"
	"strings"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// A Source returns a new handle to the weight with a given name in transformers'
// BertModel, such as "encoder.layer.0.output.dense.weight", which should have the given shape.
type Source func(name string, shape []int) (*tensor.Tensor, error)

// Options say where a model runs and how its matrices are kept.
type Options struct {
	Device tensor.Device
	// Quantize is 0 to use the matrices as they are stored, or else tensor.Q8_0 or tensor.Q4_0.
	Quantize tensor.DType
}

const tokensName = "embeddings.word_embeddings.weight"

// oldNames are those of checkpoints that came from TensorFlow.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// Load builds a model from a checkpoint saved by transformers. A tensor that
// the config has no place for is an error, unless it is of a head used in pretraining.
func Load(ctx context.Context, config Config, file *safetensors.File, options Options) (*Model, error) {
	checkpoint, v := weights.NewCheckpoint(file), variants[config.Type]
	if !checkpoint.Has(v.prefix + tokensName) {
		v.prefix = ""
	}
	m, err := New(ctx, config, func(name string, _ []int) (*tensor.Tensor, error) {
		if v.names != nil {
			name = v.names.Replace(name)
		}
		return checkpoint.Take(v.prefix+name, v.prefix+oldNames.Replace(name))
	}, options)
	if err != nil {
		return nil, err
	}
	if err := checkpoint.CheckAllTaken("*pooler.*", "*embeddings.*_ids", "cls.*", "lm_head.*", "vocab_*"); err != nil {
		m.Release()
		return nil, driver.InOp("bert", err)
	}
	return m, nil
}

// New builds a model, taking a few weights at a time from source. On the CPU,
// a matrix that is not to be quantized is used where it lies.
func New(ctx context.Context, config Config, source Source, options Options) (*Model, error) {
	if err := config.check("bert"); err != nil {
		return nil, err
	}
	m, c, v := &Model{config: config}, config, variants[config.Type]
	var err error
	m.all, err = weights.Load(ctx, source, weights.Options(options), func(l *weights.Loader) {
		loadNorm := func(name string) norm {
			return norm{l.Floats(name+".weight", c.Width), l.Floats(name+".bias", c.Width)}
		}
		m.tokens, m.norm = l.Table(tokensName, c.Vocabulary, c.Width), loadNorm("embeddings.LayerNorm")
		m.positions = l.Place(func() *tensor.Tensor {
			positions := weights.InF32(l.Scope, l.Stored("embeddings.position_embeddings.weight", c.Positions, c.Width))
			if v.untyped {
				return positions
			}
			return l.Add(positions, l.Select(weights.InF32(l.Scope, l.Stored("embeddings.token_type_embeddings.weight", c.TokenTypes, c.Width)), 0, 0))
		})
		if v.relative {
			m.distances = l.Floats("encoder.relative_attention_bias.weight", buckets, c.Heads)
		}
		for number := range c.Layers {
			prefix := fmt.Sprintf("encoder.layer.%d.", number)
			layer := func(name string, width int) weights.Layer { return weights.Layer{Name: prefix + name, Width: width} }
			m.blocks = append(m.blocks, block{
				qkv:           l.Fork(c.Width, true, layer("attention.self.query", c.Width), layer("attention.self.key", c.Width), layer("attention.self.value", c.Width)),
				attentionOut:  l.Linear(c.Width, true, layer("attention.output.dense", c.Width)),
				attentionNorm: loadNorm(prefix + "attention.output.LayerNorm"),
				up:            l.Linear(c.Width, true, layer("intermediate.dense", c.Inner)),
				down:          l.Linear(c.Inner, true, layer("output.dense", c.Width)),
				mlpNorm:       loadNorm(prefix + "output.LayerNorm"),
			})
		}
	})
	if err != nil {
		return nil, driver.InOp("bert", err)
	}
	return m, nil
}
