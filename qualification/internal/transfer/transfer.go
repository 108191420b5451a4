// Package transfer checks that bytes reach a device and come back unchanged, and how fast.
package transfer

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Workload returns the cases, under the name "transfers".
func Workload() qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "transfers", Generate: generate})
}

//go:embed workload.toml
var declaration string

func generate(settings qualification.Settings) (cases []qualification.Case, err error) {
	var declared struct {
		Bytes    []int `json:"bytes"`
		TimedMiB int   `json:"timed_mib"`
	}
	if err := settings.Parameters(&declared); err != nil {
		return nil, err
	}
	if declared.TimedMiB < 1 || declared.TimedMiB > 1024 {
		return nil, errors.New("parameters: timed_mib must be from 1 to 1024")
	}
	add := func(name string, program func(*qualification.Trial, *ops.Scope)) {
		cases = append(cases, qualification.Case{Name: name, Run: func(t *qualification.Trial) error {
			return t.Run(func(s *ops.Scope) error {
				program(t, s)
				return nil
			})
		}})
	}
	for _, n := range declared.Bytes {
		if n < 0 || n > 1<<30 {
			return nil, fmt.Errorf("parameters: bytes has %d; use sizes from 0 to 2³⁰", n)
		}
		add(fmt.Sprint("round-trip/", n), func(t *qualification.Trial, s *ops.Scope) {
			data := noise(t.Rand(), n)
			holds(t, s, upload(s, t.Device, data), data)
		})
	}
	add("view/offset", offset)
	add("view/transposed", transposed)
	add("reused-source", reusedSource)
	add("speed/upload", speed(declared.TimedMiB<<20, true))
	add("speed/download", speed(declared.TimedMiB<<20, false))
	return cases, nil
}

func noise(r *rand.Rand, n int) []byte {
	data := make([]byte, 0, n+8)
	for len(data) < n {
		data = binary.LittleEndian.AppendUint64(data, r.Uint64())
	}
	return data[:n]
}

func upload(s *ops.Scope, device tensor.Device, data []byte) *tensor.Tensor {
	return s.Own(tensor.FromBytes(device, data, tensor.U8, len(data)))
}

// holds checks x's bytes. Comparing by elements is slow, so it is done only to name a wrong one.
func holds(t *qualification.Trial, s *ops.Scope, x *tensor.Tensor, want []byte) {
	got, err := x.Bytes()
	s.Check(err)
	if err := t.Require(string(got) == string(want), "the bytes were wrong when first read, and then right"); err != nil {
		s.Check(t.Compare(x, upload(s, tensor.CPU, want), tensortest.Tolerance{}))
		s.Check(err)
	}
}

// offset moves views that start off every alignment, in both directions.
func offset(t *qualification.Trial, s *ops.Scope) {
	data := noise(t.Rand(), 5000)
	for _, start := range []int{1, 2, 7, 257} {
		want := data[start:][:4099]
		holds(t, s, s.To(s.Narrow(upload(s, tensor.CPU, data), 0, start, len(want)), t.Device), want)
		holds(t, s, s.To(s.Narrow(upload(s, t.Device, data), 0, start, len(want)), tensor.CPU), want)
	}
}

// transposed moves a view that fills its memory, which needs no layout copy.
func transposed(t *qualification.Trial, s *ops.Scope) {
	x := s.Transpose(s.View(upload(s, tensor.CPU, noise(t.Rand(), 33*65)), 33, 65), 0, 1)
	s.Check(t.Compare(s.To(s.To(x, t.Device), tensor.CPU), x, tensortest.Tolerance{}))
}

// reusedSource overwrites one buffer after each upload, with no wait between them.
func reusedSource(t *qualification.Trial, s *ops.Scope) {
	const pieces, size = 64, 16<<10 + 1
	data, buffer := noise(t.Rand(), pieces*size), make([]byte, size)
	var uploaded []*tensor.Tensor
	for i := range pieces {
		copy(buffer, data[i*size:])
		uploaded = append(uploaded, upload(s, t.Device, buffer))
	}
	for i, x := range uploaded {
		holds(t, s, x, data[i*size:][:size])
	}
}

func speed(size int, uploads bool) func(*qualification.Trial, *ops.Scope) {
	return func(t *qualification.Trial, s *ops.Scope) {
		n := size
		if t.Kind == driver.Emulated {
			n /= 64
		}
		data, back := noise(t.Rand(), n), make([]byte, n)
		x := upload(s, t.Device, data)
		s.Check(t.Measure(float64(n)/1e9, "GB/s", func(s *ops.Scope) error {
			if uploads {
				upload(s, t.Device, data)
				return nil
			}
			return tensor.Download(s.Exec(), back, x)
		}))
		holds(t, s, x, data)
	}
}
