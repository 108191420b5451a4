//go:build unix

package safetensors_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/safetensors"
)

func TestASaveToAFullDiskKeepsTheOldFile(t *testing.T) {
	testenv.OnSmallDisk(t, func() {
		old := named{"w": vector(1.0)}
		path := onDisk(t, encode(old))
		// The first overflows only as the last of it is flushed.
		for _, size := range []int{testenv.Room - 100, 4 * testenv.Room} {
			if err := safetensors.Save(path, named{"a": vector(make([]uint8, size)...), "b": vector[uint8](1, 2)}, nil); !errors.Is(err, syscall.EFBIG) || strings.Contains(err.Error(), ".tmp") {
				t.Errorf("%d bytes: error = %v", size, err)
			}
			if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 {
				t.Errorf("the folder holds %v", entries)
			}
			wantTensors(t, must(safetensors.Open(path)), old)
		}
	})
}

func TestADeviceIsNotTakenForATruncatedFile(t *testing.T) {
	if _, err := safetensors.Open(os.DevNull); err == nil || !strings.Contains(err.Error(), "a pipe or a device") {
		t.Errorf("error = %v", err)
	}
}
