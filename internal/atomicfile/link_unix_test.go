//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestAWriteGoesThroughLinksAndLeavesThem(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	err = errors.Join(err, os.MkdirAll("disk/runs", 0o777), os.WriteFile("disk/old", []byte("old"), 0o666))
	for link, target := range map[string]string{
		"plain": "disk/old", "chain": "plain", "dangling": "disk/new", "absolute": here + "/disk/far",
		"runs": "disk/runs", "disk/runs/up": "../above", "loop": "loop",
	} {
		err = errors.Join(err, os.Symlink(target, link))
	}
	if err != nil {
		t.Fatal(err)
	}
	for link, file := range map[string]string{"plain": "disk/old", "chain": "disk/old", "dangling": "disk/new", "absolute": "disk/far", "runs/up": "disk/above"} {
		written := WriteBytes(link, []byte(link))
		got, read := os.ReadFile(file)
		_, stays := os.Readlink(link)
		if err := errors.Join(written, read, stays); err != nil || string(got) != link {
			t.Errorf("after a write to %s, %s holds %q (%v)", link, file, got, err)
		}
	}
	if err := WriteBytes("loop", nil); err == nil || !strings.Contains(err.Error(), "form a loop") {
		t.Errorf("a loop gives %v", err)
	}
}
