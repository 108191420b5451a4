//go:build unix

package hub

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// makeReadOnly holds until the test ends. Permissions do not bind root, so root becomes nobody.
func makeReadOnly(t *testing.T, root string) {
	chmod := func(mode fs.FileMode) {
		check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Type() == fs.ModeSymlink {
				return err
			}
			return os.Chmod(path, mode)
		}))
	}
	chmod(0o555)
	t.Cleanup(func() { chmod(0o755) })
	if os.Geteuid() == 0 {
		// The two folders above the cache are the ones that t.TempDir made.
		check(t, errors.Join(os.Chmod(filepath.Dir(root), 0o755), os.Chmod(filepath.Dir(filepath.Dir(root)), 0o755)))
		check(t, syscall.Seteuid(65534))
		t.Cleanup(func() { check(t, syscall.Seteuid(0)) })
	}
}

func TestAReadOnlyCacheServesWhatItHas(t *testing.T) {
	h := newFakeHub(t)
	wantFile(t, h.open(t), "config.json", commits[first]["config.json"])
	makeReadOnly(t, h.options.CacheDir)
	for _, commit := range []string{first, second} {
		h.moveMain(commit)
		repo := h.open(t)
		wantFile(t, repo, "config.json", commits[first]["config.json"])
		_, err := repo.Path(t.Context(), "model.bin")
		if wantError(t, err, "cannot be written", "HF_HUB_CACHE"); !errors.Is(err, ErrNotCached) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailedWriteLeavesNoFinalName(t *testing.T) {
	h := newFakeHub(t)
	repo := h.open(t)
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	signal.Ignore(syscall.SIGXFSZ)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 500_000, Max: usual.Max})) // stands for a full disk
	_, err := repo.Path(t.Context(), "model.bin")
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	wantError(t, err, "file too large", "free some space")
	h.wantBlobs(t, weightsHash+".incomplete")
	wantFile(t, repo, "model.bin", weights)
}

func TestSnapshotsLinkToSharedBlobs(t *testing.T) {
	h := newFakeHub(t)
	for _, commit := range []string{first, second} {
		h.moveMain(commit)
		wantFile(t, h.open(t), "model.bin", weights)
		if target, err := os.Readlink(h.cached("snapshots", commit, "model.bin")); target != "../../blobs/"+weightsHash {
			t.Errorf("the link is to %q, %v", target, err)
		}
	}
	if ranges := h.ranges(); len(ranges) != 1 {
		t.Errorf("%d downloads", len(ranges))
	}

	check(t, os.Remove(h.cached("blobs", weightsHash)))
	folder, err := Open(t.Context(), h.cached("snapshots", second), Options{})
	check(t, err)
	_, err = folder.Path(t.Context(), "model.bin")
	wantError(t, err, "which is missing")
	wantFile(t, h.open(t), "model.bin", weights)
}

func TestFilesArriveWhereRelativeLinksCannotWork(t *testing.T) {
	h := newFakeHub(t)
	write(t, h.cached("blobs", weightsHash), weights)
	check(t, os.Symlink(t.TempDir(), h.cached("snapshots")))
	repo := h.open(t)
	wantFile(t, repo, "config.json", commits[first]["config.json"])
	wantFile(t, repo, "model.bin", weights)
	if !isFile(h.cached("blobs", weightsHash)) {
		t.Error("a blob that others may use was taken away")
	}
}
