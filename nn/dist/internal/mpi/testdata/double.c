// A world of one that holds its caller to rules which the installed libraries do not
// enforce. It has Open MPI's ABI. ABI and THREADS are what it says of itself.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

char ompi_mpi_comm_world, ompi_mpi_comm_self, ompi_mpi_errors_return, ompi_mpi_info_null;
char ompi_mpi_op_sum, ompi_mpi_op_max, ompi_mpi_op_min;
char ompi_mpi_byte, ompi_mpi_int32_t, ompi_mpi_int64_t, ompi_mpi_float, ompi_mpi_double;

enum { OK, HIDDEN, NO_MEMORY, FATAL };
static const char *errors[] = {"", "a component cannot see libmpi", "no memory", "the job would have been aborted"};
static int self_returns;

int MPI_Get_library_version(char *text, int *length) { *length = strlen(strcpy(text, "Double 1")); return OK; }
int MPI_Error_string(int code, char *text, int *length) { *length = strlen(strcpy(text, errors[code])); return OK; }
int MPI_Abi_get_version(int *major, int *minor) { *major = *minor = ABI; return OK; }
int MPI_Initialized(int *flag) { *flag = 0; return OK; }
int MPI_Comm_rank(void *c, int *rank) { *rank = 0; return OK; }
int MPI_Comm_size(void *c, int *size) { *size = 1; return OK; }
int MPI_Alloc_mem(void) { return self_returns ? NO_MEMORY : FATAL; }

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
	*provided = THREADS;
	return dlsym(dlopen(0, RTLD_NOW), "ompi_mpi_comm_world") ? OK : HIDDEN;
}

int MPI_Comm_set_errhandler(void *c, void *handler) {
	self_returns |= c == &ompi_mpi_comm_self && handler == &ompi_mpi_errors_return;
	return OK;
}

#define IDLE(name) int MPI_##name(void) { return OK; }
IDLE(Finalize) IDLE(Comm_split_type) IDLE(Comm_free) IDLE(Free_mem)
IDLE(Iallreduce) IDLE(Test) IDLE(Allreduce) IDLE(Bcast) IDLE(Allgather)
