package rocm

import (
	"errors"
	"fmt"

	"github.com/ingot/ingot/backend-rocm/internal/hiprtc"
	"github.com/ingot/ingot/internal/codeobject"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	return cfamily.HIP().Render(k, indirect)
}

func (d *device) Admit(source *hal.Source) error {
	return cudalike.Accept(source, hal.HIP, d.maxWorkgroup)
}

func (d *device) Identity() string {
	return fmt.Sprintf("%s, HIP %v, %s %q", d.kind, d.version, d.compilerFile, hiprtc.Options(d.target))
}

// Build saves the code object.
func (d *device) Build(source *hal.Source, image []byte) (_ hal.Kernel, save []byte, err error) {
	if err := d.Admit(source); err != nil {
		return nil, nil, err
	}
	if image == nil {
		if image, err = d.compile(source); err != nil {
			return nil, nil, err
		}
		save = image
	}
	object, err := codeobject.Parse(image)
	if err != nil {
		return nil, nil, err
	}
	described, found := object.Kernels[source.Entry]
	if !found {
		return nil, nil, cudalike.NoEntry(source)
	}
	// The compiler chooses the width by the target alone, and a shuffle across another one gives wrong numbers.
	if lanes := d.info.Capabilities.SubgroupSize; described.Wavefront != lanes {
		return nil, nil, driver.Errorf(driver.ErrDevice, "kernel %s is compiled for wavefronts of %d, but %s reports %d", source.Entry, described.Wavefront, d.info.Name, lanes).
			Check("unset GPU_ENABLE_WAVE32_MODE and HIPRTC_COMPILE_OPTIONS_APPEND")
	}
	k, err := d.Load(source, image, described.ParameterBytes)
	if err != nil {
		return nil, nil, err
	}
	return k, save, nil
}

func (d *device) compile(source *hal.Source) ([]byte, error) {
	image, err := d.compiler.Compile(string(source.Code), d.target)
	if refused, ok := errors.AsType[*cudalike.SourceError](err); ok {
		next := "correct the text, which can include no header"
		if source.IR != nil {
			next = "install a ROCm that supports this card, " + useVulkan
		}
		return nil, driver.Errorf(driver.ErrFormat, "hiprtc refuses kernel %s for %s:\n%s\n", source.Entry, d.target, refused.Log).Check("%s", next)
	}
	return image, err
}
