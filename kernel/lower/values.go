package lower

import "github.com/ingot/ingot/kernel/ir"

// An invocation's registers are Go slices of values and variables, and these
// are the operations on them. Their loops run while the kernel is built.

// vars declares n variables that start as initial.
func (k *kernel) vars(n int, initial ir.Value) []ir.Var {
	vars := make([]ir.Var, n)
	for i := range vars {
		vars[i] = k.Var(initial)
	}
	return vars
}

// varRows declares a matrix of variables that start as initial.
func (k *kernel) varRows(rows, columns int, initial ir.Value) [][]ir.Var {
	matrix := make([][]ir.Var, rows)
	for i := range matrix {
		matrix[i] = k.vars(columns, initial)
	}
	return matrix
}

func get(vars []ir.Var) []ir.Value { return each(vars, ir.Var.Get) }

func set(vars []ir.Var, values []ir.Value) {
	for i, v := range vars {
		v.Set(values[i])
	}
}

// moveUp gives each row the values of the next. Registers cannot be indexed, so
// this is how a loop on the device comes to every row.
func moveUp(rows [][]ir.Var) {
	for i := 1; i < len(rows); i++ {
		set(rows[i-1], get(rows[i]))
	}
}

// rescale multiplies each of vars by factor.
func rescale(vars []ir.Var, factor ir.Value) {
	for _, v := range vars {
		v.Set(factor.Mul(v))
	}
}

// either returns what then computes where condition holds, and elsewhere what otherwise does.
func (k *kernel) either(condition ir.Value, then, otherwise func() []ir.Value) []ir.Value {
	if known, ok := condition.Constant(); ok && known != 0 {
		return then()
	} else if ok {
		return otherwise()
	}
	var results []ir.Var
	k.IfElse(condition, func() { results = each(then(), k.Var) }, func() { set(results, otherwise()) })
	return get(results)
}

func each[X, Y any](xs []X, f func(X) Y) []Y {
	ys := make([]Y, len(xs))
	for i, x := range xs {
		ys[i] = f(x)
	}
	return ys
}

func column[X any](rows [][]X, j int) []X {
	return each(rows, func(row []X) X { return row[j] })
}

func elementwise(f func(a, b ir.Value) ir.Value) combiner {
	return func(a, b []ir.Value) []ir.Value {
		c := make([]ir.Value, len(a))
		for i := range c {
			c[i] = f(a[i], b[i])
		}
		return c
	}
}

func add(a, b ir.Value) ir.Value      { return a.Add(b) }
func multiply(a, b ir.Value) ir.Value { return a.Mul(b) }
func greater(a, b ir.Value) ir.Value  { return a.MaxNum(b) }

// tree combines xs pairwise, which keeps both the chain of dependence and a sum's error short.
func tree[X any](xs []X, combine func(a, b X) X) X {
	if len(xs) == 1 {
		return xs[0]
	}
	return combine(tree(xs[:len(xs)/2], combine), tree(xs[len(xs)/2:], combine))
}

// dot returns sum + Σ x[i]·y[i].
func dot(x, y []ir.Value, sum ir.Value) ir.Value {
	for i := range x {
		sum = x[i].FMA(y[i], sum)
	}
	return sum
}
