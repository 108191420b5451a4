package models

import (
	"context"
	"errors"
	"fmt"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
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

// Embed returns each text's embedding, in order.
func (m *Model) Embed(ctx context.Context, texts []string, options EmbedOptions) ([]Embedding, error) {
	return m.EmbedFrom(ctx, nil, options)
}

// EmbedFrom is [Model.Embed] for texts that are already token ids, special ones included.
func (m *Model) EmbedFrom(ctx context.Context, texts [][]int, options EmbedOptions) ([]Embedding, error) {
	return nil, fmt.Errorf("models.Embed: %w: %s is not an encoder: %w", tensor.ErrValue, m.Name(), errors.ErrUnsupported)
}
