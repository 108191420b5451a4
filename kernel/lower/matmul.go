package lower

import (
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower/internal/element"
	"github.com/ingot/ingot/tensor/driver"
)

// A product is a Matmul in the form that its kernels take:
//
//	y[batch, m, n] = alpha · a[batch, m, k] · b[batch, k, n] + beta · c[batch, m, n]
//
// A kernel for it has three duties: to say how many workgroups it would launch,
// to bind a productArgs, and to hand its sums to that's write. Folding the
// batch, transposing and splitting k are done here for all of them.
type product struct {
	y, a, b, c  matrix // c's Buffer may be nil.
	m, n, k     int
	alpha, beta float64
	batch       space
	part        int // How much of k one element of the batch sums.

	norm   prologue
	after  *driver.Map // May be nil.
	extras []matrix    // Its inputs from the second on.
}

// The operands of a product's batch, which its extras follow. batchK is not a tensor:
// its offset is where the sum over k starts, so that parts of k are just more of the batch.
const (
	batchY = iota
	batchA
	batchB
	batchC
	batchK
	batchExtras
)

// productOf returns p with as much of its batch as possible taken as rows, and turned as suits the kernels.
func (l *lowering) productOf(p *driver.Matmul, y *driver.Operand, in []driver.Operand) product {
	a, b, c, rank := &in[0], &in[1], optional(in, 2), len(y.Shape)-2
	for i := driver.MatmulAfterInputs; i < len(in); i++ {
		l.extras = append(l.extras, matrixOf(&in[i]))
	}
	x := product{
		y: matrixOf(y), a: matrixOf(a), b: matrixOf(b), c: matrixOf(c),
		m: y.Shape[rank], n: y.Shape[rank+1], k: a.Shape[rank+1], part: a.Shape[rank+1],
		alpha: p.Alpha, beta: p.Beta, batch: l.space(rank), after: p.After, extras: l.extras,
		norm: prologue{p.Norm, optional(in, driver.MatmulNormWeight), optional(in, driver.MatmulNormBias)},
	}
	for d := rank - 1; d >= 0; d-- {
		batch := l.dim(y.Shape[d], y.Strides[d], a.Strides[d], b.Strides[d], 0, 0)
		if c != nil {
			batch.strides[batchC] = c.Strides[d]
		}
		for i := range x.extras {
			l.extend(&batch, x.extras[i].Strides[d])
		}
		if batch.size > 1 && !x.absorb(batch) {
			x.batch = append(x.batch, batch)
		}
	}
	x.batch = l.coalesce(x.batch.sortedBy(batchY), batchExtras+len(x.extras))
	// Only a can be normalised, and only b quantized.
	if p.Norm == nil && !b.DType.IsQuantized() && (x.n < x.m && x.n <= mostGemvRows || x.m > mostGemvRows && x.y.row == 1) {
		x.transpose()
	}
	return x
}

func (l *lowering) matmul(p *driver.Matmul, y *driver.Operand, in []driver.Operand) {
	x := l.productOf(p, y, in)
	if x.m <= mostGemvRows || p.Norm != nil {
		v := l.gemvShape(&x)
		split := l.splitGemv(v, x)
		if p.Norm != nil {
			if l.err = x.admitNorm(v.groups(&split)); l.err != nil {
				return
			}
		}
		l.gemv(v, &split)
		l.sumParts(&x, &split)
	} else if t, ok := l.matrixTiling(&x); ok {
		split := l.splitDepth(x, t.groups(&x), 256)
		l.matrixGemm(t, &split)
		l.sumParts(&x, &split)
	} else {
		t := l.gemmTiling(&x)
		split := l.splitDepth(x, t.groups(&x), 256)
		l.gemm(t, &split)
		l.sumParts(&x, &split)
	}
}

// absorb takes a batch dimension as more rows, if they all meet the same b.
func (x *product) absorb(d dim) bool {
	s, extras := d.strides, d.strides[batchExtras:]
	switch {
	case s[batchB] != 0:
		return false
	case x.m == 1:
		x.y.row, x.a.row, x.c.row = s[batchY], s[batchA], s[batchC]
		for i, stride := range extras {
			x.extras[i].row = stride
		}
	case s[batchY] != x.m*x.y.row || s[batchA] != x.m*x.a.row || s[batchC] != x.m*x.c.row:
		return false
	default:
		for i, stride := range extras {
			if stride != x.m*x.extras[i].row {
				return false
			}
		}
	}
	x.m *= d.size
	return true
}

// transpose rewrites x as yᵀ = bᵀ·aᵀ.
func (x *product) transpose() {
	x.y, x.a, x.b, x.c = x.y.transposed(), x.b.transposed(), x.a.transposed(), x.c.transposed()
	x.m, x.n = x.n, x.m
	for i := range x.extras {
		x.extras[i] = x.extras[i].transposed()
	}
	for _, d := range x.batch {
		d.strides[batchA], d.strides[batchB] = d.strides[batchB], d.strides[batchA]
	}
}

// A productVariant is what every product kernel is specialised on.
type productVariant struct {
	y, a, b, c       driver.DType // c is 0 if absent.
	yAccess, cAccess access
	rank             int
	after            *driver.Program
	extras           accesses
}

// variant describes x for a kernel that writes runs of the given width.
func (x *product) variant(width int) productVariant {
	v := productVariant{y: x.y.DType, a: x.a.DType, b: x.b.DType, rank: len(x.batch), after: programOf(x.after)}
	v.yAccess = x.y.accessAlongRows(x.n, x.batch.steps(batchY), width)
	if x.c.Buffer != nil {
		v.c, v.cAccess = x.c.DType, x.c.accessAlongRows(x.n, x.batch.steps(batchC), width)
	}
	for i := range x.extras {
		v.extras.set(i, x.extras[i].accessAlongRows(x.n, x.batch.steps(batchExtras+i), width))
	}
	return v
}

// productArgs is a product inside a kernel, but for a and b, which each kernel reads in its own way.
type productArgs struct {
	y, c          plane
	scaling       scaling
	m, n, k, part ir.Value
	batch         indexer
	epilogue      epilogue
	extras        []plane
}

// A scaling turns a sum into a result.
type scaling struct {
	alpha, beta ir.Value
	adds        bool
}

func (k *kernel) scaling(x *product) scaling {
	s := scaling{alpha: k.float("alpha", x.y.DType, x.alpha), adds: x.c.Buffer != nil}
	if s.adds {
		s.beta = k.float("beta", x.y.DType, x.beta)
	}
	return s
}

// apply returns alpha·sums + beta·c, calling loadC only if there is one.
func (s scaling) apply(sums []ir.Value, loadC func() []ir.Value) []ir.Value {
	results := each(sums, func(sum ir.Value) ir.Value { return sum.Mul(s.alpha) })
	if s.adds {
		for i, c := range loadC() {
			results[i] = c.FMA(s.beta, results[i])
		}
	}
	return results
}

func (k *kernel) product(v productVariant, x *product) productArgs {
	p := productArgs{y: k.plane("y", &x.y, v.yAccess, true)}
	if v.c != 0 {
		p.c = k.plane("c", &x.c, v.cAccess, false)
	}
	p.m, p.n, p.k, p.part = k.size("m", x.m), k.size("n", x.n), k.size("k", x.k), k.size("part", x.part)
	p.scaling, p.batch = k.scaling(x), k.indexer(x.batch)
	for i := range x.extras {
		if extra := k.plane("x", &x.extras[i], v.extras.of(i), false); k.isNew() {
			p.extras = append(p.extras, extra)
		}
	}
	p.epilogue = k.epilogue(x.after)
	return p
}

// start finds the element of the batch that the grid's last axis names, and returns its range of k.
func (p *productArgs) start(k *kernel, a, b *plane) (first, end ir.Value) {
	origins := p.batch.offsets(k.group(2))
	p.y.origin, a.origin, b.origin, p.c.origin = origins[batchY], origins[batchA], origins[batchB], origins[batchC]
	for i := range p.extras {
		p.extras[i].origin = origins[batchExtras+i]
	}
	return origins[batchK], origins[batchK].Add(p.part).Min(p.k)
}

// write finishes the sums of a run of y, leaving out what lies past its edges.
func (p *productArgs) write(row, column ir.Value, sums []ir.Value) {
	runOf := func(x plane) run { return x.within(span{row, p.m}, span{column, p.n}, len(sums)) }
	y, results := runOf(p.y), p.scaling.apply(sums, func() []ir.Value { return p.c.load(runOf(p.c)) })
	p.epilogue.store(p.y.tensor, y, results, each(p.extras, func(x plane) []element.Bits { return x.loadBits(runOf(x)) }))
}

func (x *product) launch(k *kernel, rowGroups, columnGroups int) {
	batch := x.batch.len()
	reads := x.a.DType.Bytes(x.m*x.part) + x.b.DType.Bytes(x.n*x.part)
	k.launch([3]int{columnGroups, rowGroups, batch}, 2*batch*x.m*x.n*x.part, batch*(reads+x.y.DType.Bytes(x.m*x.n)))
}
