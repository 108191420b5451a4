package cpu

import (
	"runtime"
	"slices"
	"strings"

	"github.com/ingot/ingot/backend-cpu/internal/blas"
	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/machine"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/tensor/driver"
)

// Threads returns the most threads that work on one operation.
func Threads() int { return pool.Threads() }

// SetThreads sets [Threads] for the process and returns the previous setting.
// Zero or less stands for the default, which follows GOMAXPROCS.
func SetThreads(n int) (previous int) { return pool.SetThreads(n) }

// Vectors lists the instruction sets whose kernels this processor and build can
// run, fastest first: some of "avx512", "avx2" and "neon", and then "portable".
// The first is used unless [SetVector] or the variable INGOT_CPU_VECTOR names another.
func Vectors() []string {
	var names []string
	for _, level := range slices.Backward(isa.Supported()) {
		names = append(names, level.String())
	}
	return names
}

// SetVector makes the whole process use one of [Vectors] until restore is called.
func SetVector(name string) (restore func(), err error) {
	for _, level := range isa.Supported() {
		if level.String() == name {
			return isa.Force(level), nil
		}
	}
	return nil, driver.Errorf(driver.ErrCapability, "this processor and build have no %q kernels", name).
		Check("choose one of %s", strings.Join(Vectors(), ", "))
}

// SetBLAS makes the whole process give its large F32 and F64 matrix products to a
// system's BLAS until restore is called. The name is "mkl", "openblas", "accelerate",
// the path of a library, or "off". It overrides the variable INGOT_CPU_BLAS, which
// takes the same names. Loading a library needs the build tag blas or gpu.
//
// MKL and OpenBLAS then use [Threads] threads. The last bits of a result may differ
// from ingot's own, and from one thread count to another.
func SetBLAS(name string) (restore func(), err error) {
	library, err := blas.Load(name)
	if err != nil {
		return nil, driver.InOp("cpu.SetBLAS", err)
	}
	return blas.Use(library), nil
}

func (*kernels) Info() driver.Info {
	processor, memory := machine.Describe()
	software := runtime.Version()
	if library, _ := blas.Active(); library != nil { // A product reports any error.
		software += " with " + library.String()
	}
	return driver.Info{
		Name:   processor,
		Driver: software,
		Kind:   driver.Hardware,
		Memory: memory,
		Capabilities: driver.Capabilities{
			I64: true, F64: true, Storage8: true, Storage16: true,
			ComputeUnits: Threads(),
			Vector:       isa.Active().String(),
		},
	}
}
