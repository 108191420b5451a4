package rows

import (
	"cmp"
	"context"
	"math"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// LaunchGradient is [Launch] for the primitives' gradients. Each takes two
// passes over a line: one for its sums, and one that writes it.
func LaunchGradient(ctx context.Context, p driver.Primitive, out, in []driver.Operand) error {
	if out[0].DType == driver.F64 {
		return launchGradient(ctx, float64Gradients, p, out, in)
	}
	return launchGradient(ctx, float32Gradients, p, out, in)
}

var (
	float32Gradients = pool.NewLoop((*gradientJob[float32]).run)
	float64Gradients = pool.NewLoop((*gradientJob[float64]).run)
)

// A gradientJob reads the first input as x and writes its gradient as y.
type gradientJob[T vec.Float] struct {
	job[T]
	g, mean, variance operand
}

func launchGradient[T vec.Float](ctx context.Context, loop *pool.Loop[gradientJob[T]], p driver.Primitive, out, in []driver.Operand) error {
	d := in[0].DType
	j := gradientJob[T]{job: job[T]{
		Lines: vec.LinesOf[T](isa.Active()), ctx: ctx, primitive: p, compute: d.Compute(),
		reads: strided.Reading(d, d.Compute()), writes: strided.Writing(d, d.Compute()),
		memory: coalescers.Get().(*[2]driver.Coalescer),
	}}
	defer coalescers.Put(j.memory)
	x, y := bind(&j.x, in, 0), bind(&j.y, out, 0)
	switch p := p.(type) {
	case *driver.SoftmaxGradient:
		j.arrange(1<<p.Axis, x, y, bind(&j.g, in, 1))
	case *driver.LayerNormGradient:
		j.arrange((*driver.LayerNorm)(p).AxesOf(len(in[0].Shape)), x, y, bind(&j.g, in, 1), bind(&j.weight, in, 2), bind(&j.mean, in, 3), bind(&j.variance, in, 4))
	case *driver.CrossEntropyGradient:
		j.arrange(1<<p.Axis, x, y, bind(&j.target, in, 1), bind(&j.weight, in, 2), bind(&j.g, in, 3))
	}
	j.tiling.Rows, j.tiling.Cols = 1, 1
	return cmp.Or(loop.Run(ctx, j.tiling.Len(), strided.ChunkLen/(4*j.n+64), j), ctx.Err())
}

// A gradientWorker is a gradientJob on one thread, at some block of some line.
type gradientWorker[T vec.Float] struct {
	*gradientJob[T]
	xs, gs, ys     strided.Stage[T]
	weights, share coefficients[T]
	spare          [2][]T
	at, block      strided.Tile
}

func (j *gradientJob[T]) run(s *pool.Scratch, lo, hi int) {
	n := min(j.n, blockLen)
	reader := strided.Stage[T]{Format: j.reads, Scratch: s, Len: n}
	weights := coefficients[T]{Stage: reader, absent: j.weight.First == nil, stored: j.weight.Size == j.compute.Size()}
	w := gradientWorker[T]{
		gradientJob: j, xs: reader, gs: reader, ys: strided.Stage[T]{Format: j.writes, Scratch: s, Len: n},
		weights: weights, share: weights, spare: [2][]T{pool.Take[T](s, n), pool.Take[T](s, n)},
	}
	w.at.Seek(&j.tiling, lo)
	for range hi - lo {
		switch p := j.primitive.(type) {
		case *driver.SoftmaxGradient:
			w.softmax(p)
		case *driver.LayerNormGradient:
			w.layerNorm(p)
		case *driver.CrossEntropyGradient:
			w.crossEntropy(p)
		}
		w.at.Next()
	}
}

// pass yields the position and the length of each block of the line, until the launch is cancelled.
func (w *gradientWorker[T]) pass(yield func(first, n int) bool) {
	w.block.Seek(&w.line, 0)
	for first, i := 0, 1; first < w.n && (i%16 != 0 || w.ctx.Err() == nil); i++ {
		n := w.block.Rows * w.block.Cols
		if !yield(first, n) {
			return
		}
		if first += n; first < w.n {
			w.block.Next()
		}
	}
}

// place returns where an operand has the block.
func (w *gradientWorker[T]) place(o *operand) vec.Grid {
	if o.First == nil {
		return vec.Grid{}
	}
	return w.block.In(strided.Array{First: w.at.In(o.Array).First, Size: o.Size, Strides: o.along})
}

func (w *gradientWorker[T]) load(s *strided.Stage[T], o *operand) []T {
	return s.Load(w.place(o), w.block.Rows, w.block.Cols)
}

// write has f compute the block of the result.
func (w *gradientWorker[T]) write(f func(dx []T)) {
	to := w.place(&w.y)
	dx := w.ys.Place(to, w.block.Rows, w.block.Cols)
	f(dx)
	w.ys.Store(to, w.block.Rows, w.block.Cols, dx)
}

// perLine returns the line's element of an operand that holds T.
func (w *gradientWorker[T]) perLine(o *operand) T { return *(*T)(w.at.In(o.Array).First) }

func (w *gradientWorker[T]) softmax(p *driver.SoftmaxGradient) {
	total := 0.0
	for _, n := range w.pass {
		terms := w.load(&w.gs, &w.g)
		if !p.Log {
			w.Normalize(w.spare[0][:n], terms, w.load(&w.xs, &w.x), nil, 0, 1, 0)
			terms = w.spare[0][:n]
		}
		total += float64(w.Sum(terms))
	}
	for range w.pass {
		y, g := w.load(&w.xs, &w.x), w.load(&w.gs, &w.g)
		w.write(func(dx []T) {
			if p.Log {
				w.ExpSum(dx, y, 0)
				w.Normalize(dx, dx, nil, g, 0, T(-total), 0)
			} else {
				w.Normalize(dx, g, y, nil, T(total), 1, 0)
			}
		})
	}
}

func (w *gradientWorker[T]) layerNorm(p *driver.LayerNormGradient) {
	mean, variance, count := w.perLine(&w.mean), float64(w.perLine(&w.variance)), float64(w.n)
	inverse, share := 1/math.Sqrt(variance+p.Epsilon), 1/count
	if length := math.Sqrt(variance * count); p.Form == driver.UnitLength {
		if inverse, share = 1/max(length, p.Epsilon), 1; length < p.Epsilon {
			share = 0
		}
	}
	// weighted returns h / divisor.
	weighted := func(n int) []T {
		h, g, weights := w.spare[0][:n], w.load(&w.gs, &w.g), w.place(&w.weight)
		if weights.Col == 0 && (w.block.Rows == 1 || weights.Row == 0) {
			w.Normalize(h, g, nil, nil, 0, T(inverse*w.share.first(weights, 1)), 0)
		} else {
			w.Normalize(h, g, w.weights.block(weights, w.block.Rows, w.block.Cols), nil, 0, T(inverse), 0)
		}
		return h
	}
	var h, x []T
	total, along := 0.0, 0.0
	for _, n := range w.pass {
		if h, x = weighted(n), w.load(&w.xs, &w.x); p.Form == driver.Standardized {
			total += float64(w.Sum(h))
		}
		w.Normalize(w.spare[1][:n], x, h, nil, mean, T(inverse), 0)
		along += float64(w.Sum(w.spare[1][:n]))
	}
	for _, n := range w.pass {
		if n < w.n {
			h, x = weighted(n), w.load(&w.xs, &w.x)
		}
		w.write(func(dx []T) { w.Normalize(dx, x, nil, h, mean, T(-inverse*along*share), T(-total/count)) })
	}
}

func (w *gradientWorker[T]) crossEntropy(p *driver.CrossEntropyGradient) {
	target := w.at.In(w.target.Array).First
	t := int64(*(*int32)(target))
	if w.target.Size == 8 {
		t = *(*int64)(target)
	}
	if t == p.Ignored || t < 0 || t >= int64(w.n) {
		for range w.pass {
			w.write(func(dx []T) { clear(dx) })
		}
		return
	}
	weights := func() []T {
		if p.Smoothing == 0 {
			return nil
		}
		return w.weights.block(w.place(&w.weight), w.block.Rows, w.block.Cols)
	}

	largest, total, mass := T(math.Inf(-1)), 0.0, 0.0
	for range w.pass {
		largest = max(largest, w.Max(w.load(&w.xs, &w.x)))
	}
	for _, n := range w.pass {
		total += float64(w.ExpSum(w.spare[0][:n], w.load(&w.xs, &w.x), largest))
		if each := weights(); each != nil {
			mass += float64(w.Sum(each))
		} else {
			mass += float64(n)
		}
	}
	g := float64(w.perLine(&w.g))
	own, spread := g*(1-p.Smoothing)*w.share.first(w.weight.rows(&w.at).From(0, int(t)), 1), g*p.Smoothing/float64(w.n)
	for first, n := range w.pass {
		powers := w.spare[0][:n]
		if n < w.n {
			w.ExpSum(powers, w.load(&w.xs, &w.x), largest)
		}
		each, shift := weights(), T(-spread)
		if each != nil {
			w.Normalize(w.spare[1][:n], each, nil, nil, 0, shift, 0)
			each, shift = w.spare[1][:n], 0
		}
		w.write(func(dx []T) {
			w.Normalize(dx, powers, nil, each, 0, T((own+spread*mass)/total), shift)
			if at := int(t) - first; at >= 0 && at < n {
				dx[at] -= T(own)
			}
		})
	}
}
