package dist

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/mpitest"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
)

// failingJob requires a job of two ranks, which exit as a program does when Run fails, to end with an error that has the phrases.
func failingJob(t *testing.T, job mpitest.Job, f func(*ops.Scope, *Group), phrases ...string) {
	if mpitest.InRank() {
		err := Run(t.Context(), Options{}, func(g *Group) error {
			return ops.Run(t.Context(), func(s *ops.Scope) error {
				f(s, g)
				return nil
			})
		})
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	job.Ranks, job.Arguments = 2, mpitest.Again(t)
	output, err := job.Run(t)
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(output, phrase) {
			t.Errorf("want a failure with %q, and got the error %v after:\n%s", phrase, err, output)
		}
	}
}

func TestARankThatFailsEndsThoseThatWaitForIt(t *testing.T) {
	mpitest.OnBoth(t, func(t *testing.T, m mpitest.MPI) {
		failingJob(t, mpitest.Job{MPI: m}, func(s *ops.Scope, g *Group) {
			if g.Rank() == 1 {
				s.Check(errors.New("the disk is full"))
			}
			g.Barrier(s)
		}, "the disk is full")
	})
}

func TestARankThatIsStuckIsGivenUpOn(t *testing.T) {
	failingJob(t, mpitest.Job{MPI: mpitest.MPICH}, func(s *ops.Scope, g *Group) {
		if g.timeout = 50 * time.Millisecond; g.Rank() == 1 {
			time.Sleep(time.Hour)
		}
		g.Barrier(s)
	}, "dist.Barrier: device: rank 0 has waited 50ms for the others")
}

func TestATimeoutBeforeJoiningClaimsNoRank(t *testing.T) {
	ctx, cancel := (&Group{ctx: t.Context(), timeout: time.Nanosecond}).bounded(t.Context())
	defer cancel()
	<-ctx.Done()
	if err := context.Cause(ctx); !strings.Contains(err.Error(), "this process has waited 1ns") {
		t.Errorf("got the error %v", err)
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	failingJob(t, mpitest.Job{MPI: mpitest.OpenMPI}, func(s *ops.Scope, g *Group) {
		if g.Rank() == 1 {
			time.Sleep(time.Hour)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		s.Exec().Context = ctx
		g.Barrier(s)
	}, "dist.Barrier: context canceled")
}

func TestARankThatReturnsEarlyIsNoticed(t *testing.T) {
	failingJob(t, mpitest.Job{MPI: mpitest.MPICH}, func(s *ops.Scope, g *Group) {
		if g.Rank() == 0 {
			g.Barrier(s)
		}
	}, "and rank 1 at the end of dist.Run")
}

func TestTheOtherLaunchersLibraryIsNotTakenForAWorldOfOne(t *testing.T) {
	job := mpitest.Job{MPI: mpitest.OpenMPI, Environment: []string{"INGOT_MPI_LIBRARY=" + mpitest.MPICH.Library}}
	failingJob(t, job, func(*ops.Scope, *Group) {}, "Open MPI's launcher started 2 ranks, and libmpich.so.12 (MPICH ", "finds 1")
}

func TestAWorldOfOneIsNoticedUnderALauncherThatGivesNoSize(t *testing.T) {
	if mpitest.InRank() {
		t.Setenv("OMPI_COMM_WORLD_SIZE", "") // That leaves the variables of PMIx.
	}
	job := mpitest.Job{MPI: mpitest.OpenMPI, Environment: []string{"INGOT_MPI_LIBRARY=" + mpitest.MPICH.Library}}
	failingJob(t, job, func(*ops.Scope, *Group) {}, "PMIx launcher started this as rank 1", "finds a world of 1")
}

func TestALibraryThatIsMissingOrIsNotMPIIsNamed(t *testing.T) {
	t.Setenv("PMI_SIZE", "2")
	for _, file := range []string{"libingot-absent.so", "libc.so.6"} {
		t.Setenv("INGOT_MPI_LIBRARY", file)
		err := Run(t.Context(), Options{}, func(*Group) error { return nil })
		if !errors.Is(err, tensor.ErrCapability) || !strings.Contains(err.Error(), file) {
			t.Errorf("got the error %v", err)
		}
	}
}

// A program that links purego needs the system's dynamic loader.
func TestTheRestOfTheModuleLoadsNoLibrary(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "..", "../optim", "../data", "../checkpoint").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "ingot/ops") || strings.Contains(string(output), "purego") {
		t.Errorf("the error is %v, and the packages are:\n%s", err, output)
	}
}
