// Package encode runs small encoders with seeded weights, through the same model
// code as real ones. The states of a padded batch, computed in a strict scope, must
// be those that the reference gives for each text alone.
package encode

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// Workload returns the cases, under the name "encode".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "encode", Generate: generate})
}

//go:embed workload.toml
var declaration string

// MPNet has all that the other variants add to BERT: positions that skip padding, and biased scores.
func generate(qualification.Settings) ([]qualification.Case, error) {
	return []qualification.Case{
		{Name: "bert/eager", Run: encoding{"bert", false}.run},
		{Name: "mpnet/replayed", Run: encoding{"mpnet", true}.run},
	}, nil
}

type encoding struct {
	architecture string
	replayed     bool // The first batch is traced, and both are replayed.
}

const vocabulary, longest = 11, 19

func (e encoding) run(t *qualification.Trial) error {
	m, err := e.load(t.Context, t.Device, t.Seed)
	if err != nil {
		return err
	}
	defer m.Release()
	reference, err := e.load(t.Context, tensor.CPU, t.Seed)
	if err != nil {
		return err
	}
	defer reference.Release()

	forward := func(s *ops.Scope, in ...*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{m.Forward(s, in[0], in[1])}
	}
	if e.replayed {
		skeleton := graph.NewDynamicSkeleton(forward, 1)
		defer skeleton.Release()
		forward = skeleton.Run
	}
	r := t.Rand()
	for _, lengths := range [][]int32{{longest, 1, 8}, {5, longest, 17}} {
		tokens := make([]int32, len(lengths)*longest)
		for i := range tokens {
			tokens[i] = r.Int32N(vocabulary)
		}
		states := make([]float32, len(tokens)*m.Config().Width)
		err := t.Run(func(s *ops.Scope) error {
			in := []*tensor.Tensor{s.Own(tensor.Upload(s.Exec(), t.Device, tokens, len(lengths), longest)), s.Own(tensor.Upload(s.Exec(), t.Device, lengths, len(lengths)))}
			return tensor.Download(s.Exec(), states, forward(s, in...)[0])
		}, ops.Strict())
		if err == nil {
			err = compare(t, reference, tokens, lengths, states)
		}
		if err != nil {
			return fmt.Errorf("texts of %v tokens: %w", lengths, err)
		}
	}
	return nil
}

func compare(t *qualification.Trial, reference *bert.Model, tokens, lengths []int32, states []float32) error {
	width := reference.Config().Width
	return ops.Run(t.Context, func(s *ops.Scope) error {
		for row, length := range lengths {
			n := int(length)
			got := s.Own(tensor.FromSlice(states[row*longest*width:][:n*width], 1, n, width))
			want := reference.Forward(s, s.Own(tensor.FromSlice(tokens[row*longest:][:n], 1, n)), s.Own(tensor.FromSlice(lengths[row:row+1], 1)))
			if err := t.Compare(got, want, t.Tolerance); err != nil {
				return fmt.Errorf("text %d: %w", row, err)
			}
		}
		return nil
	}, ops.Reference())
}

// load draws weights at a scale that keeps activations near 1.
func (e encoding) load(ctx context.Context, device tensor.Device, seed uint64) (*bert.Model, error) {
	config := bert.Config{
		Type: e.architecture, Vocabulary: vocabulary, Positions: longest + 2, TokenTypes: 2, Padding: 1,
		Width: 64, Inner: 96, Layers: 2, Heads: 4, Epsilon: 1e-12, Activation: "gelu",
	}
	r := rand.New(rand.NewPCG(1, seed))
	return bert.New(ctx, config, func(name string, shape []int) (*tensor.Tensor, error) {
		centre, spread, n := 0.0, 0.25, shape[0]
		if len(shape) == 2 {
			spread, n = math.Sqrt(3/float64(shape[1])), n*shape[1]
		} else if strings.HasSuffix(name, ".weight") {
			centre = 1
		}
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(centre + spread*(2*r.Float64()-1))
		}
		return tensor.FromSlice(values, shape...)
	}, bert.Options{Device: device})
}
