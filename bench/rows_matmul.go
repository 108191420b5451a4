package main

import (
	"fmt"
	"slices"

	"github.com/ingot/ingot/backend-cpu/roofline"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A product's name is m×k×n. A suffix says which operands are read transposed: nt is a·bᵀ.
var matmulRows = slices.Concat(
	products("nn", 1, [][3]int{{256, 256, 256}, {512, 512, 512}, {1024, 1024, 1024}, {2048, 2048, 2048}}),
	// The layers of a transformer, on a prompt and on a few tokens.
	products("nn", 1, [][3]int{{128, 768, 3072}, {128, 3072, 768}, {1000, 768, 2304}, {32, 768, 3072}, {1, 4096, 4096}}),
	products("nt", 1, [][3]int{{128, 768, 3072}, {512, 384, 1536}, {16, 1536, 384}, {1, 4096, 4096}}),
	// Odd sizes.
	products("nn", 1, [][3]int{{257, 511, 129}, {1001, 997, 1009}, {67, 2051, 333}}),
	products("nt", 1, [][3]int{{768, 768, 768}}),
	products("tn", 1, [][3]int{{768, 768, 768}, {192, 2048, 768}}),
	products("tt", 1, [][3]int{{768, 768, 768}}),
	products("nn", 96, [][3]int{{128, 128, 32}}),
	products("nt", 96, [][3]int{{128, 32, 128}}),
	products("tn", 96, [][3]int{{128, 128, 32}}),
	products("nn", 512, [][3]int{{16, 16, 16}}),
	[]row{{"peak/matmul-2048", 0.85, underLimit(alone(matmul(2048, 2048, 2048)), "FMA peak", roofline.PeakFLOPS, constant(2*2048*2048*2048))}},
)

func products(order string, batch int, sizes [][3]int) (rows []row) {
	for _, size := range sizes {
		m, k, n := size[0], size[1], size[2]
		name := fmt.Sprintf("%dx%dx%d", m, k, n)
		if batch > 1 {
			name = fmt.Sprintf("%d-of-%s", batch, name)
		}
		if order != "nn" {
			name += "-" + order
		}
		rows = append(rows, row{"matmul/" + name, 0.9, product(order, batch, m, k, n)})
	}
	return rows
}

// matmul is [m, k] × [k, n].
func matmul(m, k, n int) work { return product("nn", 1, m, k, n) }

// product is a batch of them. Where order has a t, that operand is stored as its transpose.
func product(order string, batch, m, k, n int) work {
	shapes, names := [][]int{{m, k}, {k, n}}, []string{"a", "b"}
	for i := range shapes {
		if order[i] == 't' {
			slices.Reverse(shapes[i])
			names[i] += ".mT"
		}
		if batch > 1 {
			shapes[i] = slices.Insert(shapes[i], 0, batch)
		}
	}
	op := inScope(func(s *ops.Scope, x []*tensor.Tensor) *tensor.Tensor {
		read := func(i int) *tensor.Tensor {
			if order[i] == 't' {
				return s.Transpose(x[i], -1, -2)
			}
			return x[i]
		}
		return s.Matmul(read(0), read(1))
	})
	expression := names[0] + " @ " + names[1]
	return kernel(gflops, 2*float64(batch)*float64(m*k)*float64(n), op, sources{torch: expression, numpy: expression}, shapes...)
}
