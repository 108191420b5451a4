package driver

import (
	"math"
	"slices"
)

// A statedGradient stands in for the derivatives of the steps between some operands and a value.
type statedGradient struct {
	operands []Expr
	pull     func(y, g Expr) []Expr
}

// WithGradient returns x with a derivative that is stated rather than derived,
// for a convention at a kink or a form that does not overflow. Given x's value y
// and its gradient g, pull returns g·∂x/∂operand for each of the operands.
func (x Expr) WithGradient(pull func(y, g Expr) []Expr, operands ...Expr) Expr {
	for _, e := range append([]Expr{x}, operands...) {
		if err := e.check(); err != nil {
			return broken(err)
		}
	}
	if pull == nil {
		return x
	}
	return Expr{&exprNode{Instr: x.node.Instr, args: x.node.args, stated: &statedGradient{slices.Clone(operands), pull}}}
}

// withSlope is WithGradient for one operand.
func (x Expr) withSlope(operand Expr, pull func(y, g Expr) Expr) Expr {
	return x.WithGradient(func(y, g Expr) []Expr { return []Expr{pull(y, g)} }, operand)
}

// Gradients returns g·∂x/∂Input(i) for each i below n, in the dtype that the
// input is computed in. Where x does not depend smoothly on an input, as through
// a rounding, a comparison or an integer, that is a zero of g's dtype.
//
// Unless y is the zero Expr, it is read in place of x's own value.
//
// |x| has the slope 0 at 0, and Max and Min share a tie equally. What Where, Max
// or Min does not pick adds nothing, even if its derivative is NaN.
func (x Expr) Gradients(y, g Expr, n int) []Expr {
	if err := x.check(); err != nil {
		return slices.Repeat([]Expr{broken(err)}, max(n, 0))
	}
	for x.node.Op == OpCast && x.node.stated == nil && x.node.args[0].isReal() {
		x = x.node.args[0]
	}
	flows, inputs := map[*exprNode]flow{x.node: {value: g.Cast(x.DType().Compute())}}, make([]flow, max(n, 0))
	for _, node := range slices.Backward(x.node.inOrder(map[*exprNode]bool{}, nil)) {
		f, reached := flows[node]
		value := Expr{node}
		switch {
		case !reached || !value.isReal():
			continue
		case node.Op == OpInput && node.stated == nil && node.Value < uint64(len(inputs)):
			inputs[node.Value] = inputs[node.Value].plus(f)
			continue
		case node == x.node && y.node != nil:
			value = y.Cast(x.DType())
		}
		operands := node.operands()
		for i, part := range node.pullBack(value, f.value) {
			if part.value.node != nil {
				flows[operands[i].node] = flows[operands[i].node].plus(part.within(f.live))
			}
		}
	}
	gradients := make([]Expr, len(inputs))
	for i, f := range inputs {
		if gradients[i] = g.Const(0); f.value.node != nil {
			gradients[i] = f.masked()
		}
	}
	return gradients
}

func (x Expr) isReal() bool { return x.DType().Compute().IsFloat() }

// A flow is a gradient that counts only where live is true. The zero Expr is no
// gradient, or as live, everywhere. Masking late keeps 0·∞ out of the result.
type flow struct{ value, live Expr }

func (f flow) masked() Expr {
	if f.live.node == nil {
		return f.value
	}
	return f.live.Where(f.value, f.value.Const(0))
}

func (f flow) within(live Expr) flow {
	switch {
	case live.node == nil:
		return f
	case f.live.node == nil:
		return flow{f.value, live}
	}
	return flow{f.value, f.live.And(live)}
}

func (f flow) plus(other flow) flow {
	switch {
	case f.value.node == nil:
		return other
	case f.live == other.live:
		return flow{f.value.Add(other.value), f.live}
	case f.live.node == nil || other.live.node == nil:
		return flow{value: f.masked().Add(other.masked())}
	}
	return flow{f.masked().Add(other.masked()), f.live.Or(other.live)}
}

// operands returns what n's gradient flows to.
func (n *exprNode) operands() []Expr {
	if n.stated != nil {
		return n.stated.operands
	}
	return n.args
}

// inOrder appends the nodes that n needs, and then n.
func (n *exprNode) inOrder(seen map[*exprNode]bool, list []*exprNode) []*exprNode {
	if seen[n] {
		return list
	}
	seen[n] = true
	for _, operand := range n.operands() {
		list = operand.node.inOrder(seen, list)
	}
	return append(list, n)
}

// pullBack returns the flow to each operand of n, whose value is y and whose gradient is g.
func (n *exprNode) pullBack(y, g Expr) []flow {
	if n.stated != nil {
		parts := n.stated.pull(y, g)
		flows := make([]flow, len(n.stated.operands))
		for i := range flows {
			if i < len(parts) && parts[i].node != nil {
				flows[i].value = parts[i]
			} else {
				flows[i].value = broken(Errorf(ErrValue, "a stated gradient leaves out operand %d", i).Check("give one for each; x.Const(0) is none"))
			}
		}
		return flows
	}
	var args [3]Expr
	copy(args[:], n.args)
	a, b := args[0], args[1]
	switch n.Op {
	case OpWhere:
		return []flow{{}, {g, a}, {g, a.Not()}}
	case OpMax, OpMin:
		share, firstLoses, secondLoses := a.Eq(b).Where(g.Mul(g.Const(0.5)), g), a.Lt(b), b.Lt(a)
		if n.Op == OpMin {
			firstLoses, secondLoses = secondLoses, firstLoses
		}
		return []flow{{share, firstLoses.Not()}, {share, secondLoses.Not()}}
	case OpCast:
		if a.isReal() {
			return []flow{{value: g.Cast(a.DType().Compute())}}
		}
		return nil
	}
	da, db := slopes(n.Op, a, b, y, g)
	return []flow{{value: da}, {value: db}}
}

// slopes returns g times the derivatives of y = op(a, b), as PyTorch defines them.
func slopes(op Op, a, b, y, g Expr) (da, db Expr) {
	zero, one := g.Const(0), g.Const(1)
	sign := func(x Expr) Expr { return x.Gt(zero).Where(one, x.Lt(zero).Where(one.Const(-1), zero)) }
	bell := func(scale float64) Expr { return g.Mul(a.Mul(a).Neg().Exp().Mul(g.Const(scale))) }
	switch op {
	case OpNeg:
		da = g.Neg()
	case OpAbs:
		da = g.Mul(sign(a))
	case OpSqrt:
		da = g.Div(y.Add(y))
	case OpExp:
		da = g.Mul(y)
	case OpExp2:
		da = g.Mul(y).Mul(g.Const(math.Ln2))
	case OpExpm1:
		da = g.Mul(y.Add(one))
	case OpLog:
		da = g.Div(a)
	case OpLog2:
		da = g.Div(a.Mul(g.Const(math.Ln2)))
	case OpLog10:
		da = g.Div(a.Mul(g.Const(math.Ln10)))
	case OpLog1p:
		da = g.Div(a.Add(one))
	case OpSin:
		da = g.Mul(a.Cos())
	case OpCos:
		da = g.Mul(a.Sin().Neg())
	case OpTan:
		da = g.Mul(one.Add(y.Mul(y)))
	case OpTanh:
		da = g.Mul(one.Sub(y.Mul(y)))
	case OpErf:
		da = bell(2 / math.SqrtPi)
	case OpErfc:
		da = bell(-2 / math.SqrtPi)
	case OpAdd:
		return g, g
	case OpSub:
		return g, g.Neg()
	case OpMul:
		return g.Mul(b), g.Mul(a)
	case OpDiv:
		return g.Div(b), g.Neg().Mul(y.Div(b))
	case OpRem:
		// A GPU's a / b may fall on the wrong side of a whole number. This quotient is whole but for rounding.
		return g, g.Neg().Mul(a.Sub(y).Div(b).Round())
	case OpPow:
		return b.Eq(zero).Where(zero, g.Mul(b.Mul(a.Pow(b.Sub(one))))), g.Mul(a.Eq(zero).And(b.Ge(zero)).Where(zero, y.Mul(a.Log())))
	case OpAtan2:
		squared := a.Mul(a).Add(b.Mul(b))
		scaled := squared.Eq(zero).Where(zero, g.Div(squared))
		return scaled.Mul(b), scaled.Mul(a.Neg())
	case OpCopySign:
		da = g.Mul(sign(a)).Mul(one.CopySign(b))
	}
	return da, db
}
