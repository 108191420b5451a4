// Package weights takes a model's weights from a checkpoint to a device, in the
// form in which they are used: checked, quantized if that is asked for, and
// joined into larger matrices where that costs no extra copy or only a small one.
package weights

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ingot/ingot/internal/hostmem"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Source returns a new handle to the named weight, which should have the given shape.
type Source = func(name string, shape []int) (*tensor.Tensor, error)

// Options say where weights go and in what form.
type Options struct {
	Device   tensor.Device
	Quantize tensor.DType // 0, or one of Quantizations.
}

// Quantizations are the formats that weights can be converted to.
var Quantizations = []tensor.DType{tensor.Q8_0, tensor.Q4_0}

// Check refuses a format that is not among the Quantizations.
func (o Options) Check() error {
	if o.Quantize != 0 && !slices.Contains(Quantizations, o.Quantize) {
		return driver.Errorf(tensor.ErrDType, "weights cannot be quantized to %v", o.Quantize).Check("use one of %v", Quantizations)
	}
	return nil
}

// A Set is every tensor of a model.
type Set []*tensor.Tensor

// Release frees the tensors.
func (set Set) Release() {
	for _, t := range set {
		t.Release()
	}
}

// A Loader serves the function given to [Load]. A method that fails ends that function.
type Loader struct {
	*ops.Scope
	options Options
	source  Source
	set     Set
}

// Load calls build, and returns the tensors that it asked for.
func Load(ctx context.Context, source Source, options Options, build func(*Loader)) (Set, error) {
	if source == nil {
		return nil, driver.Errorf(tensor.ErrValue, "there are no weights").Check("pass a checkpoint or a Source")
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	l := &Loader{options: options, source: source}
	err := ops.Run(ctx, func(s *ops.Scope) error {
		l.Scope = s
		build(l)
		return nil
	}, ops.NoGrad())
	if err != nil {
		return nil, err
	}
	return l.set, nil
}

// Place moves the tensor that f makes on the host to the device, and frees all else that f made.
func (l *Loader) Place(f func() *tensor.Tensor) *tensor.Tensor {
	t := l.Keep(l.Block(func() *tensor.Tensor { return l.To(f(), l.options.Device) }))
	l.set = append(l.set, t)
	return t
}

// Stored returns a weight on the host, as the source has it.
func (l *Loader) Stored(name string, shape ...int) *tensor.Tensor {
	t := l.Own(l.source(name, shape))
	l.Check(t.Err())
	if d := t.DType(); !slices.Equal(t.Shape(), shape) || !d.IsFloat() && !d.IsQuantized() {
		l.Check(Mismatch("%s is %v %v, but the config calls for floats of %v", name, d, t.Shape(), shape))
	}
	return t
}

// Floats returns a small weight in F32.
func (l *Loader) Floats(name string, shape ...int) *tensor.Tensor {
	return l.Place(func() *tensor.Tensor { return InF32(l.Scope, l.Stored(name, shape...)) })
}

// Table returns a matrix that has a row for each token. It is quantized to
// Q8_0 whichever format was asked for: an error there reaches the result directly.
func (l *Loader) Table(name string, rows, width int) *tensor.Tensor {
	return l.Place(func() *tensor.Tensor { return l.matrix(name, rows, width, tensor.Q8_0) })
}

func (l *Loader) matrix(name string, rows, width int, format tensor.DType) *tensor.Tensor {
	t := l.Stored(name, rows, width)
	switch quantize := l.options.Quantize != 0; {
	case quantize && t.DType().IsQuantized():
		l.Check(driver.Errorf(tensor.ErrDType, "%s is already %v", name, t.DType()).Check("quantizing twice loses accuracy, so load the model as it is"))
	case quantize && width%format.BlockLen() == 0:
		quantized, err := ops.Cast(t, format)
		if t.Release(); err != nil {
			l.Check(fmt.Errorf("quantizing %s: %w", name, err))
		}
		return l.Own(quantized, nil)
	case t.DType() == tensor.F64:
		return l.Cast(t, tensor.F32)
	}
	return t
}

// A Layer is the name of a linear layer, without ".weight", and its output's width.
type Layer struct {
	Name  string
	Width int
}

// Linear returns a layer.
func (l *Loader) Linear(in int, biased bool, layer Layer) Linear { return l.Fork(in, biased, layer)[0] }

// smallMatrix is the most bytes of a quantized matrix for which a launch takes a good part of a product's time.
const smallMatrix = 1 << 20

// Fork returns layers that read one input. Where the matrices must be copied anyway,
// or are quantized and small, neighbours of one dtype are joined, which spares launches.
func (l *Loader) Fork(in int, biased bool, layers ...Layer) (fork Fork) {
	copied := l.options.Device != tensor.CPU || l.options.Quantize != 0
	joins := func(t *tensor.Tensor) bool {
		return copied || t.DType().IsQuantized() && t.DType().Bytes(t.Len()) <= smallMatrix
	}
	l.Block(func() *tensor.Tensor {
		var matrices, biases []*tensor.Tensor
		flush := func() {
			linear := Linear{Weight: l.Place(func() *tensor.Tensor { return l.join(matrices) })}
			if biased {
				linear.Bias = l.Place(func() *tensor.Tensor { return l.join(biases) })
			}
			fork, matrices, biases = append(fork, linear), nil, nil
		}
		for _, layer := range layers {
			matrix := l.matrix(layer.Name+".weight", layer.Width, in, l.options.Quantize)
			if matrices != nil && !(joins(matrix) && joins(matrices[0]) && matrix.DType() == matrices[0].DType()) {
				flush()
			}
			if matrices = append(matrices, matrix); biased {
				biases = append(biases, InF32(l.Scope, l.Stored(layer.Name+".bias", layer.Width)))
			}
		}
		flush()
		return nil
	})
	return fork
}

// join concatenates along the first dimension. It goes by bytes, as Concat takes no quantized format.
func (l *Loader) join(parts []*tensor.Tensor) *tensor.Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	shape, dtype := parts[0].Shape(), parts[0].DType()
	for _, part := range parts[1:] {
		shape[0] += part.Dim(0)
	}
	whole := l.Own(tensor.Empty(tensor.CPU, dtype, shape...))
	rest := whole.Operand().Buffer.(driver.HostBuffer).Bytes()
	var copies sync.WaitGroup
	defer copies.Wait() // Even if a later part fails.
	for _, part := range parts {
		from, to := l.Contiguous(l.To(part, tensor.CPU)).Operand(), rest[:dtype.Bytes(part.Len())]
		rest = rest[len(to):]
		copies.Go(func() {
			hostmem.Populate(to)
			copy(to, from.Buffer.(driver.HostBuffer).Bytes()[dtype.Bytes(from.Offset):])
		})
	}
	return whole
}
