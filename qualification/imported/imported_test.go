package imported_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/exported"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/imported"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// onEachDevice runs f on the CPU and, where it is linked, on Vulkan.
func onEachDevice(t *testing.T, f func(*testing.T, tensor.Device)) {
	t.Run("cpu", func(t *testing.T) { f(t, tensor.CPU) })
	for _, target := range testdevice.All() {
		if target.Name == "vulkan" && !testing.Short() {
			t.Run(target.Name, func(t *testing.T) { f(t, target.Open(t)) })
		}
	}
}

// An export is a model of package exported, and how many launches of some kinds its plan must have.
type export struct {
	name     string
	full     bool // It takes too long for every run.
	copies   bool // It needs layout copies.
	launches map[string]int
}

var (
	resnet = map[string]int{"Conv": 20, "Map": 16}
	vit    = map[string]int{"Attention": 12, "LayerNorm": 25, "Matmul": 73, "Softmax": 0}

	exports = []export{
		{name: "unet.script13", launches: map[string]int{"Conv": 16}},
		{name: "unet.dynamo", launches: map[string]int{"Conv": 16}},
		{name: "lstm.script"},
		{name: "lstm.dynamo"},
		{name: "resnet18.script", launches: resnet},
		{name: "minilm", launches: map[string]int{"Attention": 6, "LayerNorm": 13, "Matmul": 36, "Reduce": 0, "Softmax": 0}},
		{name: "resnet18.dynamo", full: true, launches: resnet},
		{name: "vit.script", full: true, launches: vit},
		{name: "vit.dynamo", full: true, launches: vit},
		{name: "convnext.script13", full: true},
		{name: "mobilenet.script", full: true},
		{name: "swin.script", full: true, copies: true, launches: map[string]int{"Attention": 2}}, // A shifted window reshapes its scores.
		{name: "gpt2.dynamo", full: true, launches: map[string]int{"Attention": 2}},
		{name: "llama.dynamo", full: true, copies: true, launches: map[string]int{"Attention": 2, "LayerNorm": 5}},
		{name: "t5.script", full: true, launches: map[string]int{"Attention": 2, "LayerNorm": 5}},
	}
)

func TestExportedModelsAgreeWithONNXRuntime(t *testing.T) {
	testenv.Models(t)
	chosen := slices.DeleteFunc(slices.Clone(exports), func(e export) bool { return e.full && !testenv.Full() })
	if testing.Short() {
		chosen = chosen[:4]
	}
	var names []string
	for _, e := range chosen {
		names = append(names, e.name)
	}
	root, err := exported.Make(t.Context(), testenv.Python(t), names...)
	if err != nil {
		t.Fatal(err)
	}
	onEachDevice(t, func(t *testing.T, device tensor.Device) {
		for _, e := range chosen {
			t.Run(e.name, func(t *testing.T) { e.try(t, device, filepath.Join(root, e.name)) })
		}
	})
}

func (e export) try(t *testing.T, device tensor.Device, folder string) {
	m, err := onnx.Load(t.Context(), filepath.Join(folder, "model.onnx"), onnx.Options{Device: device})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Release()
	sizes := []string{"1", "0"}
	if device != tensor.CPU && !testenv.Full() && (e.name == "minilm" || strings.HasPrefix(e.name, "resnet")) {
		sizes = sizes[:1] // The smaller.
	}
	for _, size := range sizes {
		var counters profile.Counters
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			file, err := safetensors.Open(filepath.Join(folder, size+".safetensors"))
			s.Check(err)
			defer file.Close()
			inputs := map[string]*tensor.Tensor{}
			for _, p := range m.Info().Inputs {
				inputs[p.Name] = s.Own(file.Load(p.Name))
			}
			for name, got := range m.Run(s, inputs) {
				difference, err := tensortest.Compare(got, s.Own(file.Load("output."+name)), tensortest.Tolerance{Abs: 1e-3})
				if s.Check(err); difference.Wrong > 0 {
					return difference
				}
				t.Logf("%s %v is off by at most %.2g", name, got.Shape(), difference.MaxAbs)
			}
			return nil
		}, ops.Count(&counters))
		if err != nil || counters.Read().HostFallbacks > 0 || counters.Read().ContiguousCopies > 0 && !e.copies {
			t.Errorf("size %s: %d fallbacks, %d layout copies, error %v", size, counters.Read().HostFallbacks, counters.Read().ContiguousCopies, err)
		}
	}
	if len(m.Plans()) != len(sizes) {
		t.Fatalf("there are %d skeletons for %d sizes", len(m.Plans()), len(sizes))
	}
	got := map[string]int{}
	for _, step := range m.Plans()[0].Steps {
		got[step.Kind]++
	}
	for kind, want := range e.launches {
		if got[kind] != want && (device == tensor.CPU || kind != "LayerNorm") { // A GPU may make a norm part of a product.
			t.Errorf("it launches %v, want %d of %s", got, want, kind)
		}
	}
}

func TestTheFirstNodeToDivergeIsNamedAndTheReceiptHasTheModelsDigest(t *testing.T) {
	const path = "../../onnx/testdata/linear.onnx"
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	device := testdevice.Emulated("subgroup32", emulator.Subgroup32()).Open(t)
	for _, fault := range []float64{0, 100} {
		product := func(s *ops.Scope, _ onnx.Node, in ...*tensor.Tensor) []*tensor.Tensor {
			y := s.Matmul(in[0], in[1])
			if y.Device() != tensor.CPU {
				y = s.AddScalar(y, fault)
			}
			return []*tensor.Tensor{y}
		}
		w, err := imported.Workload(t.Context(), imported.Subject{Model: path, Operators: map[string]onnx.Operator{"MatMul": product}})
		if err != nil {
			t.Fatal(err)
		}
		r, err := qualification.Run(t.Context(), device, []qualification.Workload{w}, qualification.Options{InProcess: true})
		if err != nil {
			t.Fatal(err)
		}
		result := r.Workloads[0].Results[0]
		if named := strings.Contains(result.Reason, `first to diverge is node "p" (MatMul, opset 17)`); named != (fault != 0) || named == (r.Status == receipt.Pass) {
			t.Errorf("with a fault of %v: %+v", fault, result)
		}
		if got, want := fmt.Sprint(r.Workloads[0].Rules.Parameters["sha256"]), fmt.Sprintf("map[linear.onnx:%x]", sha256.Sum256(file)); got != want {
			t.Errorf("the receipt has %s, want %s", got, want)
		}
	}
}

func TestAnOutputThatIsAllNaNOnBothSidesFails(t *testing.T) {
	nan := float32(math.NaN())
	for want, x := range map[string][]float32{`"y" is all NaN`: {nan, 1, 1, nan}, "": {nan, 1, 1, 1}} {
		path := filepath.Join(t.TempDir(), "in.safetensors")
		err := ops.Run(t.Context(), func(s *ops.Scope) error {
			return safetensors.Save(path, map[string]*tensor.Tensor{"x": s.Own(tensor.FromSlice(x, 2, 2))}, nil)
		})
		w, unloaded := imported.Workload(t.Context(), imported.Subject{Model: "../../onnx/testdata/linear.onnx", Inputs: []string{path}})
		if err != nil || unloaded != nil {
			t.Fatal(err, unloaded)
		}
		r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, qualification.Options{InProcess: true})
		if err != nil || (r.Status == receipt.Pass) != (want == "") || !strings.Contains(r.Workloads[0].Results[0].Reason, want) {
			t.Errorf("%v: got %+v and %v, want %q", x, r, err, want)
		}
	}
}

func TestAModelThatChangesDuringTheRunFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	file, err := os.ReadFile("../../onnx/testdata/linear.onnx")
	if err != nil || os.WriteFile(path, file, 0o666) != nil {
		t.Fatal("the model cannot be copied: ", err)
	}
	w, err := imported.Workload(t.Context(), imported.Subject{Model: path})
	if err != nil || os.WriteFile(path, append(file, "\x12\x01x"...), 0o666) != nil { // It names a producer.
		t.Fatal("the model cannot be loaded and changed: ", err)
	}
	r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, qualification.Options{InProcess: true})
	if err != nil || !strings.Contains(r.Workloads[0].Results[0].Reason, "m.onnx changed") {
		t.Errorf("got %+v and %v", r, err)
	}
}
