package cudalike

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/tensor/driver"
)

func TestTensorCoresBeginAtComputeCapability8(t *testing.T) {
	for card, want := range map[int]driver.MatrixUnit{75: {}, 80: {M: 16, N: 8, K: 16, F16: true, BF16: true}} {
		r := nvidia.rig(t)
		r.Set(standin.CUDAComputeCapability, card)
		if got := must(r.driver().Devices())(t)[0].Capabilities.Matrix; got != want {
			t.Errorf("sm_%d has %+v, want %+v", card, got, want)
		}
	}
}

// squareProducts returns the kernels for products of both tile sizes: aligned, ragged and unaligned, in each orientation.
func squareProducts(t *testing.T, caps driver.Capabilities) (kernels []*ir.Kernel) {
	planner, plan := lower.NewPlanner(caps), new(lower.Plan)
	for i, c := range [][2]int{{4096, 4096}, {64, 64}, {4095, 4096}, {63, 64}, {4095, 4095}, {63, 63}} {
		side, pitch := c[0], c[1]
		for orientation := range 4 {
			if !testenv.Full() && orientation != i%4 {
				continue
			}
			square := func(transposed int) driver.Operand {
				return driver.Operand{
					Buffer: struct{ driver.Buffer }{}, DType: []driver.DType{driver.F16, driver.BF16}[(i/2+orientation)%2],
					Layout: at(0, []int{side, side}, [][]int{{pitch, 1}, {1, pitch}}[transposed]...),
				}
			}
			in := []driver.Operand{square(orientation / 2), square(orientation % 2), square(0)}
			check(t, planner.Lower(plan, &driver.Matmul{Alpha: 1, Beta: 1}, []driver.Operand{square(0)}, in))
			kernels = append(kernels, plan.Launches[0].Kernel)
		}
	}
	return kernels
}

func TestProductsOfHalvesCompileToTensorCoreInstructions(t *testing.T) {
	for _, c := range []toolchain{{12, 80}, {13, 90}} {
		t.Run(c.String(), func(t *testing.T) {
			d := c.open(t)
			kernels := squareProducts(t, d.Info().Capabilities)
			if testing.Short() {
				kernels = kernels[1:2]
			}
			for i, k := range kernels {
				source := must(d.Render(k, false))(t)
				source.Workgroup, source.ArgumentBytes = [3]int{k.WorkgroupSize, 1, 1}, k.ArgBytes()
				built, cubin, err := d.Build(&source, nil)
				check(t, err)
				built.Free()
				usage, products := must(resources(cubin))(t), 0
				for s := range k.All() {
					if s.Op == ir.OpMatrixMulAdd {
						products++
					}
				}
				got := countHMMA(t, cubin, source)
				t.Logf("kernel %d: %d threads, %d registers, %d HMMA", i, k.WorkgroupSize, usage[registerCount], got)
				if products == 0 || got < products || usage[frameBytes] > 0 {
					t.Errorf("kernel %d has %d HMMA for %d products, and spills into %d bytes", i, got, products, usage[frameBytes])
				}
			}
		})
	}
}

// countHMMA counts a kernel's tensor-core products. An instruction has 16 bytes,
// and its low 12 bits are 0x23c where nvdisasm shows HMMA.
func countHMMA(t *testing.T, cubin []byte, source hal.Source) (n int) {
	code := must(must(elf.NewFile(bytes.NewReader(cubin)))(t).Section(".text." + source.Entry).Data())(t)
	for instruction := range slices.Chunk(code, 16) {
		if binary.LittleEndian.Uint16(instruction)&0xfff == 0x23c {
			n++
		}
	}
	return n
}
