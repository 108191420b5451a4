// Package dist runs one program as several processes, or ranks, on any number of
// machines. It has collectives on tensors, and with them data-parallel training.
//
// A launcher such as mpirun starts the ranks, and its MPI library, Open MPI or one of
// the MPICH family, is loaded at run time. Tensors on NVIDIA and AMD cards travel by NCCL
// or RCCL, and all others through the host. Without a launcher the process is a group
// of one and loads nothing, so the same program runs alone.
//
// Every rank must call the same collectives in the same order, on tensors of the
// same dtype and shape. Each call checks that, and fails on all ranks if they differ.
// A collective may be part of a traced function, and then runs in each replay.
//
// These variables name libraries that would not be found:
//
//	INGOT_MPI_LIBRARY   MPI
//	INGOT_NCCL_LIBRARY  NCCL or RCCL; or "off", which sends every tensor through the host
//
// Importing this package makes a program depend on the system's C library.
package dist
