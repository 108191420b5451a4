package ops_test

import (
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestTheCPUNamesTheIndexThatIsOutOfRange(t *testing.T) {
	table := must(tensor.Zeros(tensor.CPU, tensor.F32, 4, 2))
	ids := must(vector[int32](tensor.CPU, 7, 3, 9, 8).Narrow(0, 1, 3))
	wantError(t, failure(ops.Embedding(table, ids)), tensor.ErrIndexRange, "ops.Embedding: value: index out of range: 9, in a dimension of size 4")
	err := ops.IndexCopyInPlace(table, 1, vector[int64](tensor.CPU, 0, -1), must(ops.Copy(table)))
	wantError(t, err, tensor.ErrIndexRange, "-1, in a dimension of size 2")
}
