package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/onnx/internal/format"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Options adjust [Load]. The zero value runs the model on the CPU.
type Options struct {
	Device tensor.Device
	// Operators adds to this package's, or replaces them and the model's own functions.
	// One outside ONNX's domain has a name such as "com.example::Gelu".
	Operators map[string]Operator
	// Outputs replaces the model's by any of its values, such as a layer's features. Only what they need is loaded.
	Outputs []string
	// Shapes is for how many shapes of the inputs a skeleton and its memory are kept; 0 means 8.
	Shapes int
	// Eager runs each node by itself, as the file has it: nothing is fused, and no batch norm is folded.
	Eager bool
}

// An Operator returns the n.Outputs results of a node. Its inputs are on the model's device, and one left
// out is nil. It is traced as a [graph.Func] is, and must not write its inputs or n's attributes, which are
// ints, float64s, strings, slices of those, or tensors.
type Operator func(s *ops.Scope, n Node, inputs ...*tensor.Tensor) []*tensor.Tensor

// Load reads an ONNX file and prepares its weights. Those in other files, which must be within its
// folder, are mapped: while the model lives such a file may be replaced, but not changed in place.
//
// If nodes cannot run, the error lists them all. It matches [errors.ErrUnsupported] if any is not implemented.
func Load(ctx context.Context, path string, options Options) (*Model, error) {
	m, err := load(ctx, &store{name: path}, options)
	return m, inFile("onnx.Load", path, err)
}

// LoadFS is [Load] in a file system, such as an [embed.FS]. Where links may lead is for fsys to decide.
func LoadFS(ctx context.Context, fsys fs.FS, name string, options Options) (*Model, error) {
	if fsys == nil {
		return nil, driver.InOp("onnx.LoadFS", malformed("the file system is nil").Check("use Load for a path"))
	}
	m, err := load(ctx, &store{fsys: fsys, name: name}, options)
	return m, inFile("onnx.LoadFS", name, err)
}

// Inspect describes an ONNX file without loading its weights. A node that cannot run is not an error here.
func Inspect(path string) (*Info, error) {
	l := &linker{store: &store{name: path}}
	defer l.store.close()
	file, err := l.store.decode()
	if err == nil {
		_, err = l.link(file)
	}
	if releaseAll(l.tensors); err != nil {
		return nil, inFile("onnx.Inspect", path, err)
	}
	return &l.info, nil
}

func inFile(op, name string, err error) error { return driver.InOp(op, driver.Within(name, err)) }

func load(ctx context.Context, from *store, o Options) (_ *Model, err error) {
	defer from.close()
	ctx = cmp.Or(ctx, context.Background())
	file, err := from.decode()
	if err != nil {
		return nil, err
	}
	l := &linker{store: from, custom: o.Operators}
	main, err := l.link(file)
	m := &Model{info: l.info, device: o.Device, main: main, symbols: l.symbols, attributes: l.tensors}
	defer func() {
		if err != nil {
			m.Release()
		}
	}()
	if err == nil && len(o.Outputs) > 0 {
		err = m.choose(o.Outputs, l.named)
	}
	if err != nil {
		return nil, err
	}
	nodes := m.info.Nodes
	if m.main.prune(m.symbols); len(o.Outputs) > 0 {
		nodes = nil
		for b := range m.main.blocks() {
			for _, s := range b.steps {
				nodes = append(nodes, s.info)
			}
		}
	}
	if err := cmp.Or(checkNodes(nodes), checkInputs(inputsOf(file.Graph)), m.checkOutputs()); err != nil {
		return nil, err
	}
	if _, err := m.device.Info(); err != nil {
		return nil, err
	}
	m.eager.Store(o.Eager)
	if err := m.prepare(ctx, from); err != nil {
		return nil, err
	}
	m.info.Files = slices.DeleteFunc(m.info.Files, func(location string) bool { return !from.located[location] })
	m.skeleton = graph.NewDynamicSkeleton(m.evaluate, o.Shapes)
	return m, nil
}

// choose makes the named values the outputs.
func (m *Model) choose(names []string, named map[string]*symbol) error {
	declared := m.info.Outputs
	m.info.Outputs, m.main.out = nil, nil
	for _, name := range names {
		if named[name] == nil {
			return malformed("the model has no value %q", name).Check("choose among the outputs of the nodes in its Info")
		}
		port := Port{Name: name}
		if i := slices.IndexFunc(declared, func(p Port) bool { return p.Name == name }); i >= 0 {
			port = declared[i]
		}
		m.info.Outputs, m.main.out = append(m.info.Outputs, port), append(m.main.out, named[name])
	}
	return nil
}

// checkNodes returns one error for all that cannot run.
func checkNodes(nodes []NodeInfo) error {
	var (
		lines  strings.Builder
		causes []error
	)
	for _, n := range nodes {
		if n.Err != nil {
			causes = append(causes, n.Err)
			fmt.Fprintf(&lines, "\n\t%v: %s", n, detail(n.Err))
		}
	}
	if causes == nil {
		return nil
	}
	boundary := tensor.ErrFormat
	if errors.Is(errors.Join(causes...), errors.ErrUnsupported) {
		boundary = tensor.ErrCapability
	}
	return driver.Errorf(boundary, "%d of its nodes cannot run:%s", len(causes), &lines).Because(errors.Join(causes...)).
		Check("export the model without them, or register their operators in onnx.Options")
}

func checkInputs(inputs []format.Value) error {
	for _, v := range inputs {
		if v.Other || v.Type != 0 && !dtypes[v.Type].Valid() {
			return unsupported("the input %.200q is not a tensor of a dtype that ingot has", v.Name).Check("export the model to take tensors of numbers")
		}
	}
	return nil
}

func (m *Model) checkOutputs() error {
	for i, v := range m.main.out {
		if v.sequence {
			return unsupported("the output %.200q is a sequence", m.info.Outputs[i].Name).Check("export the model to give tensors, or choose others in onnx.Options")
		}
	}
	return nil
}
