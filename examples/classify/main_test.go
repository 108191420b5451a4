package main

import (
	"fmt"
	"go/build"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/onnx"
)

// reference exports the model, and prints what timm makes of an image by its own means.
const reference = `
import runpy, sys, PIL.Image, timm.data
names = runpy.run_path("export.py")
network = names["network"]
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
chance, best = network(prepare(PIL.Image.open(sys.argv[2]).convert("RGB"))[None])[0].softmax(0).max(0)
print(f"{100 * chance:.1f}%  {names['ImageNetInfo']().index_to_description(int(best))}")`

func TestItGivesAPhotographTheLabelThatPyTorchDoes(t *testing.T) {
	testenv.Models(t)
	if testing.Short() {
		return // It starts no goroutine, and exporting takes a while.
	}
	path, photo := filepath.Join(t.TempDir(), "m.onnx"), filepath.Join(build.Default.GOROOT, "src/image/testdata/video-001.jpeg")
	var stderr, printed strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Python(t), "-c", reference, path, photo)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	model, err := onnx.Load(t.Context(), path, onnx.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer model.Release()
	if err := classify(t.Context(), model, photo, &printed); err != nil {
		t.Fatal(err)
	}
	parse := func(line string) (chance float64, label string) {
		number, label, _ := strings.Cut(strings.TrimSpace(line), "%")
		fmt.Sscan(number, &chance)
		return chance, label
	}
	got, gotLabel := parse(strings.Split(printed.String(), "\n")[1])
	want, wantLabel := parse(string(output))
	// Go's decoder and libjpeg spread the colours differently, which moves the chances a little.
	if t.Logf("printed\n%sand PyTorch %s", &printed, output); gotLabel != wantLabel || math.Abs(got-want) > want/4 {
		t.Fail()
	}
	if err := classify(t.Context(), model, "main.go", &printed); err == nil || !strings.Contains(err.Error(), "JPEG") {
		t.Errorf("a file that is no image gave %v", err)
	}
}
