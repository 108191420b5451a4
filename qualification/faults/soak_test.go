package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/graph"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

var soak = flag.Duration("soak", 2*time.Second, "how long the goroutines go on")

// A task is work that any goroutine may take up. It checks its own results.
type task struct {
	name string
	do   func(ctx context.Context, options ...ops.Option) error
}

func TestManyGoroutinesShareEverything(t *testing.T) {
	const goroutines = 16
	watchGoroutines(t)
	devices, all := []tensor.Device{tensor.CPU, newEmulated(t).device}, workloads(t)
	noLeak := watchMemory(t, devices...)
	t.Cleanup(func() { noLeak("at the end") })
	tasks := []task{crossing(t, devices[1], newEmulated(t).device)}
	for _, d := range devices {
		tasks = append(tasks, tally(t, d))
		for _, w := range all {
			tasks = append(tasks, repeat(t, &job{workload: w, device: d}))
		}
	}

	var counters profile.Counters
	var begun, cancelled atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	end := time.Now().Add(*soak)
	for seed := range uint64(goroutines) {
		group.Go(func() error {
			r := rand.New(rand.NewPCG(seed, 0))
			// However slow the machine, each task is taken up, and by several goroutines at about the same time.
			for n := int(begun.Add(1)) - 1; ctx.Err() == nil && (n < 2*len(tasks) || time.Now().Before(end)); n = int(begun.Add(1)) - 1 {
				k, device, point := tasks[r.IntN(len(tasks))], devices[r.IntN(len(devices))], never
				if n < 2*len(tasks) {
					k = tasks[n/2]
				} else if r.IntN(4) == 0 {
					point = r.IntN(1 << r.IntN(8))
				}
				if r.IntN(32) == 0 {
					device.Trim()
				}
				switch err := k.try(ctx, point, device, r.IntN(2) == 0, ops.Count(&counters)); {
				case point != never && errors.Is(err, context.Canceled):
					cancelled.Add(1)
				case err != nil:
					return fmt.Errorf("%s: %w", k.name, err)
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	t.Logf("%d tasks, of which %d were cancelled, in %d operations", begun.Load()-goroutines, cancelled.Load(), counters.Read().Operations)
}

// try cancels k at a point, and may give its work on a device a stream of its own.
func (k task) try(ctx context.Context, point int, device tensor.Device, ownStream bool, options ...ops.Option) error {
	if ownStream {
		stream, err := device.NewStream()
		if err != nil {
			return err
		}
		defer stream.Close()
		options = append(options, ops.OnStream(stream))
	}
	ctx, heal := cancellation.arm(ctx, point)
	defer heal()
	return k.do(ctx, options...)
}

// repeat wants of j what it gave with the device to itself.
func repeat(t *testing.T, j *job) task {
	t.Cleanup(j.release)
	want, err := j.run(t.Context())
	check(t, err)
	var turn sync.Mutex
	return task{fmt.Sprint(j.name, " on ", j.device), func(ctx context.Context, options ...ops.Option) error {
		if !j.shared {
			turn.Lock()
			defer turn.Unlock()
		}
		got, err := j.run(ctx, options...)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}}
}

// tally counts its runs in a tensor that a skeleton writes. No run may be lost, and a cancelled one may not count.
func tally(t *testing.T, d tensor.Device) task {
	var runs atomic.Int32
	total, err := tensor.Zeros(d, tensor.I32, 16)
	check(t, err)
	k := graph.NewDynamicSkeleton(func(s *ops.Scope, _ ...*tensor.Tensor) []*tensor.Tensor {
		s.AddInPlace(total, s.Ones(d, tensor.I32, 16))
		return nil
	}, 1)
	t.Cleanup(func() {
		if got, err := tensor.ToSlice[int32](total); err != nil || !slices.Equal(got, slices.Repeat([]int32{runs.Load()}, 16)) {
			t.Errorf("after %d runs on %v the tally is %v, %v", runs.Load(), d, got, err)
		}
		k.Release()
		total.Release()
	})
	return task{fmt.Sprint("tally on ", d), func(ctx context.Context, options ...ops.Option) error {
		return ops.Run(ctx, func(s *ops.Scope) error {
			k.Run(s)
			runs.Add(1)
			return nil
		}, options...)
	}}
}

// crossing multiplies a parameter by the identity on the CPU, where that is large enough
// for the workers, and takes a row of the product through two GPUs and back.
func crossing(t *testing.T, first, second tensor.Device) task {
	const n = 192
	values, identity := seeded("parameter", n, n), make([]float32, n*n)
	for i := range n {
		identity[i*(n+1)] = 1
	}
	value, err := tensor.FromSlice(values, n, n)
	check(t, err)
	defer value.Release()
	p, err := tensor.NewParameter(value)
	check(t, err)
	t.Cleanup(p.Release)
	return task{"crossing", func(ctx context.Context, options ...ops.Option) error {
		return ops.Run(ctx, func(s *ops.Scope) error {
			y := s.Matmul(s.Param(p, tensor.CPU, tensor.F32), s.Own(tensor.FromSlice(identity, n, n)))
			row := s.Own(tensor.Transfer(s.To(s.Select(y, 0, 0), first), second))
			difference := s.Sub(row, s.Select(s.Param(p, second, tensor.F32), 0, 0))
			if !slices.Equal(read(s, y, difference), slices.Concat(values, make([]float32, n))) {
				return errors.New("the product or its row is not the parameter's")
			}
			return nil
		}, options...)
	}}
}
