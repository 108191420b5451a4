package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

func TestGoldenCasesEndWithTheirCountsAndAllMustPass(t *testing.T) {
	folder := t.TempDir()
	for _, wrong := range []string{folder, filepath.Join(folder, "absent"), ""} {
		if status, stdout, stderr := ingot(t, "qualify", "--cases", wrong); status != 2 || stdout != "" || !strings.Contains(stderr, "--cases") {
			t.Errorf("%q: status %d, stdout %q, stderr %q", wrong, status, stdout, stderr)
		}
	}
	x, err := tensor.FromSlice([]float32{1, 2}, 2)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Release()
	for _, c := range []struct {
		op, last string
		status   int
	}{
		{"Abs", "1 passed, 0 failed, 0 unsupported", 0},
		{"Det", "1 passed, 0 failed, 1 unsupported", 1},
		{"Neg", "1 passed, 1 failed, 1 unsupported", 1},
	} {
		metadata := map[string]string{"op": c.op, "opset": "13", "attrs": "{}", "rtol": "0", "atol": "0"}
		if err := safetensors.Save(filepath.Join(folder, c.op+".safetensors"), map[string]*tensor.Tensor{"in0": x, "out0": x}, metadata); err != nil {
			t.Fatal(err)
		}
		status, stdout, stderr := ingot(t, "qualify", "--device", "cpu", "--cases", folder)
		rerun := "--cases " + qualification.Quote(folder) + " --match " + qualification.Quote(c.op)
		if status != c.status || !strings.HasSuffix(stdout, "\n"+c.last+"\n") || strings.Contains(stdout, rerun) != (status != 0) {
			t.Errorf("with %s: status %d, stdout %q, stderr %q", c.op, status, stdout, stderr)
		}
	}
}
