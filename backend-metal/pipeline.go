package metal

import (
	"errors"
	"strings"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/cfamily"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A pipeline is an MTLComputePipelineState, and implements [hal.Kernel].
type pipeline struct {
	mtl       *mtl.API
	handle    objc.ID
	workgroup objc.Size
}

func (p *pipeline) Free() { release(p.mtl, p.handle) }

func (a *adapter) Identity() string { return "Metal, " + a.info.Name + ", " + a.info.Driver }

func (a *adapter) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	return cfamily.MSL().Render(k, indirect)
}

func (a *adapter) Admit(source *hal.Source) error {
	if source.Format != hal.MSL {
		return unsupported("Metal runs MSL, not %s", source.Format)
	}
	return nil
}

// Build saves nothing, because macOS has a cache of its own that is keyed by the text.
func (a *adapter) Build(source *hal.Source, _ []byte) (hal.Kernel, []byte, error) {
	p, err := a.build(source)
	if err != nil {
		return nil, nil, err
	}
	return p, nil, nil
}

func (a *adapter) build(source *hal.Source) (*pipeline, error) {
	if err := a.Admit(source); err != nil {
		return nil, err
	}
	m := a.mtl
	pool := m.NewPool()
	defer pool.Drain()
	text, entry := m.MakeString(&pool, string(source.Code)), m.MakeString(&pool, source.Entry)
	if text == 0 || entry == 0 {
		return nil, driver.Errorf(driver.ErrFormat, "kernel %q or its name is not UTF-8", source.Entry).Check("pass the text, not a compiled file")
	}
	options := newOptions(m, source.IR == nil)
	defer m.Release(options)

	var problem objc.ID // A warning sets it too.
	library := m.Device.NewLibrary.Send(a.handle, text, options, objc.Pin(&pool, &problem))
	if library == 0 {
		return nil, rejected(source, m.Describe(problem))
	}
	defer m.Release(library)
	function := m.Library.NewFunction.Send(library, entry)
	if function == 0 {
		return nil, driver.Errorf(driver.ErrValue, "the MSL source has no kernel %s", source.Entry).Check("give the name of a kernel function as the entry")
	}
	defer m.Release(function)

	problem = 0
	p := &pipeline{m, m.Device.NewPipeline.Send(a.handle, function, objc.Pin(&pool, &problem)), sizeOf(source.Workgroup)}
	if p.handle == 0 {
		return nil, rejected(source, m.Describe(problem))
	}
	if err := a.admit(p, source); err != nil {
		p.Free()
		return nil, err
	}
	return p, nil
}

// newOptions turns off the fast maths that Metal has by default. It also names
// the language, whose default follows the SDK that the program was linked with:
// for a Go program that is one from before Metal 3.
func newOptions(m *mtl.API, usersCode bool) objc.ID {
	options, language := m.Options.New.Send(m.Options.Class), mtl.LanguageVersion3_0
	if isTrue(m.Object.RespondsTo.Send(options, m.Options.SetMathMode.Selector())) {
		m.Options.SetMathMode.Send(options, mtl.MathModeSafe)
		m.Options.SetMathFunctions.Send(options, mtl.MathFloatingPointFunctionsPrecise)
		if usersCode {
			language = mtl.LanguageVersion3_2 // It came with the maths modes.
		}
	} else {
		m.Options.SetFastMath.Send(options, objc.No)
	}
	m.Options.SetLanguage.Send(options, language)
	return options
}

// admit refuses a pipeline whose dispatches Metal would drop, or run wrongly, without a word.
func (a *adapter) admit(p *pipeline, source *hal.Source) error {
	ask, size := &a.mtl.Pipeline, p.workgroup
	most, width, shared := ask.MaxThreads.Send(p.handle), ask.Width.Send(p.handle), ask.ThreadgroupMemory.Send(p.handle)
	switch threads := size.Width * size.Height * size.Depth; {
	case threads > most:
		return unsupported("kernel %s has threadgroups of %d, and %s can run it with at most %d", source.Entry, threads, a.info.Name, most)
	case size.Width > a.maxThreads.Width || size.Height > a.maxThreads.Height || size.Depth > a.maxThreads.Depth:
		return unsupported("kernel %s has threadgroups of %v, and those of %s are at most %v", source.Entry, source.Workgroup, a.info.Name, a.maxThreads)
	case shared > uint64(a.info.Capabilities.SharedMemory):
		return unsupported("kernel %s has %d bytes of threadgroup memory, and %s has %d", source.Entry, shared, a.info.Name, a.info.Capabilities.SharedMemory)
	case source.IR != nil && source.IR.SubgroupSize != 0 && uint64(source.IR.SubgroupSize) != width:
		return unsupported("kernel %s needs SIMD groups of %d, and %s would run it with %d", source.Entry, source.IR.SubgroupSize, a.info.Name, width)
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return driver.Errorf(driver.ErrCapability, format, args...).Because(errors.ErrUnsupported).Check("choose the kernel by the device's capabilities")
}

func rejected(source *hal.Source, log string) error {
	boundary, next := driver.ErrValue, "correct the source"
	if source.IR != nil {
		boundary, next = driver.ErrDevice, "ingot wrote this kernel, so please report the message with the output of ingot devices"
	}
	return driver.Errorf(boundary, "Metal does not compile kernel %s: %s", source.Entry, strings.TrimSpace(log)).Check("%s", next)
}

func sizeOf(axes [3]int) objc.Size {
	return objc.Size{Width: uint64(axes[0]), Height: uint64(axes[1]), Depth: uint64(axes[2])}
}
