package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/kernel/ir"
)

var laneNames = [...]string{"x", "y", "z", "w"}

// An access is the place base[index] at which a statement reaches memory.
type access struct {
	pointer     ir.Type
	base, index string
}

func (r *renderer) access(s *ir.Stmt, operands []string) access {
	return access{r.k.Types[s.Args[0]], operands[0], operands[1]}
}

func (a access) element() string { return a.base + "[" + a.index + "]" }

// vectors returns the type, and the width, of the vectors that move so many
// lanes. None is larger than 16 bytes, which is all the alignment that the IR promises.
func (r *renderer) vectors(a access, lanes int) (name string, width int) {
	elem := a.pointer.Elem()
	width = elem.Alignment(lanes) / elem.Size()
	return fmt.Sprint(r.types[elem].vectorStem, width), width
}

// nthVector returns one of the vectors that lie in a row from a.
func (r *renderer) nthVector(a access, vector string, n int) string {
	return fmt.Sprintf("((%s)&%s)[%d]", r.pointerTo(vector, a.pointer), a.element(), n)
}

func (r *renderer) load(a access, results []ir.ID) {
	if len(results) == 1 {
		r.define(results[0], a.element())
		return
	}
	vector, width := r.vectors(a, len(results))
	for n, part := range slices.Collect(slices.Chunk(results, width)) {
		whole := fmt.Sprintf("%v_%v", part[0], part[width-1])
		r.line("%s %s = %s;", vector, whole, r.nthVector(a, vector, n))
		lanes := make([]string, width)
		for i, id := range part {
			lanes[i] = fmt.Sprintf("%v = %s", id, r.narrowed(a, whole+"."+laneNames[i]))
		}
		r.line("%s %s;", r.typeName(a.pointer.Elem().Loaded()), strings.Join(lanes, ", "))
	}
}

func (r *renderer) store(a access, values []string) {
	for i, x := range values {
		values[i] = r.narrowed(a, x)
	}
	if len(values) == 1 {
		r.line("%s = %s;", a.element(), values[0])
		return
	}
	vector, width := r.vectors(a, len(values))
	for n, part := range slices.Collect(slices.Chunk(values, width)) {
		r.line("%s = %s;", r.nthVector(a, vector, n), fill(r.vector, nil, vector, strings.Join(part, ", ")))
	}
}

// narrowed converts x to the type of a's elements if they have 8 or 16 bits.
func (r *renderer) narrowed(a access, x string) string {
	if elem := a.pointer.Elem(); elem != elem.Loaded() {
		return r.typeName(elem) + "(" + x + ")"
	}
	return x
}
