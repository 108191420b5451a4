package onnx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/onnx/internal/format"
	"github.com/ingot/ingot/tensor"
)

// Info is what a model's file says about it.
type Info struct {
	Producer        string
	Opsets          map[string]int // By domain. ONNX's own is "".
	Metadata        map[string]string
	Inputs, Outputs []Port
	// Nodes are in an order in which they can run. Those of a function stand in for each call of it.
	Nodes []NodeInfo
	// Parameters counts the elements of the stored tensors, and Bytes is their size.
	Parameters, Bytes int
	// Files are those that hold weights, sorted, as slash-separated paths from the model's folder.
	// A model that is loaded lists only those that it uses.
	Files []string
}

// A Port is an input or an output of a model.
type Port struct {
	Name  string
	DType tensor.DType // 0 if the file does not say, or ingot does not have it.
	Shape []Dim        // Nil if the file does not give the rank.
}

// A Dim is a dimension of a [Port]. One that is dynamic has the size -1, and may have a name.
type Dim struct {
	Size int
	Name string
}

// A NodeInfo describes a node of a model.
type NodeInfo struct {
	Name  string
	Op    string // As in [Options.Operators].
	Opset int
	// Outputs are the names for [Options.Outputs]. A node within an If or a Loop has none, and a sequence is none.
	Outputs []string
	// Err is why the node cannot run, unless an operator is registered for it.
	Err error
}

func portOf(v format.Value) Port {
	p := Port{Name: v.Name, DType: dtypes[v.Type]}
	if v.Dims != nil {
		p.Shape = make([]Dim, len(v.Dims))
	}
	for i, d := range v.Dims {
		p.Shape[i] = Dim(d)
	}
	return p
}

// String returns a text such as "x f32[batch 3 ? ?]".
func (p Port) String() string {
	dtype, sizes := "?", []string{"..."}
	if p.DType.Valid() {
		dtype = p.DType.String()
	}
	if p.Shape != nil {
		sizes = nil
	}
	for _, d := range p.Shape {
		if d.Size >= 0 {
			d.Name = strconv.Itoa(d.Size)
		}
		sizes = append(sizes, cmp.Or(d.Name, "?"))
	}
	return plaintext.Line(fmt.Sprintf("%s %s%v", p.Name, dtype, sizes))
}

// String returns a text such as `node "conv1" (Conv, opset 20)`.
func (n NodeInfo) String() string {
	return fmt.Sprintf("node %.200q (%.200s, opset %d)", n.Name, plaintext.Line(n.Op), n.Opset)
}

func listPorts(ports []Port) string {
	texts := make([]string, len(ports))
	for i, p := range ports {
		texts[i] = p.String()
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}
