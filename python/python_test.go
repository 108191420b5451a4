package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

// pip runs offline, since neither building nor installing needs another package.
func pip(t *testing.T, arguments ...string) {
	t.Helper()
	quiet := []string{"PIP_NO_INDEX=1", "PIP_NO_CACHE_DIR=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
	run(t, ".", quiet, append([]string{testenv.Python(t), "-m", "pip"}, arguments...)...)
}

// TestTheInstalledPackage runs the tests in Python on what pip install makes.
func TestTheInstalledPackage(t *testing.T) {
	site := t.TempDir()
	pip(t, "install", "--target", site, ".")
	passed := regexp.MustCompile(`\nRan [1-9]\d* tests? in .*\s+OK\s*$`) // With a skip, it says more after OK.
	suite := func(t *testing.T, pattern string, env ...string) {
		t.Parallel()
		output := run(t, "tests", append(env, "PYTHONPATH="+site), testenv.Python(t), "-m", "unittest", "discover", "-p", pattern)
		if !passed.MatchString(output) {
			t.Errorf("not every test ran:\n%s", output)
		}
	}
	t.Run("cpu", func(t *testing.T) { suite(t, "test_*.py") })
	t.Run("gpu", func(t *testing.T) {
		suite(t, "gpu_cases.py", "VK_DRIVER_FILES="+testenv.Variable(t, "INGOT_LAVAPIPE", "lavapipe"))
	})
	t.Run("models", func(t *testing.T) {
		testenv.Models(t)
		suite(t, "model_cases.py")
	})
}

func TestTheWheelWorksAloneInAnEmptyFolder(t *testing.T) {
	wheels, venv := t.TempDir(), t.TempDir()
	pip(t, "wheel", "--wheel-dir", wheels, ".")
	run(t, ".", nil, testenv.Python(t), "-m", "venv", "--without-pip", venv)
	python := filepath.Join(venv, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(venv, "Scripts", "python.exe")
	}
	pip(t, "--python", python, "install", "--find-links", wheels, "ingot")
	if err := os.RemoveAll(wheels); err != nil {
		t.Fatal(err)
	}
	const program = `
import doctest, importlib.metadata, importlib.resources, importlib.util, ingot
assert importlib.util.find_spec("numpy") is None
assert importlib.resources.files(ingot).joinpath("py.typed").is_file()
assert ingot.__version__ == importlib.metadata.version("ingot"), ingot.__version__
print(*doctest.testmod(ingot), end="")`
	if got := run(t, t.TempDir(), []string{"PATH="}, python, "-I", "-c", program); got != "0 4" {
		t.Errorf("the package's example gave %q; want 0 failures in 4 statements", got)
	}
}
