package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// These show the thread pool as a host service meets it. The layer's kernels last
// some microseconds each, so its speed is the most sensitive to a thread that is late.
var poolRows = []row{
	{"pool/idle", 0.1, idling()},
	{"pool/crowd-products", 0.95, crowd(layers(512, 512, 512, 4))},
	{"pool/crowd-layers", 0.95, crowd(layers(1, 1024, 1024, 32))},
	{"pool/busy-core-products", 1, besideABusyCore(layers(512, 512, 512, 4))},
	{"pool/busy-core-layers", 1, besideABusyCore(layers(1, 1024, 1024, 32))},
}

// A job prepares something that many goroutines may repeat at once.
type job struct {
	operations float64
	prepare    func(context.Context, *session) (repeat func(n int) error, err error)
}

// layers is so many steps of x = tanh(x·wᵀ), from x [m, k] with w [n, k].
func layers(m, k, n, steps int) job {
	return job{2 * float64(m*k*n*steps), func(ctx context.Context, s *session) (func(int) error, error) {
		var first, w *tensor.Tensor
		err := ops.Run(ctx, func(s *ops.Scope) error {
			g := ops.NewGenerator(1)
			first, w = s.Keep(s.Randn(g, tensor.CPU, tensor.F32, m, k)), s.Keep(s.Randn(g, tensor.CPU, tensor.F32, n, k))
			return nil
		})
		s.afterRow(first.Release)
		s.afterRow(w.Release)
		return func(repetitions int) (err error) {
			for i := 0; i < repetitions && err == nil; i++ {
				err = ops.Run(ctx, func(s *ops.Scope) error {
					x := first
					for range steps {
						x = s.Tanh(s.Linear(x, w, nil))
					}
					return nil
				})
			}
			return err
		}, err
	}}
}

// callers is the contender in which so many goroutines repeat at once. Its cost is that of one's repetition, shared among all.
func (s *session) callers(name string, count int, repeat func(n int) error) contender {
	c := s.ingot(func(n int) (time.Duration, error) {
		var all sync.WaitGroup
		start, errs := time.Now(), make([]error, count)
		for i := range count {
			all.Go(func() { errs[i] = repeat(n) })
		}
		all.Wait()
		return time.Since(start), errors.Join(errs...)
	})
	return contender{name, scaled(c.turn, 1/float64(count)), c.settle}
}

// crowd is the total rate of four callers for each thread. Its rival is one caller.
func crowd(j job) work {
	return work{unit: gflops, amount: j.operations, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		repeat, err := j.prepare(ctx, s)
		return []contender{s.callers("ingot", 4*s.threads, repeat), s.callers("one caller", 1, repeat)}, err
	}}
}

// besideABusyCore is the rate while another process spins. Its rival is a single thread.
func besideABusyCore(j job) work {
	return work{unit: gflops, amount: j.operations, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		repeat, err := j.prepare(ctx, s)
		if err != nil {
			return nil, err
		}
		neighbour, err := childJob{Spin: true}.command(ctx)
		if err != nil {
			return nil, err
		}
		leash, err := neighbour.StdinPipe()
		if err == nil {
			err = neighbour.Start()
		}
		if err != nil {
			return nil, fmt.Errorf("starting a busy process: %w", err)
		}
		s.afterRow(func() {
			leash.Close()
			neighbour.Wait()
		})
		single := func(n int) error {
			defer cpu.SetThreads(cpu.SetThreads(1))
			return repeat(n)
		}
		return []contender{s.callers("ingot", 1, repeat), s.callers("one thread", 1, single)}, nil
	}}
}

// spinUntilLetGo keeps one core busy until standard input ends, as it does if the parent dies.
func spinUntilLetGo() {
	go func() {
		for start := time.Now(); time.Since(start) < time.Hour; {
			continue
		}
	}()
	io.Copy(io.Discard, os.Stdin)
}

// idling is the share of one core that the process uses while it waits, from a millisecond after its last operation.
func idling() work {
	return work{unit: percent, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		repeat, err := layers(1, 1024, 1024, 32).prepare(ctx, s)
		return []contender{{name: "ingot", turn: func() (float64, error) {
			const wait = 200 * time.Millisecond
			err := repeat(1)
			time.Sleep(time.Millisecond)
			before, errBefore := processTime()
			time.Sleep(wait)
			after, errAfter := processTime()
			return float64(after-before) / float64(wait), errors.Join(err, errBefore, errAfter)
		}}}, err
	}}
}
