//go:build unix

package receipt

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func TestAWriteToAFullDiskKeepsTheOldReceipt(t *testing.T) {
	testenv.OnSmallDisk(t, func() {
		folder, r := t.TempDir(), passing(t)
		path := filepath.Join(folder, "r.json")
		if err := r.Save(path); err != nil {
			t.Fatal(err)
		}
		r.Label = strings.Repeat("x", testenv.Room)
		if err := r.Save(path); !errors.Is(err, syscall.EFBIG) {
			t.Errorf("error = %v", err)
		}
		entries, _ := os.ReadDir(folder)
		if old, err := Load(path); err != nil || old.Label != "" || len(entries) != 1 {
			t.Errorf("the folder holds %v, and reading gives %v", entries, err)
		}
	})
}

func TestEachLinkedFolderIsReadOnce(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	err := errors.Join(
		passing(t).Save(root+"/a.json"), passing(t).Save(elsewhere+"/b.json"), os.WriteFile(root+"/._a.json", []byte("\x00\x05\x16\x07"), 0o666),
		os.Symlink(elsewhere, root+"/été 1"), os.Symlink(elsewhere, root+"/été 2"), os.Symlink(root, elsewhere+"/back"), os.Symlink("gone", root+"/broken"))
	if err != nil {
		t.Fatal(err)
	}
	files, err := ReadFolder(os.DirFS(root))
	var names []string
	for _, f := range files {
		names, err = append(names, f.Name), errors.Join(err, f.Err)
	}
	if err != nil || !slices.Equal(names, []string{"a.json", "été 1/b.json"}) {
		t.Errorf("got %q and %v", names, err)
	}
}
