package gpt2

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/optim"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

const golden = "testdata/finetune.safetensors"

// tiny loads a model of the sizes in testdata/finetune.py.
func tiny(t *testing.T, s *ops.Scope, path string) (*Model, *safetensors.File) {
	file, err := safetensors.Open(path)
	s.Check(err)
	t.Cleanup(func() { file.Close() })
	c := DefaultConfig()
	c.Vocabulary, c.Positions, c.Width, c.Layers, c.Heads, c.Inner, c.ScaleByLayer = 13, 8, 8, 2, 2, 12, true
	m, err := Load(t.Context(), c, file, Options{})
	s.Check(err)
	t.Cleanup(m.Release)
	return m, file
}

func TestFineTuningGivesTheLossesOfTransformersAndTheResultGenerates(t *testing.T) {
	near := tensortest.Tolerance{Abs: 1e-4}
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		m, file := tiny(t, s, golden)
		tokens := s.Own(file.Load("tokens"))
		if ops.RequiresGrad(m.ForwardTokens(s, tokens)) {
			t.Error("a model that was only loaded records gradients")
		}
		nn.Unfreeze(s, m)
		optimizer := optim.New(s, m, optim.AdamW{Rate: 0.01, WeightDecay: 0.1}, optim.Options{})
		defer optimizer.Release()
		var losses []*tensor.Tensor
		for range 5 {
			logits := m.Logits(s, m.ForwardTokens(s, s.Narrow(tokens, 1, 0, 6)))
			loss := s.CrossEntropy(s.Flatten(logits, 0, 1), s.Flatten(s.Narrow(tokens, 1, 1, 6), 0, 1), ops.CrossEntropyOptions{})
			s.Backward(loss)
			optimizer.Step(s)
			losses = append(losses, s.Detach(loss))
		}
		s.Check(tensortest.AllClose(s.Stack(losses, 0), s.Own(file.Load("losses")), near))

		path := filepath.Join(t.TempDir(), "model.safetensors")
		nn.Save(s, path, m)
		reloaded, _ := tiny(t, s, path)
		ids, err := tensor.ToSlice[int](s.Cast(tokens, tensor.DTypeOf[int]()))
		s.Check(err)
		for _, m := range []*Model{m, reloaded} {
			cache, err := m.NewCache(2, 7)
			s.Check(err)
			defer cache.Release()
			hidden := m.Forward(s, cache.Step(s, kv.Row{Tokens: ids[:7]}, kv.Row{Slot: 1, Tokens: ids[7:]}))
			s.Check(tensortest.AllClose(m.Logits(s, hidden), s.Own(file.Load("logits")), near))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestBF16CopiesOfTheWeightsPassGradientsToTheirMasters(t *testing.T) {
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		m, file := tiny(t, s, golden)
		nn.Unfreeze(s, m)
		tokens := s.Own(file.Load("tokens"))
		gradient := func(dtype tensor.DType) *tensor.Tensor {
			nn.ComputeIn(s, m, dtype)
			s.Backward(s.Mean(s.Square(m.Logits(s, m.ForwardTokens(s, tokens))), ops.AllDims))
			p := m.Weights["h.0.attn.c_attn.weight"]
			defer p.ZeroGrad(s)
			return p.Grad(s)
		}
		exact, rounded := gradient(tensor.F32), gradient(tensor.BF16)
		off, err := tensor.Item[float32](s.Div(s.Norm(s.Sub(rounded, exact), 2, ops.AllDims), s.Norm(exact, 2, ops.AllDims)))
		if !(off > 0 && off < 0.05) {
			t.Errorf("the gradient is off by %v of its length", off)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestATextLongerThanThePositionsIsRefused(t *testing.T) {
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		m, _ := tiny(t, s, golden)
		m.ForwardTokens(s, s.Zeros(tensor.CPU, tensor.I32, 1, 9))
		return nil
	})
	if !errors.Is(err, tensor.ErrShape) {
		t.Errorf("got %v", err)
	}
}
