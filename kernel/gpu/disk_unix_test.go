//go:build linux || darwin

package gpu_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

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

// A limit on the size of files stops a write part of the way, as a full disk does. It holds for a whole process.
func TestAFullDiskUnderTheCacheCostsOnlyTime(t *testing.T) {
	dir := os.Getenv(childCache)
	if dir == "" {
		inChildren(t, 1, t.TempDir())
		return
	}
	var log strings.Builder
	options := gpu.Options{CacheDir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	large(0).builds(t, options)

	var roomy syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		room          uint64
		first, second int32
		files         int
	}{{0, 1, 1, 1}, {10 << 10, 1, 1, 1}, {roomy.Cur, 1, 0, 2}} {
		log.Reset()
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: c.room, Max: roomy.Max}); err != nil {
			t.Fatal(err)
		}
		old, first, second := large(0).builds(t, options), large(1).builds(t, options), large(1).builds(t, options)
		if old != 0 || first != c.first || second != c.second || len(cachedFiles(dir)) != c.files {
			t.Errorf("%+v: %d builds of the old kernel, %d and %d of the new, and the files %v", c, old, first, second, cachedFiles(dir))
		}
		if warned := strings.Contains(log.String(), "cannot be cached"); warned != (c.second > 0) {
			t.Errorf("%+v: the log reads %q", c, &log)
		}
	}
}
