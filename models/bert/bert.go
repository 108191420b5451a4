// Package bert is the encoder of BERT and its near relatives: RoBERTa,
// XLM-RoBERTa, DistilBERT and MPNet. To embed text, use package models.
package bert

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ingot/ingot/models/internal/weights"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Model is an encoder's weights on one device. It computes in F32 whatever
// they are stored as, and is safe for concurrent use.
type Model struct {
	config    Config
	all       weights.Set
	tokens    *tensor.Tensor // [vocabulary, width]
	positions *tensor.Tensor // [positions, width], with the first token type's row added to each.
	distances *tensor.Tensor // [buckets, heads], or nil.
	norm      norm
	blocks    []block
}

type block struct {
	qkv                    weights.Fork
	attentionOut, up, down weights.Linear
	attentionNorm, mlpNorm norm
}

type norm struct{ weight, bias *tensor.Tensor }

// Forward returns the final hidden states, [texts, longest, width], of texts
// that are token ids of the first token type. The states past a text's end mean
// nothing, but are finite and affect no others.
func (m *Model) Forward(s *ops.Scope, texts [][]int) *tensor.Tensor {
	s.Check(driver.InOp("bert.Forward", m.check(texts)))
	c, batch := m.config, len(texts)
	normalize := func(n norm, x *tensor.Tensor) *tensor.Tensor { return s.LayerNorm(x, n.weight, n.bias, c.Epsilon) }
	return s.Block(func() *tensor.Tensor {
		tokens, positions, lengths := m.upload(s, texts)
		options := ops.AttentionOptions{Lengths: lengths, Mask: m.distanceBias(s, tokens.Len()/batch)}
		x := s.Block(func() *tensor.Tensor {
			return normalize(m.norm, s.Add(weights.Lookup(s, m.tokens, tokens), s.Embedding(m.positions, positions)))
		})
		// advance replaces x by next(), and frees all else that it made.
		advance := func(next func() *tensor.Tensor) {
			defer x.Release()
			x = s.Block(next)
		}
		for _, b := range m.blocks {
			advance(func() *tensor.Tensor {
				qkv := b.qkv.Apply(s, x)
				heads := func(i int) *tensor.Tensor {
					return s.Transpose(s.View(qkv.Columns(s, i*c.Width, c.Width), batch, -1, c.Heads, c.Width/c.Heads), 1, 2)
				}
				y := s.View(s.Transpose(s.Attention(heads(0), heads(1), heads(2), options), 1, 2), -1, c.Width)
				return normalize(b.attentionNorm, b.attentionOut.AddTo(s, x, y))
			})
			advance(func() *tensor.Tensor {
				return normalize(b.mlpNorm, b.down.AddTo(s, x, activations[c.Activation](s, b.up.Apply(s, x))))
			})
		}
		return s.View(x, batch, -1, c.Width)
	})
}

// upload returns the padded tokens and their positions, I32 [texts·longest], and the lengths, I32 [texts].
func (m *Model) upload(s *ops.Scope, texts [][]int) (tokens, positions, lengths *tensor.Tensor) {
	c, n := m.config, len(slices.MaxFunc(texts, func(a, b []int) int { return len(a) - len(b) }))
	total, skipsPadding := len(texts)*n, variants[c.Type].afterPadding
	packed := make([]int32, 2*total+len(texts))
	for row, text := range texts {
		next := c.firstPosition()
		for i, id := range text {
			position := c.Padding
			if !skipsPadding || id != c.Padding {
				position, next = next, next+1
			}
			packed[row*n+i], packed[total+row*n+i] = int32(id), int32(position)
		}
		packed[2*total+row] = int32(len(text))
	}
	all := s.Own(tensor.Upload(s.Exec(), m.tokens.Device(), packed, len(packed)))
	return s.Narrow(all, 0, 0, total), s.Narrow(all, 0, total, total), s.Narrow(all, 0, 2*total, len(texts))
}

// buckets is how many distances from query to key MPNet tells apart.
const buckets = 32

// bucket numbers a distance: exactly below 8, then with two buckets to each
// doubling. Keys after the query have the second half of the buckets.
func bucket(query, key int) int {
	distance := min(max(query-key, key-query), 128)
	if distance >= 8 {
		distance = min(7+bits.Len(uint(distance*distance/64)), buckets/2-1)
	}
	if key > query {
		return buckets/2 + distance
	}
	return distance
}

// distanceBias returns what is added to every layer's scores, [heads, n, n], or nil.
func (m *Model) distanceBias(s *ops.Scope, n int) *tensor.Tensor {
	if m.distances == nil {
		return nil
	}
	pairs := make([]int32, n*n)
	for i := range pairs {
		pairs[i] = int32(bucket(i/n, i%n))
	}
	picks := s.Own(tensor.Upload(s.Exec(), m.distances.Device(), pairs, n*n))
	return s.View(s.IndexSelect(s.Transpose(m.distances, 0, 1), 1, picks), -1, n, n)
}

func (m *Model) check(texts [][]int) error {
	if m == nil || m.tokens == nil {
		return driver.Errorf(tensor.ErrValue, "the model has no weights").Check("check the error from Load or New")
	}
	if len(texts) == 0 {
		return driver.Errorf(tensor.ErrValue, "there are no texts").Check("give at least one")
	}
	for i, text := range texts {
		switch c := m.config; {
		case len(text) == 0 || len(text) > c.MaxLength():
			return driver.Errorf(tensor.ErrValue, "text %d has %d tokens", i, len(text)).Check("give each from 1 to %d", c.MaxLength())
		case slices.Min(text) < 0 || slices.Max(text) >= c.Vocabulary:
			return driver.Errorf(tensor.ErrValue, "text %d has a token outside the vocabulary of %d", i, c.Vocabulary).Check("check that the tokenizer belongs to this model")
		}
	}
	return nil
}

// Config returns m's sizes and options.
func (m *Model) Config() Config { return cmp.Or(m, new(Model)).config }

// Release frees the weights.
func (m *Model) Release() { cmp.Or(m, new(Model)).all.Release() }
