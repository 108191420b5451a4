package toy

import (
	"errors"
	"fmt"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// listing is the toy's language. A real backend renders with package spirv or cfamily, or walks the IR itself.
const listing hal.Format = "toy listing"

func (d *device) Identity() string { return "toy 1" }

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	if indirect {
		return hal.Source{}, fmt.Errorf("the toy cannot read %d bytes of arguments from memory: %w", k.ArgBytes(), errors.ErrUnsupported)
	}
	return hal.Source{Format: listing, Code: []byte(k.String()), Entry: k.Name}, nil
}

func (d *device) Admit(source *hal.Source) error {
	if source.IR == nil {
		return fmt.Errorf("the toy runs kernels in the IR, not %s: %w", source.Format, errors.ErrUnsupported)
	}
	return nil
}

func (d *device) Build(source *hal.Source, _ []byte) (hal.Kernel, []byte, error) {
	if err := d.Admit(source); err != nil {
		return nil, nil, err
	}
	program, err := interp.Compile(source.IR)
	if err != nil {
		return nil, nil, err
	}
	return kernel{program}, nil, nil
}

// A kernel implements [hal.Kernel].
type kernel struct{ *interp.Program }

func (kernel) Free() {}
