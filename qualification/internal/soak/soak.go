// Package soak repeats work many times, and checks after each round that the
// memory in use is what it was and that the allocator's cache is bounded.
package soak

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/draw"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Workload returns the cases, under the name "soak".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "soak", Generate: generate})
}

//go:embed workload.toml
var declaration string

func generate(settings qualification.Settings) ([]qualification.Case, error) {
	var declared struct{ Rounds int }
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	if declared.Rounds < 100 {
		return nil, errors.New("parameters: rounds must be at least 100")
	}
	return []qualification.Case{
		{Name: "steady", Run: soak{rounds: declared.Rounds}.run},
		{Name: "varied-sizes", Run: soak{rounds: declared.Rounds, varied: true}.run},
		{Name: "failing-scopes", Run: soak{rounds: declared.Rounds, failing: true}.run},
	}, nil
}

// A soak adds a product to a total, again and again.
type soak struct {
	rounds  int
	varied  bool // Each round has another number of rows, and a scratch tensor of up to 8 MiB.
	failing bool // Each round ends in an error, with a tensor kept.
}

const rows, width = 48, 16

func (k soak) run(t *qualification.Trial) error {
	if t.Kind == driver.Emulated {
		k.rounds /= 20
	}
	return t.Run(func(s *ops.Scope) error {
		r := t.Rand()
		hostX, hostW := draw.Whole(s, r, rows, width), draw.Whole(s, r, width, width)
		x, w := s.To(hostX, t.Device), s.To(hostW, t.Device)
		total, times := s.Own(tensor.Zeros(t.Device, tensor.F32, rows, width)), make([]float32, rows)
		var first driver.Stats
		for round := range k.rounds {
			n := rows
			if k.varied {
				n = 1 + r.IntN(rows)
			}
			for row := range n {
				times[row]++
			}
			err := t.Run(func(s *ops.Scope) error {
				if k.varied {
					s.Own(tensor.Empty(t.Device, tensor.U8, r.IntN(2<<r.IntN(23))))
				}
				y := s.Matmul(s.Narrow(x, 0, 0, n), w)
				s.AddInPlace(s.Narrow(total, 0, 0, n), y)
				if k.failing {
					s.Add(s.Keep(y), w)
				}
				return nil
			})
			if k.failing {
				err = t.Refused(err, tensor.ErrShape)
			}
			s.Check(err)
			now := t.Device.Stats()
			if round == 0 {
				first = now
			}
			if err := k.flat(first, now); err != nil {
				return fmt.Errorf("after round %d: %w", round, err)
			}
		}
		return ops.Run(t.Context, func(s *ops.Scope) error {
			return t.Compare(total, s.Mul(s.Matmul(hostX, hostW), s.Own(tensor.FromSlice(times, rows, 1))), tensortest.Tolerance{})
		}, ops.Reference())
	})
}

func (k soak) flat(first, now driver.Stats) error {
	// The allocators promise to hold at most a quarter more than their peak, and 64 MiB.
	held, promised := now.InUse+now.Cached, now.Peak*5/4+64<<20
	switch {
	case now.InUse > first.InUse:
		return fmt.Errorf("the bytes in use grew from %d to %d", first.InUse, now.InUse)
	case !k.varied && now.Cached > first.Cached:
		return fmt.Errorf("the same work grew the cache from %d bytes to %d", first.Cached, now.Cached)
	case held > promised:
		return fmt.Errorf("the allocator holds %d bytes, though at most %d were ever in use", held, now.Peak)
	}
	return nil
}
