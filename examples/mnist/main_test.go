package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
)

// write saves 8×8 images of noise, in which the row of the label is bright.
func write(t *testing.T, folder, set string, n byte) {
	r := rand.New(rand.NewPCG(uint64(n), 0))
	images, labels := []byte{0, 0, 8, 3, 0, 0, 0, n, 0, 0, 0, 8, 0, 0, 0, 8}, []byte{0, 0, 8, 1, 0, 0, 0, n}
	for range n {
		label := r.IntN(8)
		for i := range 64 {
			if images = append(images, byte(r.IntN(50))); i/8 == label {
				images[len(images)-1] += 200
			}
		}
		labels = append(labels, byte(label))
	}
	for name, content := range map[string][]byte{"-images-idx3-ubyte": images, "-labels.idx1-ubyte": labels} {
		if err := os.WriteFile(filepath.Join(folder, set+name), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func (o settings) output(t *testing.T) (string, error) {
	var printed strings.Builder
	err := ops.Run(t.Context(), func(s *ops.Scope) error { return o.run(s, &printed) })
	return printed.String(), err
}

func TestItLearnsAndThenResumesFromItsCheckpoint(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "train", 160)
	write(t, folder, "t10k", 40)
	o := settings{data: folder, checkpoint: filepath.Join(folder, "run.safetensors"), epochs: 3, batch: 16, rate: 3e-3}
	for _, want := range []string{"test accuracy 1.0000\n", "resuming after epoch 3\ntest accuracy 1.0000\n"} {
		if got, err := o.output(t); got != want {
			t.Errorf("printed %q with the error %v, want %q", got, err, want)
		}
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "train", 1)
	if _, err := (settings{data: folder, epochs: 1, batch: 1}).output(t); err == nil || !strings.Contains(err.Error(), "has no t10k-images-idx3-ubyte") {
		t.Errorf("got %v", err)
	}
}

func TestTestImagesOfAnotherSizeAreRefusedBeforeTraining(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "train", 1)
	write(t, folder, "t10k", 1)
	if err := os.WriteFile(filepath.Join(folder, "t10k-images-idx3-ubyte"), []byte{0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 7}, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := (settings{data: folder, epochs: 1, batch: 1}).output(t); err == nil || !strings.Contains(err.Error(), "[8 8] and the test images [1 1]") {
		t.Errorf("got %v", err)
	}
}
