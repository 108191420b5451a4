package mpi

import (
	"slices"
	"strconv"
)

// A Launcher is what started the process, as far as the environment tells.
type Launcher struct {
	Name string
	// Size is the number of ranks that it started, or 0 if it does not say.
	Size int
	// Rank is its number for this process, or 0 if it does not say.
	Rank int
	// Libraries are the files that can talk to it, best first.
	Libraries []string
}

// Fedora and Homebrew keep theirs off the system's path.
var (
	openMPIFiles = []string{"libmpi.so.40", "/usr/lib64/openmpi/lib/libmpi.so.40", "libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"}
	mpichFiles   = []string{"libmpi.so.12", "libmpich.so.12", "/usr/lib64/mpich/lib/libmpi.so.12", "libmpi.12.dylib", "/opt/homebrew/lib/libmpi.12.dylib"}
)

// FindLauncher reports whether the process is a rank. Slurm comes last, since
// the others may themselves have been started by it.
func FindLauncher(getenv func(string) string) (Launcher, bool) {
	number := func(name string) int {
		n, _ := strconv.Atoi(getenv(name))
		return max(n, 0)
	}
	switch tasks := number("SLURM_STEP_NUM_TASKS"); {
	case getenv("OMPI_COMM_WORLD_SIZE") != "":
		return Launcher{"Open MPI's launcher", number("OMPI_COMM_WORLD_SIZE"), number("OMPI_COMM_WORLD_RANK"), openMPIFiles}, true
	case getenv("PMI_SIZE") != "" || getenv("PMI_PORT") != "":
		return Launcher{"a PMI launcher, such as MPICH's", number("PMI_SIZE"), max(number("PMI_RANK"), number("PMI_ID")), mpichFiles}, true
	case getenv("PMIX_RANK") != "" || tasks > 1:
		return Launcher{"Slurm or a PMIx launcher", tasks, number("PMIX_RANK"), slices.Concat(openMPIFiles, mpichFiles)}, true
	}
	return Launcher{}, false
}
