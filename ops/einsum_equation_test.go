package ops

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func TestABadEquationIsRefusedWithItsFault(t *testing.T) {
	for text, mention := range map[string]string{
		"ij,j1":         `'1' does not belong in the term "j1"`,
		"i.j,jk":        `'.' does not belong`,
		"...i...,jk":    `'.' does not belong`,
		"ij,jk->i->k":   `'-' does not belong`,
		"ij,jk->i,k":    `',' does not belong`,
		"ij":            "1 terms for 2 operands",
		"ijk,jk":        `"ijk" does not fit operand 0`,
		"ij,j":          `"j" does not fit operand 1`,
		"ij,jk->iz":     "subscript z is in the result and in no operand",
		"ij,jk->...iki": "subscript i is in the result twice",
	} {
		if _, err := parseEquation(text, []int{2, 2}); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%q: error = %v, want one that mentions %q", text, err, mention)
		}
	}
}

func FuzzParseEquation(f *testing.F) {
	for _, text := range []string{"ij,jk->ik", "...ii, ...", "b...A,Ab->...", "ii,->", "i..j,\xff->-"} {
		f.Add(text, []byte{2, 2})
		f.Add(text, []byte{4, 0})
	}
	f.Fuzz(func(t *testing.T, text string, numbers []byte) {
		var ranks []int
		for _, n := range numbers {
			ranks = append(ranks, int(n)%(driver.MaxRank+1))
		}
		e, err := parseEquation(text, ranks)
		if err != nil {
			if !errors.Is(err, tensor.ErrValue) && !errors.Is(err, tensor.ErrShape) {
				t.Fatalf("the error %v names no boundary", err)
			}
			return
		}
		if !slices.EqualFunc(e.inputs, ranks, func(dims []subscript, rank int) bool { return len(dims) == rank }) {
			t.Fatalf("%v does not have the ranks %v", e.inputs, ranks)
		}
		all := slices.Concat(e.inputs...)
		for i, l := range e.output {
			if !slices.Contains(all, l) || slices.Index(e.output, l) != i {
				t.Fatalf("%v of the result is repeated, or in no operand", l)
			}
		}
	})
}
