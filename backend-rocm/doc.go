// Package rocm runs tensors on AMD GPUs, on Linux.
//
// Building with -tags rocm links it, and so does importing it:
//
//	import _ "github.com/ingot/ingot/backend-rocm"
//
// It registers the backend "rocm", and loads nothing until a device is first
// listed or opened. Building needs neither cgo nor ROCm. Running needs the amdgpu
// driver, access to /dev/kfd, and HIP and hiprtc from ROCm 6 or later. Devices
// have HIP's own numbers, so HIP_VISIBLE_DEVICES applies. An operation without a
// GPU kernel is staged through the host, and counted.
//
// hiprtc takes about half a second for each kernel, mostly on its own header, so
// a program's first run on a card is slow. The kernels are then kept on disk.
//
// # Finding libraries
//
// A HIP that the process has already loaded is the one used. Otherwise it is
// looked for beside the program, under $ROCM_PATH and $HIP_PATH, on the system's
// library path, in the active Python or conda environment, under /opt, and in
// pip's folders for the user and the system. hiprtc and hipBLAS come from the same
// installation. These variables are read once; [Options] describes them.
//
//	INGOT_ROCM_LIBRARY  Options.Library
//	INGOT_ROCM_HIPRTC   Options.HIPRTC
//	INGOT_ROCM_HIPBLAS  Options.HIPBLAS
//
// Large matrix products go to hipBLAS if it loads and has kernels for the card.
// On any other card it would abort the process, so they are looked for first: in
// $ROCBLAS_TENSILE_LIBPATH, or in rocblas/library beside rocBLAS.
//
// # Beside other HIP code
//
// Each thread's current device is left as it was found. Memory and streams pass
// both ways without a copy: gpu.Device has AdoptBuffer and AdoptStream, and a
// kernel.Foreign primitive is given the hipStream_t and its operands' addresses.
// Text in kernel.HIP format is compiled with -ffp-contract=off and no include path.
//
// ROCm aborts the process when a kernel touches memory that is not mapped, so
// that fault in a user's text is never an error. Those that HIP does report end
// the device's use until the program is restarted.
package rocm
