//go:build linux && amd64 && !noasm && !race

package cpu

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

// These tests are for processors that this one cannot stand for.

func run(t *testing.T, settings []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), settings...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%.8000s", command, err, output)
	}
	return string(output)
}

// The Cortex-A72 lacks SDOT, which the Neoverse N1 has. Emulated floats are slow, so
// short of a full run these are the tests that reach each kernel for the least work.
func TestTheKernelsForArm64PassUnderQEMU(t *testing.T) {
	qemu := testenv.Program(t, "qemu-aarch64")
	for _, c := range []struct{ processor, folder, tests string }{
		{"cortex-a72", "internal/quant", "PortableBits HalfAStep SpoilOnly TouchNothing"},
		{"neoverse-n1", "internal/quant", "PortableBits EightBitActivations/q4_0 NorOnTheThreads/q4_k TouchNothing"},
		{"cortex-a72", "internal/micro", "TouchNothing"},
		{"cortex-a72", "internal/gemm", "EveryTileSize FewRows DotsOfEvery EightBitFloat NoDepth NaNAndInfinity Swallows ThreadCount"},
		{"cortex-a72", "internal/attention", "ExtremeOrNotFinite HiddenKey"},
		{"cortex-a72", "internal/conv", "RandomGeometries"},
		{"cortex-a72", "internal/vec", "EachSet TouchNothing HalfConversions"},
		{"cortex-a72", ".", "HostDescribes FunctionsAtTheirLimits OfKnown"},
	} {
		t.Run(c.processor+"/"+c.folder, func(t *testing.T) {
			names := strings.Fields(c.tests)
			if testenv.Full() {
				names = []string{"Test"}
			}
			output := run(t, []string{"GOARCH=arm64", "CGO_ENABLED=0", "INGOT_TEST_FULL=", "INGOT_CPU_VECTOR=neon"},
				"go", "test", "-v", "-count=1", "-vet=off", "-timeout=0", "-exec", qemu+" -cpu "+c.processor, "-run", strings.Join(names, "|"), "./"+c.folder)
			for _, name := range names {
				if !regexp.MustCompile(`--- PASS: \S*` + strings.ReplaceAll(name, "/", `\w*/`)).MatchString(output) {
					t.Errorf("no test is named like %s", name)
				}
			}
		})
	}
}

// Go's assembler chooses the encoding of AVX-512 in silence where it knows no other, and a processor that has both runs it.
func TestNoKernelForAVX2HasAnEVEXInstruction(t *testing.T) {
	objdump, binary := testenv.Program(t, "objdump"), filepath.Join(t.TempDir(), "kernels")
	run(t, nil, "go", "test", "-c", "-vet=off", "-o", binary)
	evex := regexp.MustCompile(`(?m)^ *\w+:\t62 .*`)
	found := map[bool]int{} // By whether the kernel may have one.
	for function := range strings.SplitSeq(run(t, nil, objdump, "--disassemble", "--wide", binary), "\n\n") {
		name, _, _ := strings.Cut(function, "\n")
		if !strings.Contains(name, "/backend-cpu/") || !strings.Contains(name, ".abi0>") {
			continue
		}
		wide, instruction := strings.Contains(name, "AVX512") || strings.Contains(name, "VNNI"), evex.FindString(function)
		if !wide && instruction != "" {
			t.Errorf("%s\n%s", name, instruction)
		} else if wide == (instruction != "") {
			found[wide]++
		}
	}
	if found[true] < 100 || found[false] < 100 {
		t.Errorf("saw only %d kernels with such instructions and %d without", found[true], found[false])
	}
}
