package nn

import (
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Dropout zeroes each element with probability P and scales up the rest, while its model is being trained.
type Dropout struct {
	P      float64
	Random *ops.Generator
	Mode   Mode
}

// NewDropout returns a layer that draws from g.
func NewDropout(g *ops.Generator, p float64) *Dropout { return &Dropout{P: p, Random: g} }

// Forward returns x itself in [Evaluation], or if d is nil.
func (d *Dropout) Forward(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor {
	if d == nil || d.P == 0 || d.Mode == Evaluation {
		return x
	}
	return s.Dropout(d.Random, x, d.P)
}
