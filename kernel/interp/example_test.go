package interp_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// A kernel that reverses 64 bytes through shared memory forgets its barrier.
func Example() {
	b := ir.NewBuilder("reverse", 64)
	data, staged, i := b.Output("data", ir.U8), b.Shared(ir.U32, 64), b.LocalID()
	staged.Store(i, data.Load(i))
	data.Store(i, staged.Load(i.Xor(63)))
	kernel, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	program, err := interp.Compile(kernel)
	if err != nil {
		log.Fatal(err)
	}

	memory, grid := interp.NewMemory(), [3]uint32{1, 1, 1}
	addr, err := memory.Alloc(64)
	if err != nil {
		log.Fatal(err)
	}
	if err := memory.Write(addr, make([]byte, 64)); err != nil {
		log.Fatal(err)
	}
	args, err := kernel.AppendArgs(nil, []uint64{addr}, [3]uint32{}, grid)
	if err != nil {
		log.Fatal(err)
	}

	_, err = program.Run(context.Background(), memory, args, grid)
	if fault, ok := errors.AsType[*interp.Fault](err); ok {
		fmt.Println(fault.Kind, "in invocation", fault.Invocation)
		fmt.Println(fault.Detail)
	}
	// Output:
	// data race in invocation 63
	// byte 0 of shared array v2 was written by invocation 0 since the last barrier; a barrier may be missing
}
