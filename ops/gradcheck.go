package ops

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// GradCheckOptions are the settings of [GradCheck]. Zero means PyTorch's default.
type GradCheckOptions struct {
	Step float64 // Of the central differences: 1e-6.
	// A derivative passes if it is within Abs + Rel·|difference quotient| of that quotient: 1e-5 and 1e-3.
	Abs, Rel float64
}

// GradCheck compares each derivative of f's result by each element of each input
// with a central difference, and returns an error that names the first that is off.
//
// The float inputs and the result must be F64, in which differences mean something.
// Other inputs, and nil, are passed on as they are. F is called twice for each
// element of the inputs, and differentiated once for each of the result, so keep them
// small, and away from the points at which f has a kink.
func GradCheck(ctx context.Context, f func(s *Scope, in ...*tensor.Tensor) *tensor.Tensor, inputs []*tensor.Tensor, options GradCheckOptions) error {
	return Run(ctx, func(s *Scope) error {
		c := gradCheck{Scope: s, f: f, in: slices.Clone(inputs), options: GradCheckOptions{
			Step: cmp.Or(options.Step, 1e-6), Abs: cmp.Or(options.Abs, 1e-5), Rel: cmp.Or(options.Rel, 1e-3),
		}}
		c.prepare()
		derivatives := c.jacobians()
		for i, x := range c.in {
			if x.DType() == tensor.F64 {
				c.compare(i, derivatives[0])
				derivatives = derivatives[1:]
			}
		}
		return nil
	})
}

const gradCheckOp = "ops.GradCheck"

type gradCheck struct {
	*Scope
	options GradCheckOptions
	f       func(*Scope, ...*tensor.Tensor) *tensor.Tensor
	in      []*tensor.Tensor
	leaves  []*tensor.Tensor
}

func (c *gradCheck) prepare() {
	if c.f == nil || !(c.options.Step > 0 && c.options.Abs > 0 && c.options.Rel > 0) {
		c.check(gradCheckOp, driver.Errorf(tensor.ErrValue, "the function is nil, or one of %+v is not positive", c.options).Check("pass a function, and leave the options 0"))
	}
	for i, x := range c.in {
		if x == nil {
			continue
		}
		if c.check(gradCheckOp, x.Err()); isReal(x.DType()) {
			c.needDType(gradCheckOp, "an input", 1<<tensor.F64, x)
			c.in[i] = c.Leaf(x)
			c.leaves = append(c.leaves, c.in[i])
		}
	}
	if len(c.leaves) == 0 {
		c.check(gradCheckOp, driver.Errorf(tensor.ErrValue, "no input is a float, so there is nothing to check").Check("pass at least one of F64"))
	}
}

func (c *gradCheck) call(in []*tensor.Tensor) *tensor.Tensor {
	y := c.f(c.Scope, slices.Clone(in)...)
	c.check(gradCheckOp, y.Err())
	c.needDType(gradCheckOp, "the result", 1<<tensor.F64, y)
	return y
}

func (c *gradCheck) values(t *tensor.Tensor) []float64 {
	values, err := tensor.ToSlice[float64](t)
	c.check(gradCheckOp, err)
	return values
}

func (c *gradCheck) like(t *tensor.Tensor, values []float64) *tensor.Tensor {
	return c.ownAs(gradCheckOp)(tensor.FromSliceOn(t.Device(), values, t.Shape()...))
}

// jacobians returns the recorded derivatives by leaf, element of the result and element of that leaf.
func (c *gradCheck) jacobians() [][][]float64 {
	y, jacobians := c.call(c.in), make([][][]float64, len(c.leaves))
	for j := range y.Len() {
		c.Block(func() *tensor.Tensor {
			gradients, seed := make([]*tensor.Tensor, len(c.leaves)), make([]float64, y.Len())
			if seed[j] = 1; RequiresGrad(y) {
				gradients = c.GradientsWith(y, c.leaves, BackwardOptions{Seed: c.like(y, seed), RetainGraph: true, AllowUnused: true})
			}
			for i, g := range gradients {
				row := make([]float64, c.leaves[i].Len())
				if g != nil {
					row = c.values(g)
				}
				jacobians[i] = append(jacobians[i], row)
			}
			return nil
		})
	}
	return jacobians
}

// compare holds the derivatives by input i to differences.
func (c *gradCheck) compare(i int, jacobian [][]float64) {
	x, in := c.values(c.in[i]), slices.Clone(c.in)
	at := func(k int, value float64) (y []float64) {
		defer func(before float64) { x[k] = before }(x[k])
		x[k] = value
		c.Block(func() *tensor.Tensor {
			in[i] = c.like(c.in[i], x)
			y = c.values(c.call(in))
			return nil
		})
		if len(y) != len(jacobian) {
			c.check(gradCheckOp, driver.Errorf(tensor.ErrShape, "a step in element %d of input %d changes the result's shape", k, i).Check("check at another point"))
		}
		return y
	}
	for k, value := range x {
		above, below := at(k, value+c.options.Step), at(k, value-c.options.Step)
		for j, row := range jacobian {
			if quotient := (above[j] - below[j]) / (2 * c.options.Step); !(math.Abs(row[k]-quotient) <= c.options.Abs+c.options.Rel*math.Abs(quotient)) || math.IsInf(quotient, 0) {
				c.check(gradCheckOp, driver.Errorf(tensor.ErrValue, "the derivative of element %d of the result by element %d of input %d, at %v, is recorded as %v, but differences give %v",
					j, k, i, value, row[k], quotient).Check("check the gradient's formula, and that the function is smooth at that point"))
			}
		}
	}
}
