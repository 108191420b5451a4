package cpu

import (
	"context"
	"runtime"

	"github.com/ingot/ingot/backend-cpu/internal/attention"
	"github.com/ingot/ingot/backend-cpu/internal/conv"
	"github.com/ingot/ingot/backend-cpu/internal/elementwise"
	"github.com/ingot/ingot/backend-cpu/internal/gemm"
	"github.com/ingot/ingot/backend-cpu/internal/index"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pooling"
	"github.com/ingot/ingot/backend-cpu/internal/quant"
	"github.com/ingot/ingot/backend-cpu/internal/random"
	"github.com/ingot/ingot/backend-cpu/internal/reduce"
	"github.com/ingot/ingot/backend-cpu/internal/rows"
	"github.com/ingot/ingot/backend-cpu/internal/scan"
	"github.com/ingot/ingot/backend-cpu/internal/sorting"
	"github.com/ingot/ingot/tensor/driver"
)

func (*kernels) Launch(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	err := isa.Err()
	if err != nil {
		return driver.Errorf(driver.ErrCapability, "%v", err).Check("unset the variable, or give it one of those names")
	}
	switch p := p.(type) {
	case *driver.Map:
		err = elementwise.Launch(ctx, p, out, in)
	case *driver.Reduce:
		err = reduce.Launch(ctx, p, out, in)
	case *driver.Gather:
		err = index.Gather(ctx, p, out, in)
	case *driver.Scatter:
		err = index.Scatter(ctx, p, out, in)
	case *driver.Softmax, *driver.LayerNorm, *driver.CrossEntropy:
		err = rows.Launch(ctx, p, out, in)
	case *driver.SoftmaxGradient, *driver.LayerNormGradient, *driver.CrossEntropyGradient:
		err = rows.LaunchGradient(ctx, p, out, in)
	case *driver.AttentionGradient:
		err = attention.LaunchGradient(ctx, p, out, in)
	case *driver.Matmul:
		err = gemm.Launch(ctx, p, out, in)
	case *driver.Dequantize:
		err = quant.Dequantize(ctx, out, in)
	case *driver.Quantize:
		err = quant.Quantize(ctx, out, in)
	case *driver.Attention:
		err = attention.Launch(ctx, p, out, in)
	case *driver.Scan:
		err = scan.Launch(ctx, p, out, in)
	case *driver.Sort:
		err = sorting.Launch(ctx, p, out, in)
	case *driver.Random:
		err = random.Launch(ctx, p, out, in)
	case *driver.Conv:
		err = conv.Launch(ctx, p, out, in)
	case *driver.Pool:
		err = pooling.Launch(ctx, p, out, in)
	case *driver.Resample:
		err = pooling.Resample(ctx, p, out, in)
	default:
		err = Reference(p, out, in)
	}
	// The kernels hold bare addresses, which do not keep a buffer from being reclaimed.
	runtime.KeepAlive(out)
	runtime.KeepAlive(in)
	return err
}
