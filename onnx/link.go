package onnx

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ingot/ingot/onnx/internal/format"
	"github.com/ingot/ingot/tensor"
)

// Functions that call each other could make a small file into any number of nodes, at any depth.
const maxWork, maxNesting = 1 << 23, 64

// A linker turns a file's graph into a block, and describes it on the way.
type linker struct {
	store     *store
	custom    map[string]Operator
	functions map[[3]string]*format.Function

	info    Info
	symbols []*symbol
	named   map[string]*symbol // The values of the outermost block.
	tensors list               // The attributes that have been loaded.
	work    int                // The nodes, names and elements of attributes that have been inlined.
}

// A namespace is a graph or a call of a function.
type namespace struct {
	values    map[string]*symbol
	outer     *namespace // That of the graph around this one.
	opsets    map[string]int
	arguments map[string]any // A function's attributes.
	prefix    string         // The names of the calls that led here.
	depth     int
	inBody    bool
}

func (ns *namespace) find(name string) *symbol {
	for ; ns != nil; ns = ns.outer {
		if v, found := ns.values[name]; found {
			return v
		}
	}
	return nil
}

func (l *linker) link(m *format.Model) (*block, error) {
	l.info = Info{Producer: m.Producer, Opsets: m.Opsets, Metadata: m.Metadata}
	l.functions, l.named = map[[3]string]*format.Function{}, map[string]*symbol{}
	for _, f := range m.Functions {
		l.functions[[3]string{f.Domain, f.Name, f.Overload}] = f
	}
	for _, v := range inputsOf(m.Graph) {
		l.info.Inputs = append(l.info.Inputs, portOf(v))
	}
	for _, v := range m.Graph.Outputs {
		l.info.Outputs = append(l.info.Outputs, portOf(v))
	}
	b, err := l.graph(m.Graph, &namespace{opsets: m.Opsets})
	slices.Sort(l.info.Files)
	l.info.Files = slices.Compact(l.info.Files)
	return b, err
}

// inputsOf leaves out those that have an initializer, as which old files list all their weights.
func inputsOf(g *format.Graph) []format.Value {
	stored := map[string]bool{}
	for _, t := range g.Initializers {
		stored[t.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs), func(v format.Value) bool { return stored[v.Name] })
}

func (l *linker) newSymbol() *symbol {
	v := &symbol{id: len(l.symbols)}
	l.symbols = append(l.symbols, v)
	return v
}

func (l *linker) storedSymbol(t *format.Tensor) *symbol {
	if dtype, n, err := specOf(t); err == nil {
		l.info.Parameters, l.info.Bytes = l.info.Parameters+n, l.info.Bytes+dtype.Bytes(n)
	}
	l.noteFile(t)
	v := l.newSymbol()
	v.stored = t
	return v
}

func (l *linker) noteFile(t *format.Tensor) {
	if t.External != nil {
		l.info.Files = append(l.info.Files, t.External["location"])
	}
}

func (l *linker) define(ns *namespace, name string, v *symbol) error {
	if name == "" {
		return nil
	}
	if ns.values[name] != nil {
		return damaged("the value %.200q is defined twice", name)
	}
	if ns.values[name] = v; !ns.inBody && (ns.prefix == "" || l.named[ns.prefix+name] == nil) {
		l.named[ns.prefix+name] = v
	}
	return nil
}

func (l *linker) graph(g *format.Graph, ns *namespace) (b *block, err error) {
	b, ns.values = new(block), map[string]*symbol{}
	for _, t := range g.Initializers {
		err = cmp.Or(err, l.define(ns, t.Name, l.storedSymbol(t)))
	}
	for _, v := range inputsOf(g) {
		b.in = append(b.in, l.newSymbol())
		err = cmp.Or(err, l.define(ns, v.Name, b.in[len(b.in)-1]))
	}
	if err = cmp.Or(err, l.nodes(b, g.Nodes, ns)); err != nil {
		return nil, err
	}
	for _, v := range g.Outputs {
		if b.out = append(b.out, ns.find(v.Name)); ns.find(v.Name) == nil {
			return nil, damaged("no node makes the output %.200q", v.Name)
		}
	}
	return b, nil
}

func (l *linker) nodes(b *block, nodes []*format.Node, ns *namespace) error {
	sorted, err := inOrder(nodes)
	for i := 0; err == nil && i < len(sorted); i++ {
		err = l.node(b, sorted[i], ns)
	}
	return err
}

func (l *linker) node(b *block, n *format.Node, ns *namespace) error {
	s := &step{info: NodeInfo{Name: ns.prefix + n.Label(), Op: n.Op, Opset: ns.opsets[n.Domain]}}
	if n.Domain != "" {
		s.info.Op = n.Domain + "::" + n.Op
	}
	for _, name := range n.Inputs {
		v := ns.find(name)
		if _, leftOut := ns.values[name]; v == nil && name != "" && !leftOut {
			return damaged("%v reads %.200q, which is not an input, a weight or a node's output", s.info, name)
		}
		s.in = append(s.in, v)
	}
	attributes := Attributes{}
	for name, value := range n.Attributes {
		if reference, is := value.(format.Reference); is {
			value = ns.arguments[string(reference)]
		}
		if value != nil {
			attributes[name] = value
		}
	}
	if ns.prefix != "" {
		l.work += 8 + len(n.Inputs) + len(n.Outputs) + len(n.Attributes) + len(s.info.Name)/16
		for _, value := range attributes {
			l.work += bulk(value)
		}
	}
	if l.work > maxWork || ns.depth > maxNesting {
		return damaged("its functions are recursive, or expand to too many nodes or constants, at %v", s.info)
	}

	s.custom = l.custom[s.info.Op]
	if f := l.functions[[3]string{n.Domain, n.Op, n.Overload}]; f != nil && s.custom == nil {
		return l.inline(b, f, n, s, attributes, ns)
	}
	outputs := n.Outputs
	if len(outputs) == 0 {
		return damaged("%v has no output", s.info)
	}
	for len(outputs) > 1 && outputs[len(outputs)-1] == "" && n.Op != "Split" && n.Op != "If" && n.Op != "Loop" {
		outputs = outputs[:len(outputs)-1]
	}
	if t, is := attributes["value"].(*format.Tensor); is && s.info.Op == "Constant" && s.custom == nil && len(outputs) == 1 {
		named := *t
		named.Name = outputs[0]
		_, _, s.info.Err = specOf(&named)
		l.info.Nodes = append(l.info.Nodes, s.info)
		return l.define(ns, outputs[0], l.storedSymbol(&named))
	}
	s.node = Node{Op: s.info.Op, Opset: s.info.Opset, Attributes: attributes, Outputs: len(outputs)}
	if err := l.resolve(s, ns); err != nil {
		return err
	}
	for i, name := range outputs {
		v := l.newSymbol()
		v.maker, v.sequence = s, s.givesSequence(i)
		if s.out = append(s.out, v); name != "" && !ns.inBody && !v.sequence {
			s.info.Outputs = append(s.info.Outputs, ns.prefix+name)
		}
		if err := l.define(ns, name, v); err != nil {
			return err
		}
	}
	b.steps, l.info.Nodes = append(b.steps, s), append(l.info.Nodes, s.info)
	return nil
}

// bulk is the work of copying an attribute, apart from a graph's nodes. Tensors count by 256 bytes, which allows 2 GiB in all.
func bulk(attribute any) (work int) {
	switch a := attribute.(type) {
	case []int:
		return len(a)
	case []float64:
		return len(a)
	case []string:
		return len(a)
	case *format.Tensor:
		if dtype, n, err := specOf(a); err == nil {
			work = min(dtype.Bytes(n)/256, maxWork)
		}
		return work + len(a.Dims)
	case *format.Graph:
		for _, t := range a.Initializers {
			work += 1 + bulk(t)
		}
		return work + len(a.Inputs) + len(a.Outputs)
	}
	return 0
}

// resolve gives s its operator, or says in its info why it has none.
func (l *linker) resolve(s *step, ns *namespace) error {
	attributes := s.node.Attributes
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		switch value := attributes[name].(type) {
		case format.Unreadable:
			s.info.Err = unsupported("the attribute %.80q is of a kind that is not read", name)
		case *format.Tensor:
			l.noteFile(value)
			t, err := l.store.load(value)
			attributes[name], l.tensors, s.info.Err = t, append(l.tensors, t), cmp.Or(s.info.Err, err)
		case *format.Graph:
			inner := *ns
			inner.outer, inner.depth, inner.inBody = ns, ns.depth+1, true
			body, err := l.graph(value, &inner)
			if err != nil {
				return err
			}
			if attributes[name], s.bodies = body, append(s.bodies, body); s.custom != nil {
				s.info.Err = unsupported("a registered operator cannot take the graph %.80q", name)
			}
		}
	}
	if s.roles = make([]role, len(s.in)); s.custom != nil || s.info.Err != nil {
		return nil
	}
	if s.call, s.info.Err = s.node.resolve(); s.call != nil {
		for i := range s.roles {
			s.roles[i] = s.call.operator.role(i)
		}
		s.info.Err = s.checkBodies()
	}
	return nil
}

// inline adds the nodes of f, which n calls.
func (l *linker) inline(b *block, f *format.Function, n *format.Node, s *step, attributes Attributes, ns *namespace) error {
	if len(s.in) > len(f.Inputs) || len(n.Outputs) > len(f.Outputs) {
		return damaged("%v has %d inputs and %d outputs, and its function %d and %d", s.info, len(s.in), len(n.Outputs), len(f.Inputs), len(f.Outputs))
	}
	l.work += len(f.Inputs) + len(f.Defaults) + len(f.Opsets) + len(ns.opsets)
	inner := &namespace{
		values: map[string]*symbol{}, opsets: maps.Clone(ns.opsets), arguments: maps.Clone(f.Defaults),
		prefix: s.info.Name + "/", depth: ns.depth + 1, inBody: ns.inBody,
	}
	maps.Copy(inner.opsets, f.Opsets)
	maps.Copy(inner.arguments, attributes)
	for i, name := range f.Inputs {
		if inner.values[name] = nil; i < len(s.in) {
			inner.values[name] = s.in[i]
		}
	}
	err := l.nodes(b, f.Nodes, inner)
	for i := 0; err == nil && i < len(n.Outputs); i++ {
		v := inner.find(f.Outputs[i])
		if v == nil {
			return damaged("the function of %v does not make its output %.200q", s.info, f.Outputs[i])
		}
		err = l.define(ns, n.Outputs[i], v)
	}
	return err
}

func releaseAll(tensors []*tensor.Tensor) {
	for _, t := range tensors {
		t.Release()
	}
}
