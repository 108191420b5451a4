package lowering

import (
	"math"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

// fuse gives a product its inputs up to the first of After's, and returns its primitive.
func fuse(c *launch) *driver.Matmul {
	for len(c.in) < driver.MatmulAfterInputs {
		c.in = append(c.in, nil)
	}
	return c.primitive.(*driver.Matmul)
}

// gated gives a product an epilogue with a parameter, and operands of three widths.
func gated(c launch, residual, mask arrangement) launch {
	const f = driver.F32
	p, y := fuse(&c), c.out[0]
	x := driver.Input(0, y.dtype).Cast(f).Mul(driver.Param(0, f)).Add(driver.Input(1, y.dtype).Cast(f))
	p.After = program(driver.Input(2, driver.Bool).Where(x, driver.Input(3, driver.BF16).Cast(f).Tanh()).Cast(y.dtype))
	half, _ := driver.ScalarOf(f, 0.5)
	p.After.Params = []driver.Scalar{half}
	c.in = append(c.in, random(y.dtype, residual, y.Shape...), random(driver.Bool, mask, y.Shape...), random(driver.BF16, repeating(padded, len(y.Shape)-1), y.Shape...))
	return c
}

// normed gives a product a prologue. The weight and the bias may be nil.
func normed(c launch, form driver.NormForm, weight, bias *operand) launch {
	fuse(&c).Norm = &driver.LayerNorm{Epsilon: 1e-5, Form: form}
	c.in[driver.MatmulNormWeight], c.in[driver.MatmulNormBias] = weight, bias
	return c
}

func TestMatmulAppliesItsEpilogueInEveryKernel(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, size := range [][3]int{{1, 36, 20}, {3, 21, 1050}, {20, 2, 8}, {9, 11, 530}, {37, 35, 21}, {129, 131, 5}, {3, 5, 0}} {
			m, n, k := size[0], size[1], size[2]
			add(gated(product(blank(f, padded, m, n), random(f, padded, m, k), random(f, padded, k, n), random(f, repeating(padded, 0), m, n)), padded, padded))
			add(gated(product(blank(f, transposed, m, n), random(f, padded, m, k), random(f, paddedTransposed, k, n), nil), shifted, transposed))
		}
		for _, size := range [][3]int{{1, 12, 20}, {2, 5, 1100}, {10, 12, 20}} {
			m, n, k := size[0], size[1], size[2]
			// The first of these lets the batch become rows, and the others only some or none of it.
			for _, residual := range []arrangement{contiguous, repeating(contiguous, 0), swapped(contiguous, 2, 3)} {
				add(gated(product(blank(f, contiguous, 2, 3, m, n), random(f, contiguous, 2, 3, m, k), random(f, repeating(contiguous, 0, 1), 2, 3, k, n), nil), residual, contiguous))
			}
		}
	})
}

func TestAnEpilogueSeesTheProductAsItWouldBeStored(t *testing.T) {
	const h = driver.F16
	matchReference(t, func(add func(launch)) {
		for _, size := range [][3]int{{2, 9, 3}, {2, 9, 1027}, {12, 9, 3}} {
			m, n, k := size[0], size[1], size[2]
			// Every sum is exact, and 2048 + k is not an F16.
			one, large := func(int) float64 { return 1 }, func(int) float64 { return 2048 }
			x := driver.Input(0, h).Cast(driver.F32)
			add(launch{primitive: &driver.Matmul{Alpha: 1, Beta: 1, After: program(x.Sub(x.Const(2048)).Cast(h))},
				out: operands(blank(h, shifted, m, n)),
				in:  operands(blank(h, padded, m, k).fill(one), blank(h, padded, k, n).fill(one), blank(h, padded, m, n).fill(large))})
		}
	})
}

func TestMatmulNormalisesItsRows(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for i, size := range [][3]int{{1, 36, 64}, {3, 21, 1050}, {8, 2, 131}, {2, 9, 1}} {
			m, n, k := size[0], size[1], size[2]
			of := func(a arrangement, b driver.DType, weights arrangement) launch {
				return product(blank(f, contiguous, m, n), random(f, a, m, k), random(b, weights, k, n), random(f, repeating(padded, 0), m, n))
			}
			add(gated(normed(of(padded, f, padded), driver.Standardized, random(f, padded, k), random(f, padded, k)), padded, padded))
			add(normed(of(shifted, f, paddedTransposed), driver.Standardized, nil, random(f, stepped, k)))
			add(normed(of(padded, driver.F16, paddedTransposed), []driver.NormForm{driver.RootMeanSquare, driver.UnitLength}[i%2], random(f, shifted, k), nil))
		}
		add(normed(product(blank(f, contiguous, 3, 2, 9), random(f, padded, 3, 2, 40), random(f, padded, 3, 40, 9), nil), driver.Standardized, nil, nil))
		add(normed(product(blank(f, contiguous, 3, 9), random(f, padded, 3, 41).with(41, nan), random(f, padded, 41, 9), nil), driver.Standardized, nil, nil))
	})
}

func TestANormInsideAProductSurvivesALargeMean(t *testing.T) {
	const f = driver.F32
	matchReference(t, func(add func(launch)) {
		for _, k := range []int{67, 1100} {
			a := blank(f, padded, 2, k).fill(func(i int) float64 { return 1e6 + math.Sin(float64(i)) })
			add(normed(product(blank(f, contiguous, 2, 9), a, random(f, padded, k, 9), nil), driver.Standardized, nil, nil))
		}
	})
}

func TestScatterMovesTwoOperandsByOneIndex(t *testing.T) {
	matchReference(t, func(add func(launch)) {
		for _, d := range bySize {
			both := func(second, indices arrangement, fault error, position func(i int) float64) {
				add(launch{primitive: &driver.Scatter{Axis: 1}, fault: fault,
					out: operands(random(d, contiguous, 3, 9, 16), random(d, second, 3, 9, 16)),
					in: operands(random(d, swapped(contiguous, 2, 3), 3, 2, 16), blank(driver.I32, indices, 3, 2, 16).fill(position),
						random(d, second, 3, 2, 16))})
			}
			rows, byRow := repeating(contiguous, 0, 2), func(i int) float64 { return float64(i / 16 % 2 * 7) }
			both(padded, rows, nil, byRow)
			both(shifted, rows, nil, byRow)
			both(transposed, contiguous, nil, func(i int) float64 { return float64(i % 9) })
			both(contiguous, rows, driver.ErrIndexRange, func(i int) float64 { return byRow(i) + 2 })
		}
	})
}
