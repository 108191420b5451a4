// Package reference says in plain Go what each primitive computes. It is the
// oracle for every tuned kernel and shares no code with them.
//
// Sums and products of floats are taken in float64 and rounded at the end;
// integers are exact, up to wrapping.
package reference

import (
	"context"
	"errors"
	"runtime"

	"github.com/ingot/ingot/tensor/driver"
)

// Run computes p, under the contract of [driver.Primitive].
func Run(p driver.Primitive, outputs, inputs []driver.Operand) error {
	return RunUntil(context.Background(), p, outputs, inputs)
}

// RunUntil is [Run] in place of a tuned kernel. Only a convolution is run so,
// and only that stops when ctx ends.
func RunUntil(ctx context.Context, p driver.Primitive, outputs, inputs []driver.Operand) error {
	// A buffer's bytes are valid only while the buffer is reachable.
	defer runtime.KeepAlive(outputs)
	defer runtime.KeepAlive(inputs)
	out, err := arrays(outputs)
	if err != nil {
		return err
	}
	in, err := arrays(inputs)
	if err != nil {
		return err
	}
	optional := func(i int) *array {
		if i < len(in) {
			return in[i]
		}
		return nil
	}

	var fault driver.Fault
	switch p := p.(type) {
	case *driver.Map:
		fault = evaluate(p, out, in)
	case *driver.Reduce:
		reduce(p, out, in)
	case *driver.Gather:
		fault = gather(p, out[0], in[0], in[1])
	case *driver.Scatter:
		if fault = scatter(p, out[0], in[0], in[1]); len(out) > 1 {
			scatter(p, out[1], in[2], in[1])
		}
	case *driver.Dequantize:
		fault = dequantize(out[0], in[0], optional(1))
	case *driver.Quantize:
		quantize(out[0], in[0])
	case *driver.Matmul:
		a := normalized(p.Norm, in[0], optional(driver.MatmulNormWeight), optional(driver.MatmulNormBias))
		fusedMatmul(p, out[0], a, in[1], optional(2), in[min(driver.MatmulAfterInputs, len(in)):])
	case *driver.Softmax:
		softmax(p, out[0], in[0])
	case *driver.LayerNorm:
		layerNorm(p, out, in[0], optional(1), optional(2))
	case *driver.Attention:
		fault = attention(p, out[0], in[0], in[1], in[2], optional(3), optional(4), optional(5))
	case *driver.CachedAttention:
		fault = remember(out[1], in[1], in[6]) | remember(out[2], in[2], in[6]) |
			attention((*driver.Attention)(p), out[0], in[0], out[1], out[2], in[3], in[4], in[5])
	case *driver.Scan:
		fault = scan(p, out, in)
	case *driver.Sort:
		fault = sortLines(p, out, in)
	case *driver.Random:
		fault = random(p, out, in)
	case *driver.Conv:
		return conv(ctx, p, out, in)
	case *driver.Pool:
		fault = pooling(p, out, in)
	case *driver.Resample:
		resample(p, out[0], in[0], in[1], in[2])
	case *driver.CrossEntropy:
		fault = crossEntropy(p, out, in)
	case *driver.SoftmaxGradient:
		softmaxGradient(p, out[0], in[0], in[1])
	case *driver.LayerNormGradient:
		layerNormGradient(p, out[0], in[0], in[1], in[2], in[3], in[4])
	case *driver.CrossEntropyGradient:
		crossEntropyGradient(p, out[0], in[0], in[1], in[2], in[3])
	case *driver.AttentionGradient:
		fault = attentionGradient(p, out, in[0], in[1], in[2], in[3], in[5], in[7])
	default:
		return driver.Errorf(driver.ErrCapability, "the CPU has no kernel for %s", p.Kind()).Because(errors.ErrUnsupported).
			Check("run it on the device that it was written for")
	}
	return fault.Err()
}
