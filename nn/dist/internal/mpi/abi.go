package mpi

import (
	"fmt"
	"regexp"
	"strings"
	"unsafe"

	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// functions take the same words in both ABIs, whether a handle is an address or an integer.
type functions struct {
	Get_library_version, Initialized, Init_thread, Finalize dynlib.Func
	Comm_set_errhandler, Error_string                       dynlib.Func
	Comm_rank, Comm_size, Comm_split_type, Comm_free        dynlib.Func
	Alloc_mem, Free_mem                                     dynlib.Func
	Iallreduce, Test, Allreduce, Bcast, Allgather           dynlib.Func

	Abi_get_version dynlib.Func `c:",optional"` // From MPI 5 on.

	// These come from the C library, on which MPI depends.
	Yield dynlib.Func `c:"sched_yield"`
	Sleep dynlib.Func `c:"usleep"`
}

// Both ABIs agree on these.
const (
	threadFunneled = 1
	longestString  = 8192
)

// An Op is a way to combine the ranks' elements.
type Op int

// The ways.
const (
	Sum Op = iota
	Max
	Min
)

// An abi is the values that a library's mpi.h would have given.
type abi struct {
	world, self, errorsReturn, infoNull uintptr
	inPlace, statusIgnore, typeShared   uintptr

	ops   [3]uintptr
	types map[driver.DType]uintptr
}

// mpich is the ABI of MPICH and its descendants, whose handles are integers.
var mpich = abi{
	world: 0x44000000, self: 0x44000001, errorsReturn: 0x54000001, infoNull: 0x1c000000,
	inPlace: ^uintptr(0), statusIgnore: 1, typeShared: 1,
	ops: [...]uintptr{Sum: 0x58000003, Max: 0x58000001, Min: 0x58000002},
	types: map[driver.DType]uintptr{
		driver.U8: 0x4c00010d, driver.I32: 0x4c000439, driver.I64: 0x4c00083a, driver.F32: 0x4c00040a, driver.F64: 0x4c00080b,
	},
}

var mpichFamily = regexp.MustCompile(`MPICH|MVAPICH|Intel\(R\) MPI`)

// openMPI returns the ABI of Open MPI, whose handles are the addresses of its variables.
func openMPI(library *dynlib.Library) (a abi, err error) {
	at := func(name string) uintptr {
		address := uintptr(library.Lookup("ompi_mpi_" + name))
		if address == 0 {
			err = fmt.Errorf("the library lacks ompi_mpi_%s", name)
		}
		return address
	}
	a = abi{
		world: at("comm_world"), self: at("comm_self"), errorsReturn: at("errors_return"), infoNull: at("info_null"),
		inPlace: 1, statusIgnore: 0, typeShared: 0,
		ops: [...]uintptr{Sum: at("op_sum"), Max: at("op_max"), Min: at("op_min")},
		types: map[driver.DType]uintptr{
			driver.U8: at("byte"), driver.I32: at("int32_t"), driver.I64: at("int64_t"), driver.F32: at("float"), driver.F64: at("double"),
		},
	}
	return a, err
}

// identify returns a library's name and version, and its ABI.
func identify(library *dynlib.Library, api *functions) (name string, a abi, err error) {
	var length int32
	text := make([]byte, longestString)
	api.Get_library_version.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&length)))
	name = dynlib.GoString(&text[0])
	if end := strings.IndexAny(name, ",\n"); end >= 0 {
		name = name[:end]
	}
	name = strings.Join(strings.Fields(strings.Replace(name, "Version:", "", 1)), " ")
	var standard, minor int32
	if api.Abi_get_version != 0 {
		api.Abi_get_version.Call(uintptr(unsafe.Pointer(&standard)), uintptr(unsafe.Pointer(&minor)))
	}
	switch {
	case standard > 0: // It has its maker's name, and other handles.
		err = fmt.Errorf("it is the build of %s for MPI's standard ABI, and the ordinary libmpi is needed", name)
	case library.Lookup("ompi_mpi_comm_world") != 0:
		if a, err = openMPI(library); err == nil {
			err = library.Publish() // The components that it loads may not be linked to it.
		}
	case mpichFamily.MatchString(name):
		a = mpich
	default:
		err = fmt.Errorf("it is %q, whose ABI is neither Open MPI's nor MPICH's", name)
	}
	return name, a, err
}
