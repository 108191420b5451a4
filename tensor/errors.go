package tensor

import "github.com/ingot/ingot/tensor/driver"

// An Error names the operation that failed, the boundary it ran into, the
// values involved and the next thing to check:
//
//	ops.Matmul: shape: [2 3] × [4 5]: inner sizes 3 and 4 differ; transpose an operand, or check the weight's layout
type Error = driver.Error

// A Boundary is the part of the contract that an operation ran into.
type Boundary = driver.Boundary

// The boundaries. Every [*Error] matches one of them under [errors.Is].
const (
	ErrDevice     = driver.ErrDevice
	ErrDType      = driver.ErrDType
	ErrShape      = driver.ErrShape
	ErrLayout     = driver.ErrLayout
	ErrCapability = driver.ErrCapability
	ErrMemory     = driver.ErrMemory
	ErrValue      = driver.ErrValue
	ErrFormat     = driver.ErrFormat
)

// Causes that an [*Error] may match as well as its boundary.
var (
	ErrReleased        = driver.ErrReleased        // A handle was used after Release.
	ErrOutOfMemory     = driver.ErrOutOfMemory     // The device stays usable.
	ErrDeviceLost      = driver.ErrDeviceLost      // The device's tensors are gone.
	ErrFeatureDisabled = driver.ErrFeatureDisabled // The binary was built without the backend.
	ErrMissingKernel   = driver.ErrMissingKernel   // No native path, on a device that allows no fallback.
	ErrStrict          = driver.ErrStrict          // A fallback or layout copy was needed under Exec.Strict.
	ErrTracing         = driver.ErrTracing         // A traced function did what cannot be replayed.
	ErrIndexRange      = driver.ErrIndexRange
	ErrDivideByZero    = driver.ErrDivideByZero
	ErrProbability     = driver.ErrProbability
)
