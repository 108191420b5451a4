// Package elementwise runs [driver.Map]. Memory is crossed once however long the
// program is. One of F32 and Bool is compiled to a routine, threaded code that
// keeps its values in registers. Any other is interpreted over blocks that fit
// the first-level cache, each step one call of a vector kernel.
package elementwise

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/pool"
	"github.com/ingot/ingot/backend-cpu/internal/strided"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// Launch computes m. The caller keeps the operands' buffers reachable.
func Launch(ctx context.Context, m *driver.Map, out, in []driver.Operand) error {
	p := planFor(m.Program, isa.Active())
	if p.only != nil && p.callOnce(m.Params, &out[0], in) {
		return nil
	}

	j := jobs.Get().(*job)
	j.plan, j.params = p, m.Params
	j.arrange(out, in)
	chunkLen := p.chunkLen
	if j.uncached {
		chunkLen *= 8 // Prefetching starts afresh with each chunk.
	}
	err := loop.Run(ctx, j.tiling.Len(), chunkLen/(j.tiling.Rows*j.tiling.Cols), j)
	if j.dividedByZero.Load() && err == nil {
		err = driver.FaultDivide.Err()
	}
	clear(j.arrays)
	*j = job{arrays: j.arrays[:0], coalescer: j.coalescer}
	jobs.Put(j)
	return err
}

// callOnce does a small, contiguous launch of a one-step program with a single
// call of its kernel, and reports whether the launch was such.
func (p *plan) callOnce(params []driver.Scalar, out *driver.Operand, in []driver.Operand) bool {
	s := p.only
	dst, n := strided.Contiguous(out, s.size)
	if n == 0 || n > p.chunkLen {
		return false
	}
	var args [3]unsafe.Pointer
	var scalars vec.Scalars
	for k, at := range s.args[:s.arity] {
		length := 1
		if leaf := &p.steps[at]; leaf.Op == driver.OpInput {
			args[k], length = strided.Contiguous(&in[leaf.Value], leaf.size)
		} else {
			args[k] = leaf.scalar(params)
		}
		if length != n {
			if scalars |= 1 << k; length != 1 || scalars == 1<<s.arity-1 {
				return false
			}
		}
	}
	if s.takesHints {
		args[1], args[2] = dst, args[0]
	}
	s.kernel(dst, args[0], args[1], args[2], n, scalars)
	return true
}

// scalar returns the address of a constant or a parameter.
func (s *step) scalar(params []driver.Scalar) unsafe.Pointer {
	bits := &s.Value
	if s.Op == driver.OpParam {
		bits = &params[s.Value].Bits
	}
	if cpu.IsBigEndian {
		return unsafe.Add(unsafe.Pointer(bits), 8-s.size)
	}
	return unsafe.Pointer(bits)
}

// A job is one launch.
type job struct {
	*plan
	params        []driver.Scalar
	tiling        strided.Tiling
	arrays        []strided.Array // The outputs and then the inputs.
	flat          [1]int          // The tiling's shape, if every operand is contiguous.
	sweeps        bool            // No tile is staged.
	uncached      bool            // The operands come from main memory.
	dividedByZero atomic.Bool
	coalescer     driver.Coalescer
}

var jobs = sync.Pool{New: func() any { return new(job) }}

var loop = pool.NewLoop(func(j **job, s *pool.Scratch, lo, hi int) { (*j).run(s, lo, hi) })

var frames = sync.Pool{New: func() any { return new(frame) }}

// run computes tiles lo to hi - 1.
func (j *job) run(scratch *pool.Scratch, lo, hi int) {
	f := frames.Get().(*frame)
	f.begin(j.plan, j.params, scratch, min(j.tiling.Rows*j.tiling.Cols, squareSide*squareSide))
	ahead := len(j.arrays)
	if j.uncached {
		ahead = 0
	}
	var tile strided.Tile
	tile.Seek(&j.tiling, lo)
	for range hi - lo {
		f.rows, f.cols = tile.Rows, tile.Cols
		for i := range j.arrays {
			f.grids[i] = tile.In(j.arrays[i])
		}
		if j.program.Indexed {
			f.position = tile.Position()
		}
		if j.sweeps {
			f.sweep(ahead)
		} else {
			f.block(ahead)
		}
		tile.Next()
	}
	if f.dividedByZero {
		j.dividedByZero.Store(true)
	}
	f.end()
	frames.Put(f)
}
