// Package mpitest runs tests as jobs of several ranks, under each MPI that scripts/install/mpi installs.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
)

// An MPI is an implementation and its launcher.
type MPI struct {
	Name    string
	Library string
	command []string
}

// The two ABIs.
var (
	OpenMPI = MPI{"OpenMPI", "libmpi.so.40", []string{
		"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
		"--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0",
	}}
	MPICH = MPI{"MPICH", "libmpich.so.12", []string{"mpirun.mpich"}}
)

// OnBoth runs a subtest for each, or under -short for only the first.
func OnBoth(t *testing.T, test func(*testing.T, MPI)) {
	for _, m := range []MPI{OpenMPI, MPICH} {
		if t.Run(m.Name, func(t *testing.T) { test(t, m) }); testing.Short() {
			return
		}
	}
}

const rankVariable = "INGOT_TEST_RANK_OF"

// InRank reports whether this process belongs to a job that a test started.
func InRank() bool { return os.Getenv(rankVariable) != "" }

// A Job is the test's own program, as several ranks.
type Job struct {
	MPI         MPI
	Ranks       int
	Arguments   []string
	Environment []string
	// Apart puts two ranks on two machines, which are network namespaces that have only
	// a link to each other. The output then ends with "link: N bytes", both ways together.
	Apart bool
}

// Run returns all that the job printed, and the launcher's error. A job that hangs fails the test.
func (j Job) Run(t *testing.T) (string, error) {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	testenv.Program(t, j.MPI.command[0])
	command, environment := j.MPI.command, []string{"UCX_TLS=self,sm", "OMPI_MCA_btl=self,vader"}
	if j.Apart {
		command, environment = apart(t, j.MPI)
	}
	command = slices.Concat(command, []string{"-n", strconv.Itoa(j.Ranks), program}, j.Arguments)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	c := exec.CommandContext(ctx, command[0], command[1:]...)
	c.Env = slices.Concat(os.Environ(), environment, []string{rankVariable + "=" + t.Name(), "GORACE=atexit_sleep_ms=0"}, j.Environment)
	c.Cancel = func() error { return c.Process.Signal(syscall.SIGTERM) } // The launcher then ends its ranks.
	c.WaitDelay = 10 * time.Second
	output, err := c.CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("the job did not end:\n%s", output)
	}
	return string(output), err
}

// Again returns the arguments with which each rank runs the calling test.
func Again(t *testing.T) []string {
	names := strings.Split(t.Name(), "/")
	for i, name := range names {
		names[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	return []string{"-test.v", "-test.short=" + strconv.FormatBool(testing.Short()), "-test.run=" + strings.Join(names, "/")}
}

// Each runs the calling test again as the job, in which each rank calls f. All must pass, and skip nothing.
func (j Job) Each(t *testing.T, f func()) {
	t.Helper()
	if InRank() {
		f()
		return
	}
	j.Arguments = Again(t)
	output, err := j.Run(t)
	if passed := strings.Count(output, "--- PASS: "+t.Name()+" ("); err != nil || passed != j.Ranks || strings.Contains(output, "--- SKIP") {
		t.Errorf("%d of %d ranks passed, and the launcher's error is %v:\n%s", passed, j.Ranks, err, output)
	}
}
