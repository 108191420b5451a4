// Package blas calls the matrix product of a system's BLAS, which it loads on request.
//
// It uses the Fortran interface, whose integers are passed by address. A little-endian
// library finds the same size there whether it reads 32 bits (LP64) or 64 (ILP64), so
// nothing has to tell the two apart.
package blas

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

// Variable names the environment variable that chooses a library, as [Load] does.
const Variable = "INGOT_CPU_BLAS"

// A Library is a loaded BLAS. It is never unloaded.
type Library struct {
	description string
	gemm        func(*Product)
	setThreads  func(n int) // Nil if it has no such setting.
	threads     int         // The last that was set.
}

// String returns the library's own name and version.
func (l *Library) String() string { return l.description }

var (
	loading sync.Mutex
	loaded  = map[string]*Library{}
)

// Load returns a library by its vendor's name or its file's, or nil for "off" and "".
func Load(name string) (l *Library, err error) {
	if name == "" || name == "off" {
		return nil, nil
	}
	loading.Lock()
	defer loading.Unlock()
	if loaded[name] == nil {
		if l, err = open(name); err == nil {
			err = l.try(name)
		}
		if err != nil {
			return nil, err
		}
		loaded[name] = l
	}
	return loaded[name], nil
}

var (
	initial = sync.OnceValues(func() (*Library, error) {
		l, err := Load(os.Getenv(Variable))
		if e, ok := err.(*driver.Error); ok {
			e.Detail = Variable + ": " + e.Detail
		}
		return l, err
	})
	chosen atomic.Pointer[*Library] // Nil leaves the choice to the variable.
)

// Active returns the library in use, or nil. The error says why [Variable] cannot be honoured.
func Active() (*Library, error) {
	if l := chosen.Load(); l != nil {
		return *l, nil
	}
	return initial()
}

// Use makes l, which may be nil, the active library until restore is called.
func Use(l *Library) (restore func()) {
	previous := chosen.Swap(&l)
	return func() { chosen.Store(previous) }
}

// A Matrix is column-major, or the transpose of such a one.
type Matrix struct {
	Data       unsafe.Pointer
	Leading    int64 // The elements from one stored column to the next.
	Transposed bool
}

// A Product is Y = Alpha·A·B + Beta·Y, for an M×N Y that is not transposed. With a Beta
// of 0, Y is not read. Every size and Leading is from 1 to 2³¹ - 1.
type Product struct {
	Double      bool // The elements are F64, not F32.
	M, N, K     int64
	Alpha, Beta float64
	Y, A, B     Matrix
}

type request struct {
	library *Library
	product Product
	threads int
	done    chan struct{}
}

// requests leads to the one thread that calls libraries. OpenMP keeps a team and a thread
// count for each thread that enters it, and OpenBLAS's count must not change during a product.
var requests = sync.OnceValue(func() chan<- *request {
	queue := make(chan *request)
	go func() {
		runtime.LockOSThread()
		for r := range queue {
			if l := r.library; l.setThreads != nil && l.threads != r.threads {
				l.threads = r.threads
				l.setThreads(r.threads)
			}
			r.library.gemm(&r.product)
			close(r.done)
		}
	}()
	return queue
})

// Multiply computes p on so many threads. Products take turns, and ctx ends only the wait for one.
func (l *Library) Multiply(ctx context.Context, p Product, threads int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{l, p, threads, make(chan struct{})}
	select {
	case requests() <- r:
		<-r.done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// try checks that the library takes its arguments as they are given.
func (l *Library) try(name string) error {
	if !multiplies[float32](l) || !multiplies[float64](l) {
		return driver.Errorf(driver.ErrCapability, "the BLAS %s gives a wrong product", name).Check("use MKL, OpenBLAS or Accelerate")
	}
	return nil
}

func multiplies[T float32 | float64](l *Library) bool {
	// 2·[1 2 3; 4 5 6]·[1 0 -1]ᵀ + 10·[1 2]ᵀ
	y, a, b := &[2]T{1, 2}, &[6]T{1, 2, 3, 4, 5, 6}, &[3]T{1, 0, -1}
	err := l.Multiply(context.Background(), Product{
		Double: unsafe.Sizeof(y[0]) == 8, M: 2, N: 1, K: 3, Alpha: 2, Beta: 10,
		Y: Matrix{unsafe.Pointer(y), 2, false}, A: Matrix{unsafe.Pointer(a), 3, true}, B: Matrix{unsafe.Pointer(b), 3, false},
	}, 1)
	return err == nil && *y == [2]T{6, 16}
}
