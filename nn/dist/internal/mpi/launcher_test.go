package mpi

import "testing"

func TestTheEnvironmentChoosesTheLibrary(t *testing.T) {
	type variables = map[string]string
	for _, c := range []struct {
		environment variables
		size        int
		library     string
	}{
		{variables{}, 0, ""},
		{variables{"SLURM_NTASKS": "8"}, 0, ""}, // A batch script, which is one process.
		{variables{"SLURM_STEP_NUM_TASKS": "1"}, 0, ""},
		{variables{"OMPI_COMM_WORLD_SIZE": "4", "PMIX_RANK": "1", "SLURM_STEP_NUM_TASKS": "2", "PMI_SIZE": "2"}, 4, "libmpi.so.40"},
		{variables{"PMI_SIZE": "3", "SLURM_STEP_NUM_TASKS": "2"}, 3, "libmpi.so.12"},
		{variables{"PMI_PORT": "first:4000"}, 0, "libmpi.so.12"},
		{variables{"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "16"}, 16, "libmpi.so.40"},
		{variables{"SLURM_STEP_NUM_TASKS": "2"}, 2, "libmpi.so.40"},
	} {
		l, found := FindLauncher(func(name string) string { return c.environment[name] })
		if found != (c.library != "") || found && (l.Size != c.size || l.Libraries[0] != c.library) {
			t.Errorf("%v gives %+v and %v", c.environment, l, found)
		}
	}
}
