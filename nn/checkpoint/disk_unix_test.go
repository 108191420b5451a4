//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/nn"
	"github.com/ingot/ingot/nn/internal/nntest"
	"github.com/ingot/ingot/ops"
)

func TestARunResumesFromItsLastCheckpointAfterTheDiskFills(t *testing.T) {
	testenv.OnSmallDisk(t, func() {
		nntest.Run(t, func(s *ops.Scope) {
			path, step := filepath.Join(t.TempDir(), "run"), 1
			Save(s, path, Parts{"step": &step})
			step = 2
			err := ops.Run(t.Context(), func(s *ops.Scope) error {
				Save(s, path, Parts{"step": &step, "model": nn.NewEmbedding(s, ops.NewGenerator(1), testenv.Room, 1)})
				return nil
			})
			Load(s, path, Parts{"step": &step})
			if entries, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, syscall.EFBIG) || step != 1 || len(entries) != 1 {
				t.Errorf("saving gave %v; the step is then %d, and the folder holds %v", err, step, entries)
			}
		})
	})
}
