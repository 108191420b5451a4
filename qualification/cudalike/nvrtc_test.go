package cudalike

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
)

// A toolchain is a release of the real NVRTC, and the card that it compiles for.
type toolchain struct{ major, card int }

func (c toolchain) toolkit(t *testing.T) string {
	return testenv.Variable(t, fmt.Sprint("INGOT_TEST_CUDA", c.major), fmt.Sprint("NVRTC ", c.major))
}

// open returns a device of the stand-in driver whose kernels the real NVRTC compiles. They load, but cannot run.
func (c toolchain) open(t *testing.T) hal.Device {
	toolkit := c.toolkit(t)
	r := nvidia.rig(t)
	r.Set(standin.CUDADriverVersion, 13000)
	r.Set(standin.CUDAComputeCapability, c.card)
	r.libraries.compiler = filepath.Join(toolkit, "lib", fmt.Sprint("libnvrtc.so.", c.major))
	return r.bare(t)
}

func (c toolchain) String() string { return fmt.Sprintf("NVRTC%d-sm_%d", c.major, c.card) }

// compileWithNVRTC checks that each source becomes machine code that spills no
// register. Short of a -case flag, the thousands of light kernels are dealt out
// between the two cards, and only the others are compiled for both.
func compileWithNVRTC(t *testing.T, sources []hal.Source) {
	toolchains := []toolchain{{12, 80}, {13, 90}}
	if testing.Short() {
		toolchains, sources = toolchains[:1], sources[:min(len(sources), 10)]
	}
	dealt := testdevice.Options(t, "").Case == ""
	for turn, c := range toolchains {
		var share []hal.Source
		for _, source := range sources {
			light := slices.Contains([]string{"map", "map_transposed", "reduce", "gather", "scatter"}, source.IR.Name)
			if !light || !dealt || int(crc32.ChecksumIEEE(source.Code)%uint32(len(toolchains))) == turn {
				share = append(share, source)
			}
		}
		t.Run(c.String(), func(t *testing.T) { c.compile(t, c.open(t), share) })
	}
}

// A footprint is what a kernel takes: registers, and bytes for what is spilled.
type footprint struct{ Registers, Frame uint32 }

func (c toolchain) compile(t *testing.T, d hal.Device, sources []hal.Source) {
	if len(sources) == 0 {
		t.Fatal("there is no kernel to compile")
	}
	m := recall[footprint](t, c.toolkit(t), d)
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, source := range m.fresh(sources) {
		group.Go(func() error {
			// Build also checks the parameters' size in the PTX against the IR's.
			k, cubin, err := d.Build(&source, nil)
			if err != nil {
				return err
			}
			k.Free()
			usage, err := resources(cubin)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				m.known[hash(source.Code)] = footprint{usage[registerCount], usage[frameBytes]}
			}
			return err
		})
	}
	err := group.Wait()
	m.save(t)
	check(t, err)
	var most uint32
	for i, source := range sources {
		f := m.known[hash(source.Code)]
		if most = max(most, f.Registers); f.Frame > 0 {
			t.Errorf("kernel %d, %s, has %d registers and spills into %d bytes", i, source.Entry, f.Registers, f.Frame)
		}
	}
	t.Logf("%d kernels use at most %d registers", len(sources), most)
}

// The attributes of a function in a cubin, as cuobjdump -elf names them.
const (
	frameBytes    = 0x11 // EIATTR_FRAME_SIZE: local memory, which holds what is spilled.
	registerCount = 0x2f // EIATTR_REGCOUNT
)

// resources returns the largest value of those two attributes over a cubin's functions.
func resources(cubin []byte) (map[byte]uint32, error) {
	// CUDA 12 puts its own version in the header's e_version, which package elf refuses.
	binary.LittleEndian.PutUint32(cubin[20:], uint32(elf.EV_CURRENT))
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil || file.Machine != elf.EM_CUDA || file.Section(".nv.info") == nil {
		return nil, fmt.Errorf("the image is not a cubin (error: %v)", err)
	}
	data, err := file.Section(".nv.info").Data()
	// A record is a format, an attribute and 16 bits. In format 4 those are the
	// length of what follows, which here is a symbol's index and a value.
	found := map[byte]uint32{}
	for len(data) >= 4 {
		format, attribute, rest := data[0], data[1], data[4:]
		if attribute == frameBytes || attribute == registerCount {
			found[attribute] = max(found[attribute], binary.LittleEndian.Uint32(rest[4:]))
		}
		if format == 4 {
			rest = rest[binary.LittleEndian.Uint16(data[2:]):]
		}
		data = rest
	}
	if len(found) != 2 {
		return nil, fmt.Errorf("the cubin does not state its registers and frame (error: %v)", err)
	}
	return found, nil
}

func TestEveryOperationOfTheIRCompilesForOldAndNewCards(t *testing.T) {
	toolchains := []toolchain{{12, 52}, {12, 80}, {13, 90}, {13, 120}}
	if testing.Short() {
		toolchains = toolchains[:1]
	}
	for _, c := range toolchains {
		t.Run(c.String(), func(t *testing.T) {
			d := c.open(t)
			var sources []hal.Source
			for i, k := range irtest.Kernels(t, d.Info().Capabilities) {
				indirect := i%2 == 0
				source := must(d.Render(k, indirect))(t)
				if source.Workgroup, source.ArgumentBytes = [3]int{k.WorkgroupSize, 1, 1}, k.ArgBytes(); indirect {
					source.ArgumentBytes = 8
				}
				sources = append(sources, source)
			}
			c.compile(t, d, sources)
		})
	}
}

func TestASpillWouldBeSeen(t *testing.T) {
	// Two blocks of 1024 threads leave each thread 32 registers, for 64 live values.
	source := hal.Source{Format: hal.CUDA, Entry: "crowded", Workgroup: [3]int{1024, 1, 1}, ArgumentBytes: 8, Code: []byte(`
		extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile float* p) {
			float x[64];
			#pragma unroll
			for (int i = 0; i < 64; i++) x[i] = p[i];
			#pragma unroll
			for (int i = 0; i < 64; i++) p[i] = x[63 - i];
		}`)}
	for _, c := range []toolchain{{12, 80}, {13, 90}} {
		t.Run(c.String(), func(t *testing.T) {
			k, cubin, err := c.open(t).Build(&source, nil)
			check(t, err)
			k.Free()
			if usage := must(resources(cubin))(t); usage[registerCount] != 32 || usage[frameBytes] < 4*32 {
				t.Errorf("got %d registers and a frame of %d bytes, want 32 and at least 128", usage[registerCount], usage[frameBytes])
			}
		})
	}
}
