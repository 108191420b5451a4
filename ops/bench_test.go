package ops_test

import (
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func BenchmarkFourElementAddWithRelease(b *testing.B) {
	x, err := tensor.FromSlice([]float32{1, 2, 3, 4}, 4)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		y, err := ops.Add(x, x)
		if err != nil {
			b.Fatal(err)
		}
		y.Release()
	}
}
