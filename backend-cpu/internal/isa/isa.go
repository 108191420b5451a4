// Package isa says which vector instructions the kernels use, and how large the
// processor's caches are.
package isa

//go:generate env GOWORK=off go run -C ../../gen ./cpuid -out ../internal/isa/cpuid_amd64.s -stubs ../internal/isa/cpuid_amd64.go -pkg isa

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Level is a set of instructions for which there are kernels.
type Level uint8

// The levels. Those of one processor go from slowest to fastest.
const (
	Portable Level = iota // Plain Go.
	NEON                  // That of every arm64 processor. Quantized products also use SDOT where there is one.
	AVX2                  // With FMA, F16C and BMI2.
	AVX512                // F, DQ, BW and VL, on top of AVX2.

	Count = iota // The length of a table indexed by Level.
)

var names = [Count]string{"portable", "neon", "avx2", "avx512"}

func (l Level) String() string { return names[l] }

// Variable names the environment variable that chooses a level by its name.
const Variable = "INGOT_CPU_VECTOR"

var (
	supported = sync.OnceValue(detect)
	initial   = sync.OnceValues(func() (Level, error) { return choose(os.Getenv(Variable), supported()) })
	active    atomic.Int32 // One more than the level; 0 until it is first asked for.
)

// Supported returns the levels that this processor and build can run, slowest first.
func Supported() []Level { return slices.Clone(supported()) }

// Active returns the level in use. A kernel asks once and keeps the answer.
func Active() Level {
	if active.Load() == 0 {
		l, _ := initial()
		active.CompareAndSwap(0, int32(l)+1)
	}
	return Level(active.Load() - 1)
}

// Err says why [Variable] was not honoured, or is nil. The fastest level stands in.
func Err() error {
	_, err := initial()
	return err
}

// Force makes l, one of [Supported], the active level until restore is called.
func Force(l Level) (restore func()) {
	if !slices.Contains(supported(), l) {
		panic("isa: " + l.String() + " is not supported")
	}
	previous := Active()
	active.Store(int32(l) + 1)
	return func() { active.Store(int32(previous) + 1) }
}

func choose(name string, levels []Level) (Level, error) {
	fastest := levels[len(levels)-1]
	if name == "" {
		return fastest, nil
	}
	for _, l := range levels {
		if strings.EqualFold(name, l.String()) {
			return l, nil
		}
	}
	return fastest, fmt.Errorf("%s is %q, but this processor and build run only %v", Variable, name, levels)
}

// CacheSizes are in bytes.
type CacheSizes struct {
	L1, L2 int // The data caches of one core.
	L3     int // Shared between cores.
}

// Caches returns the processor's cache sizes, with modest guesses for those it does not report.
func Caches() CacheSizes { return caches() }

var caches = sync.OnceValue(func() CacheSizes {
	c := CacheSizes{L1: 32 << 10, L2: 512 << 10, L3: 8 << 20}
	readCaches(&c)
	return c
})
