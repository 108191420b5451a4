package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/npy"
	"github.com/ingot/ingot/tensor/safetensors"
)

// besideAModel goes to a folder with m.onnx, which is y = relu(x·[[1 2] [3 4]]), and files of inputs.
func besideAModel(t *testing.T) {
	model, err := os.ReadFile("../../onnx/testdata/linear.onnx")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	err = ops.Run(t.Context(), func(s *ops.Scope) error {
		x := s.Own(tensor.FromSlice([]float32{1, 1}, 1, 2))
		s.Check(npy.Save("a.npy", x))
		s.Check(npy.Save("f64.npy", s.Cast(x, tensor.F64)))
		s.Check(npy.Save("flat.npy", s.View(x, 2)))
		s.Check(safetensors.Save("in.safetensors", tensors{"x": x}, map[string]string{"note": "a\x1b[0m"}))
		s.Check(safetensors.Save("wrong.safetensors", tensors{"x": x, "output.y": x}, nil))
		s.Check(os.WriteFile("cut.onnx", model[:len(model)/2], 0o666))
		s.Check(os.WriteFile("odd.onnx", []byte(strings.Replace(string(model), "Relu", "Rulu", 1)), 0o666))
		s.Check(os.WriteFile("empty", append([]byte("GGUF\x03"), make([]byte, 27)...), 0o666))
		return os.WriteFile("m.onnx", model, 0o666)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRunWritesItsOutputsInEitherFormat(t *testing.T) {
	besideAModel(t)
	for _, input := range []string{"a.npy", "x=a.npy", "in.safetensors"} {
		folder := t.TempDir()
		all, one := filepath.Join(folder, "out.safetensors"), filepath.Join(folder, "out.npy")
		if status, stdout, stderr := ingot(t, "run", "m.onnx", "--input", input, "--output", all, "--output", "y="+one, "--strict"); status != 0 || stdout != "" {
			t.Fatalf("status %d, stdout %q, stderr %q", status, stdout, stderr)
		}
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			file, err := safetensors.Open(all)
			s.Check(err)
			defer file.Close()
			for _, y := range []*tensor.Tensor{s.Own(file.Load("y")), s.Own(npy.Load(one))} {
				if got, _ := tensor.ToSlice[float32](y); fmt.Sprint(y.Shape(), got) != "[1 2] [4 6]" {
					t.Errorf("from %s: %v", input, y)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestTheCommandsForONNXFilesSayWhatTheyFind(t *testing.T) {
	besideAModel(t)
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"run m.onnx --input a.npy", 0, "y: "},
		{"run m.onnx --input a.npy --profile", 0, "Matmul"},
		{"run m.onnx", 1, `the input "x" is missing`},
		{"run m.onnx --input z=a.npy", 1, `no input named "z"`},
		{"run m.onnx --input f64.npy", 1, `"x" is f64`},
		{"run m.onnx --input flat.npy", 1, `"x" is [2]`},
		{"run cut.onnx --input a.npy", 1, "truncated"},
		{"run odd.onnx --input a.npy", 1, `node "y" (Rulu, opset 17)`},
		{"run m.onnx --input a.npy --input in.safetensors", 2, "given twice"},
		{"run m.onnx --input a.npy --output a.npy", 2, "a file of its own"},
		{"run m.onnx --input a.npy --output m.onnx", 2, ".safetensors or .npy"},
		{"run m.onnx --input a.npy --output z=b.npy", 2, `no output named "z"`},
		{"run m.onnx --input a.npy --output absent/b.npy", 2, "folder"},
		{"run", 2, "1 arg"},

		{"inspect m.onnx", 0, "x  f32  [batch 2]"},
		{"inspect odd.onnx", 0, "unsupported nodes\n  node \"y\" (Rulu, opset 17)"},
		{"inspect in.safetensors", 0, `note  a\x1b[0m`},
		{"inspect empty", 0, "GGUF, 0 parameters"},
		{"inspect cut.onnx", 1, "truncated"},
		{"inspect .", 1, "is a folder"},

		{"qualify --device cpu --model m.onnx --out r.json", 0, "pass"},
		{"qualify --device cpu --model m.onnx --input wrong.safetensors", 1, "differs from the saved one"},
		{"qualify --device cpu --model odd.onnx", 1, "Rulu"},
		{"qualify --input in.safetensors", 2, "--model"},
	} {
		if status, stdout, stderr := ingot(t, strings.Fields(c.line)...); status != c.status || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: status %d, stdout %q, stderr %q; want %d and %q", c.line, status, stdout, stderr, c.status, c.want)
		}
	}
	var found inspection
	_, stdout, _ := ingot(t, "inspect", "--json", "m.onnx")
	if err := json.Unmarshal([]byte(stdout), &found); err != nil || found.Parameters != 4 || found.Bytes != 16 || found.Operators["Relu"] != 1 || found.Opsets["ai.onnx"] != 17 {
		t.Errorf("got %s and %v", stdout, err)
	}
}
