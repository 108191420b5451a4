package cudalike

import (
	"testing"

	"github.com/ingot/ingot/internal/indexlimit"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/golden"
	"github.com/ingot/ingot/qualification/internal/decode"
	"github.com/ingot/ingot/qualification/internal/encode"
	"github.com/ingot/ingot/qualification/internal/published"
	"github.com/ingot/ingot/qualification/internal/replay"
	"github.com/ingot/ingot/qualification/internal/standin"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/internal/training"
	"github.com/ingot/ingot/qualification/parity"
)

func TestEveryOperationOfTheIRKeepsItsMeaning(t *testing.T) {
	t.Run("CUDA", func(t *testing.T) { irtest.Check(t, nvidia.rig(t).bare(t)) })
	for name, processor := range map[string]int{"ROCm64": 0x90a, "ROCm32": 0x1100} {
		t.Run(name, func(t *testing.T) {
			r := amd.rig(t)
			r.Set(standin.ROCmProcessor, processor)
			irtest.Check(t, r.bare(t))
		})
	}
}

// A briefed is a workload with the cases that run under -short.
type briefed struct {
	workload qualification.Workload
	brief    string
}

// workloads returns a vendor's. ROCm's stand-in runs them in their own packages, as one of package testdevice's targets.
func workloads(target string) []briefed {
	return []briefed{
		{contract.Workload(), ""}, {testdevice.Share(parity.Workload(), target), "*ul/f32"},
		{decode.Workload(), ""}, {decode.Quantized(), "llama/q4_0"}, {encode.Workload(), "bert/*"}, {training.Workload(), "cnn/f32"}, {replay.Workload(), "decode"},
	}
}

func TestWorkloadsPassOnCUDAAndTheirKernelsCompile(t *testing.T) {
	for _, c := range workloads("cuda") {
		t.Run(c.workload.Name, func(t *testing.T) {
			// Without the library, every product needs a portable kernel.
			r := nvidia.rig(t)
			r.libraries.blas = "off"
			built := &testdevice.Recorder{Driver: r.driver()}
			outcome := testdevice.Pass(t, register(t, built, gpu.Options{}), c.workload, testdevice.Options(t, c.brief))
			if outcome.Fallbacks != 0 {
				t.Errorf("%d operations fell back", outcome.Fallbacks)
			}
			compileWithNVRTC(t, built.Sources)
		})
	}
	if testenv.Full() {
		t.Run("published", func(t *testing.T) { published.Check(t, register(t, nvidia.rig(t).driver(), strictOnRoutines(t))) })
	}
}

func TestKernelsWith64BitOffsetsPassOnCUDAAndCompile(t *testing.T) {
	defer indexlimit.Lower(1)()
	r := nvidia.rig(t)
	r.libraries.blas = "off"
	built := &testdevice.Recorder{Driver: r.driver()}
	testdevice.Pass(t, register(t, built, gpu.Options{}), contract.Workload(), qualification.Options{Case: "views"})
	compileWithNVRTC(t, built.Sources)
}

func TestONNXsCasesPassOnCUDA(t *testing.T) {
	cases, r := golden.Workload(testenv.Data(t, "onnx-node")), nvidia.rig(t)
	r.libraries.blas = "off"
	if outcome := testdevice.Pass(t, register(t, r.driver(), gpu.Options{}), cases, testdevice.Options(t, "Gather*")); outcome.Fallbacks != 0 {
		t.Errorf("%d operations fell back", outcome.Fallbacks)
	}
}

func TestWorkloadsPassWithCUBLASLt(t *testing.T) {
	r := nvidia.rig(t)
	device, products := register(t, r.driver(), strictOnRoutines(t)), r.added(standin.Products)
	for _, pattern := range []string{"Matmul*", "Addmm", "Linear"} {
		options := testdevice.Options(t, "")
		if options.Case = pattern; testing.Short() {
			options.Case += "/f32"
		}
		testdevice.Pass(t, device, parity.Workload(), options)
	}
	testdevice.Pass(t, device, decode.Workload(), testdevice.Options(t, ""))
	if products() == 0 {
		t.Error("no product went to the library")
	}
}
