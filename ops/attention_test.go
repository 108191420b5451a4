package ops_test

import (
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func TestAHeadTooLargeForMemoryIsAnError(t *testing.T) {
	one := vector[float32](tensor.CPU, 1)
	huge := must(one.Expand(1, 1<<44))
	wantError(t, failure(ops.Attention(huge, huge, must(one.View(1, 1)), ops.AttentionOptions{})), tensor.ErrCapability, "head size of 17592186044416")
}
