// Package irtest checks that a target gives every operation of the IR its
// meaning. It holds kernels that between them use each one at each type, and
// compares what a driver computes for them with what the interpreter does.
package irtest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A sample is a kernel, whose first two arguments are an output and an input, and a launch of it.
type sample struct {
	builder *ir.Builder
	groups  [3]uint32
	in      []byte
	outSize int      // In bytes, which start as zeros.
	scalars []uint64 // The further arguments.
	// compare returns the first difference that the IR does not allow. If it is nil, none is allowed.
	compare func(got, want []byte) error

	kernel *ir.Kernel
}

// threads is the workgroup size of every sample, and the least that Vulkan guarantees.
const threads = 128

// begin starts a sample of one workgroup.
func begin(name string, elem ir.Type, in []byte, outSize int) (s *sample, b *ir.Builder, out, input ir.Ptr) {
	b = ir.NewBuilder(name, threads)
	s = &sample{builder: b, groups: [3]uint32{1, 1, 1}, in: in, outSize: outSize}
	return s, b, b.Output("out", elem), b.Input("in", elem)
}

// samples returns those that a device with the given capabilities can run.
func samples(t testing.TB, caps driver.Capabilities) []*sample {
	t.Helper()
	all := slices.Concat(scalarSamples(caps), memorySamples(caps), controlSamples(caps), matrixSamples(caps))
	return slices.DeleteFunc(all, func(s *sample) bool {
		var err error
		if s.kernel, err = s.builder.Build(); err != nil {
			t.Fatal(err)
		}
		f := s.kernel.Features()
		return f.I64 && !caps.I64 || f.F64 && !caps.F64 || f.Storage8 && !caps.Storage8 ||
			f.Storage16 && !caps.Storage16 || f.FloatAtomics && !caps.FloatAtomics
	})
}

// Kernels returns the kernels that [Check] runs on a device with the given capabilities.
func Kernels(t testing.TB, caps driver.Capabilities) []*ir.Kernel {
	t.Helper()
	var kernels []*ir.Kernel
	for _, s := range samples(t, caps) {
		kernels = append(kernels, s.kernel)
	}
	return kernels
}

// noise returns bytes that are the same at every call.
func noise(size int) []byte {
	data := make([]byte, 0, size+8)
	for x := uint64(1); len(data) < size; {
		x = x*6364136223846793005 + 1442695040888963407
		data = binary.LittleEndian.AppendUint32(data, uint32(x>>32))
	}
	return data[:size]
}

func sameWords(got, want []byte) error {
	for i := 0; i < len(want); i += 4 {
		if g, w := binary.LittleEndian.Uint32(got[i:]), binary.LittleEndian.Uint32(want[i:]); g != w {
			return fmt.Errorf("word %d of the output is %#x, want %#x", i/4, g, w)
		}
	}
	return nil
}
