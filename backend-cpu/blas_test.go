//go:build blas || gpu

package cpu

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

func libraries(t *testing.T, variable string) string {
	return testenv.Variable(t, variable, "the libraries of scripts/install/blas")
}

func TestTheHostNamesItsBLASWhileItIsInUse(t *testing.T) {
	for path, want := range map[string]string{
		filepath.Join(libraries(t, "INGOT_TEST_OPENBLAS"), "libopenblas.so.0"):    "OpenBLAS 0.3",
		filepath.Join(libraries(t, "INGOT_TEST_OPENBLAS"), "libopenblas64_.so.0"): "USE64BITINT",
		filepath.Join(libraries(t, "INGOT_TEST_MKL"), "libmkl_rt.so"):             "Math Kernel Library",
	} {
		restore, err := SetBLAS(path)
		if err != nil {
			t.Fatal(err)
		}
		during := driver.Host().Info().Driver
		if restore(); !strings.Contains(during, want) || strings.Contains(driver.Host().Info().Driver, want) {
			t.Errorf("the driver is %q and then %q; want %q in the first alone", during, driver.Host().Info().Driver, want)
		}
	}
}

func TestAFileThatIsNoBLASIsRefusedByName(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text.so")
	if err := os.WriteFile(text, []byte("text"), 0o644); err != nil {
		t.Fatal(err)
	}
	other := filepath.Join(libraries(t, "INGOT_TEST_OPENBLAS"), "libquadmath.so.0")
	for name, want := range map[string]string{"no-such-blas": "library path", text: "text.so", other: "no sgemm_"} {
		if _, err := SetBLAS(name); !errors.Is(err, driver.ErrCapability) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q in the error %v", name, want, err)
		}
	}
}

func TestAnIncompleteMKLIsAnErrorAndNotTheEndOfTheProcess(t *testing.T) {
	t.Setenv("MKL_THREADING_LAYER", "")
	folder := t.TempDir()
	stub, err := os.ReadFile(filepath.Join(libraries(t, "INGOT_TEST_MKL"), "libmkl_rt.so"))
	for _, step := range []struct {
		file string
		data []byte
		want string
	}{{"libmkl_rt.so", stub, "libmkl_core.so"}, {"libmkl_core.so", nil, "libiomp5.so"}} {
		if err := errors.Join(err, os.WriteFile(filepath.Join(folder, step.file), step.data, 0o755)); err != nil {
			t.Fatal(err)
		}
		// This process may have the runtime already.
		if output := inChild(t, "INGOT_CPU_BLAS="+filepath.Join(folder, "libmkl_rt.so"), "LD_LIBRARY_PATH="); !strings.Contains(output, step.want) {
			t.Errorf("want %q in\n%s", step.want, output)
		}
	}
}

const child = "INGOT_TEST_BLAS_CHILD"

// inChild returns what a new process with the given settings says of a product.
func inChild(t *testing.T, settings ...string) string {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "TestTheVariableChoosesABLAS")
	command.Env = append(append(os.Environ(), child+"=1"), settings...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("%v: %v\n%s", settings, err, output)
	}
	return string(output)
}

func TestTheVariableChoosesABLASOrFailsEachProduct(t *testing.T) {
	if os.Getenv(child) != "" {
		const n = 128
		y, ones := blank(driver.F32, n, n), blank(driver.F32, n, n)
		err := errors.Join(launch(mapOf(t, x32), list{ones}, list{repeated(driver.F32, 1, n, n)}), launch(&driver.Matmul{Alpha: 1}, list{y}, list{ones, ones}))
		t.Logf("%s; unsupported %t; error %v; first bytes %x", driver.Host().Info().Driver, errors.Is(err, errors.ErrUnsupported), err, y.Buffer.(driver.HostBuffer).Bytes()[:4])
		return
	}
	const right = "; unsupported false; error <nil>; first bytes 00000043" // 128
	for _, c := range []struct{ settings, want []string }{
		{[]string{"INGOT_CPU_BLAS=openblas", "LD_LIBRARY_PATH=" + libraries(t, "INGOT_TEST_OPENBLAS")}, []string{"OpenBLAS", right}},
		{[]string{"INGOT_CPU_BLAS=mkl", "MKL_INTERFACE_LAYER=ILP64", "LD_LIBRARY_PATH=" + libraries(t, "INGOT_TEST_MKL")}, []string{"Math Kernel Library", right}},
		{[]string{"INGOT_CPU_BLAS=off"}, []string{right}},
		{[]string{"INGOT_CPU_BLAS=missing"}, []string{"unsupported false", "INGOT_CPU_BLAS: the BLAS missing"}},
	} {
		output := inChild(t, c.settings...)
		for _, part := range c.want {
			if !strings.Contains(output, part) {
				t.Errorf("%v: want %q in\n%s", c.settings, part, output)
			}
		}
	}
}
