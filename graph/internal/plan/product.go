package plan

import (
	"slices"

	"github.com/ingot/ingot/tensor/driver"
)

// fuseProducts gives each matrix product the map that is its only reader, and then
// the norm of which such products are the only readers.
func (p *planner) fuseProducts() {
	for _, s := range p.Steps {
		for i := range s.In {
			if fused := p.withEpilogue(s, i); fused != nil {
				p.Steps[s.In[i].Value.maker.at], p.Steps[s.at] = nil, fused
				break
			}
		}
	}
	p.count()

	readers := map[*Step][]*Step{}
	for _, s := range p.Steps {
		if _, ok := s.Primitive.(*driver.Matmul); ok && s.In[0].Value.maker != nil {
			readers[s.In[0].Value.maker] = append(readers[s.In[0].Value.maker], s)
		}
	}
	for at, norm := range p.Steps {
		if y := norm.Out[0]; len(readers[norm]) != y.Value.uses || y.Value.wanted {
			continue
		}
		var fused []*Step
		for _, s := range readers[norm] {
			fused = append(fused, p.withNorm(s, norm))
		}
		if len(fused) > 0 && !slices.Contains(fused, nil) {
			p.Steps[at] = nil
			for _, s := range fused {
				p.Steps[s.at] = s
			}
		}
	}
	p.count()
}

// withEpilogue returns the product that made input i of a map, with that map as its epilogue; or nil.
func (p *planner) withEpilogue(s *Step, i int) *Step {
	m, isMap := s.Primitive.(*driver.Map)
	x := s.In[i].Value
	if !isMap || x == nil || x.maker == nil || x.uses > 1 || x.wanted || len(s.Out) > 1 || s.LayoutCopy || m.Program.Indexed || m.Program.CanFault() {
		return nil
	}
	product, y := x.maker, s.Out[0]
	matmul, isProduct := product.Primitive.(*driver.Matmul)
	read := expanded(s.In[i], y.Shape)
	if !isProduct || matmul.After != nil || !product.Out[0].fresh() || !read.fresh() || read.DType != y.DType || product.Out[0].DType != y.DType ||
		!product.readableAt(s.at) || !s.readableAt(s.at) {
		return nil
	}

	operands, inputs := []Access{y}, make([]driver.Expr, len(s.In))
	for k, a := range s.In {
		if k == i {
			inputs[k] = driver.Input(0, a.DType)
		} else if a.Value != nil {
			inputs[k], operands = driver.Input(len(operands), a.DType), append(operands, a)
		}
	}
	layouts, ok := newLens(read.Layout, layoutsOf(operands)...).through(product.Out[0].Layout)
	if !ok || driver.MatmulAfterInputs+len(operands) > MaxOperands {
		return nil
	}
	if last := len(layouts[0].Shape) - 1; layouts[0].Shape[last] > 1 && layouts[0].Strides[last] != 1 {
		return nil // The product's kernels write rows.
	}
	for k := range operands {
		operands[k].Layout = layouts[k]
	}
	after := *matmul
	after.After = &driver.Map{Program: compile(m.Program.Apply(inputs, nil)...), Params: m.Params}
	fused := &Step{Names: slices.Concat(product.Names, s.Names), Out: operands[:1:1], In: append(padded(product.In), operands[1:]...), at: s.at}
	if fused.Primitive = &after; !p.Accepts(s.Device(), fused) {
		return nil
	}
	return fused
}

// padded returns a copy of a product's inputs that has all the optional ones, if only as left out.
func padded(in []Access) []Access {
	all := make([]Access, max(driver.MatmulAfterInputs, len(in)))
	copy(all, in)
	return all
}

// withNorm returns a product that itself normalises the rows which it read from norm; or nil.
func (p *planner) withNorm(s, norm *Step) *Step {
	form, isNorm := norm.Primitive.(*driver.LayerNorm)
	y, a := norm.Out[0], s.In[0]
	last, rank := len(a.Shape)-1, len(y.Shape)
	if !isNorm || len(norm.Out) > 1 || !y.fresh() || !y.IsContiguous() || y.DType != driver.F32 || form.AxesOf(rank) != 1<<(rank-1) || !norm.readableAt(s.at) {
		return nil
	}
	k := y.Shape[rank-1]
	cutsRows := func(step int) bool { return step%k != 0 }
	if a.Shape[last] != k || a.Strides[last] != 1 || cutsRows(a.Offset) || slices.ContainsFunc(a.Strides[:last], cutsRows) {
		return nil
	}
	layouts, ok := newLens(y.Layout, norm.In[0].Layout).through(a.Layout)
	if !ok {
		return nil
	}
	matmul := *s.Primitive.(*driver.Matmul)
	matmul.Norm = &driver.LayerNorm{Epsilon: form.Epsilon, Form: form.Form}
	fused := &Step{Names: slices.Concat(norm.Names, s.Names), Out: s.Out, In: padded(s.In), at: s.at}
	fused.Primitive, fused.In[0] = &matmul, Access{norm.In[0].Value, y.DType, layouts[0]}
	for i, affine := range norm.In[1:] {
		if affine.Value == nil {
			continue
		}
		affine = expanded(affine, y.Shape)
		for d, stride := range affine.Strides[:rank-1] {
			if stride != 0 && y.Shape[d] > 1 {
				return nil // It differs from row to row.
			}
		}
		affine.Shape, affine.Strides = affine.Shape[rank-1:], affine.Strides[rank-1:]
		fused.In[driver.MatmulNormWeight+i] = affine
	}
	if !p.Accepts(s.Device(), fused) {
		return nil
	}
	return fused
}
