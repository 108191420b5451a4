package parity

import (
	"maps"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func scanOps() []op {
	row := func(name, torch string, tol tolerance, call caller, samples func(tensor.DType) []sample) op {
		return op{
			Name: name, Torch: torch, Oracle: widens, DTypes: ops.Bools | ops.Numbers, Tolerance: tol,
			Call: call, Samples: samples, Needs: floatArithmetic, Primitive: name == "CumSum",
		}
	}
	plain := func(f func(scope, *tensor.Tensor, int) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.int("dim")) }
	}
	optioned := func(f func(scope, *tensor.Tensor, int, ops.ScanOptions) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor {
			return f(s, x.in[0], x.int("dim"), ops.ScanOptions{Exclusive: x.bool("exclusive"), Reverse: x.bool("reverse")})
		}
	}
	forms := []args{{"exclusive": true}, {"reverse": true}, {"exclusive": true, "reverse": true}}
	return []op{
		row("CumSum", "torch.cumsum(a, dim)", accumulated, plain(scope.CumSum), scans(terms, args{})),
		row("CumProd", "torch.cumprod(a, dim)", multiplied, plain(scope.CumProd), scans(factors, args{})),
		row("CumSumWith", "running(torch.cumsum, 0, a, dim, exclusive, reverse)", accumulated, optioned(scope.CumSumWith), scans(terms, forms...)),
		row("CumProdWith", "running(torch.cumprod, 1, a, dim, exclusive, reverse)", multiplied, optioned(scope.CumProdWith), scans(factors, forms...)),
	}
}

// scans returns samples whose values suit the length of a line, in each of the forms by turns.
func scans(values func(length int) fill, forms ...args) func(tensor.DType) []sample {
	along := func(dim int, shape ...int) sample {
		n := 1
		if len(shape) > 0 {
			n = shape[(dim+len(shape))%len(shape)]
		}
		return of(in(values(n), shape...)).with(args{"dim": dim})
	}
	return func(tensor.DType) []sample {
		samples := []sample{
			along(1, 70, 3), along(1, 3, 16), along(-1, 3, 17), along(1, 4, 129), along(1, 2, 513), along(0, 1025),
			along(0, 17, 3), along(0, 40, 33), along(0, 3, 520), along(1, 3, 9, 5), along(1, 4, 1),
			along(0), along(0, 2, 0), along(1, 2, 0),
			along(0, 140001).weighing(large), along(0, 531, 260).weighing(large),
			of(in(spoiled(values(37), 37), spoiledRows, 37)).with(args{"dim": 1}).noted("edges").weighing(essential),
			along(2, 2, 3).refused(tensor.ErrShape),
		}
		for i, s := range samples {
			maps.Copy(s.Args, forms[i%len(forms)])
		}
		return samples
	}
}
