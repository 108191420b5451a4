package safetensors_test

import (
	"maps"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Users keep files like the stored one, so it is never written again.
func TestWhatTheFirstReleaseWroteStillOpens(t *testing.T) {
	want, metadata := named{"scalar": must(tensor.FromSlice([]float64{-2.5})), "empty": must(tensor.FromSlice([]int8{}, 2, 0))}, map[string]string{"format": "pt", "note": "é"}
	for _, dtype := range []tensor.DType{
		tensor.Bool, tensor.I8, tensor.I16, tensor.I32, tensor.I64, tensor.U8, tensor.U16, tensor.U32, tensor.U64,
		tensor.F16, tensor.BF16, tensor.F32, tensor.F64, tensor.F8E4M3, tensor.F8E5M2,
	} {
		data := make([]byte, dtype.Bytes(6))
		for i := range data {
			if data[i] = byte(i + 1); dtype == tensor.Bool {
				data[i] %= 2
			}
		}
		want[dtype.String()] = must(tensor.FromBytes(tensor.CPU, data, dtype, 2, 3))
	}
	f := must(safetensors.Open("testdata/stored.safetensors"))
	if got := f.Metadata(); !maps.Equal(got, metadata) {
		t.Errorf("the metadata is %v", got)
	}
	wantTensors(t, f, want)
}
