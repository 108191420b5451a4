//go:build unix

package testenv

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var startFolder, _ = os.Getwd() // A test may have left it.

// Room is the most bytes that a file can have under [OnSmallDisk].
const Room = 64 << 10

// OnSmallDisk runs the body of a top-level test in a process of its own, in which
// writing past [Room] fails midway as on a full disk, though with [syscall.EFBIG].
func OnSmallDisk(t *testing.T, body func()) {
	t.Helper()
	const variable = "INGOT_TEST_SMALL_DISK"
	if os.Getenv(variable) == t.Name() {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: Room, Max: Room}); err != nil {
			t.Fatal(err)
		}
		body()
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	child.Dir, child.Env = startFolder, append(os.Environ(), variable+"="+t.Name())
	if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
}
