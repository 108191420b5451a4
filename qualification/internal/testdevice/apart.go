package testdevice

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// apartVariable tells a test binary that another has started it for one subtest.
const apartVariable = "INGOT_TEST_APART"

// EachApart runs a subtest for each target. Targets share counters, switches and
// libraries, so to run side by side each takes a process. Under -short or a
// -case flag they take turns in this one, where a debugger can follow them.
func EachApart(t *testing.T, test func(*testing.T, Target)) {
	for _, target := range slices.Backward(All()) { // The slowest are last in the list.
		t.Run(target.Name, func(t *testing.T) {
			if testing.Short() || *pattern != "" || os.Getenv(apartVariable) != "" {
				test(t, target)
				return
			}
			t.Parallel()
			runApart(t, t.Name(), false)
		})
	}
}

// runApart runs a subtest in a new process with some more variables, and makes its outcome t's.
func runApart(t *testing.T, subtest string, short bool, settings ...string) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^"+strings.ReplaceAll(subtest, "/", "$/^")+"$",
		"-case", *pattern, fmt.Sprint("-test.short=", short))
	child.Env = slices.Concat(os.Environ(), settings, []string{apartVariable + "=1"})
	output, err := child.CombinedOutput()
	// The child's own headings would be taken for this process's.
	var logged []string
	for line := range strings.Lines(string(output)) {
		if !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(strings.TrimSpace(line), "--- ") && line != "PASS\n" && line != "FAIL\n" {
			logged = append(logged, strings.TrimRight(line, "\n"))
		}
	}
	text := strings.TrimSpace(strings.Join(logged, "\n"))
	switch {
	case err == nil && strings.Contains(string(output), "--- PASS: "+subtest+" "):
		t.Log(text)
	case err == nil && strings.Contains(string(output), "--- SKIP: "+subtest+" "):
		_, reason, _ := strings.Cut(text, ": ") // Without the file and line.
		t.Skip(reason)
	default:
		t.Errorf("in a process with %q (error: %v):\n%s", settings, err, text)
	}
}
