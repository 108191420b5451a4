package selection

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification/internal/draw"
	"github.com/ingot/ingot/tensor"
)

// A verdict is a device's problem, or else its speed.
type verdict struct {
	Problem Problem
	Speed   Speed
}

var errWrong = errors.New("it gives wrong answers")

var probeJob = define("probe", func(ctx context.Context, d tensor.Device) (v verdict) {
	defer d.Trim()
	err := ops.Run(ctx, func(s *ops.Scope) error { return check(s, d) })
	if err == nil {
		v.Speed, err = measure(ctx, d)
	}
	switch {
	case errors.Is(err, errWrong):
		return verdict{Problem: Problem{Cause: Wrong, Reason: fmt.Sprintf("%v; run ingot qualify --device %v", err, d)}}
	case err != nil:
		return verdict{Problem: Problem{Cause: Unavailable, Reason: err.Error()}}
	}
	return v
})

func probe(ctx context.Context, d tensor.Device, limit time.Duration) verdict {
	v, death := probeJob.run(ctx, d, limit)
	if death.Cause != "" {
		death.Reason = fmt.Sprintf("checking it: %s; run ingot qualify --device %v", death.Reason, d)
		v.Problem = death
	}
	return v
}

// check holds a few kinds of kernel to answers worked out in plain Go. The sizes
// fill no tile evenly, and the factors are whole numbers whose products even F16 holds exactly.
func check(s *ops.Scope, d tensor.Device) error {
	const m, k, n = 19, 70, 37
	read := func(x *tensor.Tensor) []float32 {
		values, err := tensor.ToSlice[float32](x)
		s.Check(err)
		return values
	}
	random := rand.New(rand.NewPCG(1, 2))
	a, b := draw.Whole(s, random, m, k), draw.Whole(s, random, k, n)
	left, right := read(a), read(b)
	product, sums, softmax := make([]float64, m*n), make([]float64, m), make([]float64, m*n)
	for i := range m {
		total := 0.0
		for j := range n {
			for l := range k {
				product[i*n+j] += float64(left[i*k+l] * right[l*n+j])
			}
			sums[i] += product[i*n+j]
			total += math.Exp(product[i*n+j])
		}
		for j := range n {
			softmax[i*n+j] = math.Exp(product[i*n+j]) / total
		}
	}

	a, b = s.To(a, d), s.To(b, d)
	y := s.Matmul(a, b)
	for _, c := range []struct {
		name      string
		got       *tensor.Tensor
		want      []float64
		tolerance float64
	}{
		{"Matmul", y, product, 0},
		{"Matmul in F16", s.Cast(s.Matmul(s.Cast(a, tensor.F16), s.Cast(b, tensor.F16)), tensor.F32), product, 0},
		{"Sum", s.Sum(y, ops.Over(1)), sums, 0},
		{"Softmax", s.Softmax(y, 1), softmax, 1e-5}, // Some 80 ulps of the largest result, 1.
	} {
		for i, got := range read(c.got) {
			if !(math.Abs(float64(got)-c.want[i]) <= c.tolerance) {
				return fmt.Errorf("%w: element %d of %s is %g, not %g", errWrong, i, c.name, got, c.want[i])
			}
		}
	}
	return nil
}

func measure(ctx context.Context, d tensor.Device) (speed Speed, err error) {
	// The largest product is 17 GFLOP, and the largest addition moves 192 MiB.
	speed.GFLOPS, err = bestRate(ctx, d, (*ops.Scope).Matmul, 2048, func(n float64) float64 { return 2 * n * n * n })
	if err == nil {
		speed.GBPS, err = bestRate(ctx, d, (*ops.Scope).Add, 4096, func(n float64) float64 { return 3 * 4 * n * n })
	}
	return speed, err
}

// bestRate returns the billions of work a second at which op runs on n×n
// matrices. It doubles n until [longEnough], or until memory is short.
func bestRate(ctx context.Context, d tensor.Device, op func(s *ops.Scope, a, b *tensor.Tensor) *tensor.Tensor, most int, work func(n float64) float64) (rate float64, err error) {
	const runs = 3
	var before, best time.Duration
	for n := 32; n <= most && !longEnough(before, best); n *= 2 {
		before, best = best, math.MaxInt64
		err := ops.Run(ctx, func(s *ops.Scope) error {
			a, b := s.Ones(d, tensor.F32, n, n), s.Ones(d, tensor.F32, n, n)
			for range runs { // The first compiles, and so is not the best.
				start := time.Now()
				op(s, a, b).Release()
				s.Check(d.Sync(ctx))
				best = min(best, time.Since(start))
			}
			return nil
		})
		if rate > 0 && errors.Is(err, tensor.ErrMemory) {
			break
		} else if err != nil {
			return 0, err
		}
		rate = work(float64(n)) / float64(max(best, 1))
	}
	return rate, nil
}

// longEnough takes the times of the last two sizes. The work has grown at least
// fourfold, so a time that has not tripled is mostly latency, which on a card that
// also draws a desktop can be a whole frame. A very slow device is not kept long.
func longEnough(before, last time.Duration) bool {
	return before >= time.Millisecond && last >= 3*before || last > 200*time.Millisecond
}
