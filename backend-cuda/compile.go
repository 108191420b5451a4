package cuda

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/backend-cuda/internal/nvrtc"
	"github.com/ingot/ingot/internal/cudalike"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// trailerBytes follow the image in what is saved, and hold where the kernel's last parameter ends.
const trailerBytes = 4

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	return cfamily.CUDA().Render(k, indirect)
}

func (d *device) Admit(source *hal.Source) error {
	return cudalike.Accept(source, hal.CUDA, d.maxWorkgroup)
}

func (d *device) Identity() string {
	return fmt.Sprintf("%s, NVRTC %v %q", d.kind, d.compiler.Version, d.compiler.Options(d.target))
}

func (d *device) Build(source *hal.Source, cached []byte) (_ hal.Kernel, save []byte, err error) {
	if err := d.Admit(source); err != nil {
		return nil, nil, err
	}
	if cached == nil {
		if save, err = d.compile(source); err != nil {
			return nil, nil, err
		}
		cached = save
	}
	end := len(cached) - trailerBytes
	if end <= 0 {
		return nil, nil, errors.New("the compiled kernel is empty")
	}
	// The copy is aligned for the driver's reading of ELF, wherever in a file the image lay.
	k, err := d.Load(source, slices.Clone(cached[:end]), int(binary.LittleEndian.Uint32(cached[end:])))
	if err != nil {
		return nil, nil, err
	}
	return k, save, nil
}

func (d *device) compile(source *hal.Source) ([]byte, error) {
	name, text := source.Entry+".cu", string(source.Code)
	program, err := d.compiler.Compile(name, text, d.target)
	if program.Spills && source.IR != nil {
		// The assembler will spill a little to fit one more block on a multiprocessor.
		// Saying that one block is enough stops that, but costs most large kernels
		// more registers, so it is said only here.
		bounds := fmt.Sprintf("__launch_bounds__(%d", source.IR.WorkgroupSize)
		program, err = d.compiler.Compile(name, strings.Replace(text, bounds, bounds+", 1", 1), d.target)
	}
	if refused, ok := errors.AsType[*cudalike.SourceError](err); ok {
		return nil, driver.Errorf(driver.ErrFormat, "NVRTC %v refuses kernel %s:\n%s\n", d.compiler.Version, source.Entry, refused.Log).
			Check("correct the text, which can include no header")
	}
	if err != nil {
		return nil, err
	}
	size, ok := nvrtc.ParameterBytes(program.PTX, source.Entry)
	if !ok {
		return nil, cudalike.NoEntry(source)
	}
	return binary.LittleEndian.AppendUint32(program.Image, uint32(size)), nil
}
