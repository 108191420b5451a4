package cfamily

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
)

// entryPrefix keeps a kernel named max or float apart from the language's own
// words, and shows in a profiler whose kernel it is.
const entryPrefix = "ingot_"

// Render does for a verified kernel what [hal.Compiler] asks. One that needs a
// type which the dialect lacks gives an error that matches [errors.ErrUnsupported].
func (d *Dialect) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	r := &renderer{Dialect: d, k: k}
	entry := entryPrefix + k.Name
	r.arguments()
	r.function(entry, indirect)
	code := r.preamble() + r.text.String()
	if r.err != nil {
		return hal.Source{}, r.err
	}
	return hal.Source{Format: d.format, Code: []byte(code), Entry: entry}, nil
}

type renderer struct {
	*Dialect
	k     *ir.Kernel
	text  strings.Builder
	depth int
	err   error
}

func (r *renderer) line(format string, args ...any) {
	r.text.WriteString(strings.Repeat("\t", r.depth))
	fmt.Fprintf(&r.text, format, args...)
	r.text.WriteByte('\n')
}

func (r *renderer) lacks(what string) {
	if r.err == nil {
		r.err = fmt.Errorf("kernel %s needs %s, which %s lacks: %w", r.k.Name, what, r.format, errors.ErrUnsupported)
	}
}

// arguments declares the block. C lays a struct out as the IR does.
func (r *renderer) arguments() {
	if len(r.k.Params) == 0 {
		return
	}
	r.line("struct alignas(8) Args {")
	for i, p := range r.k.Params {
		r.line("\t%s %s;", r.typeName(p.Type), r.field(i))
	}
	r.line("};\n")
}

// field names an argument. Its own name may be a keyword, or another's too.
func (r *renderer) field(i int) string { return fmt.Sprintf("a%d_%s", i, r.k.Params[i].Name) }

func (r *renderer) function(name string, indirect bool) {
	block, parameters := r.direct, r.builtins
	if indirect {
		block = r.indirect
	}
	if len(r.k.Params) > 0 {
		parameters = append([]string{block.parameter}, parameters...)
	}
	r.line("%s {", fill(r.entry, nil, name, strings.Join(parameters, ", "), strconv.Itoa(r.k.WorkgroupSize)))
	if len(r.k.Params) > 0 && block.statement != "" {
		r.line("\t%s", block.statement)
	}
	for i, t := range r.k.Vars {
		r.line("\t%s var%d;", r.typeName(t), i)
	}
	r.block(r.k.Body)
	r.line("}")
}

var shortType = regexp.MustCompile(`\b[iuf](8|16|32|64)\b`)

// preamble returns what must precede the text: the header, and the types and helpers that it uses.
func (r *renderer) preamble() string {
	text, helpers := r.text.String(), r.matrixDefinitions()
	for _, h := range slices.Backward(r.helpers) {
		if call := h.name + "("; strings.Contains(text, call) || strings.Contains(helpers, call) {
			helpers = h.definition + "\n\n" + helpers
		}
	}
	var w strings.Builder
	w.WriteString(r.header)
	used := shortType.FindAllString(helpers+text, -1)
	for _, t := range slices.Sorted(maps.Keys(r.types)) {
		if slices.Contains(used, t.String()) {
			fmt.Fprintf(&w, "typedef %s %v;\n", r.types[t].scalar, t)
		}
	}
	return w.String() + "\n" + helpers
}

// typeName returns the short name that the preamble defines for t, or a pointer to it.
func (r *renderer) typeName(t ir.Type) string {
	if t.IsPointer() {
		return r.pointerTo(r.typeName(t.Elem()), t)
	}
	if _, ok := r.types[t]; !ok && t != ir.Bool {
		r.lacks("the type " + t.String())
	}
	return t.String()
}

// pointerTo returns the type of a pointer to elem that is otherwise like pointer.
func (r *renderer) pointerTo(elem string, pointer ir.Type) string {
	if pointer.IsReadOnly() {
		return "const " + r.space(pointer) + elem + "*"
	}
	return r.space(pointer) + elem + "*"
}

func (r *renderer) space(pointer ir.Type) string {
	if pointer.IsShared() {
		return r.sharedSpace
	}
	return r.globalSpace
}

// letters gives the meaning of $T and its like in a pattern.
type letters map[byte]string

// fill replaces the placeholders of a pattern.
func fill(pattern string, named letters, operands ...string) string {
	var w strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "$")
		if w.WriteString(before); !found {
			return w.String()
		}
		if key := after[0]; '0' <= key && key <= '9' {
			w.WriteString(operands[key-'0'])
		} else {
			w.WriteString(named[key])
		}
		pattern = after[1:]
	}
}
