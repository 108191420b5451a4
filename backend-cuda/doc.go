// Package cuda runs tensors on NVIDIA GPUs, on Linux and Windows.
//
// Building with -tags cuda links it, and so does importing it:
//
//	import _ "github.com/ingot/ingot/backend-cuda"
//
// It registers the backend "cuda", and loads nothing until a device is first
// listed or opened. Building needs neither cgo nor a toolkit. Running needs a
// driver for CUDA 12 or later, and NVRTC 12 or 13; large matrix products go to
// cuBLASLt if that is found too. Devices have CUDA's own numbers, so
// CUDA_VISIBLE_DEVICES applies. An operation without a GPU kernel is an error:
// nothing is staged through the host.
//
// Without cuBLASLt, large products of F16 or BF16 use the tensor cores of compute
// capability 8.0 and later, and sum in F32. Products of F32 never go through TF32.
//
// # Finding libraries
//
// NVRTC and cuBLASLt are looked for beside the program, on the system's library
// path, in the active Python or conda environment, in a toolkit ($CUDA_HOME,
// $CUDA_PATH or the usual folders), and in pip's folders for the user and the
// system. The first NVRTC whose output suits the card and the driver is used.
// These variables are read once; [Options] describes them.
//
//	INGOT_CUDA_LIBRARY   Options.Library
//	INGOT_CUDA_NVRTC     Options.NVRTC
//	INGOT_CUDA_CUBLASLT  Options.CUBLASLt
//
// # Beside other CUDA code
//
// A device works in its primary context, as the CUDA runtime and PyTorch do, and
// leaves each thread's current context as it found it. So memory and streams pass
// both ways without a copy: gpu.Device has AdoptBuffer and AdoptStream, and a
// kernel.Foreign primitive is given the CUstream and its operands' addresses.
// Text in kernel.CUDA format is compiled with --fmad=false and no include path.
//
// A kernel that faults spoils the context for the whole process. The device is
// then lost, and its error says that the program must be restarted.
package cuda
