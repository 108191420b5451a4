package lowering

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

// A chooser draws the parts of a case.
type chooser struct{ *rand.Rand }

func pick[T any](c chooser, options ...T) T { return options[c.IntN(len(options))] }

// shape draws sizes near the widths of vectors, of which one may be long.
func (c chooser) shape(rank int) []int {
	shape := make([]int, rank)
	for d := range shape {
		shape[d] = pick(c, 1, 1, 2, 3, 4, 8, 9)
	}
	shape[c.IntN(rank)] = pick(c, 1, 5, 16, 33, 64, 130)
	return shape
}

func (c chooser) output(d driver.DType, shape ...int) *operand {
	return blank(d, c.arrangement(len(shape)), shape...)
}

func (c chooser) input(d driver.DType, shape ...int) *operand {
	a := c.arrangement(len(shape))
	if c.IntN(4) == 0 {
		a = repeating(a, c.IntN(len(shape)))
	}
	return random(d, a, shape...)
}

func (c chooser) arrangement(rank int) arrangement {
	a := pick[arrangement](c, contiguous, contiguous, padded, shifted, stepped)
	return pick(c, a, swapped(a, 1+c.IntN(rank), 1+c.IntN(rank)))
}

// Cases share a device, so this also finds a kernel that depends on something its variant leaves out.
func TestRandomShapesAndLayoutsMatch(t *testing.T) {
	rounds := 12
	if testenv.Full() {
		rounds = 60
	}
	matchReference(t, func(add func(launch)) {
		c := chooser{rand.New(rand.NewPCG(1, 2))}
		for range rounds {
			d, shape := pick(c, driver.F32, driver.F32, driver.F16, driver.F64), c.shape(1+c.IntN(4))
			rank, axis := len(shape), c.IntN(len(shape))

			choose := program(driver.Input(0, driver.Bool).Where(driver.Input(1, d), driver.Input(2, d)))
			add(launch{primitive: choose, out: operands(c.output(d, shape...)), in: operands(c.input(driver.Bool, shape...), c.input(d, shape...), c.input(d, shape[axis:]...))})
			add(reduction(pick(c, driver.Sum, driver.Min, driver.ArgMax), c.input(d, shape...), c.arrangement(rank), c.Perm(rank)[:1+axis]...))
			add(softmax(axis, c.arrangement(rank), c.input(d, shape...)))
			add(layerNorm(c.arrangement(rank), c.input(d, shape...), c.input(d, shape[rank-1]), c.input(d, shape[rank-1])))

			table := slices.Clone(shape)
			table[axis] = 7
			index := c.input(driver.I32, shape...).fill(func(int) float64 { return float64(c.IntN(7)) })
			add(launch{primitive: &driver.Gather{Axis: axis}, out: operands(c.output(d, shape...)), in: operands(c.input(d, table...), index)})

			s := c.shape(4)
			batch, m, n, k := s[0], s[1], s[2]*pick(c, 1, 4), s[3]*pick(c, 1, 16)
			add(product(c.output(d, batch, m, n), c.input(d, batch, m, k), c.input(d, batch, k, n), pick(c, nil, c.input(d, batch, m, n))))

			queries, keys, size, valueSize := s[0], s[1]*pick(c, 1, 5), s[2], s[3]
			add(launch{
				primitive: &driver.Attention{Scale: 0.25, Causal: driver.Causal(c.IntN(3))},
				out:       operands(c.output(d, 1, 2, queries, valueSize)),
				in: operands(c.input(d, 1, 2, queries, size), c.input(d, 1, 1, keys, size), c.input(d, 1, 1, keys, valueSize),
					pick(c, nil, c.input(d, 1, 2, queries, keys), c.input(driver.Bool, 1, 2, queries, keys))),
				tolerance: tolerance{units: 16, scale: 1},
			})
		}
	})
}
