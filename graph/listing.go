package graph

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ingot/ingot/graph/internal/plan"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// String lists the steps, each with what it writes and reads, the bytes that it moves, the
// buffers that die with it and the operations fused into it. A buffer is named by its role
// (in, w for captured, c, t or out) and its number.
func (p *Plan) String() string {
	if p == nil {
		return "<nil>"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s in %s; peak %s in %s; workspace %s\n",
		several(p.Operations, "operation"), several(len(p.Steps), "step"), size(p.PeakBytes), several(p.PeakBuffers, "buffer"), size(p.WorkspaceBytes))
	dying := make([][]string, len(p.Steps))
	for i, buffer := range p.Buffers {
		if buffer.Role == Temporary {
			dying[buffer.Dies] = append(dying[buffer.Dies], p.name(i))
		}
	}
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "step\tkind\twrites\treads\tmoves\tfrees\toperations")
	for at, s := range p.Steps {
		var writes, reads []string
		for _, a := range s.Writes {
			writes = append(writes, fmt.Sprintf("%s %v%v", p.name(a.Buffer), a.DType, a.Shape))
		}
		for _, a := range s.Reads {
			reads = append(reads, p.name(a.Buffer))
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\n", at, s.title(), strings.Join(writes, ", "), strings.Join(reads, " "), size(s.Bytes), strings.Join(dying[at], " "), summarise(s.Operations))
	}
	table.Flush()
	return b.String()
}

// Graphviz returns the plan in the DOT language: a box for each step, and an arrow for each value that passes between two.
func (p *Plan) Graphviz() string {
	if p == nil {
		p = new(Plan)
	}
	var b strings.Builder
	b.WriteString("digraph plan {\n\tnode [shape=box];\n")
	source, drawn := map[int]string{}, map[int]bool{}
	terminal := func(buffer int) string {
		if !drawn[buffer] {
			drawn[buffer] = true
			fmt.Fprintf(&b, "\t%s [shape=ellipse, label=%s];\n", p.name(buffer), quote(p.name(buffer), string(p.Buffers[buffer].Role)+", "+size(p.Buffers[buffer].Bytes)))
		}
		return p.name(buffer)
	}
	arrow := func(from, to string, a Access) {
		fmt.Fprintf(&b, "\t%s -> %s [label=%s];\n", from, to, quote(fmt.Sprintf("%v%v", a.DType, a.Shape)))
	}
	for at, s := range p.Steps {
		node := "step" + strconv.Itoa(at)
		fmt.Fprintf(&b, "\t%s [label=%s];\n", node, quote(fmt.Sprint(at, " ", s.title()), summarise(s.Operations)))
		for _, a := range s.Reads {
			if source[a.Value] == "" {
				source[a.Value] = terminal(a.Buffer)
			}
			arrow(source[a.Value], node, a)
		}
		for _, a := range s.Writes {
			if earlier := source[a.Over]; strings.HasPrefix(earlier, "step") {
				fmt.Fprintf(&b, "\t%s -> %s [style=dashed];\n", earlier, node)
			}
			if source[a.Value] = node; p.Buffers[a.Buffer].Role != Temporary {
				arrow(node, terminal(a.Buffer), a)
			}
		}
	}
	return b.String() + "}\n"
}

// quote returns lines as one label.
func quote(lines ...string) string {
	for i, line := range lines {
		lines[i] = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(line)
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// Source returns the code of the steps: on a GPU each kernel once, as its compiler gets
// it or, on Vulkan, in ingot's IR; and on the CPU the formula of each step that has one.
func (p *Plan) Source() (string, error) {
	if p == nil {
		return "", driver.InOp("graph.Plan.Source", driver.Errorf(tensor.ErrValue, "the plan is nil").Check("take one from Explain or a skeleton"))
	}
	var b strings.Builder
	shown := map[string]int{}
	for at, s := range p.steps {
		kernels, err := kernelsOf(s)
		if err != nil {
			return "", driver.InOp("graph.Plan.Source", err)
		}
		for _, k := range kernels {
			fmt.Fprintf(&b, "// step %d: %s (%s): %s\n", at, k.Name, k.Language, summarise(s.Names))
			if first, ok := shown[k.Code]; ok {
				fmt.Fprintf(&b, "// as in step %d\n\n", first)
				continue
			}
			shown[k.Code] = at
			b.WriteString(strings.TrimSpace(k.Code) + "\n\n")
		}
	}
	return b.String(), nil
}

func kernelsOf(s *plan.Step) ([]driver.KernelText, error) {
	stream, _, err := new(tensor.Exec).Driver(s.Device())
	if inspector, ok := stream.(driver.Inspector); ok && s.Primitive != nil {
		return inspector.Kernels(sketch(s))
	}
	var formula *driver.Map
	switch p := s.Primitive.(type) {
	case *driver.Map:
		formula = p
	case *driver.Reduce:
		formula = p.Before
	case *driver.Matmul:
		formula = p.After
	}
	if formula == nil {
		return nil, err
	}
	return []driver.KernelText{{Name: s.Kind(), Language: "formula", Code: formula.Program.String()}}, err
}

func (p *Plan) name(buffer int) string {
	prefix := map[Role]string{Input: "in", Captured: "w", Constant: "c", Temporary: "t", Output: "out"}
	return prefix[p.Buffers[buffer].Role] + strconv.Itoa(buffer)
}

func (s Step) title() string {
	if s.LayoutCopy {
		return "layout copy"
	}
	return s.Kind
}

// summarise joins the names of operations, on one line and with runs of one name counted.
func summarise(names []string) string {
	var parts []string
	for i, run := 0, 1; i < len(names); i, run = i+1, run+1 {
		if i+1 < len(names) && names[i+1] == names[i] {
			continue
		}
		part := strings.Join(strings.Fields(strings.NewReplacer("the gradient of ops.", "∂", "the gradient of ", "∂", "ops.", "").Replace(names[i])), " ")
		if run > 1 {
			part += "×" + strconv.Itoa(run)
		}
		parts, run = append(parts, part), 0
	}
	return strings.Join(parts, ", ")
}

func several(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func size(bytes int) string {
	if bytes < 1<<10 {
		return strconv.Itoa(bytes) + " B"
	}
	value, unit := float64(bytes)/(1<<10), 0
	for ; value >= 1<<10 && unit < 2; unit++ {
		value /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMG"[unit])
}
