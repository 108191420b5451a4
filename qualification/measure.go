package qualification

import (
	"math"
	"slices"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/load"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor/driver"
)

// Measure times f, which does that amount of work a call: gigabytes, say, with
// the unit "GB/s". The first call compiles, and is not timed. Each sample is as
// many calls as outlast the cost of the wait that ends it.
//
// Timing checks nothing, so the case must also compare a result.
func (t *Trial) Measure(amount float64, unit string, f func(*ops.Scope) error) error {
	const (
		fewest, most = 3, 21 // Samples.
		shortest     = 5 * time.Millisecond
		patience     = 400 * time.Millisecond
	)
	sample := func(calls int) (time.Duration, error) {
		start := time.Now()
		for range calls {
			if err := t.Run(f); err != nil {
				return 0, err
			}
		}
		err := t.Device.Sync(t.Context)
		return time.Since(start), err
	}
	if _, err := sample(1); err != nil {
		return err
	}
	var samples []time.Duration
	hardware := t.Kind == driver.Hardware // Any other's speed is not worth waiting for.
	for calls, start := 1, time.Now(); len(samples) < fewest || hardware && len(samples) < most && time.Since(start) < patience; {
		switch took, err := sample(calls); {
		case err != nil:
			return err
		case hardware && took < shortest && len(samples) == 0:
			calls *= 2
		default:
			samples = append(samples, took/time.Duration(calls))
		}
	}
	t.Record(amount, unit, samples)
	return nil
}

// Record is [Trial.Measure] for a case that takes its own samples, each of that amount of work.
func (t *Trial) Record(amount float64, unit string, samples []time.Duration) {
	if len(samples) == 0 {
		return
	}
	sorted := slices.Sorted(slices.Values(samples))
	at := func(percent int) float64 {
		return max(sorted[min(len(sorted)*percent/100, len(sorted)-1)], 1).Seconds()
	}
	t.result.Timing = &receipt.Timing{
		Samples: len(sorted), Min: brief(at(0)), Median: brief(at(50)), P90: brief(at(90)), Max: brief(at(100)),
		Rate: brief(amount / at(50)), Unit: unit,
	}
	if t.Kind == driver.Hardware {
		t.result.Timing.Load = math.Round(100*load.Measure()) / 100
	}
}
