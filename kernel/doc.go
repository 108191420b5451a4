// Package kernel launches your own GPU kernels from the Native method of a
// tensor operation.
//
// A [Kernel] is written once in package ir and then runs on every GPU, or is
// existing [Code] for one vendor. Make it once, and describe each use by a
// [Launch], which is a primitive:
//
//	return x.Launch(&kernel.Launch{
//		Kernel: saxpy,
//		Grid:   saxpy.Cover(n),
//		Args:   []any{kernel.Out(0), kernel.In(0), 2.5, n},
//	}, outputs, inputs)
//
// A device that cannot run the kernel, because of its format or a feature that
// it needs, answers with an error that matches [errors.ErrUnsupported]. Returned
// from Native, that error selects the operation's counted fallback to the CPU.
//
// The other packages of this module are what all GPU backends share: ir is the
// language, lower writes the built-in primitives in it, gpu is the device
// runtime, hal is what a vendor's driver implements, and emulator is a driver
// that needs no GPU and checks every access that a kernel makes.
package kernel
