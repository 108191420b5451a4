package decode

import (
	"cmp"
	_ "embed"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
)

// Quantized returns the generations with quantized matrices, under the name "quantized-decode".
func Quantized() qualification.Workload {
	generate := func(settings qualification.Settings) ([]qualification.Case, error) {
		return generations(settings, map[string]builder{"llama": generation.llama}, slices.Sorted(maps.Keys(formats))...)
	}
	return qualification.MustParse(quantizedDeclaration, qualification.Workload{Name: "quantized-decode", Generate: generate})
}

//go:embed quantized.toml
var quantizedDeclaration string

// formats says how to make a block of random bytes into weights that are centred on 0.
var formats = map[tensor.DType]struct {
	scaleAt   int     // The offset of the block's F16 scale.
	minimum   float64 // The F16 after that, in scales, if the format has one: the mean of the quantized values.
	deviation float64 // Of the weights, at a scale of 1.
}{
	tensor.Q8_0: {0, 0, 74}, tensor.Q5_0: {0, 0, 9.2}, tensor.Q4_0: {0, 0, 4.6},
	tensor.Q6_K: {208, 0, 1370}, tensor.Q5_K: {0, 15.5, 527}, tensor.Q4_K: {0, 7.5, 258},
}

// compareQuantized allows for rounded inputs only on the CPU, since no GPU kernel rounds them.
func compareQuantized(t *qualification.Trial, logits []float32, got, want *tensor.Tensor) error {
	tolerance := t.Tolerance
	if t.Device != tensor.CPU {
		tolerance.Abs /= 1000
	}
	return cmp.Or(t.Compare(got, want, tolerance), checkSpread(t, logits, want))
}

// checkSpread bounds the typical error. The tolerance has to allow for the worst of
// many thousand rounded logits, and alone would let all of them be nearly that far off.
func checkSpread(t *qualification.Trial, got []float32, reference *tensor.Tensor) error {
	want, err := tensor.ToSlice[float32](reference)
	if err != nil {
		return err
	}
	var distance float64
	for i := range got {
		distance = math.Hypot(distance, float64(got[i]-want[i]))
	}
	rms, most := distance/math.Sqrt(float64(len(got))), t.Tolerance.Abs/10
	return t.Require(rms <= most, "their root-mean-square error is %.3g, and may be %.3g", rms, most)
}

// blocks draws a matrix in g's format or, as llama.cpp does where a row is not whole blocks of that, in one of small blocks.
func (g generation) blocks(name string, shape []int) (*tensor.Tensor, error) {
	if len(shape) == 1 {
		g.weights = tensor.F32
		return g.weight(name, shape)
	}
	dtype, r := g.weights, g.generator(name)
	if shape[1]%dtype.BlockLen() != 0 {
		dtype = tensor.Q5_0
	}
	data, format := make([]byte, dtype.Bytes(shape[0]*shape[1])), formats[dtype]
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	for block := range slices.Chunk(data, dtype.Size()) {
		put := func(at int, x float64) {
			binary.LittleEndian.PutUint16(block[at:], uint16(tensor.NewFloat16(float32(x))))
		}
		scale := (0.5 + r.Float64()) / format.deviation / math.Sqrt(float64(shape[1]))
		if put(format.scaleAt, scale); format.minimum != 0 {
			put(format.scaleAt+2, scale*format.minimum)
		}
	}
	return tensor.FromBytes(tensor.CPU, data, dtype, shape...)
}
