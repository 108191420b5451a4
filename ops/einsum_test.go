package ops_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// A letter decides its size. FuzzParseEquation has the ellipsis.
func FuzzEinsumAgreesWithNestedLoops(f *testing.F) {
	for _, equation := range []string{"ij,jk->ik", "ij,jk", "ii", "iij->ji", "bij,bjk,bkl->lbi", "i,j->ji", "aB,Ba,->", "ba", "ij->ii", "ij->k", "i-j"} {
		f.Add(equation)
	}
	f.Fuzz(func(t *testing.T, equation string) {
		if len(equation) > 24 || strings.ContainsAny(equation, ". ") {
			return
		}
		left, result, explicit := strings.Cut(equation, "->")
		terms, sizes, valid := strings.Split(left, ","), map[byte]int{}, true
		for _, l := range []byte(strings.Join(terms, "")) {
			sizes[l], valid = 1+int(l)%3, valid && l|32 >= 'a' && l|32 <= 'z'
		}
		letters := slices.Sorted(maps.Keys(sizes))
		for _, l := range letters {
			if !explicit && strings.Count(left, string(l)) == 1 {
				result += string(l)
			}
		}
		for _, l := range []byte(result) {
			valid = valid && sizes[l] > 0 && strings.Count(result, string(l)) == 1
		}
		shapeOf := func(term string) (shape []int, n int) {
			n = 1
			for _, l := range []byte(term) {
				shape, n = append(shape, sizes[l]), n*sizes[l]
			}
			return shape, n
		}
		_, points := shapeOf(string(letters))
		if points > 1000 || slices.ContainsFunc(terms, func(term string) bool { return len(term) > 6 }) {
			return
		}
		element := func(operand, i int) int64 { return int64((5*operand+3*i)%7 - 3) }
		var got string
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			var operands []*tensor.Tensor
			for k, term := range terms {
				shape, n := shapeOf(term)
				values := make([]int64, n)
				for i := range values {
					values[i] = element(k, i)
				}
				operands = append(operands, s.Own(tensor.FromSlice(values, shape...)))
			}
			y := s.Einsum(equation, operands...)
			got = fmt.Sprint(y.Shape(), must(tensor.ToSlice[int64](y)))
			return nil
		})
		if valid != (err == nil) {
			t.Fatalf("it is valid: %t; error = %v", valid, err)
		} else if !valid {
			return
		}
		shape, n := shapeOf(result)
		sums := make([]int64, n)
		for point := range points {
			at := map[byte]int{}
			for _, l := range letters {
				point, at[l] = point/sizes[l], point%sizes[l]
			}
			place := func(term string) (i int) {
				for _, l := range []byte(term) {
					i = i*sizes[l] + at[l]
				}
				return i
			}
			product := int64(1)
			for k, term := range terms {
				product *= element(k, place(term))
			}
			sums[place(result)] += product
		}
		if want := fmt.Sprint(shape, sums); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
