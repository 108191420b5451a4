package interp_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ingot/ingot/kernel/interp"
)

func TestHostAccessesMatchAByteSlice(t *testing.T) {
	const size = 100
	d, random := newDevice(t), rand.New(rand.NewPCG(1, 2))
	addr, model := d.alloc(size), bytes.Repeat([]byte{0xff}, size)
	for step := range 2000 {
		n := random.IntN(40)
		at, from := random.IntN(size-n+1), random.IntN(size-n+1)
		switch step % 3 {
		case 0:
			data := sequence(n, func(int) byte { return byte(random.IntN(0xff)) })
			d.check(d.Write(addr+uint64(at), data))
			copy(model[at:], data)
		case 1:
			d.check(d.Discard(addr+uint64(at), n))
			copy(model[at:], bytes.Repeat([]byte{0xff}, n))
		case 2:
			d.check(d.Copy(addr+uint64(at), addr+uint64(from), n))
			copy(model[at:], model[from:from+n])
		}
		if got := download[byte](d, addr+uint64(from), size-from); !bytes.Equal(got, model[from:]) {
			t.Fatalf("step %d: got %x, want %x", step, got, model[from:])
		}
	}
}

func TestBadHostAccessesAreErrors(t *testing.T) {
	d := newDevice(t)
	live, freed := d.alloc(16), d.alloc(16)
	d.check(d.Free(freed))
	for name, c := range map[string]struct{ got, want error }{
		"write past the end":    {d.Write(live+9, make([]byte, 8)), interp.OutOfBounds},
		"read before the start": {d.Read(make([]byte, 1), live-1), interp.OutOfBounds},
		"negative size":         {d.Discard(live, -1), interp.OutOfBounds},
		"huge size":             {d.Copy(live+8, live, math.MaxInt), interp.OutOfBounds},
		"copy from freed":       {d.Copy(live, freed, 4), interp.UseAfterFree},
		"second free":           {d.Free(freed), interp.UseAfterFree},
		"free in the middle":    {d.Free(live + 4), interp.OutOfBounds},
		"nothing at the end":    {d.Write(live+16, nil), nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	for _, size := range []int{-1, math.MaxInt} {
		if _, err := d.Alloc(size); err == nil {
			t.Errorf("allocated %d bytes", size)
		}
	}
}
