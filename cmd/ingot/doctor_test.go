package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// With this variable set, the backend "dying" prints what should stay private, and dies.
const dyingVariable = "INGOT_TEST_DYING"

type dyingBackend struct{ tensortest.BareBackend }

func (dyingBackend) Devices() ([]driver.Info, error) {
	if os.Getenv(dyingVariable) == "" {
		return nil, nil
	}
	host, _ := os.Hostname()
	home, _ := os.UserHomeDir()
	fmt.Printf("last words on %s in %s with %s\n", host, filepath.Join(home, "lib", "driver.so"), os.Getenv("HF_TOKEN"))
	panic("planted")
}

func init() {
	if err := driver.Register("dying", dyingBackend{}); err != nil {
		panic(err)
	}
}

func TestEachCommandSurvivesADriverThatCrashes(t *testing.T) {
	t.Setenv(dyingVariable, "1")
	t.Setenv("INGOT_DISABLE", "vulkan,cuda,rocm,metal")
	t.Setenv("HF_TOKEN", "hf_made_up")
	folder := t.TempDir()
	t.Setenv("HOME", folder)
	path := filepath.Join(folder, "out.json")

	status, stdout, stderr := ingot(t, "devices", "--json")
	if status != 0 || !json.Valid([]byte(stdout)) || !strings.Contains(stdout, `"device":"cpu"`) || !strings.Contains(stderr, "dying: loading the driver: the process crashed") {
		t.Errorf("devices: status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
	for device, want := range map[string]int{"auto": 0, "": 1} { // Only auto may pass a driver over.
		status, _, stderr = ingot(t, "qualify", "--device", device, "--workload", "contract", "--match", "views/*", "--out", path)
		if status != want || !strings.Contains(stderr, "the process crashed") {
			t.Fatalf("--device %q: status %d, stderr %q", device, status, stderr)
		}
		if r := readReceipt(t, path); r.Device.ID != "cpu" || r.Switches["INGOT_DISABLE"] != "cuda,metal,rocm,vulkan" {
			t.Errorf("the receipt has %s and the switches %v", r.Device.ID, r.Switches)
		}
	}

	t.Setenv("INGOT_CUDA_NVRTC", filepath.Join(folder, "libnvrtc.so"))
	if status, stdout, stderr = ingot(t, "doctor", "--out", path); status != 0 || !strings.Contains(stdout, "chosen") {
		t.Fatalf("doctor: status %d, stdout %q, stderr %q", status, stdout, stderr)
	}
	text, _ := os.ReadFile(path)
	var d selection.Diagnosis
	if err := json.Unmarshal(text, &d); err != nil || d.Version != 1 || d.Build.Executable == "" || !d.Selection.Isolated || d.Selection.Candidates[0].Memory == 0 {
		t.Errorf("%v in\n%s", err, text)
	}
	for _, want := range []string{"last words on <host> in …/driver.so with <secret>", "panic: planted", `"INGOT_CUDA_NVRTC": "…/libnvrtc.so"`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("there is no %q in\n%s", want, text)
		}
	}
	if status, _, stderr = ingot(t, "doctor", "--out", folder); status != 1 || !strings.Contains(stderr, "--out") {
		t.Errorf("doctor into a folder: status %d, stderr %q", status, stderr)
	}
}

func TestAMisspeltSwitchIsAWrongCall(t *testing.T) {
	t.Setenv("INGOT_MASK", "subgroup")
	if status, _, stderr := ingot(t, "devices"); status != 2 || !strings.Contains(stderr, `INGOT_MASK has the unknown name "subgroup"; choose among subgroups,`) {
		t.Errorf("status %d, stderr %q", status, stderr)
	}
}
