package rocm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ingot/ingot/backend-rocm/internal/hipblas"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// blas is what a device knows of hipBLAS.
type blas struct {
	library *hipblas.Library // Nil if it is off, absent, or not for this card.
	err     error            // Why so.
	tried   bool
	names   map[cudalike.Problem]string // Each kind of product's, by the problem without its sizes.
}

func (s *system) loadBLAS() (*hipblas.Library, error) {
	names := []string{s.options.HIPBLAS}
	switch s.options.HIPBLAS {
	case "off":
		return nil, errors.New("it is off")
	case "":
		names = companions(s.paths, "libhipblas.so", s.version.major()-4) // ROCm 6 has hipBLAS 2.
	}
	return loadFirst(names, func(name string) (*hipblas.Library, error) { return hipblas.Load(name, s.hip.Init) })
}

// findBLAS returns the library if this device can use it.
func (d *device) findBLAS() (*hipblas.Library, error) {
	b := &d.blas
	if !b.tried {
		b.tried, b.names = true, map[cudalike.Problem]string{}
		if b.library, b.err = d.loadedBLAS(); b.err == nil {
			folder := filepath.Dir(fileHolding(b.library.Backend))
			if !hasKernels(folder, os.Getenv("ROCBLAS_TENSILE_LIBPATH"), d.processor()) {
				b.library, b.err = nil, fmt.Errorf("the rocBLAS in %s has no kernels for %s", folder, d.processor())
			}
		}
	}
	return b.library, b.err
}

// hasKernels reports whether the rocBLAS in a folder would find kernels for a
// processor. If it does not, its first product aborts the process.
func hasKernels(folder, override, processor string) bool {
	place := dynlib.At(folder, "rocblas/library", "rocblas/*/library") // Debian puts the version between.
	if override != "" {
		absolute, _ := filepath.Abs(override) // On failure it is empty, and holds nothing.
		place = dynlib.At(absolute, ".")
	}
	return dynlib.Find([]string{processor, "TensileLibrary*_" + processor + ".*"}, place) != nil
}

// checkNamedBLAS loads the library at once if the options name one, so that a wrong path is not passed over.
func (d *device) checkNamedBLAS() error {
	if cmp.Or(d.options.HIPBLAS, "off") == "off" {
		return nil
	}
	if _, err := d.findBLAS(); err != nil {
		return driver.Errorf(driver.ErrDevice, "there is no hipBLAS for %s: %v", d.info.Name, err).Check("correct INGOT_ROCM_HIPBLAS, set it to off, or unset it to search")
	}
	return nil
}

// translate returns a call as GEMM takes it, which has neither a bias nor a C apart from D.
func translate(c *hal.Call) (cudalike.Product, bool) {
	x, ok := cudalike.Translate(c)
	return x, ok && !x.Bias && x.Addresses[cudalike.C] == x.Addresses[cudalike.D]
}

func (q *queue) Accumulates() {}

// Routine gives no name if anything fails: the portable kernels can do every product.
func (q *queue) Routine(c *hal.Call) string {
	d := q.device
	x, ok := translate(c)
	if !ok {
		return ""
	}
	if q.blas == nil {
		library, err := d.findBLAS()
		if err != nil {
			return ""
		}
		if err := d.Within(func() (err error) { q.blas, err = library.Open(q.Stream()); return err }); err != nil {
			d.blas.library, d.blas.err = nil, err
			return ""
		}
	}
	kind := cudalike.Problem{DType: x.DType, Batch: min(x.Batch, 2), Addend: x.Addend}
	for i, m := range x.Matrices {
		kind.Matrices[i].Transposed = m.Transposed
	}
	if d.blas.names[kind] == "" {
		d.blas.names[kind] = "hipBLAS " + kind.String()
	}
	return d.blas.names[kind]
}

func (q *queue) Call(c *hal.Call) error {
	x, ok := translate(c)
	if !ok {
		return fmt.Errorf("hipBLAS cannot take these layouts: %w", errors.ErrUnsupported)
	}
	return q.CallLibrary(func() error { return q.blas.Run(&x) })
}
