package parity

import (
	"math"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

func rearrangeOps() []op {
	x, empty := of(in(wide, 3, 5, 17)), of(in(wide, 0, 2))
	list := func(s sample, values ...int) sample { return s.with(args{"list": values}) }
	listing := func(f func(scope, *tensor.Tensor, ...int) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.ints("list")...) }
	}
	at := func(s sample, k int) sample { return s.with(args{"k": k}) }
	offsetting := func(f func(scope, *tensor.Tensor, int) *tensor.Tensor) caller {
		return func(s scope, x operands) *tensor.Tensor { return f(s, x.in[0], x.int("k")) }
	}
	triangles := []sample{at(x, 0), at(x, 3), at(x, -2), at(x, 1<<40), at(empty, 0), at(of(in(edges(1), 4, edgeCount)).noted("edges"), 2), at(of(in(wide, 3)), 0).refused(tensor.ErrShape)}
	modes := []string{"constant", "reflect", "replicate", "circular"}
	pad := func(mode string, amounts ...int) sample { return x.with(args{"mode": mode, "list": amounts}) }
	pads := []sample{
		pad("constant", 0, 0, 0, 1, 2, 0), pad("reflect", 0, 0, 11, 9, 3, 4), pad("circular", 0, 0, 11, 9, 3, 4), pad("reflect", 1, 1, -3, 4),
		pad("constant", 1).refused(tensor.ErrShape), pad("constant", -9, -9).refused(tensor.ErrShape), pad("reflect", math.MaxInt, 1).refused(tensor.ErrShape),
	}
	for _, mode := range modes {
		pads = append(pads, pad(mode, 3, 2, 1, 4), pad(mode, -2, 3, 1, -1))
	}
	return []op{
		moving("Flip", "a.flip(list)", listing(scope.Flip), list(x, -1), list(x, 0, 2), list(x, 1), list(empty, 1), list(of(in(wide)), 0), list(x, 0, -3).refused(tensor.ErrShape)),
		moving("Roll", "a.roll(list, dims or ())", func(s scope, x operands) *tensor.Tensor { return s.Roll(x.in[0], x.ints("list"), x.ints("dims")) },
			x.with(args{"list": []int{-20, 2, 1}, "dims": []int{2, 1, -1}}), list(of(in(wide, 33)), 5), list(empty, 1), list(x, 1, 2).refused(tensor.ErrValue)),
		moving("Tile", "a.tile(list)", listing(scope.Tile), list(x, 2, 3), list(x, 2, 1, 1, 1), list(x, 0), list(of(in(wide)), 3), list(x, -1).refused(tensor.ErrShape), list(x, math.MaxInt).refused(tensor.ErrShape)),
		moving("Repeat", "a.repeat(list)", listing(scope.Repeat), list(x, 2, 1, 2), list(x, 2).refused(tensor.ErrShape)),
		moving("RepeatInterleave", "a.repeat_interleave(*list)", listing(func(s scope, x *tensor.Tensor, v ...int) *tensor.Tensor { return s.RepeatInterleave(x, v[0], v[1]) }),
			list(x, 2, 1), list(x, 3, -1), list(x, 0, 0), list(x, -1, 0).refused(tensor.ErrShape)),
		moving("Triu", "a.triu(k)", offsetting(scope.Triu), triangles...),
		moving("Tril", "a.tril(k)", offsetting(scope.Tril), triangles...),
		moving("Diag", "a.diag(k)", offsetting(scope.Diag), at(of(in(wide, 5, 9)), 2), at(of(in(wide, 5)), -2), at(of(in(wide, 0)), 1),
			at(x, 0).refused(tensor.ErrShape), at(of(in(wide, 5)), math.MinInt).refused(tensor.ErrShape)),
		moving("Pad", "pad_any(a, list, mode)", func(s scope, x operands) *tensor.Tensor {
			options := ops.PadOptions{Mode: ops.PadMode(slices.Index(modes, x.string("mode")))}
			if options.Mode == ops.PadConstant {
				options.Value = 1
			}
			return s.Pad(x.in[0], x.ints("list"), options)
		}, pads...),
	}
}
