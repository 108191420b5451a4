// Package testenv gives tests the things that Go alone does not provide, and
// skips them with a reason where one is missing. scripts/test sets the
// variables read here and lists every skip.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Full reports whether the whole cross product of cases was asked for
// (scripts/test --full) rather than a covering sample.
func Full() bool { return os.Getenv("INGOT_TEST_FULL") != "" }

// Python returns an interpreter that has the packages in scripts/requirements.txt.
func Python(t testing.TB) string {
	t.Helper()
	return Variable(t, "INGOT_PYTHON", "Python with PyTorch and transformers")
}

// Models skips the test unless it may download models from the Hugging Face hub.
func Models(t testing.TB) {
	t.Helper()
	Variable(t, "INGOT_TEST_MODELS", "real models from the hub")
}

// Data returns the path of a file in the folder of outside test data.
func Data(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Variable(t, "INGOT_TESTDATA", "outside test data"), name)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Variable returns the environment variable that locates what is described.
func Variable(t testing.TB, name, description string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, description+" ("+name+" is unset)")
	}
	return value
}

// Missing skips the test for want of what is described.
func Missing(t testing.TB, description string) {
	t.Helper()
	t.Skipf("needs %s", description)
}
