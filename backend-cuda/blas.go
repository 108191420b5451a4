package cuda

import (
	"errors"
	"fmt"

	"github.com/ingot/ingot/backend-cuda/internal/cublaslt"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

// blas is a device's cuBLASLt. The library is half a gigabyte, so it is not
// looked for until a product could use it.
type blas struct {
	library   *cublaslt.Library
	handle    *cublaslt.Handle // Nil if it is off or absent.
	tried     bool
	workspace hal.Memory // That of the products in all graphs; nil until the first.
}

// workspaceBytes is what NVIDIA recommends for a card.
func (c *card) workspaceBytes() int {
	if c.architecture >= 90 {
		return 32 << 20
	}
	return 4 << 20
}

// loadNamedBLAS loads the library at once if the options name one, so that a wrong path is not passed over.
func (d *device) loadNamedBLAS() (err error) {
	if path := d.options.CUBLASLt; path == "off" {
		d.blas.tried = true
	} else if path != "" {
		if d.blas.library, err = cublaslt.Load(path); err != nil {
			return driver.Errorf(driver.ErrDevice, "there is no cuBLASLt: %v", err).Check("correct INGOT_CUDA_CUBLASLT, set it to off, or unset it to search")
		}
	}
	return nil
}

// openBLAS leaves the handle nil if anything fails: the portable kernels can do every product.
func (d *device) openBLAS() {
	b := &d.blas
	if b.tried = true; b.library == nil {
		// A release that suits the card and the driver as the compiler does, or an older one.
		candidates := cublasLtFiles.find(d.compiler.Version.Major())
		if d.compiler.Version.Major() > 12 {
			candidates = append(candidates, cublasLtFiles.find(12)...)
		}
		if b.library, _ = cublaslt.Load(candidates...); b.library == nil {
			return
		}
	}
	_ = d.Within(func() (err error) {
		b.handle, err = b.library.Open(d.workspaceBytes())
		return err
	})
}

func (d *device) closeBLAS() {
	if d.blas.workspace != nil {
		d.blas.workspace.Free()
	}
	if d.blas.handle != nil {
		d.blas.handle.Close()
	}
}

func (q *queue) Routine(c *hal.Call) string {
	d := q.device
	x, ok := cudalike.Translate(c)
	if ok && !d.blas.tried {
		d.openBLAS()
	}
	if !ok || d.blas.handle == nil {
		return ""
	}
	routine, known := d.blas.handle.Knows(x.Problem)
	if !known {
		_ = d.Within(func() error { // Without a context there is no routine, and the portable launch reports why.
			routine = d.blas.handle.Prepare(x.Problem)
			return nil
		})
	}
	if routine != "" && q.workspace == nil {
		if q.workspace, _ = d.Alloc(d.workspaceBytes(), hal.Local); q.workspace == nil {
			return ""
		}
	}
	return routine
}

func (q *queue) Call(c *hal.Call) error {
	return q.CallLibrary(func() error { return q.device.blas.run(c, q.Stream(), q.workspace) })
}

func (b *blas) run(c *hal.Call, stream uintptr, workspace hal.Memory) error {
	x, ok := cudalike.Translate(c)
	if !ok {
		return fmt.Errorf("cuBLASLt cannot take these layouts: %w", errors.ErrUnsupported)
	}
	return b.handle.Run(&x, stream, workspace.Address())
}

// Sequence captures products too. Given a workspace and an algorithm, cuBLASLt only launches.
func (q *queue) Sequence(commands []hal.Command) (_ hal.Sequence, err error) {
	d, b := q.device, &q.device.blas
	if b.workspace == nil && cudalike.HasCalls(commands) {
		if b.workspace, err = d.Alloc(d.workspaceBytes(), hal.Local); err != nil {
			return nil, err
		}
	}
	return d.Capture(commands, func(c *hal.Call, stream uintptr) error { return b.run(c, stream, b.workspace) })
}
