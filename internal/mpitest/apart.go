package mpitest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

//go:embed machines.sh
var machines []byte

// apart returns the command that starts m's launcher on the first of two machines, with a rank for each.
func apart(t *testing.T, m MPI) (command, environment []string) {
	for _, program := range []string{"unshare", "nsenter", "ip"} {
		testenv.Program(t, program)
	}
	// With a namespace of processes too, nothing outlasts the command.
	unshare := []string{"unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if output, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		testenv.Missing(t, "leave to make network namespaces: "+string(output))
	}
	script := filepath.Join(t.TempDir(), "machines")
	if err := os.WriteFile(script, machines, 0o777); err != nil {
		t.Fatal(err)
	}
	const hosts = "192.0.2.1,192.0.2.2"
	remote := []string{"-hosts", hosts, "-launcher", "rsh", "-launcher-exec", script}
	if m.Name == OpenMPI.Name {
		remote = []string{"--host", hosts, "--mca", "plm_rsh_agent", script, "--mca", "btl", "self,tcp"}
	}
	return slices.Concat(unshare, []string{script, "start"}, m.command, remote), []string{"UCX_TLS=self,tcp"}
}
