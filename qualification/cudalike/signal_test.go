package cudalike

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/dynlib"
)

// A queue's timer can start a device's first work while a kernel is being
// compiled, after which the binding puts back the signal handlers that it found.
// The stand-in needs its own. It installs them once, so the test takes a process.
func TestWorkDuringACompilationLeavesTheStandInItsSignals(t *testing.T) {
	const inChild = "INGOT_TEST_FRESH_PROCESS"
	r := amd.rig(t)
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	d := r.device(t)
	x := floats(t, d, 1) // The copy waits until it is read.
	dynlib.KeepingSignals(func() { wantFloats(t, x, 1) })
	doubles(t, d)
}
