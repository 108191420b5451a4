// Package decode runs a small GPT-2 and a small Llama, with seeded weights,
// through the same model code as a real one: a prompt, and then one token at a time from a KV cache.
//
// It does so in a strict scope, and compares each step's logits with those that
// the reference gives for the whole text at once. After the first few tokens,
// memory must stay flat, nothing may be compiled, and the host may wait for the
// device only once a token.
package decode

import (
	"context"
	_ "embed"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Workload returns the generations, under the name "decode".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "decode", Generate: generate})
}

//go:embed workload.toml
var declaration string

func generate(settings qualification.Settings) ([]qualification.Case, error) {
	return generations(settings, map[string]builder{"gpt2": generation.gpt2, "llama": generation.llama}, tensor.F32, tensor.F16, tensor.BF16)
}

// generations returns the declared cases of those models, whose matrices may have those dtypes.
func generations(settings qualification.Settings, models map[string]builder, dtypes ...tensor.DType) (cases []qualification.Case, err error) {
	var declared struct {
		Generations []struct {
			Model, Weights        string
			Batch, Prompt, Tokens int
			Long                  bool
		}
	}
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	for i, d := range declared.Generations {
		g := generation{build: models[d.Model], batch: d.Batch, prompt: d.Prompt, tokens: d.Tokens}
		for _, dtype := range dtypes {
			if dtype.String() == d.Weights {
				g.weights = dtype
			}
		}
		if g.build == nil {
			return nil, fmt.Errorf("generation %d needs a model among %v", i+1, slices.Sorted(maps.Keys(models)))
		}
		if g.weights == 0 || g.batch < 1 || g.batch > 64 || g.prompt < 1 || g.tokens <= warmUp || max(g.prompt, g.tokens) > 4096 {
			return nil, fmt.Errorf("generation %d needs weights among %v, a batch of 1 to 64, a prompt of 1 to 4096, and %d to 4096 tokens", i+1, dtypes, warmUp+1)
		}
		if !d.Long || settings.Depth != qualification.Covering {
			name := fmt.Sprintf("%s/%v/batch=%d,prompt=%d,tokens=%d", d.Model, g.weights, g.batch, g.prompt, g.tokens)
			cases = append(cases, qualification.Case{Name: name, Run: g.run})
		}
	}
	return cases, nil
}

type network interface {
	NewCache(slots, positions int) (*kv.Cache, error)
	Forward(*ops.Scope, *kv.Step) *tensor.Tensor
	Logits(*ops.Scope, *tensor.Tensor) *tensor.Tensor
	Release()
}

type builder func(generation, context.Context, tensor.Device) (network, error)

// A generation continues a batch of prompts.
type generation struct {
	build                 builder
	weights               tensor.DType // Of the matrices. Arithmetic is in F32.
	batch, prompt, tokens int
	seed                  uint64
}

const (
	vocabulary = 259
	warmUp     = 3 // Tokens.
)

func (g generation) run(t *qualification.Trial) error {
	g.seed = t.Seed
	// The text is fixed beforehand, so that a near tie cannot send two runs different ways.
	r, texts := rand.New(rand.NewPCG(1, g.seed)), make([][]int, g.batch)
	for b := range texts {
		for range g.prompt + g.tokens {
			texts[b] = append(texts[b], r.IntN(vocabulary))
		}
	}
	logits, readings, err := g.stepwise(t, texts)
	if err != nil {
		return err
	}
	err = ops.Run(t.Context, func(s *ops.Scope) error {
		got := s.Own(tensor.FromSlice(logits, g.tokens+1, g.batch, vocabulary))
		want := g.atOnce(t.Context, s, texts)
		if g.weights.IsQuantized() {
			return compareQuantized(t, logits, got, s.Contiguous(want))
		}
		return t.Compare(got, want, t.Tolerance)
	}, ops.Reference())
	if err != nil {
		return fmt.Errorf("logits [step, row, token]: %w", err)
	}
	return steady(readings)
}

// stepwise returns the logits after the prompt and after each further token,
// and a reading of the device after each of those steps.
func (g generation) stepwise(t *qualification.Trial, texts [][]int) (logits []float32, readings []driver.Stats, err error) {
	m, cache, err := g.load(t.Context, t.Device)
	if err != nil {
		return nil, nil, err
	}
	defer m.Release()
	defer cache.Release()
	next := make([]float32, g.batch*vocabulary)
	var steps []time.Duration
	for start, end := 0, g.prompt; end <= g.prompt+g.tokens; start, end = end, end+1 {
		began := time.Now()
		err := t.Run(func(s *ops.Scope) error {
			hidden := m.Forward(s, cache.Step(s, rows(texts, start, end)...))
			return tensor.Download(s.Exec(), next, m.Logits(s, s.Select(hidden, 1, -1)))
		}, ops.Strict())
		if err != nil {
			return nil, nil, fmt.Errorf("at position %d: %w", start, err)
		}
		steps = append(steps, time.Since(began))
		logits, readings = append(logits, next...), append(readings, t.Device.Stats())
	}
	t.Record(float64(g.batch), "tokens/s", steps[warmUp+1:])
	return logits, readings, nil
}

// atOnce returns the same logits from a single pass on the CPU.
func (g generation) atOnce(ctx context.Context, s *ops.Scope, texts [][]int) *tensor.Tensor {
	m, cache, err := g.load(ctx, tensor.CPU)
	s.Check(err)
	defer m.Release()
	defer cache.Release()
	hidden := m.Forward(s, cache.Step(s, rows(texts, 0, g.prompt+g.tokens)...))
	return s.Transpose(m.Logits(s, s.Narrow(hidden, 1, g.prompt-1, g.tokens+1)), 0, 1)
}

// rows puts the texts in the cache's slots in reverse, so that a slot is not simply its row.
func rows(texts [][]int, start, end int) (list []kv.Row) {
	for b, text := range texts {
		list = append(list, kv.Row{Slot: len(texts) - 1 - b, Start: start, Tokens: text[start:end]})
	}
	return list
}

// steady checks what each token cost once the device had warmed up.
func steady(readings []driver.Stats) error {
	warm := readings[warmUp]
	for token := warmUp + 1; token < len(readings); token++ {
		switch now, before := readings[token], readings[token-1]; {
		case now.InUse > warm.InUse || now.InUse+now.Cached > warm.InUse+warm.Cached:
			return fmt.Errorf("memory grew from %d bytes in use and %d cached after token %d, to %d and %d after token %d",
				warm.InUse, warm.Cached, warmUp, now.InUse, now.Cached, token)
		case now.Compiles > warm.Compiles:
			return fmt.Errorf("token %d compiled %d kernels", token, now.Compiles-warm.Compiles)
		case now.HostWaits > before.HostWaits+1:
			return fmt.Errorf("token %d made the host wait %d times, want once", token, now.HostWaits-before.HostWaits)
		}
	}
	return nil
}

func (g generation) load(ctx context.Context, device tensor.Device) (network, *kv.Cache, error) {
	m, err := g.build(g, ctx, device)
	if err != nil {
		return nil, nil, err
	}
	cache, err := m.NewCache(g.batch, g.prompt+g.tokens)
	if err != nil {
		m.Release()
		return nil, nil, err
	}
	return m, cache, nil
}

func (g generation) gpt2(ctx context.Context, device tensor.Device) (network, error) {
	config := gpt2.DefaultConfig()
	config.Vocabulary, config.Positions, config.Width, config.Layers, config.Heads = vocabulary, g.prompt+g.tokens, 64, 2, 4
	return gpt2.New(ctx, config, g.weight, gpt2.Options{Device: device})
}

// llama has the family's options all at once. Its width is a whole block of any format.
func (g generation) llama(ctx context.Context, device tensor.Device) (network, error) {
	config := llama.Config{
		Vocabulary: vocabulary, Positions: g.prompt + g.tokens, Layers: 2, Windows: []int{0, 4},
		Width: max(g.weights.BlockLen(), 64), Inner: 96, Heads: 4, Groups: 2, HeadSize: 16,
		Epsilon: 1e-5, RoPE: llama.RoPE{Base: 10000}, TiedHead: true, HeadNorms: true, QKVBias: true,
	}
	source := g.weight
	if g.weights.IsQuantized() {
		source, config.RoPE.Pairing = g.blocks, ops.PairAdjacent // As in a GGUF file.
	}
	return llama.New(ctx, config, source, llama.Options{Device: device})
}

// generator returns the one that the named weight is drawn from.
func (g generation) generator(name string) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(name))
	return rand.New(rand.NewPCG(h.Sum64(), g.seed))
}

// weight draws floats at a scale that keeps activations near 1.
func (g generation) weight(name string, shape []int) (*tensor.Tensor, error) {
	r, centre, spread := g.generator(name), 0.0, 0.25
	switch {
	case len(shape) == 2 && strings.HasPrefix(name, "model."):
		spread = math.Sqrt(3 / float64(shape[1]))
	case len(shape) == 2 && strings.HasPrefix(name, "h."):
		spread = math.Sqrt(3 / float64(shape[0]))
	case len(shape) == 1 && strings.HasSuffix(name, ".weight"):
		centre = 1
	}
	values := make([]float32, driver.RowMajor(shape...).Len())
	for i := range values {
		values[i] = float32(centre + spread*(2*r.Float64()-1))
	}
	t, err := tensor.FromSlice(values, shape...)
	if err != nil {
		return nil, err
	}
	defer t.Release()
	return ops.Cast(t, g.weights)
}
