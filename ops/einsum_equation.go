package ops

import (
	"slices"
	"strings"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A subscript names a dimension in an equation. It is a letter, or a number
// below MaxRank for one that an ellipsis covers, counted from the last.
type subscript uint8

const subscriptCount = 'z' + 1

func (l subscript) String() string {
	if l < driver.MaxRank {
		return "a dimension of the ellipsis"
	}
	return "subscript " + string(rune(l))
}

// An equation has a subscript for each dimension of each operand and of the result.
type equation struct {
	inputs [][]subscript
	output []subscript
}

// parseEquation reads text for operands of the given ranks.
func parseEquation(text string, ranks []int) (e equation, err error) {
	refuse := func(boundary driver.Boundary, next, format string, args ...any) (equation, error) {
		return equation{}, driver.Errorf(boundary, "in the equation %q, "+format, append([]any{text}, args...)...).Check("%s", next)
	}
	left, right, explicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	terms := strings.Split(left, ",")
	for _, term := range append(slices.Clip(terms), right) {
		for _, r := range strings.Replace(term, "...", "", 1) {
			if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
				return refuse(tensor.ErrValue, `a term has the letters a-z and A-Z and at most one "...", as in "...ij,jk->...ik"`, "%q does not belong in the term %q", r, term)
			}
		}
	}
	if len(terms) != len(ranks) {
		return refuse(tensor.ErrValue, "give one term for each operand", "there are %d terms for %d operands", len(terms), len(ranks))
	}

	var uses [subscriptCount]int
	widest := 0
	for i, term := range terms {
		head, tail, elides := strings.Cut(term, "...")
		covered := ranks[i] - len(head) - len(tail)
		if covered < 0 || covered > 0 && !elides {
			return refuse(tensor.ErrShape, `give a letter for each dimension, or "..." for any number`, "the term %q does not fit operand %d, which has %d dimensions", term, i, ranks[i])
		}
		widest, e.inputs = max(widest, covered), append(e.inputs, subscriptsOf(head, covered, tail))
		for _, l := range e.inputs[i] {
			uses[l]++
		}
	}

	if !explicit {
		right = "..."
		for l := 'A'; l <= 'z'; l++ {
			if uses[l] == 1 {
				right += string(l)
			}
		}
	}
	head, tail, elides := strings.Cut(right, "...")
	if !elides {
		widest = 0
	}
	e.output = subscriptsOf(head, widest, tail)
	for i, l := range e.output {
		if uses[l] == 0 {
			return refuse(tensor.ErrValue, "the result can only have dimensions of the operands", "%v is in the result and in no operand", l)
		}
		if slices.Contains(e.output[:i], l) {
			return refuse(tensor.ErrValue, "to put a vector on a diagonal, use Diag", "%v is in the result twice", l)
		}
	}
	return e, nil
}

func subscriptsOf(head string, covered int, tail string) []subscript {
	list := []subscript(head)
	for l := covered - 1; l >= 0; l-- {
		list = append(list, subscript(l))
	}
	return append(list, []subscript(tail)...)
}
