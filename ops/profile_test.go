package ops_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/tensortest"
)

type complaints []string

func (*complaints) Helper() {}
func (c *complaints) Errorf(format string, args ...any) {
	*c = append(*c, fmt.Sprintf(format, args...))
}

func TestALayoutCopyIsBlamedOnTheUsersLine(t *testing.T) {
	var counters profile.Counters
	var line int
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		_, _, line, _ = runtime.Caller(0)
		s.Contiguous(s.Transpose(s.Ones(tensor.CPU, tensor.F32, 5, 3), 0, 1))
		return nil
	}, ops.Count(&counters))
	if got, want := counters.Read(), (profile.Reading{Operations: 2, ContiguousCopies: 1, Allocations: 2, AllocatedBytes: 120}); err != nil || got != want {
		t.Errorf("counted %+v with the error %v, want %+v", got, err, want)
	}
	var got complaints
	tensortest.NoCopies(&got, &counters)
	tensortest.NoFallbacks(&got, &counters)
	tensortest.NoStalls(&got, &counters)
	if len(got) != 1 || !strings.HasPrefix(got[0], fmt.Sprintf("profile_test.go:%d: 1 ", line+1)) {
		t.Errorf("the assertions said %q", got)
	}
}

func TestATraceCountsTheWorkOfEachKindOfOperation(t *testing.T) {
	type T = *tensor.Tensor
	for name, c := range map[string]struct {
		shapes       [2][]int
		run          func(s *ops.Scope, a, b T) T
		bytes, flops float64
	}{
		"product":   {[2][]int{{2, 3}, {3, 5}}, (*ops.Scope).Matmul, 4 * (6 + 15 + 10), 2 * 2 * 3 * 5},
		"broadcast": {[2][]int{{4, 3}, {3}}, (*ops.Scope).Mul, 4 * (12 + 3 + 12), 12},
	} {
		var trace profile.Trace
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			a, b := s.Ones(tensor.CPU, tensor.F32, c.shapes[0]...), s.Ones(tensor.CPU, tensor.F32, c.shapes[1]...)
			return ops.Run(t.Context(), func(s *ops.Scope) error { c.run(s, a, b); return nil }, ops.Profile(&trace))
		})
		if rows := trace.Rows(); err != nil || !slices.ContainsFunc(rows, func(r profile.Row) bool { return r.Bytes == c.bytes && r.FLOPs == c.flops }) {
			t.Errorf("%s: rows %+v and error %v, want %v bytes and %v operations", name, rows, err, c.bytes, c.flops)
		}
	}
}
