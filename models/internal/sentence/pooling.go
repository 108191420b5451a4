package sentence

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A Mode makes one vector of a text's states. Its value is its name in pooling_mode.
type Mode string

// The modes.
const (
	First    Mode = "cls"
	Max      Mode = "max"
	Mean     Mode = "mean"
	RootMean Mode = "mean_sqrt_len_tokens" // The sum over the root of the length.
	Weighted Mode = "weightedmean"         // Each state weighs as much as its position, counted from 1.
	Last     Mode = "lasttoken"
)

// modes are in the order in which the older switches join them.
var modes = []Mode{First, Max, Mean, RootMean, Weighted, Last}

func (p *Pipeline) readPooling(fsys fs.FS, name string, width int) error {
	f := struct {
		Width         int  `json:"embedding_dimension"`
		OldWidth      int  `json:"word_embedding_dimension"`
		Mode          any  `json:"pooling_mode"` // A name or a list of them.
		IncludePrompt bool `json:"include_prompt"`

		First    bool `json:"pooling_mode_cls_token"`
		Max      bool `json:"pooling_mode_max_tokens"`
		Mean     bool `json:"pooling_mode_mean_tokens"`
		RootMean bool `json:"pooling_mode_mean_sqrt_len_tokens"`
		Weighted bool `json:"pooling_mode_weightedmean_tokens"`
		Last     bool `json:"pooling_mode_lasttoken"`
	}{IncludePrompt: true}
	switch err := decode(fsys, name, config.Rules{}, &f); {
	case err != nil:
		return err
	case cmp.Or(f.Width, f.OldWidth, width) != width:
		return config.Invalid(name, "it is for states of %d, and the encoder's hidden_size is %d", cmp.Or(f.Width, f.OldWidth), width)
	case !f.IncludePrompt && p.Prompt != "":
		return config.Unsupported(name, "use a model that pools its prompt too, or has no default one", "include_prompt = false")
	}
	named, isList := f.Mode.([]any)
	if !isList && f.Mode != nil {
		named = []any{f.Mode}
	}
	if len(named) > len(modes) { // Each one lengthens every embedding.
		return config.Invalid(name, "pooling_mode lists %d modes, and the limit is %d", len(named), len(modes))
	}
	for _, value := range named {
		mode := Mode(fmt.Sprint(value))
		if p.Modes = append(p.Modes, mode); !slices.Contains(modes, mode) {
			return config.Unsupported(name, fmt.Sprint("use one of ", modes), "pooling_mode %q", mode)
		}
	}
	for i, on := range []bool{f.First, f.Max, f.Mean, f.RootMean, f.Weighted, f.Last} {
		if on && len(named) == 0 {
			p.Modes = append(p.Modes, modes[i])
		}
	}
	if p.Modes == nil {
		p.Modes = []Mode{Mean}
	}
	return nil
}

// Pool takes states [texts, longest, width], of which each text has its first lengths[i], to [texts, modes, width].
func (p Pipeline) Pool(s *ops.Scope, states *tensor.Tensor, lengths []int) *tensor.Tensor {
	var pooled []*tensor.Tensor
	for _, mode := range p.Modes {
		n := states.Dim(1)
		values := make([]float32, len(lengths)*n)
		for row, length := range lengths {
			for i := range length {
				values[row*n+i] = float32(mode.weight(i, length))
			}
		}
		weights := s.Own(tensor.Upload(s.Exec(), states.Device(), values, len(lengths), 1, n))
		if mode == Max {
			padding := s.EqScalar(s.Transpose(weights, 1, 2), 0)
			pooled = append(pooled, s.Unsqueeze(s.Max(s.MaskedFill(states, padding, math.Inf(-1)), ops.Over(1)), 1))
		} else {
			pooled = append(pooled, s.Bmm(weights, states))
		}
	}
	if len(pooled) == 1 {
		return pooled[0]
	}
	return s.Concat(pooled, 1)
}

// weight is the share of state i among a text's n.
func (m Mode) weight(i, n int) float64 {
	switch {
	case m == First && i > 0, m == Last && i < n-1:
		return 0
	case m == Mean:
		return 1 / float64(n)
	case m == RootMean:
		return 1 / math.Sqrt(float64(n))
	case m == Weighted:
		return 2 * float64(i+1) / (float64(n) * float64(n+1))
	}
	return 1
}
