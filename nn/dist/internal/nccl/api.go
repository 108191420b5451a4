package nccl

import (
	"structs"

	"github.com/ingot/ingot/internal/dynlib"
)

// These declarations mirror nccl.h. RCCL has the same, under the same names.

type functions struct {
	GetVersion, GetErrorString, GetUniqueId                 dynlib.Func
	CommInitRank, CommGetAsyncError, CommDestroy, CommAbort dynlib.Func
	AllReduce, Broadcast, AllGather                         dynlib.Func

	GetLastError dynlib.Func `c:",optional"`
}

// An ID names a communicator to the ranks that are to join it.
type ID struct { // C: ncclUniqueId
	_        structs.HostLayout
	Internal [128]byte
}

// An Op is a way to combine the ranks' elements.
type Op int32 // C: ncclRedOp_t

// The ways.
const (
	Sum Op = 0
	Max Op = 2
	Min Op = 3
)

const (
	success    = 0 // C: ncclSuccess
	inProgress = 7 // C: ncclInProgress

	typeU8  = 1 // C: ncclUint8
	typeI32 = 2 // C: ncclInt32
	typeI64 = 4 // C: ncclInt64
	typeF32 = 7 // C: ncclFloat32
	typeF64 = 8 // C: ncclFloat64
)
