package ops_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func askGGUF(t *testing.T, direction string, d tensor.DType, input []byte) []byte {
	peer := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/blocks.py", direction, d.String())
	peer.Stdin, peer.Stderr = bytes.NewReader(input), os.Stderr
	output, err := peer.Output()
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// wantCast checks the bytes of a cast, by the tuned kernels and by the reference.
func wantCast(t *testing.T, x *tensor.Tensor, to tensor.DType, want []byte) {
	t.Helper()
	for name, options := range map[string][]ops.Option{"tuned": nil, "reference": {ops.Reference()}} {
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			if !bytes.Equal(must(s.Cast(x, to).Bytes()), want) {
				t.Errorf("%s: %v to %v gives other bytes than gguf", name, x.DType(), to)
			}
			return nil
		}, options...)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestDequantizedBlocksEqualGGUFsBitForBit(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, d := range []tensor.DType{tensor.Q4_0, tensor.Q5_0, tensor.Q8_0, tensor.Q4_K, tensor.Q5_K, tensor.Q6_K} {
		var data []byte
		for block := make([]byte, d.Size()); len(data) < d.Bytes(64*1024); {
			random.Read(block)
			if x, err := tensor.FromBytes(tensor.CPU, block, d, d.BlockLen()); err == nil { // Its scales are finite.
				data = append(data, block...)
				x.Release()
			}
		}
		wantCast(t, must(tensor.FromBytes(tensor.CPU, data, d, 64, 1024)), tensor.F32, askGGUF(t, "dequantize", d, data))
	}
}

func TestQuantizedBlocksEqualGGUFsByteForByte(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 32) // A block of zeros.
	for block := range 4095 {
		scale := math.Ldexp(1, r.IntN(40)-28)
		for i := range 32 {
			x := r.NormFloat64()
			if block%2 == 0 { // Ties in the rounding, and between a block's extremes.
				x = float64(r.IntN(33)-16) / 2
			}
			if block%4 == 0 && i == 7 {
				x = 127
			}
			values = append(values, float32(x*scale))
		}
	}
	x := must(tensor.FromSlice(values, 128, 1024))
	for _, d := range []tensor.DType{tensor.Q4_0, tensor.Q8_0} {
		wantCast(t, x, d, askGGUF(t, "quantize", d, must(x.Bytes())))
	}
}

func TestQuantizedOperandsThatNoKernelReadsAreRefusedWithAWayOut(t *testing.T) {
	zeros := func(d tensor.DType, shape ...int) *tensor.Tensor { return must(tensor.Zeros(tensor.CPU, d, shape...)) }
	w, x, ids := zeros(tensor.Q8_0, 32, 32), zeros(tensor.F32, 2, 32), vector[int32](tensor.CPU, 0, 32)
	wantError(t, failure(ops.Matmul(x, w)), tensor.ErrLayout, "[out, in]")
	wantError(t, failure(ops.Linear(x, must(w.Transpose(0, 1)), nil)), tensor.ErrLayout, "[out, in]")
	wantError(t, failure(ops.Linear(zeros(tensor.F16, 2, 32), w, nil)), tensor.ErrDType, "Cast the activations to f32")
	wantError(t, failure(ops.Matmul(w, zeros(tensor.F32, 32, 2))), tensor.ErrDType, "q8_0")
	wantError(t, failure(ops.IndexSelect(w, 1, ids)), tensor.ErrLayout, "whole rows")
	wantError(t, failure(ops.Embedding(must(w.Transpose(0, 1)), ids)), tensor.ErrLayout, "whole rows")
	wantError(t, failure(ops.Embedding(w, ids)), tensor.ErrIndexRange, "range")
	wantError(t, failure(ops.Cast(zeros(tensor.F32, 256), tensor.Q4_K)), tensor.ErrDType, "q8_0")
	wantError(t, failure(ops.Cast(w, tensor.I32)), tensor.ErrDType, "f32")
	wantError(t, failure(ops.Cast(ids, tensor.Q8_0)), tensor.ErrDType, "i32")
	wantError(t, failure(ops.Cast(zeros(tensor.F32, 2, 48), tensor.Q8_0)), tensor.ErrShape, "multiple of 32")
}

func TestAGradientPassesAQuantizedWeightButNotItsRounding(t *testing.T) {
	row := slices.Concat([]float32{127}, slices.Repeat([]float32{-3}, 31)) // Q8_0 holds it exactly.
	weight, ones := must(tensor.FromSlice(slices.Repeat(row, 2), 2, 32)), vector(tensor.CPU, slices.Repeat([]float32{1}, 32)...)
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		x := s.Leaf(ones)
		s.Backward(s.Sum(s.Linear(x, s.Cast(weight, tensor.Q8_0), nil), ops.Over(0)))
		wantValues(t, s.Grad(x), slices.Concat([]float32{254}, slices.Repeat([]float32{-6}, 31))...)
		s.Cast(s.Leaf(weight), tensor.Q8_0)
		return nil
	})
	wantError(t, err, tensor.ErrValue, "Detach")
}
