package mpi

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func TestALibraryIsUsedAsItsManualRequires(t *testing.T) {
	for want, flags := range map[string][]string{
		"MPI_Alloc_mem of Double 1: no memory": {"-DABI=-1", "-DTHREADS=1"},
		"programs with one thread":             {"-DABI=-1", "-DTHREADS=0"},
		"MPI's standard ABI":                   {"-DABI=1", "-DTHREADS=1"},
	} {
		library := filepath.Join(t.TempDir(), "libmpi.so")
		flags = append(flags, "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library, "testdata/double.c", "-ldl")
		if output, err := exec.Command(testenv.Program(t, "gcc"), flags...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		w, err := Join(t.Context(), Launcher{Libraries: []string{library}})
		if err == nil {
			_, err = w.Agree(t.Context(), 0)
			w.Abandon()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
