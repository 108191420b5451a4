package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/models/internal/sentence"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// EmbedOptions shapes embeddings. The zero value does what the model's folder declares.
type EmbedOptions struct {
	// Dimensions, if not 0, keeps only the start of each vector, before any normalisation.
	Dimensions int
	// Scope is applied to every batch, for example ops.Strict().
	Scope []ops.Option
}

// An Embedding is a text's vector.
type Embedding struct {
	Vector    []float32
	Tokens    int  // How many the model read, special ones included.
	Truncated bool // The text was longer than [Model.ContextLength], and its end was left out.
}

// An encoder is a network and what its folder declares around it.
type encoder struct {
	network *bert.Model
	sentence.Pipeline
}

// Embed returns each text's embedding, in order. It makes batches of texts of
// like length, so many at once are faster than one at a time.
func (m *Model) Embed(ctx context.Context, texts []string, options EmbedOptions) ([]Embedding, error) {
	if err := m.checkEmbedding(options); err != nil {
		return nil, err
	}
	ids, truncated := make([][]int, len(texts)), make([]bool, len(texts))
	for i, text := range texts {
		err := context.Cause(cmp.Or(ctx, context.Background()))
		if err == nil {
			ids[i], truncated[i], err = m.encodeToEmbed(text)
		}
		if err != nil {
			return nil, fmt.Errorf("models.Embed: text %d: %w", i, err)
		}
	}
	embeddings, err := m.EmbedFrom(ctx, ids, options)
	for i := range embeddings {
		embeddings[i].Truncated = truncated[i]
	}
	return embeddings, err
}

func (m *Model) encodeToEmbed(text string) (ids []int, truncated bool, err error) {
	text = m.encoder.Prepare(text)
	// Room for one more tells a text that just fits from one that was cut.
	ids, err = m.tokenizer.EncodeWith(text, tokenizer.EncodeOptions{AddSpecial: true, MaxLength: m.positions + 1})
	if truncated = len(ids) > m.positions; truncated {
		ids, err = m.tokenizer.EncodeWith(text, tokenizer.EncodeOptions{AddSpecial: true, MaxLength: m.positions})
	}
	return ids, truncated, err
}

// EmbedFrom is [Model.Embed] for texts that are already token ids, special ones
// included. One that is too long is not cut, but gives [ErrPromptTooLong].
func (m *Model) EmbedFrom(ctx context.Context, texts [][]int, options EmbedOptions) ([]Embedding, error) {
	if err := cmp.Or(m.checkEmbedding(options), m.orZero().checkToEmbed(texts)); err != nil {
		return nil, err
	}
	embeddings, kept := make([]Embedding, len(texts)), cmp.Or(options.Dimensions, m.Dimensions())
	for _, batch := range batches(texts) {
		ids := make([][]int, len(batch))
		for row, i := range batch {
			ids[row] = texts[i]
		}
		vectors := make([]float32, len(batch)*m.Dimensions())
		err := ops.Run(ctx, func(s *ops.Scope) error {
			return tensor.Download(s.Exec(), vectors, m.encoder.pooled(s, m.device, ids))
		}, options.Scope...)
		if err != nil {
			return nil, err
		}
		for row, i := range batch {
			if embeddings[i] = (Embedding{Vector: vectors[row*m.Dimensions():][:kept:kept], Tokens: len(texts[i])}); m.encoder.Normalize {
				normalize(embeddings[i].Vector)
			}
		}
	}
	return embeddings, nil
}

// pooled returns the vectors of texts, the longest of which is the first.
func (e *encoder) pooled(s *ops.Scope, device tensor.Device, texts [][]int) *tensor.Tensor {
	batch, n := len(texts), len(texts[0])
	packed, lengths := make([]int32, batch*n+batch), make([]int, batch)
	for row, text := range texts {
		for i, id := range text {
			packed[row*n+i] = int32(id)
		}
		packed[batch*n+row], lengths[row] = int32(len(text)), len(text)
	}
	all := s.Own(tensor.Upload(s.Exec(), device, packed, len(packed)))
	return e.Pool(s, e.network.Forward(s, s.View(s.Narrow(all, 0, 0, batch*n), batch, n), s.Narrow(all, 0, batch*n, batch)), lengths)
}

func (m *Model) checkEmbedding(options EmbedOptions) error {
	var err error
	switch {
	case m.CanGenerate():
		err = driver.Errorf(tensor.ErrCapability, "%s generates text, and gives no embeddings", m.name).Because(errors.ErrUnsupported).
			Check("use an encoder, such as sentence-transformers/all-MiniLM-L6-v2")
	case !m.CanEmbed():
		err = driver.Errorf(tensor.ErrValue, "the model was not loaded").Check("check the error from Load")
	case options.Dimensions < 0 || options.Dimensions > m.Dimensions():
		err = driver.Errorf(tensor.ErrValue, "%d dimensions were asked for", options.Dimensions).Check("ask for 1 to %d", m.Dimensions())
	}
	return driver.InOp("models.Embed", err)
}

func (m *Model) checkToEmbed(texts [][]int) error {
	for i, text := range texts {
		var err error
		switch {
		case len(text) == 0:
			err = driver.Errorf(tensor.ErrValue, "text %d has no tokens", i).Check("give it at least one")
		case len(text) > m.positions:
			err = fmt.Errorf("%w: text %d has %d tokens, and the model reads %d; shorten it", ErrPromptTooLong, i, len(text), m.positions)
		case slices.Min(text) < 0 || slices.Max(text) >= m.vocabulary:
			err = driver.Errorf(tensor.ErrValue, "text %d has a token outside the model's vocabulary of %d", i, m.vocabulary).Check("check that the tokenizer belongs to this model")
		default:
			continue
		}
		return driver.InOp("models.Embed", err)
	}
	return nil
}

const (
	// batchTokens makes products large enough to run at full speed, and keeps their results within a cache.
	batchTokens = 1024
	// batchPadding is about what it costs to start another batch, in tokens.
	batchPadding = 32
)

// batches returns the texts' numbers in groups of like length, the longest
// first, so that later batches can reuse the memory of earlier ones.
func batches(texts [][]int) (groups [][]int) {
	order := make([]int, len(texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(texts[b]) - len(texts[a]) })
	for len(order) > 0 {
		n, longest, padding := 1, len(texts[order[0]]), 0
		for ; n < len(order) && (n+1)*longest <= batchTokens; n++ {
			if padding += longest - len(texts[order[n]]); padding > batchPadding {
				break
			}
		}
		groups, order = append(groups, order[:n]), order[n:]
	}
	return groups
}

// normalize gives v a length of 1, unless it is all but zero.
func normalize(v []float32) {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	scale := 1 / max(math.Sqrt(squares), 1e-12)
	for i, x := range v {
		v[i] = float32(float64(x) * scale)
	}
}
