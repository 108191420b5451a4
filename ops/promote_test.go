package ops_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// What torch.result_type gives in PyTorch 2.10. Rows and columns go through the
// dtypes in order, from Bool to F8E5M2, and a dash is an error.
const (
	bothWithDimensions = `
		bool i8   i16  i32  i64  u8   -    -    -    f16  bf16 f32  f64  -      -
		i8   i8   i16  i32  i64  i16  -    -    -    f16  bf16 f32  f64  -      -
		i16  i16  i16  i32  i64  i16  -    -    -    f16  bf16 f32  f64  -      -
		i32  i32  i32  i32  i64  i32  -    -    -    f16  bf16 f32  f64  -      -
		i64  i64  i64  i64  i64  i64  -    -    -    f16  bf16 f32  f64  -      -
		u8   i16  i16  i32  i64  u8   -    -    -    f16  bf16 f32  f64  -      -
		-    -    -    -    -    -    u16  -    -    f16  bf16 f32  f64  -      -
		-    -    -    -    -    -    -    u32  -    f16  bf16 f32  f64  -      -
		-    -    -    -    -    -    -    -    u64  f16  bf16 f32  f64  -      -
		f16  f16  f16  f16  f16  f16  f16  f16  f16  f16  f32  f32  f64  -      -
		bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64  -      -
		f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f32  f64  -      -
		f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  -      -
		-    -    -    -    -    -    -    -    -    -    -    -    -    f8e4m3 -
		-    -    -    -    -    -    -    -    -    -    -    -    -    -      f8e5m2`
	// Here = stands for the row's own dtype.
	columnIsZeroD = `
		= i8 i16 i32 i64 u8 - - - f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = f16 bf16 f32 f64 - -
		= =  =   =   =   =  = = = =   =    =   =   = =
		= =  =   =   =   =  = = = =   =    =   =   = =
		= =  =   =   =   =  = = = =   =    =   =   = =
		= =  =   =   =   =  = = = =   =    =   =   = =
		= =  =   =   =   =  = = = =   =    =   =   = =
		= =  =   =   =   =  = = = =   =    =   =   = =`
)

func TestEveryPairOfDTypesIsPromotedAsByPyTorch(t *testing.T) {
	const n = int(tensor.F8E5M2)
	for _, c := range []struct {
		table       string
		row, column []int
	}{{bothWithDimensions, []int{2}, []int{1}}, {bothWithDimensions, nil, nil}, {columnIsZeroD, []int{1}, nil}} {
		cells := strings.Fields(c.table)
		for i := range n * n {
			a := must(tensor.Zeros(tensor.CPU, tensor.Bool+tensor.DType(i/n), c.row...))
			b := must(tensor.Zeros(tensor.CPU, tensor.Bool+tensor.DType(i%n), c.column...))
			want := strings.Replace(cells[i], "=", a.DType().String(), 1)
			for _, pair := range [][2]*tensor.Tensor{{a, b}, {b, a}} {
				x, y, err := ops.Promote(pair[0], pair[1])
				if want == "-" && !errors.Is(err, tensor.ErrDType) || want != "-" && (x.DType().String() != want || y.DType() != x.DType()) {
					t.Errorf("%v %v with %v %v: got %v and %v (%v), want %s", a.DType(), c.row, b.DType(), c.column, x.DType(), y.DType(), err, want)
				}
			}
		}
	}
}

func TestPromotedOperandsGoStraightIntoAnOperation(t *testing.T) {
	err := ops.Run(context.Background(), func(s *ops.Scope) error {
		wantValues[int16](t, s.Add(s.Promote(vector[uint8](tensor.CPU, 200), vector[int8](tensor.CPU, 100))), 300)
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestResultTypeTakesAnyNumberOfOperands(t *testing.T) {
	zeroD := must(tensor.Zeros(tensor.CPU, tensor.I64))
	if d, err := ops.ResultType(zeroD, vector[uint8](tensor.CPU, 1), vector[int8](tensor.CPU, 1)); d != tensor.I16 || err != nil {
		t.Errorf("got %v (%v), want i16", d, err)
	}
	wantError(t, failure(ops.ResultType()), tensor.ErrValue, "ops.ResultType")
	wantError(t, failure(ops.ResultType(zeroD, nil)), tensor.ErrValue, "nil")
	wantError(t, failure(ops.ResultType(vector[uint32](tensor.CPU, 1), vector[int32](tensor.CPU, 1))), tensor.ErrDType, "u32 with i32")
}
