package main

import "context"

// A gauge returns one of the machine's own limits, as work per second.
type gauge func(ctx context.Context, threads int) (float64, error)

// contender takes as long for so much work as the limit allows.
func (g gauge) contender(ctx context.Context, s *session, name string, work float64) contender {
	return contender{name: name, turn: func() (float64, error) {
		perSecond, err := g(ctx, s.threads)
		return work / perSecond, err
	}}
}

func limit(u unit, g gauge) work {
	return work{unit: u, amount: 1, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		return []contender{g.contender(ctx, s, "ingot", 1)}, nil
	}}
}

// A demand returns the operations or bytes that one repetition needs.
type demand func(context.Context, *session) (float64, error)

func constant(x float64) demand {
	return func(context.Context, *session) (float64, error) { return x, nil }
}

// underLimit gives w a limit of the machine as its rival.
func underLimit(w work, name string, g gauge, needs demand) work {
	return work{unit: w.unit, amount: w.amount, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		contenders, err := w.prepare(ctx, s)
		if err != nil {
			return nil, err
		}
		needed, err := needs(ctx, s)
		return append(contenders, g.contender(ctx, s, name, needed)), err
	}}
}

// alone is w without its peers.
func alone(w work) work {
	return work{unit: w.unit, amount: w.amount, once: w.once, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		peers := s.peers
		s.peers = nil
		defer func() { s.peers = peers }()
		return w.prepare(ctx, s)
	}}
}
