// Package micro holds the single-threaded kernels from which matrix products and
// attention are built. Each is assembly for AVX2, AVX-512 and NEON, with a twin
// in plain Go. Assembly cannot be preempted, so callers keep their blocks to cache sizes.
package micro

//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels tile -out ../internal/micro/tile_amd64.s -stubs ../internal/micro/tile_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels gather -out ../internal/micro/gather_amd64.s -stubs ../internal/micro/gather_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels copy -out ../internal/micro/copy_amd64.s -stubs ../internal/micro/copy_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels stream -out ../internal/micro/stream_amd64.s -stubs ../internal/micro/stream_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels columns -out ../internal/micro/columns_amd64.s -stubs ../internal/micro/columns_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels weigh -out ../internal/micro/weigh_amd64.s -stubs ../internal/micro/weigh_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./micro -kernels peak -out ../internal/micro/peak_amd64.s -stubs ../internal/micro/peak_amd64.go -pkg micro
//go:generate env GOWORK=off go run -C ../../gen ./neon ../internal/micro

import (
	"runtime"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// Float is a type that arithmetic is done in.
type Float interface{ float32 | float64 }

// Kernels are those of one instruction set, computing in T. An element of a
// result does not depend on how the caller cuts the result into blocks.
type Kernels[T Float] struct{ Level isa.Level }

// Size returns the bytes in a T.
func (Kernels[T]) Size() int { return int(unsafe.Sizeof(T(0))) }

// DType returns the dtype of T.
func (k Kernels[T]) DType() driver.DType {
	if k.Size() == 8 {
		return driver.F64
	}
	return driver.F32
}

// Lanes returns the elements in a vector. It is a power of two.
func (k Kernels[T]) Lanes() int {
	if k.Level == isa.Portable {
		return portableLanes
	}
	return vectorBytes[k.Level] / k.Size()
}

// Panel returns the columns in a tile, a multiple of [Kernels.Lanes].
func (k Kernels[T]) Panel() int { return panelVectors[k.Level] * k.Lanes() }

// Pad rounds n up to whole vectors.
func (k Kernels[T]) Pad(n int) int { return (n + k.Lanes() - 1) &^ (k.Lanes() - 1) }

// Direct reports whether m's rows are plain runs of T.
func (k Kernels[T]) Direct(m Matrix) bool { return m.DType == k.DType() && m.ColStride == 1 }

// The shapes of the kernels, which the generator shares.
const (
	tileRows      = 6
	tileUnroll    = 4
	portableLanes = 4
	cacheLine     = 64
)

var (
	vectorBytes  = [isa.Count]int{isa.NEON: 16, isa.AVX2: 32, isa.AVX512: 64}
	panelVectors = [isa.Count]int{isa.Portable: 1, isa.NEON: 4, isa.AVX2: 2, isa.AVX512: 4}
)

// Peak runs independent F32 multiply-adds for some tens of microseconds, and
// returns how many floating-point operations that was.
func Peak(level isa.Level) int {
	const steps, chains = 1 << 14, 12
	if level != isa.Portable {
		vectorPeak(level, steps)
		return 2 * steps * chains * Kernels[float32]{level}.Lanes()
	}
	runtime.KeepAlive(scalarPeak(steps, 1, 0))
	return 2 * steps * chains
}

// scalarPeak is not inlined, so that x and y are not known to be constants.
//
//go:noinline
func scalarPeak(steps int, x, y float32) float32 {
	a, b, c, d, e, f, g, h, i, j, k, l := y, y+1, y+2, y+3, y+4, y+5, y+6, y+7, y+8, y+9, y+10, y+11
	for range steps {
		a, b, c, d, e, f = a*x+y, b*x+y, c*x+y, d*x+y, e*x+y, f*x+y
		g, h, i, j, k, l = g*x+y, h*x+y, i*x+y, j*x+y, k*x+y, l*x+y
	}
	return a + b + c + d + e + f + g + h + i + j + k + l
}
