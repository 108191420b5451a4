package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// burst is about as many operations as a step of a small model: enough to pay
// for submissions, and too few to fill the device's queue.
const burst = 256

// launch is the host's time for one small operation on a device: checking,
// allocating, lowering, recording, its share of submitting, and releasing.
//
// The device's own time is left out. Each burst starts on an idle device, the
// clock stops before the wait for it, and a burst in which the host had to wait
// is not counted. A turn is its median burst, because a software device's
// threads sometimes take the host's core.
func launch() work {
	return work{unit: microseconds, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		x, err := tensor.FromSliceOn(s.device, []float32{1, 2, 3, 4}, 4)
		if err != nil {
			return nil, err
		}
		s.afterRow(x.Release)
		return []contender{{name: "ingot", turn: func() (float64, error) {
			var costs []float64
			for range 50 {
				elapsed, waited, err := timeBurst(ctx, x)
				if err != nil {
					return 0, err
				}
				if !waited {
					costs = append(costs, elapsed.Seconds()/burst)
				}
			}
			if costs == nil {
				return 0, errors.New("the host waited for the device in every burst, so its own time cannot be told apart")
			}
			return summarize("", costs).Median, nil
		}}}, nil
	}}
}

// timeBurst adds x, which is [1 2 3 4], to a running sum, each operation
// depending on the last. Then it waits for the device and checks the sum.
func timeBurst(ctx context.Context, x *tensor.Tensor) (elapsed time.Duration, waited bool, err error) {
	device := x.Device()
	if err := device.Sync(ctx); err != nil {
		return 0, false, err
	}
	waits, start := device.Stats().HostWaits, time.Now()
	sum, err := ops.Add(x, x)
	for i := 1; i < burst && err == nil; i++ {
		last := sum
		sum, err = ops.Add(last, x)
		last.Release()
	}
	if err != nil {
		return 0, false, err
	}
	elapsed, waited = time.Since(start), device.Stats().HostWaits != waits
	defer sum.Release()

	const n = burst + 1
	got, err := tensor.ToSlice[float32](sum)
	if want := []float32{n, 2 * n, 3 * n, 4 * n}; err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("the sum is %v, not %v; run ingot qualify --device %v", got, want, device)
	}
	return elapsed, waited, err
}
