package dag

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Add records n, whose i-th output is a view of cells[i], and gives those cells their
// new values. With inPlace, a cell's home is written; otherwise it is left as it is.
//
// If an equal node is alive, the cells get copies of its values. Whatever reads such
// a copy reads the original, so the copy is computed only if it is itself asked for.
func (g *Graph) Add(n *Node, cells []*Cell, inPlace bool) {
	n.readOriginals(cells)
	replaces := true
	for i, c := range cells {
		old, a := c.Value, &n.Out[i]
		if first := slices.Index(cells, c); first < i {
			a.Value, a.Over, replaces = n.Out[first].Value, n.Out[first].Over, false
			continue
		}
		a.Value = g.NewValue(old.Device, old.Size, nil)
		if inPlace {
			a.Value.Home = old.Home
		}
		covers := a.Value.Home == nil && n.ignoresOld() && Fills(a.DType, a.Layout, old.Size)
		if replaces = replaces && covers; !covers && old.Defined() {
			a.Over = old
		}
	}

	if replaces && Builtin(n.Primitive) {
		n.key = n.identify()
		if earlier := g.table[n.key]; earlier != nil {
			for i, c := range cells {
				g.link(repeat(n.Name, n.Out[i], earlier.Out[i].Value), c)
			}
			return
		}
		if g.table == nil {
			g.table = map[key]*Node{}
		}
		g.table[n.key] = n
	}
	g.link(n, cells...)
}

func (g *Graph) link(n *Node, cells ...*Cell) {
	g.count++
	n.order = g.count
	for v := range n.Needs {
		if g.Hold(v); len(v.readers) > 2*v.holds+8 {
			v.Readers()
		}
		v.readers = append(v.readers, n)
	}
	replaced := make([]*Value, len(cells))
	for i, c := range cells {
		n.Out[i].Value.Maker = n
		g.Hold(n.Out[i].Value)
		replaced[i], c.Value = c.Value, n.Out[i].Value
	}
	g.drop(replaced)
}

// repeat returns the node that gives an output, which fills its storage, the contents of original.
func repeat(name string, out Access, original *Value) *Node {
	return &Node{
		Name: name, Task: Task{Primitive: driver.Identity(out.DType)}, alias: true,
		Out: []Access{out}, In: []Access{{Value: original, DType: out.DType, Layout: out.Layout}},
	}
}

// readOriginals makes n read nothing that it would ignore, and no copy of a repeated
// node, unless it is about to write the original.
func (n *Node) readOriginals(written []*Cell) {
	m, isMap := n.Primitive.(*driver.Map)
	for i := range n.In {
		switch a := &n.In[i]; {
		case isMap && (i >= len(m.Program.Inputs) || m.Program.Inputs[i] == 0):
			*a = Access{}
		case a.Value != nil && a.Value.Maker != nil && a.Value.Maker.alias:
			if original := a.Value.Maker.In[0].Value; !slices.ContainsFunc(written, func(c *Cell) bool { return c.Value == original }) {
				a.Value = original
			}
		}
	}
}

// ignoresOld reports whether n writes every element of its outputs, whatever they held.
func (n *Node) ignoresOld() bool {
	if n.Primitive == nil {
		return !n.Updates
	}
	_, scatters := n.Primitive.(*driver.Scatter)
	return Builtin(n.Primitive) && !scatters
}

// Fills reports whether a view has each element of a storage of size bytes exactly once.
func Fills(d driver.DType, l driver.Layout, size int) bool {
	return !d.IsQuantized() && d.Bytes(l.Len()) == size && l.IsDense()
}

var driverPackage = reflect.TypeFor[driver.Map]().PkgPath()

// Builtin reports whether p is one of the primitives that backends implement, whose results depend on their operands alone.
func Builtin(p driver.Primitive) bool {
	t := reflect.TypeOf(p)
	return t != nil && t.Kind() == reflect.Pointer && t.Elem().PkgPath() == driverPackage
}

// A key is equal for nodes that compute the same.
type key struct {
	program    *driver.Program
	device     tensor.Device
	layoutCopy bool
	outputs    int
	rest       string
}

func (n *Node) identify() (k key) {
	text := make([]byte, 0, 128)
	number := func(x uint64) { text = binary.AppendUvarint(text, x) }
	describe := func(m *driver.Map) {
		k.program = m.Program
		for _, param := range m.Params[:min(len(m.Params), len(m.Program.Params))] {
			number(param.Bits)
		}
	}
	switch p := n.Primitive.(type) {
	case *driver.Map:
		describe(p)
	case *driver.Reduce:
		if text = append(text, 'R', byte(p.Op)); p.Before != nil {
			describe(p.Before)
		}
	default:
		text = fmt.Appendf(text, "%T%v", p, p)
	}
	view := func(a Access) {
		text = append(text, byte(a.DType), byte(len(a.Shape)))
		number(uint64(a.Offset))
		for d, size := range a.Shape {
			number(uint64(size))
			number(uint64(a.Strides[d]))
		}
	}
	k.device, k.layoutCopy, k.outputs = n.Out[0].Value.Device, n.LayoutCopy, len(n.Out)
	for _, a := range n.Out {
		view(a)
	}
	for _, a := range n.In {
		if view(a); a.Value != nil {
			number(a.Value.id)
		}
	}
	k.rest = string(text)
	return k
}

func (g *Graph) forget(n *Node) {
	if n.key != (key{}) {
		delete(g.table, n.key)
		n.key = key{}
	}
}
