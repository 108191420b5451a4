// Package concurrency uses one device from many goroutines, on its default
// stream and on streams of their own, and checks that each gets its own answer.
package concurrency

import (
	_ "embed"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/draw"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Workload returns the cases, under the name "concurrency".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "concurrency", Generate: generate})
}

//go:embed workload.toml
var declaration string

func generate(settings qualification.Settings) (cases []qualification.Case, err error) {
	var declared struct{ Goroutines, Rounds int }
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	if declared.Goroutines < 2 || declared.Goroutines > 256 || declared.Rounds < 20 || declared.Rounds > 10_000 {
		return nil, errors.New("parameters: use 2 to 256 goroutines and 20 to 10000 rounds")
	}
	shared, own := crowd{declared.Goroutines, declared.Rounds, false}, crowd{declared.Goroutines, declared.Rounds, true}
	return []qualification.Case{
		{Name: "shared-weights/default-stream", Run: shared.readOneTensor},
		{Name: "shared-weights/own-streams", Run: own.readOneTensor},
		{Name: "pipeline/default-stream", Run: shared.handOn},
		{Name: "pipeline/own-streams", Run: own.handOn},
	}, nil
}

// A crowd is goroutines that each work for some rounds.
type crowd struct {
	goroutines, rounds int
	ownStreams         bool
}

const rows, width = 5, 33

func (c crowd) roundsOn(t *qualification.Trial) int {
	if t.Kind == driver.Emulated {
		return c.rounds / 20
	}
	return c.rounds
}

// each runs work in every goroutine, with the option that puts a scope on that one's stream.
func (c crowd) each(t *qualification.Trial, work func(i int, on ops.Option) error) error {
	var group errgroup.Group
	streams := make([]*tensor.Stream, c.goroutines) // Nil is the default.
	for i := range streams {
		if c.ownStreams {
			stream, err := t.Device.NewStream()
			if err != nil {
				return err
			}
			defer stream.Close()
			streams[i] = stream
		}
	}
	for i, stream := range streams {
		group.Go(func() error { return errors.Join(work(i, ops.OnStream(stream)), stream.Sync(t.Context)) })
	}
	return group.Wait()
}

// readOneTensor has each goroutine upload its own input and add up its products with one shared matrix.
func (c crowd) readOneTensor(t *qualification.Trial) error {
	return ops.Run(t.Context, func(s *ops.Scope) error {
		r, rounds := t.Rand(), c.roundsOn(t)
		hostW := draw.Whole(s, r, width, width)
		w := s.To(hostW, t.Device)
		var inputs, totals []*tensor.Tensor
		for range c.goroutines {
			inputs, totals = append(inputs, draw.Whole(s, r, rows, width)), append(totals, s.Own(tensor.Zeros(t.Device, tensor.F32, rows, width)))
		}
		s.Check(c.each(t, func(i int, on ops.Option) (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				err = t.Run(func(s *ops.Scope) error {
					s.AddInPlace(totals[i], s.Matmul(s.To(inputs[i], t.Device), w))
					return nil
				}, on)
			}
			return err
		}))
		for i, total := range totals {
			if err := t.Compare(total, s.MulScalar(s.Matmul(inputs[i], hostW), rounds), tensortest.Tolerance{}); err != nil {
				return fmt.Errorf("goroutine %d: %w", i, err)
			}
		}
		return nil
	}, ops.Reference())
}

// handOn passes tensors down a line of goroutines with no sync, and each adds its
// number. Only the ordering between streams then keeps a read after its write.
func (c crowd) handOn(t *qualification.Trial) error {
	return ops.Run(t.Context, func(s *ops.Scope) error {
		r, rounds := t.Rand(), c.roundsOn(t)
		links := make([]chan *tensor.Tensor, c.goroutines+1)
		for i := range links {
			links[i] = make(chan *tensor.Tensor, rounds)
		}
		var inputs []*tensor.Tensor
		for i := range rounds {
			inputs = append(inputs, draw.Whole(s, r, rows, width))
			links[0] <- s.To(inputs[i], t.Device)
		}
		close(links[0])
		s.Check(c.each(t, func(i int, on ops.Option) error {
			defer close(links[i+1])
			for x := range links[i] {
				err := t.Run(func(s *ops.Scope) error {
					links[i+1] <- s.Keep(s.AddScalar(s.Own(x, nil), i+1))
					return nil
				}, on)
				if err != nil {
					return err
				}
			}
			return nil
		}))
		for i, x := range inputs {
			want := s.AddScalar(x, c.goroutines*(c.goroutines+1)/2)
			if err := t.Compare(s.Own(<-links[c.goroutines], nil), want, tensortest.Tolerance{}); err != nil {
				return fmt.Errorf("tensor %d: %w", i, err)
			}
		}
		return nil
	}, ops.Reference())
}
