package reference

import (
	"context"

	"github.com/ingot/ingot/tensor/driver"
)

func conv(ctx context.Context, p *driver.Conv, out, in []*array) error {
	y, x, weight := out[0], in[0], in[1]
	for i := range indices(y.Shape) {
		n, group, output := i[0], i[1], i[2]
		var total tally
		if len(in) > 2 && in[2] != nil {
			total.add(in[2].float(in[2].at(group, output)))
		}
		for t := range indices(weight.Shape[3:]) {
			if err := ctx.Err(); err != nil {
				return err
			}
			var j [3]int
			inside := true
			for d, w := range p.Windows {
				j[d] = i[3+d]*w.Stride + t[d]*w.Dilation - w.Padding
				if p.Transposed {
					distance := i[3+d] + w.Padding - t[d]*w.Dilation
					j[d], inside = distance/w.Stride, inside && distance%w.Stride == 0
				}
				inside = inside && 0 <= j[d] && j[d] < x.Shape[3+d]
			}
			pixel, tap := x.at(n, group, 0, j[0], j[1], j[2]), weight.at(group, output, 0, t[0], t[1], t[2])
			for c := 0; inside && c < x.Shape[2]; c++ {
				total.add(weight.float(tap+c*weight.Strides[2]) * x.float(pixel+c*x.Strides[2]))
			}
		}
		y.setFloat(y.at(i...), total.value())
	}
	return nil
}
