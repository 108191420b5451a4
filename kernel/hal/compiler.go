package hal

import "github.com/ingot/ingot/kernel/ir"

// A Compiler turns kernels into code for its device.
type Compiler interface {
	// Render writes a verified kernel in the driver's format. Its result keys
	// the cache on disk.
	//
	// If indirect, the argument block is too large to pass: the kernel is given
	// only the block's 8-byte address, and reads it from [Arguments] memory.
	Render(k *ir.Kernel, indirect bool) (Source, error)
	// Admit returns the error with which Build would refuse a user's code, as far
	// as that can be told quickly and without compiling it.
	Admit(source *Source) error
	// Build returns the kernel for a source, and the bytes that would make
	// building it again quicker, or nil if there are none or cached served.
	// Cached is nil, or what Build returned for the same source under the same
	// Identity; if Build fails with it, it is called again without.
	//
	// A source may be a user's. One in another format, or that needs a feature
	// that the device lacks, gives an error that matches [errors.ErrUnsupported].
	Build(source *Source, cached []byte) (k Kernel, save []byte, err error)
	// Identity names all that Build's result depends on besides the source:
	// the versions of compiler and driver, the target, the options.
	Identity() string
}

// A Source is a kernel as a vendor's compiler takes it. [Compiler.Render] sets
// the first three fields.
type Source struct {
	Format Format
	Code   []byte
	Entry  string // The name of the entry point in Code.

	Workgroup [3]int // Invocations along each axis, each at least 1.
	// ArgumentBytes is the length of every [Launch.Arguments] of this kernel:
	// a multiple of 8, and at most Capabilities.MaxArgumentBytes.
	ArgumentBytes int
	// IR is the kernel that Code was rendered from, or nil for a user's code.
	IR *ir.Kernel
}

// A Format is a language of kernels.
type Format string

// The formats.
const (
	SPIRV Format = "SPIR-V"
	CUDA  Format = "CUDA"
	HIP   Format = "HIP"
	MSL   Format = "MSL"
)

// A Kernel is ready to launch on every queue of its device.
type Kernel interface {
	Free()
}
