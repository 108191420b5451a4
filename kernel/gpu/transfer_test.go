package gpu_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func TestTransfersOfAnySizeAndOffsetRoundTripInBoundedStaging(t *testing.T) {
	eachMemory(t, setup{options: gpu.Options{StagingBytes: 8 * 256}}, func(r rig) {
		b, want := r.alloc(50_000), randomBytes(50_000)
		allocations := r.emulator.Allocations()
		r.ok(r.stream.Upload(r.Context(), b, 0, want))
		for i, size := range []int{0, 1, 3, 255, 256, 257, 1024, 1025, 40_001} {
			piece := randomBytes(size)
			copy(want[3*i:], piece)
			r.ok(r.stream.Upload(r.Context(), b, 3*i, piece))
			clear(piece) // The stream no longer needs it.
			got := make([]byte, size+5)
			r.ok(r.stream.Download(r.Context(), got, b, i))
			if !bytes.Equal(got, want[i:][:len(got)]) {
				r.Errorf("%d bytes come back changed", size)
			}
		}
		if pages := r.emulator.Allocations() - allocations; pages > 16 {
			r.Errorf("staging takes %d pages", pages)
		}
	})
}

func TestAStepOfUploadsLaunchesAndADownloadCostsOneHostWait(t *testing.T) {
	eachMemory(t, setup{}, func(r rig) {
		x, y := r.words(0), r.empty(driver.U32, 1)
		for step := range uint32(5) {
			before := r.device.Stats().HostWaits
			for i := range uint32(200) {
				r.ok(r.stream.Upload(r.Context(), x.Buffer, 0, encode(step+i)))
				r.ok(r.stream.Launch(r.Context(), raising(0), operands(y), nil))
				r.add(y, x, 1)
			}
			r.holds(y, step+200)
			equal(r, "host waits", r.device.Stats().HostWaits-before, 1)
		}
	})
}

func TestUnifiedMemoryIsNotStaged(t *testing.T) {
	r := setup{unified: true}.open(t)
	allocations := r.emulator.Allocations()
	r.holds(r.words(1, 2, 3), 1, 2, 3)
	equal(r, "submissions", r.device.Stats().Submits, 0)
	equal(r, "allocations", r.emulator.Allocations(), allocations+1)
}

func TestBadBuffersAndRangesAreErrors(t *testing.T) {
	r := setup{}.open(t)
	x, data := r.words(1, 2), make([]byte, 4)
	for _, offset := range []int{-1, 5, math.MaxInt} {
		r.fails(r.stream.Upload(t.Context(), x.Buffer, offset, data), driver.ErrValue, "buffer of 8")
		r.fails(r.stream.Download(t.Context(), data, x.Buffer, offset), driver.ErrValue, "buffer of 8")
	}
	foreign := r.reopen(1).words(1, 2)
	r.fails(r.stream.Upload(t.Context(), foreign.Buffer, 0, data), driver.ErrDevice, "does not belong")
	r.fails(r.stream.Download(t.Context(), data, nil, 0), driver.ErrDevice)
	r.fails(r.tryAdd(x, foreign, 1), driver.ErrDevice)
	r.fails(r.stream.Launch(t.Context(), nil, operands(x), nil), driver.ErrValue)

	freed := r.words(1, 2)
	freed.Buffer.Free()
	freed.Buffer.Free()
	r.usage(64, 64)
	r.fails(r.tryAdd(freed, x, 1), driver.ErrReleased)
	r.holds(x, 1, 2)
}
