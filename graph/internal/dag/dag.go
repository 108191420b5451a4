// Package dag is the record of work that has not run: a graph in which each node
// is one launch, and each value is what one storage holds between two writes.
// Values never change, so a write in place is a new value that is laid over an old one.
//
// Nothing here is safe for concurrent use.
package dag

import (
	"cmp"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Value is the contents of a whole storage. With neither a maker nor a home, they are undefined.
type Value struct {
	Device tensor.Device
	Size   int // In bytes.
	Maker  *Node
	Home   *Home // Nil if a plan may put it anywhere.

	id      uint64
	holds   int     // By cells and by the nodes that read it.
	readers []*Node // Some may be dead.
}

// A Home is memory that no plan owns. One of its first three fields is set.
type Home struct {
	Storage *tensor.Storage // A tensor that exists.
	Buffer  driver.Buffer   // A value that has been computed, and that no tensor has yet.
	Input   int             // From 1, the number of a skeleton's input.
	// Constant says that nothing else can reach Storage.
	Constant bool
}

// An Access is a node's view of a value, which is nil for an input left out.
type Access struct {
	Value *Value
	DType driver.DType
	driver.Layout
	// Over is, for a write, the value that the storage held, if that matters:
	// the write leaves part of it, or must take its place in a home.
	Over *Value
}

// A Task is what a node does, as in [tensor.Work].
type Task struct {
	Primitive  driver.Primitive
	Op         tensor.DeviceOp
	Updates    bool
	LayoutCopy bool
}

// A Node is one launch. It lives, and holds what it reads, while one of its values is held.
type Node struct {
	Name string
	Task
	Out, In []Access
	// Computed is for the graph's owner to note that the node has run.
	Computed bool

	order uint64 // Of recording.
	live  int    // Its values that are held, and have not been settled.
	key   key    // Zero unless it is in the table.
	walk  *byte  // Stands for the last search that met it.
	alias bool   // It stands for a repeat of the node that made its input.
}

// A Cell is a storage as the graph sees it.
type Cell struct{ Value *Value }

// A Graph's zero value is empty.
type Graph struct {
	// Evicted, unless it is nil, is called when a value that has a home loses its last hold.
	Evicted func(*Value)

	count uint64
	table map[key]*Node
}

// NewValue returns a value that nothing holds.
func (g *Graph) NewValue(device tensor.Device, size int, home *Home) *Value {
	g.count++
	return &Value{Device: device, Size: size, Home: home, id: g.count}
}

// Defined reports whether v has contents.
func (v *Value) Defined() bool { return v.Maker != nil || v.Home != nil }

// LeaveHome makes the writes that led to v leave its home as it was, and go to memory of the plan's choosing.
func (v *Value) LeaveHome() {
	for v.Maker != nil {
		v.Home = nil
		v = v.Maker.Out[slices.IndexFunc(v.Maker.Out, func(a Access) bool { return a.Value == v })].Over
	}
}

// Readers returns the live nodes that read v, or write over it.
func (v *Value) Readers() []*Node {
	v.readers = slices.DeleteFunc(v.readers, func(n *Node) bool { return n.live == 0 })
	return v.readers
}

// Hold keeps v, and all that it is made of, until Drop.
func (g *Graph) Hold(v *Value) {
	if v.holds++; v.holds == 1 && v.Maker != nil {
		v.Maker.live++
	}
}

// Drop undoes one Hold. A long chain is freed in a loop, not by recursion.
func (g *Graph) Drop(v *Value) { g.drop([]*Value{v}) }

func (g *Graph) drop(pending []*Value) {
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch v.holds--; {
		case v.holds > 0:
		case v.Maker != nil:
			pending = g.leave(v.Maker, pending)
		case v.Home != nil && g.Evicted != nil:
			g.Evicted(v)
		}
	}
}

// leave takes one value from n. If that was its last, it appends those that n held.
func (g *Graph) leave(n *Node, dropped []*Value) []*Value {
	if n.live--; n.live > 0 {
		return dropped
	}
	g.forget(n)
	dropped = slices.AppendSeq(dropped, n.Needs)
	n.In, n.Out, n.Task = nil, nil, Task{} // A list of readers may point to n for some time yet.
	return dropped
}

// Settle says that v, which is held, has been computed into a home.
func (g *Graph) Settle(v *Value, home *Home) {
	n := v.Maker
	if v.Maker, v.Home = nil, home; n != nil {
		g.forget(n)
		g.drop(g.leave(n, nil))
	}
}

// Needs yields the values that n reads or writes over.
func (n *Node) Needs(yield func(*Value) bool) {
	for _, a := range n.In {
		if a.Value != nil && !yield(a.Value) {
			return
		}
	}
	for _, a := range n.Out {
		if a.Over != nil && !yield(a.Over) {
			return
		}
	}
}

// Results yields n's values that are held and have not been settled, some perhaps twice.
func (n *Node) Results(yield func(*Value) bool) {
	for _, a := range n.Out {
		if a.Value.Maker == n && a.Value.holds > 0 && !yield(a.Value) {
			return
		}
	}
}

// Ancestry returns the nodes that it takes to compute the values, in the order of their recording.
func Ancestry(values []*Value) (nodes []*Node) {
	walk := new(byte)
	meet := func(v *Value) bool {
		if n := v.Maker; n != nil && n.walk != walk {
			n.walk, nodes = walk, append(nodes, n)
		}
		return true
	}
	slices.Values(values)(meet)
	for i := 0; i < len(nodes); i++ {
		nodes[i].Needs(meet)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.order, b.order) })
	return nodes
}
