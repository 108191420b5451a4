package reference

import "github.com/ingot/ingot/tensor/driver"

// normalized returns a with its rows normalised, unless p is nil.
func normalized(p *driver.LayerNorm, a, weight, bias *array) *array {
	if p == nil {
		return a
	}
	y := a.blank()
	layerNorm(p, []*array{y}, a, weight, bias)
	return y
}

// fusedMatmul is [matmul] and then any After, which also reads others.
func fusedMatmul(p *driver.Matmul, y, a, b, c *array, others []*array) {
	if p.After == nil {
		matmul(p, y, a, b, c)
		return
	}
	product := y.blank()
	matmul(p, product, a, b, c)
	evaluate(p.After, []*array{y}, append([]*array{product}, others...))
}

// matmul computes y[i, j] = Alpha · Σₗ a[i, l]·b[l, j] + Beta·c[i, j] for each matrix of the batch.
func matmul(p *driver.Matmul, y, a, b, c *array) {
	rows, columns := len(y.Shape)-2, len(y.Shape)-1
	m, n, k := y.Shape[rows], y.Shape[columns], a.Shape[columns]
	left, column := make([]float64, m*k), make([]float64, k)
	for batch := range indices(y.Shape, rows, columns) {
		place := func(x *array, i, j int) int { return x.at(batch...) + i*x.Strides[rows] + j*x.Strides[columns] }
		for i := range m {
			a.load(left[i*k:][:k], place(a, i, 0), columns)
		}
		for j := range n {
			b.load(column, place(b, 0, j), rows)
			for i := range m {
				value := p.Alpha * dot(left[i*k:][:k], column)
				if c != nil {
					value += p.Beta * c.float(place(c, i, j))
				}
				y.setFloat(place(y, i, j), value)
			}
		}
	}
}

func dot(x, y []float64) float64 {
	var total tally
	for i := range x {
		total.add(x[i] * y[i])
	}
	return total.value()
}
