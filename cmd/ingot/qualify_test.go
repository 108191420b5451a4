package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/workloads"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// plantedVariable has the test binary, and so its children, register faulty backends.
const plantedVariable = "INGOT_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(plantedVariable) != "" {
		slow := gpu.NewBackend(withoutMatrices{emulator.New(emulator.Matrix8x8x8())}, gpu.Options{CacheDir: "off"})
		if err := errors.Join(driver.Register("bare", tensortest.BareBackend{HostFallback: true}), driver.Register("slow", slow)); err != nil {
			panic(err)
		}
	}
	qualification.Main(suites)
	os.Exit(m.Run())
}

func readReceipt(t *testing.T, path string) *receipt.Receipt {
	t.Helper()
	r, err := receipt.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAUsersFileGovernsTheRunAndIsInTheCommandThatRerunsIt(t *testing.T) {
	folder := t.TempDir()
	file, out := filepath.Join(folder, "my floors.toml"), filepath.Join(folder, "r.json")
	text := "version = 1\nname = 'floors'\nsuite = 'roofline'\ncases = ['launch']\n[[floor]]\ncase = 'launch'\nrate = 1e30\nunit = 'launches/s'\n"
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	status, stdout, stderr := ingot(t, "qualify", "--device", "cpu", "--workload", file, "--label", "lab", "--out", out)
	if status != 1 || !strings.Contains(stdout, "below the floor of 1e+30") || !strings.Contains(stdout, "--workload "+qualification.Quote(file)) {
		t.Errorf("status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
	r := readReceipt(t, out)
	if w := r.Workloads[0]; r.Label != "lab" || !w.Isolated || len(w.Results) != 1 || w.Results[0].Cause != receipt.Slow || strings.Contains(w.Results[0].Rerun, folder) {
		t.Errorf("got %+v", r)
	}
}

func TestTheHelpNamesEveryWorkload(t *testing.T) {
	for _, w := range workloads.All() {
		if !strings.Contains(qualifyCommand().Long, w.Name) {
			t.Errorf("it leaves out %s", w.Name)
		}
	}
}

func TestQualifyPrintsATableAndWritesAReceipt(t *testing.T) {
	out := filepath.Join(t.TempDir(), "receipt.json")
	status, stdout, stderr := ingot(t, "qualify", "--device", "cpu", "--match", "Softmax/f16", "--out", out)
	if status != 0 || !strings.HasPrefix(stdout, "DEVICE") || !strings.Contains(stdout, "unbound") || !strings.Contains(stderr, "cpu: operations:") {
		t.Fatalf("status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
	if r := readReceipt(t, out); r.Status != receipt.Pass || r.Filter != "Softmax/f16" || len(r.Workloads) != 1 || r.Workloads[0].Results[0].Rel == 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAPartialRunLeavesTheWholeReceiptAlone(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "folder")
	if status, _, stderr := ingot(t, "qualify", "--device", "cpu", "--match", "views", "--receipts", folder); status != 0 {
		t.Fatalf("status %d: %s", status, stderr)
	}
	if names, _ := filepath.Glob(filepath.Join(folder, "*")); !slices.Equal(names, []string{filepath.Join(folder, "cpu-partial.json")}) {
		t.Errorf("wrote %q", names)
	}
}

func TestQualifyRefusesWrongCallsBeforeAnyWork(t *testing.T) {
	folder, impostor := t.TempDir(), filepath.Join(t.TempDir(), "w.toml")
	if err := os.WriteFile(impostor, []byte("version = 1\nname = 'operations'\ncases = ['Add/f32']"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags  []string
		status int
		want   string
	}{
		{[]string{"--workload", "speed"}, 2, "contract, operations, transfers"},
		{[]string{"--workload", impostor}, 2, "takes the name of a built-in"},
		{[]string{"--match", "Frobnicate"}, 2, "no case is selected"},
		{[]string{"--match", "["}, 2, "syntax error"},
		{[]string{"--workload", "decode", "--match", "Add"}, 2, "no case is selected"},
		{[]string{"--device", "gpu"}, 2, "not a device"},
		{[]string{"--out", folder}, 2, "--receipts"},
		{[]string{"--out", filepath.Join(folder, "absent", "r.json")}, 2, "no folder"},
		{[]string{"--receipts", filepath.Join(impostor, "folder")}, 2, "--receipts"},
		{[]string{"--profile"}, 2, "--device"},
		{[]string{"--device", "metal:99", "--out", filepath.Join(folder, "r.json")}, 1, "metal:99"},
	} {
		status, stdout, stderr := ingot(t, append([]string{"qualify"}, c.flags...)...)
		if status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q; want %d and %q", c.flags, status, stdout, stderr, c.status, c.want)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

// inChild reports whether the test has a process of its own, and otherwise runs it
// in one. A registration is for good, and the other tests list the devices.
func inChild(t *testing.T) bool {
	if os.Getenv(plantedVariable) != "" {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), plantedVariable+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func TestAFailedDeviceExitsWithOneAndSaysHowToRerun(t *testing.T) {
	if !inChild(t) {
		return
	}
	const name = "views/matmul-reads-strides"
	out := filepath.Join(t.TempDir(), "r.json")
	status, stdout, stderr := ingot(t, "qualify", "--match", name, "--out", out)
	rerun := "ingot qualify --device bare:1 --workload contract --match " + qualification.Quote(name)
	if status != 1 || !strings.Contains(stdout, "2 host fallbacks") || !strings.Contains(stdout, rerun) || !strings.Contains(stderr, "bare:0 did not qualify") {
		t.Errorf("status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
	cpu, bare := readReceipt(t, out), readReceipt(t, strings.TrimSuffix(out, ".json")+"-bare-1.json")
	if cpu.Status != receipt.Pass || bare.Status != receipt.Fail || bare.Device.Kind != driver.Emulated {
		t.Errorf("the CPU's receipt says %s, and that of the %s device %s", cpu.Status, bare.Device.Kind, bare.Status)
	}
}

// withoutMatrices is a driver whose compiler refuses the matrix unit that its devices declare.
type withoutMatrices struct{ hal.Driver }

func (d withoutMatrices) Open(index int) (hal.Device, error) {
	opened, err := d.Driver.Open(index)
	return matrixRefuser{opened}, err
}

type matrixRefuser struct{ hal.Device }

func (d matrixRefuser) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	if !source.IR.Matrix.IsZero() {
		return nil, nil, errors.New("unknown instruction")
	}
	return d.Device.Build(source, cached)
}

func TestAFastPathThatFailsItsCheckIsNamedThoughTheDeviceQualifies(t *testing.T) {
	if !inChild(t) {
		return
	}
	status, stdout, stderr := ingot(t, "qualify", "--device", "slow:0", "--match", "Matmul/f32")
	if status != 0 || !strings.Contains(stdout, "refused the matrix path gemm_matrix") || !strings.Contains(stdout, "unknown instruction") {
		t.Errorf("status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
}
