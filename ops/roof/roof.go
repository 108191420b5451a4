// Package roof measures the roofline of any device, for [profile.Trace.WriteTable].
package roof

import (
	"context"
	"time"

	"github.com/ingot/ingot/backend-cpu/roofline"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Measure returns how fast d moves bytes and computes in F32. It takes about a
// second, and holds 512 MiB or more on the CPU and on a GPU.
//
// The CPU's limits are those of bare reads and multiply-adds. Another device's are
// the best that ingot's own addition and matrix product reach there.
func Measure(ctx context.Context, d tensor.Device) (r profile.Roofline, err error) {
	if ctx == nil {
		ctx = context.Background()
	}
	if d == tensor.CPU {
		if r.BytesPerSecond, err = roofline.ReadBandwidth(ctx, 0); err == nil {
			r.FLOPsPerSecond, err = roofline.PeakFLOPS(ctx, 0)
		}
		return r, err
	}
	info, err := d.Info()
	if err != nil {
		return r, err
	}
	streamed, multiplied := 8192, 2048 // Sides of matrices: past any cache, and enough to fill a GPU.
	switch info.Kind {
	case driver.Software:
		streamed, multiplied = 1024, 256
	case driver.Emulated:
		streamed, multiplied = 64, 32
	}
	adding, err := fastest(ctx, d, streamed, func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.AddScalar(x, 1) })
	if err != nil {
		return r, err
	}
	multiplying, err := fastest(ctx, d, multiplied, func(s *ops.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Matmul(x, x) })
	if err != nil {
		return r, err
	}
	n, m := float64(streamed), float64(multiplied)
	return profile.Roofline{BytesPerSecond: 2 * 4 * n * n / adding.Seconds(), FLOPsPerSecond: 2 * m * m * m / multiplying.Seconds()}, nil
}

// fastest returns the least time that op takes on a square matrix, by the device's clock if it has one.
func fastest(ctx context.Context, d tensor.Device, side int, op func(*ops.Scope, *tensor.Tensor) *tensor.Tensor) (best time.Duration, err error) {
	const trials = 5 // The first also compiles.
	err = ops.Run(ctx, func(s *ops.Scope) error {
		x := s.Full(d, tensor.F32, 0.3, side, side)
		for range trials {
			var trace profile.Trace
			start := time.Now()
			s.Check(ops.Run(ctx, func(s *ops.Scope) error {
				op(s, x)
				return s.Exec().Sync(d)
			}, ops.Profile(&trace), ops.Strict()))
			took := max(time.Since(start), 1)
			for _, row := range trace.Rows() {
				if row.Category == profile.Compute && row.OnDevice > 0 {
					took = row.OnDevice
				}
			}
			if best == 0 || took < best {
				best = took
			}
		}
		return nil
	})
	return best, err
}
