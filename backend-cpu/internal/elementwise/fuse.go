package elementwise

import (
	"slices"

	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// fuse lets each node take over one that feeds it, where a handler does both. No result changes.
func (c *compiler) fuse() {
	c.countUses()
	for i := range c.nodes {
		switch n := &c.nodes[i]; {
		case n.form.Op == driver.OpWhere:
			condition, yes, no := n.args[0], n.args[1], n.args[2]
			for c.nodes[condition].form.Op == driver.OpNot {
				condition, yes, no = c.nodes[condition].args[0], no, yes
			}
			// Comparing again for each use costs less than keeping the result.
			c.absorb(n, condition, yes, no)
		case len(n.args) == 2:
			x, y := n.args[0], n.args[1]
			if c.nodes[x].uses == 1 && c.absorb(n, x, y) {
				continue
			}
			if commutes := n.form.Op == driver.OpAdd || n.form.Op == driver.OpMul; commutes && c.nodes[y].uses == 1 {
				c.absorb(n, y, x)
			}
		}
	}
	c.countUses()
}

// absorb makes n compute its first operand, node at, itself, and reports whether it could.
func (c *compiler) absorb(n *node, at int, others ...int) bool {
	inner, both := &c.nodes[at], n.form
	if both.Inner = inner.form.Op; len(inner.args) != 2 || inner.form.From != driver.F32 || vec.FindHandler(c.level, both) == 0 {
		return false
	}
	n.form, n.args = both, slices.Concat(inner.args, others)
	return true
}

// countUses counts the times that each node is an output, or an operand on the way to one.
func (c *compiler) countUses() {
	for i := range c.nodes {
		c.nodes[i].uses = 0
	}
	for _, at := range c.outputs {
		c.nodes[at].uses++
	}
	for _, n := range slices.Backward(c.nodes) {
		if n.uses > 0 {
			for _, arg := range n.args {
				c.nodes[arg].uses++
			}
		}
	}
}
