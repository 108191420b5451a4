package spirv

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/kernel/spirv/internal/spv"
	"github.com/ingot/ingot/tensor/driver"
)

var richest = Target{
	Int64: true, Float64: true, Storage8: true, Storage16: true, AtomicFloatAdd: true, Subgroups: 0xff,
	Controls32: FloatControls{true, true}, Controls64: FloatControls{true, true}, KeepSubnormals16: true,
}

func TestEveryOperationPassesSpirvVal(t *testing.T) {
	validator := testenv.Program(t, "spirv-val")
	narrowAddresses := richest
	narrowAddresses.Int64, narrowAddresses.Int8, narrowAddresses.Int16 = false, true, true
	for name, target := range map[string]Target{"richest": richest, "no Int64": narrowAddresses, "poorest": {Tripwire: 1 << 40, LooseRounding: true}} {
		caps := driver.Capabilities{
			I64: target.Int64, F64: target.Float64, Storage8: target.Storage8, Storage16: target.Storage16,
			FloatAtomics: target.AtomicFloatAdd, SubgroupSize: min(int(target.Subgroups), 32),
		}
		for _, k := range irtest.Kernels(t, caps) {
			for _, indirect := range []bool{false, true} {
				code, err := target.Emit(k, indirect)
				if err != nil {
					t.Fatal(err)
				}
				command := exec.Command(validator, "--target-env", "vulkan1.2", "-")
				command.Stdin = bytes.NewReader(code)
				if output, err := command.CombinedOutput(); err != nil {
					t.Errorf("%s for the %s target, indirect %v: %v\n%s", k.Name, name, indirect, err, output)
				}
			}
		}
	}
}

// build returns the kernel in which body has an output and an input of elem.
func build(t testing.TB, elem ir.Type, body func(b *ir.Builder, out, in ir.Ptr)) *ir.Kernel {
	t.Helper()
	b := ir.NewBuilder("sample", 64)
	body(b, b.Output("out", elem), b.Input("in", elem))
	k, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func copyOne(b *ir.Builder, out, in ir.Ptr) { out.Store(b.LocalID(), in.Load(b.LocalID())) }

// find emits k and returns the operands of each instruction with the given opcode.
func find(t *testing.T, target Target, k *ir.Kernel, opcode uint32) (found [][]uint32) {
	t.Helper()
	code, err := target.Emit(k, false)
	if err != nil {
		t.Fatal(err)
	}
	instructions, err := decode(code)
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range instructions {
		if i.opcode == opcode {
			found = append(found, i.operands)
		}
	}
	return found
}

func TestOnlyCapabilitiesInUseAreDeclared(t *testing.T) {
	for elem, more := range map[ir.Type][]uint32{
		ir.U32: nil,
		ir.U8:  {spv.CapabilityStorageBuffer8BitAccess},
		ir.F32: {spv.CapabilitySignedZeroInfNanPreserve, spv.CapabilityRoundingModeRTE},
	} {
		got := slices.Concat(find(t, richest, build(t, elem, copyOne), spv.OpCapability)...)
		want := slices.Concat([]uint32{spv.CapabilityShader, spv.CapabilityInt64}, more, []uint32{spv.CapabilityPhysicalStorageBufferAddresses})
		if !slices.Equal(got, want) {
			t.Errorf("copying %v declares %v, want %v", elem, got, want)
		}
	}
}

func TestAMissingFeatureIsNamed(t *testing.T) {
	for elem, feature := range map[ir.Type]string{ir.F64: "shaderFloat64", ir.I64: "shaderInt64", ir.I16: "storageBuffer16BitAccess"} {
		if _, err := (Target{Int16: true}).Emit(build(t, elem, copyOne), false); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), feature) {
			t.Errorf("copying %v: %v", elem, err)
		}
	}
}

func TestMatrixOperationsAreDeclined(t *testing.T) {
	kernels := irtest.Kernels(t, driver.Capabilities{SubgroupSize: 32, Matrix: driver.MatrixUnit{M: 8, N: 8, K: 8, F32: true}})
	if _, err := richest.Emit(kernels[len(kernels)-1], false); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "matrix unit") {
		t.Errorf("got %v", err)
	}
}

func TestAVectorAccessIsOneAlignedInstruction(t *testing.T) {
	for elem, want := range map[ir.Type][]uint32{ir.U8: {4}, ir.U16: {8}, ir.F32: {16}, ir.F64: {16, 16}} {
		k := build(t, elem, func(_ *ir.Builder, out, in ir.Ptr) { out.StoreVec(0, in.LoadVec(0, 4)...) })
		var alignments []uint32
		for _, store := range find(t, richest, k, spv.OpStore) {
			alignments = append(alignments, store[3])
		}
		if !slices.Equal(alignments, want) {
			t.Errorf("four %v are stored with the alignments %v, want %v", elem, alignments, want)
		}
	}
}

func TestSubnormalHalvesAreKeptByTheDeviceOrElseInSoftware(t *testing.T) {
	flushing := richest
	flushing.KeepSubnormals16 = false
	for name, c := range map[string]struct {
		target   Target
		to       ir.Type
		byDevice bool
	}{"kept": {richest, ir.F32, true}, "flushed": {flushing, ir.F32, false}, "beside F64": {richest, ir.F64, false}} {
		k := build(t, c.to, func(b *ir.Builder, out, _ ir.Ptr) { out.Store(0, b.LocalID().FromF16().Convert(c.to)) })
		asked := slices.ContainsFunc(find(t, c.target, k, spv.OpExecutionMode), func(m []uint32) bool {
			return m[1] == spv.ExecutionModeDenormPreserve && m[2] == 16
		})
		if inSoftware := len(find(t, c.target, k, spv.OpConvertUToF)) > 0; asked != c.byDevice || inSoftware == c.byDevice {
			t.Errorf("%s: by the device %v, in software %v", name, asked, inSoftware)
		}
	}
}

func TestMemoryIsCoherentOnlyWhereABarrierCanFollowAWrite(t *testing.T) {
	for name, c := range map[string]struct {
		body     func(b *ir.Builder, out, in ir.Ptr)
		coherent bool
	}{
		"barrier, write": {func(b *ir.Builder, out, in ir.Ptr) { b.Barrier(); copyOne(b, out, in) }, false},
		"write, barrier": {func(b *ir.Builder, out, in ir.Ptr) { copyOne(b, out, in); b.Barrier() }, true},
		"barrier, write in a loop": {func(b *ir.Builder, out, in ir.Ptr) {
			b.For(0, 9, 1, func(ir.Value) { b.Barrier(); copyOne(b, out, in) })
		}, true},
	} {
		decorations := find(t, richest, build(t, ir.U32, c.body), spv.OpMemberDecorate)
		if got := slices.ContainsFunc(decorations, func(d []uint32) bool { return d[2] == spv.DecorationCoherent }); got != c.coherent {
			t.Errorf("%s: coherent is %v", name, got)
		}
	}
}
