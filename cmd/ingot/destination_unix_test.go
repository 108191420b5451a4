//go:build unix

package main

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/npy"
)

// contents returns the files in the current folder.
func contents(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name()) // A folder has none.
		files[entry.Name()] = string(content)
	}
	return files
}

// apart is a model whose output is the two F32s in w.npy.
const apart = "\x3a\x23" + "\x2a\x1c\x08\x02\x10\x01\x42\x01y\x70\x01\x6a\x11\x0a\x08location\x12\x05w.npy" + "\x62\x03\x0a\x01y" + "\x42\x02\x10\x11"

func TestNoFlagWritesOverAFileThatTheCommandReads(t *testing.T) {
	besideAModel(t)
	write := func(name, content string) error { return os.WriteFile(name, []byte(content), 0o666) }
	err := errors.Join(
		write("apart.onnx", apart), write("w.npy", "\x00\x00\x80\x3f\x00\x00\x80\x3f"), write("index.json", `{"weight_map":{"x":"in.safetensors"}}`),
		write("mine.toml", "version = 1\nname = 'mine'\nsuite = 'soak'"), os.Symlink(".", "here"), os.Link("m.onnx", "twin.npy"))
	if err != nil {
		t.Fatal(err)
	}
	before := contents(t)
	for _, line := range []string{
		"run m.onnx --input a.npy --output twin.npy",
		"run m.onnx --input a.npy --output here/a.npy",
		"run m.onnx --input index.json --output in.safetensors",
		"run apart.onnx --output w.npy",
		"run m.onnx --input a.npy --trace m.onnx",
		"run m.onnx --input a.npy --pprof a.npy",
		"run m.onnx --input a.npy --output new.npy --trace here/new.npy",
		"qualify --device cpu --model m.onnx --out ./m.onnx",
		"qualify --device cpu --model m.onnx --input in.safetensors --out here/in.safetensors",
		"qualify --device cpu --model m.onnx --input index.json --out in.safetensors",
		"qualify --device cpu --model apart.onnx --out w.npy",
		"qualify --device cpu --model m.onnx --trace m.onnx",
		"qualify --device cpu --model m.onnx --trace new.json --out new.json",
		"qualify --device cpu --workload mine.toml --out mine.toml",
		"qualify --device cpu --cases . --out in.safetensors",
	} {
		if status, _, stderr := ingot(t, strings.Fields(line)...); status != 2 || !strings.Contains(stderr, "a file of its own") || !maps.Equal(contents(t), before) {
			t.Fatalf("%s: status %d, stderr %q", line, status, stderr)
		}
	}
}

func TestRunOnAFullDiskKeepsTheOldOutput(t *testing.T) {
	besideAModel(t)
	x, err := tensor.Zeros(tensor.CPU, tensor.F32, testenv.Room, 2)
	defer x.Release()
	if err := errors.Join(err, npy.Save("x.npy", x)); err != nil {
		t.Fatal(err)
	}
	before := contents(t)
	testenv.OnSmallDisk(t, func() {
		for _, output := range []string{"a.npy", "in.safetensors", "new.npy"} {
			if status, _, stderr := ingot(t, "run", "m.onnx", "--input", "x.npy", "--output", output); status != 1 || !strings.Contains(stderr, "too large") || !maps.Equal(contents(t), before) {
				t.Errorf("%s: status %d, stderr %q", output, status, stderr)
			}
		}
	})
}

func TestRunReadsThroughALinkedReadOnlyFolderWithAnyName(t *testing.T) {
	besideAModel(t)
	_, want, _ := ingot(t, "run", "m.onnx", "--input", "a.npy")
	here, err := os.Getwd()
	link, before := t.TempDir()+"/mes modèles=é/", contents(t)
	if err := errors.Join(err, os.Symlink(here, strings.TrimSuffix(link, "/")), os.Chmod(here, 0o555)); err != nil {
		t.Fatal(err)
	}
	defer os.Chmod(here, 0o755)
	for _, input := range []string{link + "a.npy", "x=" + link + "a.npy", link + "in.safetensors"} {
		if status, got, stderr := ingot(t, "run", link+"m.onnx", "--input", input); status != 0 || got != want || !maps.Equal(contents(t), before) {
			t.Errorf("%s: status %d, stdout %q, stderr %q; want %q", input, status, got, stderr, want)
		}
	}
}
