package llama

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/ingot/ingot/models/internal/config"
	"github.com/ingot/ingot/ops"
)

// RoPE describes the rotary position embedding. Pair i of a head of size d turns
// by Base^(-2i/d) radians a position, unless a scaling slows it.
type RoPE struct {
	Base    float64
	Pairing ops.Pairing

	// Scaling is "" for none, or stretches the context that the model was trained on by Factor:
	//
	//	"linear"  slows every pair by Factor
	//	"llama3"  slows the pairs that make under SlowTurns turns in OriginalPositions, leaves
	//	          those that make over FastTurns, and blends those between by their turns
	//	"yarn"    does the same but blends by a pair's number, and multiplies queries and keys by Magnitude
	Scaling              string
	Factor               float64
	OriginalPositions    int
	SlowTurns, FastTurns float64
	Magnitude            float64
	Unrounded            bool // YaRN's blend need not start and end at whole pairs.

	// Divisors, if there are any, slow each pair further. GGUF stores Llama 3's scaling so.
	Divisors []float32
}

// frequencies returns each pair's radians a position.
func (r RoPE) frequencies(headSize int) []float32 {
	frequencies := make([]float32, headSize/2)
	for i := range frequencies {
		// Rounded where the models' own code rounds: far into a text, the last bit is a visible angle.
		exponent := float32(2*i) / float32(headSize)
		f := 1 / float32(math.Pow(r.Base, float64(exponent)))
		if slowed := float32(r.slowed(i, headSize, float64(f))); slowed > 0 {
			f = (1-slowed)*f + slowed*(f/float32(r.Factor))
		}
		if len(r.Divisors) > 0 {
			f /= r.Divisors[i]
		}
		frequencies[i] = f
	}
	return frequencies
}

// slowed returns how much of the scaling applies to a pair, from 0 to 1.
func (r RoPE) slowed(pair, headSize int, frequency float64) float64 {
	var part float64
	turnsAtOne := float64(r.OriginalPositions) / (2 * math.Pi)
	switch r.Scaling {
	case "linear":
		part = 1
	case "llama3":
		part = (r.FastTurns - turnsAtOne*frequency) / (r.FastTurns - r.SlowTurns)
	case "yarn":
		pairWith := func(turns float64) float64 {
			return float64(headSize) / 2 * math.Log(turnsAtOne/turns) / math.Log(r.Base)
		}
		first, last := pairWith(r.FastTurns), pairWith(r.SlowTurns)
		if !r.Unrounded {
			first, last = math.Floor(first), math.Ceil(last)
		}
		first, last = max(first, 0), min(last, float64(headSize-1))
		part = (float64(pair) - first) / cmp.Or(last-first, 0.001)
	}
	return min(max(part, 0), 1)
}

// scoreScale returns what attention multiplies a query's product with a key by.
func (r RoPE) scoreScale(headSize int) float64 {
	magnitude := cmp.Or(r.Magnitude, 1)
	return magnitude * magnitude / math.Sqrt(float64(headSize))
}

// reach returns the context, given the declared one. Qwen's instructions for YaRN leave that unstretched.
func (r RoPE) reach(declared int) int {
	if r.Scaling != "yarn" {
		return declared
	}
	return max(declared, int(min(r.Factor*float64(r.OriginalPositions), mostPositions)))
}

// yarnMagnitude is YaRN's √(1/temperature) for a factor, with a weight on its logarithm.
func yarnMagnitude(factor, weight float64) float64 { return 1 + 0.1*weight*math.Log(max(factor, 1)) }

func (r RoPE) check(where string, headSize int) error {
	positive := func(x float64) bool { return x >= 0x1p-60 && x <= 0x1p60 }
	blends := r.Scaling == "llama3" || r.Scaling == "yarn"
	switch {
	case r.Scaling != "" && r.Scaling != "linear" && !blends:
		return unsupportedScaling(where, r.Scaling)
	case !positive(r.Base) || r.Base <= 1:
		return config.Invalid(where, "rope_theta is %v, and must be above 1", r.Base)
	case r.Scaling != "" && !positive(r.Factor):
		return config.Invalid(where, "RoPE's %s scaling needs a positive factor, and has %v", r.Scaling, r.Factor)
	case blends && (r.OriginalPositions < 1 || !positive(r.SlowTurns) || !positive(r.FastTurns-r.SlowTurns)):
		return config.Invalid(where, "RoPE's %s scaling has original_max_position_embeddings %d, low_freq_factor or beta_slow %v, and high_freq_factor or beta_fast %v; all must be positive, and the last two rise",
			r.Scaling, r.OriginalPositions, r.SlowTurns, r.FastTurns)
	case r.Magnitude != 0 && !positive(r.Magnitude):
		return config.Invalid(where, "RoPE's attention_factor is %v", r.Magnitude)
	case len(r.Divisors) > 0 && len(r.Divisors) != headSize/2, slices.ContainsFunc(r.Divisors, func(d float32) bool { return !positive(float64(d)) }):
		return config.Invalid(where, "rope_freqs must be %d positive numbers", headSize/2)
	}
	return nil
}

func unsupportedScaling(where, scaling string) error {
	return config.Unsupported(where, "use a model with linear, llama3 or yarn scaling, or none", "rope_type %q", scaling)
}

// ropeFile is rope_parameters or rope_scaling.
type ropeFile struct {
	Type              string  `json:"rope_type"`
	OldType           string  `json:"type"`
	Theta             float64 `json:"rope_theta"`
	Factor            float64 `json:"factor"`
	OriginalPositions int     `json:"original_max_position_embeddings"`
	LowFactor         float64 `json:"low_freq_factor"`
	HighFactor        float64 `json:"high_freq_factor"`
	BetaSlow          float64 `json:"beta_slow"`
	BetaFast          float64 `json:"beta_fast"`
	AttentionFactor   float64 `json:"attention_factor"`
	Weight            float64 `json:"mscale"`
	WeightOfAll       float64 `json:"mscale_all_dim"`
	Truncate          bool    `json:"truncate"`
}

var ropeRules = config.Rules{Inert: []string{"finetuned"}, Fixed: map[string]string{"partial_rotary_factor": "1"}}

func (f *configFile) rope() (RoPE, error) {
	where, text := configName+": rope_scaling", f.RoPEScaling
	if isEmpty(text) {
		where, text = configName+": rope_parameters", f.RoPEParameters
	}
	if isEmpty(text) {
		return RoPE{Base: f.Theta}, nil
	}
	p := ropeFile{Theta: f.Theta, OriginalPositions: f.Positions, BetaSlow: 1, BetaFast: 32, Truncate: true}
	err := ropeRules.Decode(where, text, &p)
	r := RoPE{Base: p.Theta, Scaling: cmp.Or(p.Type, p.OldType), Factor: p.Factor, OriginalPositions: cmp.Or(f.OriginalPositions, p.OriginalPositions)}
	switch r.Scaling {
	case "", "default":
		if r.Scaling = ""; err == nil && cmp.Or(p.Factor, 1) != 1 {
			err = config.Invalid(where, "it has a factor of %v, but no rope_type that scales", p.Factor)
		}
	case "linear":
	case "llama3":
		r.SlowTurns, r.FastTurns = p.LowFactor, p.HighFactor
	case "yarn":
		r.Factor = cmp.Or(p.Factor, float64(f.Positions)/float64(r.OriginalPositions))
		r.SlowTurns, r.FastTurns, r.Unrounded, r.Magnitude = p.BetaSlow, p.BetaFast, !p.Truncate, yarnMagnitude(r.Factor, 1)
		if p.Weight != 0 && p.WeightOfAll != 0 {
			r.Magnitude = yarnMagnitude(r.Factor, p.Weight) / yarnMagnitude(r.Factor, p.WeightOfAll)
		}
		r.Magnitude = cmp.Or(p.AttentionFactor, r.Magnitude)
	default: // The type says more than the first of its fields would.
		err = unsupportedScaling(where, r.Scaling)
	}
	return r, err
}

func isEmpty(object json.RawMessage) bool {
	var fields map[string]any
	return object == nil || json.Unmarshal(object, &fields) == nil && len(fields) == 0
}
