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

// Forward returns the final hidden states, [texts, n, width], of tokens I32 [texts, n]
// of the first token type. Each text is the first lengths[i], I32 [texts], of its row, and the
// rest may be any of the vocabulary's ids: their states mean nothing, and affect no others.
// It reads nothing back from the device, so it can be traced.
func (m *Model) Forward(s *ops.Scope, tokens, lengths *tensor.Tensor) *tensor.Tensor {
	s.Check(driver.InOp("bert.Forward", m.check(tokens, lengths)))
	c, batch, n := m.config, tokens.Dim(0), tokens.Dim(1)
	normalize := func(n norm, x *tensor.Tensor) *tensor.Tensor { return s.LayerNorm(x, n.weight, n.bias, c.Epsilon) }
	return s.Block(func() *tensor.Tensor {
		options := ops.AttentionOptions{Lengths: lengths, Mask: m.distanceBias(s, n)}
		x := s.Block(func() *tensor.Tensor {
			return normalize(m.norm, s.Reshape(s.Add(weights.Lookup(s, m.tokens, tokens), m.positionsOf(s, tokens)), -1, c.Width))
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

// positionsOf returns the rows of the positions' table that are added to the tokens'.
func (m *Model) positionsOf(s *ops.Scope, tokens *tensor.Tensor) *tensor.Tensor {
	if !variants[m.config.Type].afterPadding {
		return s.Narrow(m.positions, 0, 0, tokens.Dim(1))
	}
	// A padding token takes the row of its own id, and is not counted. F32 holds
	// every position exactly, and a sum of integers would need 64 bits of the device.
	counted := s.Cast(s.NeScalar(tokens, m.config.Padding), tensor.F32)
	return s.Embedding(m.positions, s.Cast(s.AddScalar(s.Mul(s.CumSum(counted, 1), counted), m.config.Padding), tensor.I32))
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

func (m *Model) check(tokens, lengths *tensor.Tensor) error {
	switch err := cmp.Or(tokens.Err(), lengths.Err()); {
	case m == nil || m.tokens == nil:
		return driver.Errorf(tensor.ErrValue, "the model has no weights").Check("check the error from Load or New")
	case err != nil:
		return err
	case tokens.Rank() != 2 || tokens.Len() == 0 || tokens.Dim(1) > m.config.MaxLength() || !slices.Equal(lengths.Shape(), tokens.Shape()[:1]):
		return driver.Errorf(tensor.ErrShape, "the tokens are %v and the lengths %v", tokens.Shape(), lengths.Shape()).
			Check("they must be [texts, n] and [texts], with at least one text and n from 1 to %d", m.config.MaxLength())
	}
	return nil
}

// Config returns m's sizes and options.
func (m *Model) Config() Config { return cmp.Or(m, new(Model)).config }

// Release frees the weights.
func (m *Model) Release() { cmp.Or(m, new(Model)).all.Release() }
