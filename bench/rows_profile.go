package main

import (
	"context"
	"fmt"
	"time"

	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

var profileRows = []row{
	{"profile/counters-per-op", 20, surcharge(func() *tensor.Exec { return &tensor.Exec{Counters: new(profile.Counters)} })},
	{"profile/tracing-per-op", 0, surcharge(func() *tensor.Exec { return &tensor.Exec{Profile: new(profile.Trace)} })},
	{"profile/tracing-off-per-op", 5, absentTrace()},
}

// noTrace is nil, which the compiler cannot assume of a variable.
var noTrace *profile.Trace

// absentTrace is a span's whole life without a trace. That bounds what an untraced
// operation pays, since a dispatch tests for the trace and makes none of these calls.
func absentTrace() work {
	return work{unit: nanoseconds, prepare: func(_ context.Context, s *session) ([]contender, error) {
		return []contender{s.ingot(emptySpans)}, nil
	}}
}

// emptySpans is no closure, since the compiler inlines nothing into those of a package's variables.
func emptySpans(n int) (time.Duration, error) {
	start := time.Now()
	for range n {
		noTrace.Begin(nil, profile.Compute, "", profile.Device{}).End()
	}
	return time.Since(start), nil
}

// idle is an operation with no work, so that a dispatch of it is all overhead.
type idle struct{}

func (idle) Name() string                                              { return "bench.Idle" }
func (idle) Infer(x tensor.Spec) (tensor.Spec, error)                  { return x, nil }
func (idle) CPU(_, _ *tensor.Tensor) error                             { return nil }
func (idle) Native(*tensor.Exec, *tensor.Tensor, *tensor.Tensor) error { return nil }

// surcharge is how much longer a whole dispatch takes under an Exec than under the
// plain one. It is small beside a shared machine's noise, so a turn is the median
// difference of many short pairs, in alternating order.
func surcharge(newExec func() *tensor.Exec) work {
	const pairs, calls = 200, 500
	return work{unit: nanoseconds, prepare: func(_ context.Context, s *session) ([]contender, error) {
		x, err := tensor.FromSlice([]float32{1, 2, 3, 4}, 4)
		if err != nil {
			return nil, err
		}
		s.afterRow(x.Release)
		return []contender{{name: "ingot", turn: func() (float64, error) {
			execs, differences := [2]*tensor.Exec{new(tensor.Exec), newExec()}, make([]float64, pairs)
			for i := range differences {
				var took [2]time.Duration
				for _, which := range [2]int{i % 2, 1 - i%2} {
					start := time.Now()
					for range calls {
						y, err := tensor.Dispatch1(execs[which], idle{}, x)
						if err != nil {
							return 0, err
						}
						y.Release()
					}
					took[which] = time.Since(start)
				}
				differences[i] = (took[1] - took[0]).Seconds() / calls
			}
			if c := execs[1].Counters; c != nil && c.Read().Operations != pairs*calls {
				return 0, fmt.Errorf("the counters saw %d operations of %d", c.Read().Operations, pairs*calls)
			}
			return summarize("", differences).Median, nil
		}}}, nil
	}}
}
