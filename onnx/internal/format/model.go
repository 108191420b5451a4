// Package format decodes ONNX files, whose field numbers are those of onnx.proto.
//
// It reads the wire format directly, where generated code would copy every weight:
// the elements of a tensor remain a part of the file's bytes. All that it allocates
// is in proportion to those bytes.
package format

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Model is a ModelProto.
type Model struct {
	Producer  string
	Opsets    map[string]int // By domain. ONNX's own is "".
	Metadata  map[string]string
	Graph     *Graph
	Functions []*Function
}

// A Graph is a GraphProto.
type Graph struct {
	Nodes           []*Node
	Initializers    []*Tensor
	Inputs, Outputs []Value
}

// A Function is an operator that the file defines by other nodes.
type Function struct {
	Domain, Name, Overload string
	Opsets                 map[string]int
	Inputs, Outputs        []string
	Defaults               map[string]any
	Nodes                  []*Node
}

// A Node is a NodeProto.
type Node struct {
	Name, Domain, Op, Overload string
	Inputs, Outputs            []string // An empty name is one left out.
	// An attribute is an int, a float64, a string, a slice of one of those,
	// a *Tensor, a *Graph, a Reference or Unreadable.
	Attributes map[string]any
}

// A Reference is an attribute that takes its value from the named one of the function's caller.
type Reference string

// Unreadable is an attribute of a kind that is not decoded, such as a sparse tensor.
type Unreadable struct{}

// A Value is a ValueInfoProto.
type Value struct {
	Name  string
	Other bool  // It is a sequence, a map or the like.
	Type  int   // A TensorProto.DataType, or 0.
	Dims  []Dim // Nil if the rank is not declared.
}

// A Dim has a size, or else -1 and perhaps a name.
type Dim struct {
	Size int
	Name string
}

// Decode reads a model, whose tensors then point into data.
func Decode(data []byte) (*Model, error) {
	d := &decoder{size: len(data)}
	m := &Model{Opsets: map[string]int{}, Metadata: map[string]string{}}
	var version string
	for f := range d.fields(data) {
		switch f.number {
		case 1:
			f.int()
		case 2:
			m.Producer = f.text()
		case 3:
			version = f.text()
		case 7:
			m.Graph = f.graph()
		case 8:
			f.opset(m.Opsets)
		case 14:
			f.entry(m.Metadata)
		case 25:
			m.Functions = append(m.Functions, f.function())
		}
	}
	switch m.Producer = strings.TrimSpace(m.Producer + " " + version); {
	case d.err != nil:
		return nil, d.err
	case m.Graph == nil:
		return nil, fmt.Errorf("%w, or is not an ONNX model: its %d bytes hold no graph", ErrTruncated, len(data))
	case len(m.Opsets) == 0: // They follow the graph.
		return nil, fmt.Errorf("%w: it names no opset", ErrTruncated)
	}
	return m, nil
}

func (f field) domain() string {
	if domain := f.text(); domain != "ai.onnx" {
		return domain
	}
	return ""
}

func (f field) opset(to map[string]int) {
	domain, version := "", 0
	for f := range f.members() {
		switch f.number {
		case 1:
			domain = f.domain()
		case 2:
			version = f.int()
		}
	}
	to[domain] = version
}

func (f field) graph() *Graph {
	if f.depth++; f.depth > maxDepth {
		f.failf("its graphs are nested more than %d deep", maxDepth)
	}
	defer func() { f.depth-- }()
	g := new(Graph)
	for f := range f.members() {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, f.node())
		case 5:
			g.Initializers = append(g.Initializers, f.tensor())
		case 11:
			g.Inputs = append(g.Inputs, f.value())
		case 12:
			g.Outputs = append(g.Outputs, f.value())
		case 15:
			f.failf("it has a sparse initializer, and only dense ones are implemented")
		}
	}
	return g
}

func (f field) function() *Function {
	fn := &Function{Opsets: map[string]int{}, Defaults: map[string]any{}}
	for f := range f.members() {
		switch f.number {
		case 1:
			fn.Name = f.text()
		case 4:
			fn.Inputs = append(fn.Inputs, f.text())
		case 5:
			fn.Outputs = append(fn.Outputs, f.text())
		case 7:
			fn.Nodes = append(fn.Nodes, f.node())
		case 9:
			f.opset(fn.Opsets)
		case 10:
			fn.Domain = f.domain()
		case 11:
			f.attribute(fn.Defaults)
		case 13:
			fn.Overload = f.text()
		}
	}
	return fn
}

func (f field) node() *Node {
	n := new(Node)
	for f := range f.members() {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, f.text())
		case 2:
			n.Outputs = append(n.Outputs, f.text())
		case 3:
			n.Name = f.text()
		case 4:
			n.Op = f.text()
		case 5:
			if n.Attributes == nil {
				n.Attributes = map[string]any{}
			}
			f.attribute(n.Attributes)
		case 7:
			n.Domain = f.domain()
		case 8:
			n.Overload = f.text()
		}
	}
	return n
}

func (f field) attribute(to map[string]any) {
	var (
		name, text, reference string
		kind, whole           int
		ints                  = []int{}
		real                  float64
		floats                = []float64{}
		texts                 = []string{}
		nested                any
	)
	for f := range f.members() {
		switch f.number {
		case 1:
			name = f.text()
		case 2:
			f.expect(protowire.Fixed32Type)
			real = float64(math.Float32frombits(uint32(f.bits)))
		case 3:
			whole = f.int()
		case 4:
			text = f.text()
		case 5:
			nested = f.tensor()
		case 6:
			nested = f.graph()
		case 7:
			for bits := range f.numbers(protowire.Fixed32Type) {
				floats = append(floats, float64(math.Float32frombits(uint32(bits))))
			}
		case 8:
			ints = f.appendInts(ints)
		case 9:
			texts = append(texts, f.text())
		case 20:
			kind = f.int()
		case 21:
			reference = f.text()
		}
	}
	byKind := [...]any{1: real, 2: whole, 3: text, 4: nested, 5: nested, 6: floats, 7: ints, 8: texts}
	switch {
	case reference != "":
		to[name] = Reference(reference)
	case kind > 0 && kind < len(byKind) && byKind[kind] != nil:
		to[name] = byKind[kind]
	default:
		to[name] = Unreadable{}
	}
}

func (f field) value() (v Value) {
	for f := range f.members() {
		switch f.number {
		case 1:
			v.Name = f.text()
		case 2:
			for f := range f.members() {
				switch f.number {
				case 1:
					f.tensorType(&v)
				case 4, 5, 7, 8, 9:
					v.Other = true
				}
			}
		}
	}
	return v
}

func (f field) tensorType(v *Value) {
	for f := range f.members() {
		switch f.number {
		case 1:
			v.Type = f.int()
		case 2:
			v.Dims = []Dim{}
			for f := range f.members() {
				v.Dims = append(v.Dims, f.dim())
			}
		}
	}
}

func (f field) dim() Dim {
	d := Dim{Size: -1}
	for f := range f.members() {
		switch f.number {
		case 1:
			d.Size = max(f.int(), -1)
		case 2:
			d.Name = f.text()
		}
	}
	return d
}

// Label names n for a message. One without a name goes by its first output.
func (n *Node) Label() string {
	if len(n.Outputs) > 0 {
		return cmp.Or(n.Name, n.Outputs[0])
	}
	return n.Name
}
