package main

import "context"

// limit is one of the machine's own limits, which measure returns as work per second.
func limit(u unit, measure func(ctx context.Context, threads int) (float64, error)) work {
	return work{unit: u, amount: 1, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		return []contender{{name: "ingot", turn: func() (float64, error) {
			perSecond, err := measure(ctx, s.threads)
			return 1 / perSecond, err
		}}}, nil
	}}
}
