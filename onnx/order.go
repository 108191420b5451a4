package onnx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/onnx/internal/format"
)

// inOrder returns the nodes with each after those whose outputs it uses, and otherwise as they are.
func inOrder(nodes []*format.Node) (sorted []*format.Node, err error) {
	makers := map[string]*format.Node{}
	for _, n := range nodes {
		for _, name := range n.Outputs {
			makers[name] = n
		}
	}
	delete(makers, "")

	type visit struct {
		node    *format.Node
		pending []string
	}
	var path []visit // A chain of nodes can be as long as the file, so this does not recurse.
	finished := make(map[*format.Node]bool, len(nodes))
	enter := func(n *format.Node) error {
		switch done, seen := finished[n]; {
		case n == nil || done:
		case seen:
			var cycle []string
			for _, v := range path[slices.IndexFunc(path, func(v visit) bool { return v.node == n }):] {
				cycle = append(cycle, fmt.Sprintf("%.200q", v.node.Label()))
			}
			return damaged("the graph has a cycle: node %.1000s needs %s", strings.Join(cycle, " needs "), cycle[0])
		default:
			finished[n], path = false, append(path, visit{n, uses(n)})
		}
		return nil
	}
	for _, n := range nodes {
		for err = enter(n); err == nil && len(path) > 0; {
			if top := &path[len(path)-1]; len(top.pending) == 0 {
				finished[top.node], sorted, path = true, append(sorted, top.node), path[:len(path)-1]
			} else {
				name := top.pending[0]
				top.pending = top.pending[1:]
				err = enter(makers[name])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// uses returns n's inputs, and the names that its graphs take from around them.
func uses(n *format.Node) []string {
	names := slices.Clip(n.Inputs)
	for _, value := range n.Attributes {
		g, is := value.(*format.Graph)
		if !is {
			continue
		}
		own, inner := map[string]bool{}, []string{}
		for _, v := range g.Inputs {
			own[v.Name] = true
		}
		for _, t := range g.Initializers {
			own[t.Name] = true
		}
		for _, n := range g.Nodes {
			for _, name := range n.Outputs {
				own[name] = true
			}
			inner = append(inner, uses(n)...)
		}
		for _, v := range g.Outputs {
			inner = append(inner, v.Name)
		}
		names = append(names, slices.DeleteFunc(inner, func(name string) bool { return own[name] })...)
	}
	return names
}
