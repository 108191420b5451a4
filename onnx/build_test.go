package onnx

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

// proto encodes a message from field numbers, each followed by an int, a float32 or a string.
func proto(fields ...any) string {
	var b []byte
	for i := 0; i < len(fields); i += 2 {
		switch number := protowire.Number(fields[i].(int)); value := fields[i+1].(type) {
		case int:
			b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(value))
		case float32:
			b = protowire.AppendFixed32(protowire.AppendTag(b, number, protowire.Fixed32Type), math.Float32bits(value))
		case string:
			b = protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), value)
		}
	}
	return string(b)
}

func codeOf(name string) int {
	for code, d := range dtypes {
		if d.String() == name {
			return code
		}
	}
	return 8 // Strings.
}

// inScope fails the test if f's scope does.
func inScope(t testing.TB, f func(s *ops.Scope), options ...ops.Option) {
	t.Helper()
	if err := ops.Run(t.Context(), func(s *ops.Scope) error { f(s); return nil }, options...); err != nil {
		t.Fatal(err)
	}
}

// graphOf encodes a graph from lines such as these:
//
//	in x f32[N 3]
//	w := f32[3] 1 2 3
//	y z = Op x w - axis=1 perm=1,0, alpha=0.5 body=@0
//	out y z
//
// A - is an input left out, and @0 is the first of the bodies.
func graphOf(t testing.TB, text string, bodies ...string) (graph string) {
	for line := range strings.Lines(strings.ReplaceAll(text, ";", "\n")) {
		words := strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(line))
		switch {
		case len(words) == 0:
		case words[0] == "in":
			shape := ""
			for _, word := range words[3:] {
				if size, err := strconv.Atoi(word); err == nil {
					shape += proto(1, proto(1, size))
				} else {
					shape += proto(1, proto(2, word))
				}
			}
			graph += proto(11, proto(1, words[1], 2, proto(1, proto(1, codeOf(words[2]), 2, shape))))
		case words[0] == "out":
			for _, name := range words[1:] {
				graph += proto(12, proto(1, name))
			}
		case words[1] == ":=":
			inScope(t, func(s *ops.Scope) {
				x := parse(s, line[strings.Index(line, ":=")+2:])[0]
				data, err := x.Bytes()
				s.Check(err)
				stored := proto(8, words[0], 2, codeOf(words[2]), 9, string(data))
				for _, size := range x.Shape() {
					stored += proto(1, size)
				}
				graph += proto(5, stored)
			})
		default:
			graph += proto(1, nodeOf(line, bodies))
		}
	}
	return graph
}

func nodeOf(line string, bodies []string) (node string) {
	outputs, rest, _ := strings.Cut(line, " = ")
	for name := range strings.FieldsSeq(outputs) {
		node += proto(2, name)
	}
	words := strings.Fields(rest)
	if domain, op, found := strings.Cut(words[0], "::"); found {
		node += proto(7, domain, 4, op)
	} else {
		node += proto(4, words[0])
	}
	for _, word := range words[1:] {
		name, text, isAttribute := strings.Cut(word, "=")
		whole, notWhole := strconv.Atoi(text)
		real, notReal := strconv.ParseFloat(text, 32)
		value := proto(20, 3, 4, text)
		switch {
		case !isAttribute:
			node += proto(1, strings.TrimPrefix(word, "-"))
			continue
		case notWhole == nil:
			value = proto(20, 2, 3, whole)
		case notReal == nil:
			value = proto(20, 1, 2, float32(real))
		case text[0] == '@':
			value = proto(20, 5, 6, bodies[text[1]-'0'])
		case text[0] == '$':
			value = proto(21, text[1:])
		case strings.Contains(text, ","):
			value = proto(20, 7)
			for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
				whole, _ = strconv.Atoi(item)
				value += proto(8, whole)
			}
		}
		node += proto(5, proto(1, name)+value)
	}
	return node
}

// fileOf is a model at opset 17 around a graph.
func fileOf(graph string) string {
	return proto(1, 8, 7, graph, 8, proto(2, 17), 8, proto(1, "my", 2, 1))
}

func loadFile(t testing.TB, file string, options Options) (*Model, error) {
	m, err := LoadFS(t.Context(), fstest.MapFS{"m.onnx": {Data: []byte(file)}}, "m.onnx", options)
	t.Cleanup(m.Release)
	return m, err
}

func mustLoad(t testing.TB, file string, options Options) *Model {
	t.Helper()
	m, err := loadFile(t, file, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// inputsFor names tensors in the model's order.
func inputsFor(m *Model, tensors list) map[string]*tensor.Tensor {
	inputs := map[string]*tensor.Tensor{}
	for i, x := range tensors {
		inputs[m.Info().Inputs[i].Name] = x
	}
	return inputs
}

// expect holds a run to outputs; both are as parse reads them.
func expect(t *testing.T, m *Model, in, want string) {
	t.Helper()
	inScope(t, func(s *ops.Scope) {
		got := m.Run(s, inputsFor(m, parse(s, in)))
		for i, y := range parse(s, want) {
			s.Check(tensortest.AllClose(got[m.Info().Outputs[i].Name], y, tensortest.Tolerance{Abs: 1e-6}))
		}
	})
}

// launches lists the kinds of the steps of m's latest plan.
func launches(m *Model) string {
	var kinds []string
	for _, s := range m.Plans()[0].Steps {
		kinds = append(kinds, s.Kind)
	}
	return strings.Join(kinds, " ")
}

// counting is a tensor for parse whose elements are all different.
func counting(shape ...int) string {
	text := fmt.Sprint("f32", shape)
	for i := range product(shape) {
		text += fmt.Sprintf(" %.3f", 1.2+math.Sin(float64(i+len(shape)*7)))
	}
	return text
}
