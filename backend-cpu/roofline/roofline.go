// Package roofline measures the two limits of a CPU: how fast it multiplies and
// adds, and how fast it reads main memory. A kernel's speed means most as a
// fraction of whichever binds it.
//
// Both use the instruction set that the CPU backend has selected. Each returns
// the best of several trials, because other work can only slow a trial down.
package roofline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/micro"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/tensor/driver"
)

const trials = 8

// PeakFLOPS returns the F32 operations a second that so many threads reach with
// nothing but multiply-adds, each counted as two. Zero threads stands for the
// backend's setting. It takes about a fifth of a second.
func PeakFLOPS(ctx context.Context, threads int) (float64, error) {
	level, threads := isa.Active(), orDefault(threads)
	return fastest(ctx, threads, 512*threads, func(int) int { return micro.Peak(level) })
}

// ReadBandwidth returns the bytes a second that so many threads read from main
// memory. Zero threads stands for the backend's setting. It holds 512 MiB while
// it runs, or four times the largest cache if that is more.
func ReadBandwidth(ctx context.Context, threads int) (float64, error) {
	// A piece is a matrix times a vector, which reads eight streams at once.
	const rows, cols, pieceBytes = 256, 1024, 256 * 1024 * 4
	pieces := max(512<<20, 4*isa.Caches().L3) / pieceBytes
	buffer, err := driver.Host().Alloc(pieces * pieceBytes)
	if err != nil {
		return 0, driver.InOp("roofline.ReadBandwidth", err)
	}
	defer driver.Host().Trim()
	defer buffer.Free()
	// Pages that were never written would all be one page of zeros.
	clear(buffer.(driver.HostBuffer).Bytes())

	kernels := micro.Kernels[float32]{Level: isa.Active()}
	all := micro.Of(&driver.Operand{Buffer: buffer, DType: driver.F32, Layout: driver.RowMajor(pieces*rows, cols)})
	ones, sums := micro.Dense(slices.Repeat([]float32{1}, cols), 1, cols), make([]float32, pieces*rows)
	return fastest(ctx, orDefault(threads), pieces, func(i int) int {
		kernels.Dots(micro.Dense(sums[i*rows:], 1, rows), ones, all.Block(i*rows, 0, rows, cols))
		return pieceBytes
	})
}

func orDefault(threads int) int {
	if threads <= 0 {
		return pool.Threads()
	}
	return threads
}

// fastest shares the pieces among threads, and returns the best rate of the units that work reports.
func fastest(ctx context.Context, threads, pieces int, work func(piece int) (units int)) (float64, error) {
	best := 0.0
	for range trials {
		var (
			next, units atomic.Int64
			all         sync.WaitGroup
		)
		start := time.Now()
		for range threads {
			all.Go(func() {
				for i := int(next.Add(1)); i <= pieces && ctx.Err() == nil; i = int(next.Add(1)) {
					units.Add(int64(work(i - 1)))
				}
			})
		}
		all.Wait()
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		best = max(best, float64(units.Load())/time.Since(start).Seconds())
	}
	return best, nil
}
