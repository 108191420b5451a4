//go:build unix

package gpu_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/gpu"
)

// childCache tells a child process the cache's folder.
const childCache = "INGOT_TEST_CHILD_CACHE"

// inChildren runs t again in n processes at once, with dir as their cache.
func inChildren(t *testing.T, n int, dir string) {
	var children errgroup.Group
	for range n {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childCache+"="+dir)
		children.Go(func() error {
			if output, err := child.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
				return fmt.Errorf("a child ended with %v:\n%s", err, output)
			}
			return nil
		})
	}
	if err := children.Wait(); err != nil {
		t.Fatal(err)
	}
}

// large makes files that take several writes, and whose contents tell its identity.
func large(identity int) *compiler {
	return &compiler{identity: fmt.Sprint(identity), binary: strings.Repeat(fmt.Sprintf("%8d", identity), 8<<10)}
}

func TestProcessesMayFillOneCacheAtOnce(t *testing.T) {
	const kernels = 24
	if dir := os.Getenv(childCache); dir != "" {
		var log strings.Builder
		logger := slog.New(slog.NewTextHandler(&log, nil))
		for i := range kernels {
			large(i).builds(t, gpu.Options{CacheDir: dir, Logger: logger})
			// Here each removes files that the others may be about to read.
			large(i%4).builds(t, gpu.Options{CacheDir: filepath.Join(dir, "small"), CacheBytes: 150 << 10, Logger: logger})
		}
		if log.Len() > 0 {
			t.Errorf("the log reads %q", &log)
		}
		return
	}
	dir := t.TempDir()
	inChildren(t, 3, dir)
	if files := cachedFiles(dir); len(files) != kernels {
		t.Errorf("%d kernels left %v", kernels, files)
	}
	for i := range kernels {
		if large(i).builds(t, gpu.Options{CacheDir: dir}) != 0 {
			t.Errorf("kernel %d was built again", i)
		}
	}
}

func TestAFullDiskUnderTheCacheCostsOnlyTime(t *testing.T) {
	testenv.OnSmallDisk(t, func() {
		var log strings.Builder
		options := gpu.Options{CacheDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&log, nil))}
		before, after, tooLarge := &compiler{identity: "before"}, &compiler{identity: "after"}, &compiler{binary: strings.Repeat("x", 2*testenv.Room)}
		for i, step := range []struct {
			compiler *compiler
			builds   int32
			files    int
		}{{before, 1, 1}, {tooLarge, 1, 1}, {tooLarge, 1, 1}, {before, 0, 1}, {after, 1, 2}, {after, 0, 2}} {
			if builds, files := step.compiler.builds(t, options), cachedFiles(options.CacheDir); builds != step.builds || len(files) != step.files {
				t.Errorf("step %d: %d builds and the files %v, want %d and %d", i, builds, files, step.builds, step.files)
			}
		}
		if !strings.Contains(log.String(), "cannot be cached") || strings.Contains(log.String(), "damaged") {
			t.Errorf("the log reads %q", &log)
		}
	})
}
