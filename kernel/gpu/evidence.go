package gpu

import (
	"cmp"
	"slices"
	"time"
)

// A FastPath is a vendor's routine or a matrix kernel that a device has checked against the portable kernels.
type FastPath struct {
	Name    string
	Library bool  // It is a routine of the vendor's BLAS, and otherwise a kernel for the matrix unit.
	Refusal error // Nil if it is in use.
}

// FastPaths returns those that have a verdict, by name. Each is checked at its first use.
func (d *Device) FastPaths() (paths []FastPath) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, c := range d.routines {
		if c.passed || c.failed {
			paths = append(paths, FastPath{name, true, c.refusal})
		}
	}
	for _, c := range d.matrixKernels {
		if c.passed || c.failed {
			paths = append(paths, FastPath{c.name, false, c.refusal})
		}
	}
	slices.SortFunc(paths, func(a, b FastPath) int { return cmp.Compare(a.Name, b.Name) })
	return paths
}

// CompileTime returns the total time spent building kernels or reading them from disk.
func (d *Device) CompileTime() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.compileTime
}

// TakePeak returns the most bytes that were in use since the last call.
func (d *Device) TakePeak() (peak int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	peak, d.recentPeak = d.recentPeak, d.stats.InUse
	return peak
}
