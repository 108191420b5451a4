package interp_test

import (
	"encoding/binary"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// A device is a Memory whose failures end the test.
type device struct {
	testing.TB
	*interp.Memory
}

func newDevice(t testing.TB) device { return device{t, interp.NewMemory()} }

func (d device) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d device) alloc(size int) uint64 {
	d.Helper()
	addr, err := d.Alloc(size)
	d.check(err)
	return addr
}

// upload copies a slice of numbers into an allocation of exactly its size.
func (d device) upload(slice any) uint64 {
	d.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, slice)
	d.check(err)
	addr := d.alloc(len(data))
	d.check(d.Write(addr, data))
	return addr
}

func download[T any](d device, addr uint64, n int) []T {
	d.Helper()
	values := make([]T, n)
	data := make([]byte, binary.Size(values))
	d.check(d.Read(data, addr))
	_, err := binary.Decode(data, binary.LittleEndian, values)
	d.check(err)
	return values
}

func (d device) compile(b *ir.Builder) (*ir.Kernel, *interp.Program) {
	d.Helper()
	k, err := b.Build()
	d.check(err)
	p, err := interp.Compile(k)
	d.check(err)
	return k, p
}

func (d device) tryGrid(b *ir.Builder, grid [3]uint32, args ...uint64) (interp.Stats, error) {
	d.Helper()
	k, p := d.compile(b)
	block, err := k.AppendArgs(nil, args, [3]uint32{}, grid)
	d.check(err)
	return p.Run(d.Context(), d.Memory, block, grid)
}

// run launches a row of workgroups that must not fault.
func (d device) run(b *ir.Builder, groups uint32, args ...uint64) interp.Stats {
	d.Helper()
	stats, err := d.tryGrid(b, [3]uint32{groups, 1, 1}, args...)
	d.check(err)
	return stats
}

func sequence[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}
