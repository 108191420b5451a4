package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// An operation is ingot's side of a kernel row.
type operation func(operands []*tensor.Tensor) (*tensor.Tensor, error)

// sources holds the peers' side: a Python expression for each.
type sources map[string]string

// exactly is the key in [sources] of an expression whose value ingot's must agree
// with, where the one that is timed is too inexact for that.
const exactly = "exactly"

// setup is the key in [sources] of statements to run first.
const setup = "setup"

func unary(f func(x *tensor.Tensor) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0]) }
}

func binary(f func(a, b *tensor.Tensor) (*tensor.Tensor, error)) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], x[1]) }
}

func with[T any](f func(*tensor.Tensor, T) (*tensor.Tensor, error), argument T) operation {
	return func(x []*tensor.Tensor) (*tensor.Tensor, error) { return f(x[0], argument) }
}

// sweep is an operation that passes once over its operands, measured by the bytes that they hold.
func sweep(op operation, inPyTorch string, shapes ...[]int) work {
	return sweepOver((*rand.Rand).NormFloat64, op, inPyTorch, shapes...)
}

// A distribution draws the elements of operands.
type distribution func(*rand.Rand) float64

func between(lo, hi float64) distribution {
	return func(r *rand.Rand) float64 { return lo + (hi-lo)*r.Float64() }
}

// sweepOver is sweep for a function that is not defined everywhere.
func sweepOver(draw distribution, op operation, inPyTorch string, shapes ...[]int) work {
	bytes := 0
	for _, shape := range shapes {
		bytes += 4 * elements(shape)
	}
	return kernelOver(draw, gigabytes, float64(bytes), op, sources{torch: inPyTorch}, shapes...)
}

func elements(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// kernel is one operation on F32 operands of the given shapes, drawn from a
// normal distribution. Every contender allocates its result and frees it.
func kernel(u unit, amount float64, op operation, inPython sources, shapes ...[]int) work {
	return kernelOver((*rand.Rand).NormFloat64, u, amount, op, inPython, shapes...)
}

func kernelOver(draw distribution, u unit, amount float64, op operation, inPython sources, shapes ...[]int) work {
	return kernelOn(func(random *rand.Rand, _ int, shape []int) (*tensor.Tensor, error) { return drawn(draw, random, shape) }, u, amount, op, inPython, shapes...)
}

func drawn(draw distribution, random *rand.Rand, shape []int) (*tensor.Tensor, error) {
	values := make([]float32, elements(shape))
	for j := range values {
		values[j] = float32(draw(random))
	}
	return tensor.FromSlice(values, shape...)
}

// kernelOn is kernel for operands of any dtype, of which operand makes the i-th.
func kernelOn(operand func(random *rand.Rand, i int, shape []int) (*tensor.Tensor, error), u unit, amount float64, op operation, inPython sources, shapes ...[]int) work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		var operands []*tensor.Tensor
		named, random := map[string]*tensor.Tensor{}, rand.New(rand.NewPCG(1, 2))
		for i, shape := range shapes {
			x, err := operand(random, i, shape)
			if err != nil {
				return nil, err
			}
			s.afterRow(x.Release)
			placed, err := x.To(s.device)
			if err != nil {
				return nil, err
			}
			s.afterRow(placed.Release)
			operands, named[string(rune('a'+i))] = append(operands, placed), x
		}
		got, err := op(operands)
		if err != nil {
			return nil, err
		}
		defer got.Release()
		if got.Device() != s.device {
			return nil, fmt.Errorf("ingot's result is on %v, so the row does not measure %v", got.Device(), s.device)
		}
		if s.peers != nil {
			if err := s.share(named); err != nil {
				return nil, err
			}
		}

		contenders := []contender{s.ingot(func(n int) (time.Duration, error) {
			if _, err := op.repeat(operands, 1); err != nil { // wakes the threads and fills the caches
				return 0, err
			}
			return op.repeat(operands, n)
		})}
		for _, p := range s.peers {
			if expression, ok := inPython[p.name]; ok {
				_, err := p.ask(request{"do": "kernel", "expression": expression, "answer": inPython[exactly], "setup": inPython[setup], "operands": s.file("operands"), "result": s.file("result")})
				if err == nil {
					err = agree(got, s.file("result"))
				}
				if err != nil {
					return nil, fmt.Errorf("%s: %s: %w", p.name, expression, err)
				}
				contenders = append(contenders, p.contender(s.turn))
			}
		}
		return contenders, nil
	}
	peers := slices.DeleteFunc(slices.Sorted(maps.Keys(inPython)), func(key string) bool { return key == exactly || key == setup })
	return work{unit: u, amount: amount, peers: peers, anywhere: inPython[torch] != "", prepare: prepare}
}

func (op operation) repeat(operands []*tensor.Tensor, n int) (time.Duration, error) {
	start := time.Now()
	for range n {
		y, err := op(operands)
		if err != nil {
			return 0, err
		}
		y.Release()
	}
	err := operands[0].Device().Sync(context.Background())
	return time.Since(start), err
}

// agree compares ingot's result with a peer's. The tolerance admits another
// order of summation, but no other function and no narrower type.
func agree(got *tensor.Tensor, path string) error {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	want, err := file.Load("result")
	if err != nil {
		return err
	}
	defer want.Release()
	if got, err = got.To(tensor.CPU); err != nil {
		return err
	}
	defer got.Release()
	var tolerance tensortest.Tolerance // Other dtypes must match exactly.
	if want.DType() == tensor.F32 && got.DType() == tensor.F32 && slices.Equal(got.Shape(), want.Shape()) {
		theirs, err := tensor.ToSlice[float32](want)
		if err != nil {
			return err
		}
		ours, err := tensor.ToSlice[float32](got)
		if err != nil {
			return err
		}
		var largest, furthest float32
		for i, v := range theirs {
			largest, furthest = max(largest, v, -v), max(furthest, ours[i]-v, v-ours[i])
		}
		if tolerance.Abs = 2e-5 * float64(largest); float64(furthest) < tolerance.Abs {
			return nil // AllClose would take as long as a turn to say so.
		}
	}
	if err := tensortest.AllClose(got, want, tolerance); err != nil {
		return fmt.Errorf("ingot's result differs, so the two are not doing the same work: %w", err)
	}
	return nil
}

// allocations is how often an operation and the release of its result allocate on Go's heap.
func allocations(op operation, shapes ...[]int) work {
	return work{unit: unit{"objects", 1, false}, once: true, prepare: func(_ context.Context, s *session) ([]contender, error) {
		var operands []*tensor.Tensor
		for _, shape := range shapes {
			x, err := tensor.Zeros(tensor.CPU, tensor.F32, shape...)
			if s.afterRow(x.Release); err != nil {
				return nil, err
			}
			operands = append(operands, x)
		}
		return []contender{{name: "ingot", turn: func() (_ float64, err error) {
			const repetitions = 10_000
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err = op.repeat(operands, repetitions)
			runtime.ReadMemStats(&after)
			return float64((after.Mallocs - before.Mallocs) / repetitions), err
		}}}, nil
	}}
}
