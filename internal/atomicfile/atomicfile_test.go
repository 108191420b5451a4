package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestFailedWriteKeepsTheOldFileAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "weights")
	if err := WriteBytes(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	full := errors.New("disk full")
	err := Write(path, func(w io.Writer) error {
		w.Write(make([]byte, 1<<16))
		return full
	})
	if !errors.Is(err, full) {
		t.Fatalf("error = %v, want %v", err, full)
	}
	if got, _ := os.ReadFile(path); string(got) != "old" {
		t.Errorf("file holds %q, want the old contents", got)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("folder holds %v, want the one file", entries)
	}
}

func TestAWriteRemovesWhatKilledProcessesLeftAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	files := []struct {
		name string
		age  time.Duration
		kept bool
	}{{".ingot-A.tmp", 2 * time.Hour, false}, {".ingot-B.tmp", time.Minute, true}, {"notes.tmp", 2 * time.Hour, true}, {".ingot-notes", 2 * time.Hour, true}}
	for _, f := range files {
		path, then := filepath.Join(dir, f.name), time.Now().Add(-f.age)
		if err := errors.Join(os.WriteFile(path, nil, 0o666), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
	}
	if err := WriteBytes(filepath.Join(dir, "weights"), nil); err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(dir, f.name)); (err == nil) != f.kept {
			t.Errorf("%s: kept should be %v, and Stat gives %v", f.name, f.kept, err)
		}
	}
}
