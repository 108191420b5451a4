package driver

import "fmt"

// Info describes a device. Its name and driver are for people and receipts;
// code chooses by Capabilities alone.
type Info struct {
	Name         string       `json:"name"`
	Driver       string       `json:"driver,omitempty"`
	Kind         Kind         `json:"kind"`
	Memory       int64        `json:"memory_bytes,omitempty"` // 0 if unknown.
	Capabilities Capabilities `json:"capabilities"`
	// Card could identify the machine, so it is left out of JSON, and so of receipts.
	Card Card `json:"-"`
}

// A Card tells one physical device from another, whichever backend lists it.
// What a driver does not report is zero.
type Card struct {
	UUID [16]byte
	PCI  string // From [PCIAddress].
	// LUID is the system's own number for the device until it restarts: Windows's
	// LUID, or the macOS registry ID with its high byte first.
	LUID [8]byte
}

// PCIAddress formats a card's place on the bus. It has no function number, which CUDA's and HIP's properties lack.
func PCIAddress(domain, bus, device int) string {
	return fmt.Sprintf("%04x:%02x:%02x", domain, bus, device)
}

// A Kind says how much a result on a device proves.
type Kind string

// The kinds of device, strongest evidence first.
const (
	Hardware Kind = "hardware" // The device itself.
	Software Kind = "software" // A real driver that computes on the CPU.
	Emulated Kind = "emulated" // The IR interpreter, or a stand-in for a driver.
)

// Capabilities are the queried facts from which kernels are chosen. The type is
// comparable, so it can be part of a cache key.
//
// A device stores and copies every dtype whatever it can compute with. F16,
// BF16 and the 8-bit floats are computed in F32, so they need only Storage16 or
// Storage8.
type Capabilities struct {
	// HostFallback says that an operation with no native path may be staged
	// through the host. Without it such an operation is an error.
	HostFallback bool `json:"host_fallback"`

	I64          bool `json:"i64"`                     // 64-bit integer arithmetic.
	F64          bool `json:"f64"`                     // 64-bit floating-point arithmetic.
	Storage8     bool `json:"storage8"`                // Loads and stores of single bytes.
	Storage16    bool `json:"storage16"`               // Loads and stores of 16-bit words.
	FloatAtomics bool `json:"float_atomics,omitempty"` // Atomic addition of F32.

	SubgroupSize     int    `json:"subgroup_size,omitempty"`      // Lanes; 0 without subgroup operations.
	MaxWorkgroupSize int    `json:"max_workgroup_size,omitempty"` // Invocations.
	MaxGrid          [3]int `json:"max_grid,omitzero"`            // Workgroups along each axis of one launch.
	SharedMemory     int    `json:"shared_memory,omitempty"`      // Bytes a workgroup may use.
	MaxArgumentBytes int    `json:"max_argument_bytes,omitempty"` // Bytes passed directly; the rest go in a buffer.
	MaxAllocation    int64  `json:"max_allocation,omitempty"`     // Bytes in one buffer.
	ComputeUnits     int    `json:"compute_units,omitempty"`      // Multiprocessors, or the CPU's threads; 0 if unknown.

	Matrix MatrixUnit `json:"matrix,omitzero"` // Zero if there is none.

	// Vector is the instruction set of the CPU's kernels, such as "avx512".
	Vector string `json:"vector,omitempty"`
}

// A MatrixUnit is hardware, such as tensor cores, with which a whole subgroup
// adds the product of an M×K and a K×N matrix to M×N sums in F32.
type MatrixUnit struct {
	M int `json:"m"`
	N int `json:"n"`
	K int `json:"k"`

	// The dtypes that it multiplies without dropping any of their bits.
	F16  bool `json:"f16,omitempty"`
	BF16 bool `json:"bf16,omitempty"`
	F32  bool `json:"f32,omitempty"`
}

// Takes reports whether u multiplies matrices of d.
func (u MatrixUnit) Takes(d DType) bool {
	return d == F16 && u.F16 || d == BF16 && u.BF16 || d == F32 && u.F32
}
