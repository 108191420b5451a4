package bridge

import (
	"context"
	"iter"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// loadModel returns a stream of one model.
func loadModel(_ *ops.Scope, name string, options models.LoadOptions) object {
	return start(func(ctx context.Context, yield func(any) bool) error {
		m, err := models.Load(ctx, name, options)
		if err == nil && !yield(object{m}) {
			m.Release()
		}
		return err
	})
}

func contextLength(_ *ops.Scope, m *models.Model) int { return m.ContextLength() }

// A prompt is the first of its fields that is not nil.
type prompt struct {
	Messages []models.Message
	IDs      []int
	Text     string
}

func (p prompt) follow(ctx context.Context, m *models.Model, options models.GenerateOptions) iter.Seq2[models.Token, error] {
	switch {
	case p.Messages != nil:
		return m.Chat(ctx, p.Messages, options)
	case p.IDs != nil:
		return m.GenerateFrom(ctx, models.Prompt{Tokens: p.IDs}, options)
	}
	return m.Generate(ctx, p.Text, options)
}

// generate returns a stream of (id, text, reason for finishing).
func generate(_ *ops.Scope, m *models.Model, p prompt, options models.GenerateOptions, in mode) object {
	options.Scope = in.options()
	return start(func(ctx context.Context, yield func(any) bool) error {
		for token, err := range p.follow(ctx, m, options) {
			if err != nil || !yield([]any{token.ID, token.Text, string(token.Finish)}) {
				return err
			}
		}
		return nil
	})
}

// embed returns a stream of one tensor, with a row for each text.
func embed(_ *ops.Scope, m *models.Model, texts []string, in mode) object {
	return start(func(ctx context.Context, yield func(any) bool) error {
		embeddings, err := m.Embed(ctx, texts, models.EmbedOptions{Scope: in.options()})
		if err != nil {
			return err
		}
		var rows []float32
		for _, e := range embeddings {
			rows = append(rows, e.Vector...)
		}
		t, err := tensor.FromSlice(rows, len(texts), m.Dimensions())
		if err == nil && !yield(t) {
			t.Release()
		}
		return err
	})
}

func encode(s *ops.Scope, m *models.Model, text string, options tokenizer.EncodeOptions) []int {
	return must(m.Tokenizer().EncodeWith(text, options))(s)
}

func decode(s *ops.Scope, m *models.Model, ids []int) string {
	return must(m.Tokenizer().Decode(ids))(s)
}
