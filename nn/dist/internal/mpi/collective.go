package mpi

import (
	"context"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/ingot/ingot/tensor/driver"
)

// piece is the most bytes in one call. It bounds the scratch memory, and keeps counts within C's int.
const piece = 32 << 20

// Agree waits for every rank, and reports whether all gave the same word. Unlike
// MPI's own waits, which spin, it leaves the processor to the ranks that are late.
func (w *World) Agree(ctx context.Context, word uint64) (bool, error) {
	memory, err := w.room(ctx, 24)
	if err != nil {
		return false, err
	}
	// The largest word and the largest complement are both this rank's only if all are equal.
	mine := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, word), ^word)
	words, request := memory[:16], memory[16:]
	copy(words, mine)
	err = w.do(ctx, func() error {
		returned := w.api.Iallreduce.Call(w.abi.inPlace, address(words), 2, w.abi.types[driver.I64], w.abi.ops[Max], w.abi.world, address(request))
		if err := w.check("MPI_Iallreduce", returned); err != nil {
			return err
		}
		return w.await(ctx, address(request))
	})
	return err == nil && slices.Equal(words, mine), err
}

// await polls a request. Past a short wait it sleeps, each time for a small share of what it has waited.
func (w *World) await(ctx context.Context, request uintptr) error {
	const short, share, longest = 500 * time.Microsecond, 32, 2 * time.Millisecond
	var done int32
	for start := time.Now(); ctx.Err() == nil; {
		if err := w.check("MPI_Test", w.api.Test.Call(request, uintptr(unsafe.Pointer(&done)), w.abi.statusIgnore)); err != nil || done != 0 {
			return err
		}
		if waited := time.Since(start); waited < short {
			w.api.Yield.Call()
		} else {
			w.api.Sleep.Call(uintptr(min(waited/share, longest).Microseconds()))
		}
	}
	return context.Cause(ctx)
}

// AllReduce combines the ranks' elements in place. They are I32, I64, F32 or F64.
func (w *World) AllReduce(ctx context.Context, data []byte, dtype driver.DType, op Op) error {
	return w.inPieces(ctx, data, true, true, func(memory []byte) error {
		count := uintptr(len(memory) / dtype.Size())
		return w.check("MPI_Allreduce", w.api.Allreduce.Call(w.abi.inPlace, address(memory), count, w.abi.types[dtype], w.abi.ops[op], w.abi.world))
	})
}

// Broadcast gives every rank the root's bytes.
func (w *World) Broadcast(ctx context.Context, data []byte, root int) error {
	return w.inPieces(ctx, data, w.Rank == root, w.Rank != root, func(memory []byte) error {
		return w.check("MPI_Bcast", w.api.Bcast.Call(address(memory), uintptr(len(memory)), w.abi.types[driver.U8], uintptr(root), w.abi.world))
	})
}

func (w *World) inPieces(ctx context.Context, data []byte, sends, receives bool, call func(memory []byte) error) error {
	for part := range slices.Chunk(data, piece) {
		memory, err := w.room(ctx, len(part))
		if err != nil {
			return err
		}
		if sends {
			copy(memory, part)
		}
		if err := w.do(ctx, func() error { return call(memory) }); err != nil {
			return err
		}
		if receives {
			copy(part, memory)
		}
	}
	return nil
}

// AllGather takes a row for each rank, of which this rank's is filled, and fills the others.
func (w *World) AllGather(ctx context.Context, rows []byte) error {
	length, step, bytes := len(rows)/w.Size, max(piece/w.Size, 1), w.abi.types[driver.U8]
	for at := 0; at < length; at += step {
		n := min(step, length-at)
		memory, err := w.room(ctx, n*w.Size)
		if err != nil {
			return err
		}
		copy(memory[w.Rank*n:], rows[w.Rank*length+at:][:n])
		err = w.do(ctx, func() error {
			return w.check("MPI_Allgather", w.api.Allgather.Call(w.abi.inPlace, 0, bytes, address(memory), uintptr(n), bytes, w.abi.world))
		})
		if err != nil {
			return err
		}
		for rank := range w.Size {
			copy(rows[rank*length+at:][:n], memory[rank*n:])
		}
	}
	return nil
}
