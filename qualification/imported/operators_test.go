package imported_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// refused has, by the start of their names, the tests of what is not implemented, and the error for each.
var refused = map[string]string{
	"training_dropout":       "training_mode is true",
	"training_dropout_zero_": "",
}

func TestONNXsOwnNodeTestsPassAsModels(t *testing.T) {
	root := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), testenv.Python(t), "-P", "testdata/operators.py", root).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	folders, err := os.ReadDir(root)
	if len(folders) < 200 {
		t.Fatalf("there are %d tests, and the error %v", len(folders), err)
	}
	t.Run("every operator has one, or else golden cases", func(t *testing.T) {
		golden, tested := testenv.Data(t, "onnx-node"), map[string]bool{}
		for _, folder := range folders {
			info, err := onnx.Inspect(filepath.Join(root, folder.Name(), "model.onnx"))
			if err != nil {
				t.Fatal(err)
			}
			for _, n := range info.Nodes {
				tested[n.Op] = true
			}
		}
		for _, op := range onnx.Operators() {
			if cases, _ := os.ReadDir(filepath.Join(golden, op)); !tested[op] && len(cases) == 0 {
				t.Errorf("%s has none", op)
			}
		}
	})
	onEachDevice(t, func(t *testing.T, device tensor.Device) {
		for _, folder := range folders {
			longest, want := "", ""
			for start, text := range refused {
				if strings.HasPrefix(folder.Name(), start) && len(start) > len(longest) {
					longest, want = start, text
				}
			}
			files := []string{"fixed.onnx", "model.onnx"}
			if device != tensor.CPU { // Other forms of the same kernels would only cost time.
				if files = files[:1]; strings.Contains(folder.Name(), "expanded") || strings.HasPrefix(folder.Name(), "layer_norm") {
					continue
				}
			}
			for _, file := range files {
				err := ops.Run(t.Context(), func(s *ops.Scope) error { return tryNode(s, device, filepath.Join(root, folder.Name(), file)) })
				if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
					t.Errorf("%s/%s: got %v, want the error %q", folder.Name(), file, err, want)
				}
			}
		}
	})
}

func tryNode(s *ops.Scope, device tensor.Device, path string) error {
	m, err := onnx.Load(s.Exec().Context, path, onnx.Options{Device: device})
	s.Check(err)
	defer m.Release()
	file, err := safetensors.Open(filepath.Join(filepath.Dir(path), "case.safetensors"))
	s.Check(err)
	defer file.Close()
	inputs := map[string]*tensor.Tensor{}
	for _, p := range m.Info().Inputs {
		inputs[p.Name] = s.Own(file.Load(p.Name))
	}
	for name, got := range m.Run(s, inputs) {
		// ONNX's own tolerance, but that sums of F32 near zero may be off by a rounding of their terms.
		s.Check(tensortest.AllClose(got, s.Own(file.Load("output."+name)), tensortest.Tolerance{Abs: 1e-6, Rel: 1e-3, EqualNaN: true}))
	}
	return nil
}
