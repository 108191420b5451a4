package cudalike

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/codeobject"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor/driver"
)

// processors are MI200, MI300 and Radeon RX 7900.
var processors = []int{0x90a, 0x942, 0x1100}

// A compiler is a device of the stand-in HIP whose kernels the real hiprtc
// compiles. They load, but cannot run.
type compiler struct {
	hal.Device
	memo[codeobject.Kernel]
}

func withHiprtc(t *testing.T, processor int, test func(*testing.T, *compiler)) {
	t.Run(fmt.Sprintf("gfx%x", processor), func(t *testing.T) {
		folder := testenv.Variable(t, "INGOT_TEST_ROCM", "hiprtc")
		r := amd.rig(t)
		r.Set(standin.ROCmProcessor, processor)
		r.libraries.compiler, r.libraries.blas = filepath.Join(folder, "lib", "libhiprtc.so.6"), "off"
		d := r.bare(t)
		test(t, &compiler{d, recall[codeobject.Kernel](t, folder, d)})
	})
}

// compile builds the sources as one text, since hiprtc spends longer on its own
// header than on most kernels. Each stands in a namespace, under a name of its own.
func (c *compiler) compile(t *testing.T, sources []hal.Source) {
	entry := func(i int) string { return fmt.Sprint(sources[i].Entry, "_", i) }
	unit := sources[0]
	unit.Code, unit.Entry = nil, entry(0)
	for i, s := range sources {
		unit.Code = fmt.Appendf(unit.Code, "namespace unit%d {\n%s}\n", i, bytes.Replace(s.Code, []byte(s.Entry+"("), []byte(entry(i)+"("), 1))
	}
	k, image, err := c.Build(&unit, nil)
	check(t, err)
	k.Free()
	object := must(codeobject.Parse(image))(t)
	if info := c.Info(); !strings.HasSuffix(info.Driver, " "+object.Target) {
		t.Fatalf("the code is for %q, and the device is %s", object.Target, info.Driver)
	}
	for i, s := range sources {
		c.known[hash(s.Code)] = object.Kernels[entry(i)]
	}
	c.save(t)
}

// describe returns the code object's description of each source.
func (c *compiler) describe(t *testing.T, sources []hal.Source) (described []codeobject.Kernel) {
	const perUnit = 64
	for unit := range slices.Chunk(c.fresh(sources), perUnit) {
		c.compile(t, unit)
	}
	for _, s := range sources {
		described = append(described, c.known[hash(s.Code)])
	}
	return described
}

// check requires that each kernel becomes machine code that keeps all its values in registers.
func (c *compiler) check(t *testing.T, kernels []*ir.Kernel, indirect func(i int) bool) {
	if len(kernels) == 0 {
		t.Fatal("there is no kernel to compile")
	}
	var sources []hal.Source
	for i, k := range kernels {
		s := must(c.Render(k, indirect(i)))(t)
		if s.Workgroup, s.ArgumentBytes = [3]int{k.WorkgroupSize, 1, 1}, k.ArgBytes(); indirect(i) {
			s.ArgumentBytes = 8
		}
		sources = append(sources, s)
	}
	most := 0
	for i, k := range c.describe(t, sources) {
		s := sources[i]
		if k.Registers == 0 || k.ParameterBytes != s.ArgumentBytes || k.Wavefront != c.Info().Capabilities.SubgroupSize {
			t.Errorf("kernel %d, %s, with %d bytes of arguments, became %+v", i, s.Entry, s.ArgumentBytes, k)
		}
		if most = max(most, k.Registers); k.Spilled > 0 || k.ScratchBytes > 0 {
			t.Errorf("kernel %d, %s, spills: %+v", i, s.Entry, k)
		}
	}
	t.Logf("%d kernels use at most %d vector registers", len(sources), most)
}

// tableKernels returns those that the workloads need on a device, which the emulator finds sooner than the stand-in.
func tableKernels(t *testing.T, caps driver.Capabilities) (kernels []*ir.Kernel) {
	built := &testdevice.Recorder{Driver: emulator.New(caps), Whole: func(k *ir.Kernel) { kernels = append(kernels, k) }}
	d := register(t, built, gpu.Options{})
	for _, c := range workloads("rocm") {
		testdevice.Pass(t, d, c.workload, testdevice.Options(t, c.brief))
	}
	return kernels
}

func someProcessors() []int {
	if testing.Short() {
		return processors[:1]
	}
	return processors
}

// Elementwise kernels are most of all, and hiprtc takes 40 ms for each. Short of
// a -case flag, such as '*', each goes to just one of the processors.
func TestEveryKernelOfTheWorkloadsCompilesWithHiprtc(t *testing.T) {
	found := map[driver.Capabilities][]*ir.Kernel{}
	sampled := !testing.Short() && testdevice.Options(t, "").Case == ""
	for turn, processor := range someProcessors() {
		withHiprtc(t, processor, func(t *testing.T, c *compiler) {
			caps := c.Info().Capabilities
			if found[caps] == nil {
				clear(found) // They take gigabytes, and processors that are alike are listed together.
				found[caps] = tableKernels(t, caps)
			}
			kernels := slices.DeleteFunc(slices.Clone(found[caps]), func(k *ir.Kernel) bool {
				return sampled && k.Name == "map" && crc32.ChecksumIEEE([]byte(k.Hash()))%uint32(len(processors)) != uint32(turn)
			})
			c.check(t, kernels, func(i int) bool { return kernels[i].ArgBytes() > caps.MaxArgumentBytes })
		})
	}
}

func TestEveryOperationOfTheIRCompilesWithHiprtc(t *testing.T) {
	for _, processor := range someProcessors() {
		withHiprtc(t, processor, func(t *testing.T, c *compiler) {
			c.check(t, irtest.Kernels(t, c.Info().Capabilities), func(i int) bool { return i%2 == 0 })
		})
	}
}

func TestHiprtcsSpillsAndParametersWouldBeSeen(t *testing.T) {
	// A workgroup of 1024 leaves each invocation 128 registers, for 200 live values. Its
	// last parameter ends at 10, and gridDim makes the runtime add parameters after it.
	source := hal.Source{Format: hal.HIP, Entry: "crowded", Workgroup: [3]int{1024, 1, 1}, ArgumentBytes: 16, Code: []byte(`
		extern "C" __global__ void __launch_bounds__(1024) crowded(volatile float* p, short) {
			float x[200];
			p += threadIdx.x * gridDim.x;
			#pragma unroll
			for (int i = 0; i < 200; i++) x[i] = p[i];
			#pragma unroll
			for (int i = 0; i < 200; i++) p[i] = x[199 - i];
		}`)}
	withHiprtc(t, 0x90a, func(t *testing.T, c *compiler) {
		clear(c.known)
		c.file = filepath.Join(t.TempDir(), "compiled.json")
		if k := c.describe(t, []hal.Source{source})[0]; k.Spilled < 200-128 || k.ScratchBytes < 4*(200-128) || k.ParameterBytes != 10 {
			t.Errorf("got %+v", k)
		}
		source.Code = append(source.Code, "\nmistake;"...)
		_, _, err := c.Build(&source, nil)
		wantError(t, err, "refuses kernel crowded for gfx90a", "kernel.hip:10:1: error")
	})
}
