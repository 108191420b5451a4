package gpu

import (
	"context"
	"errors"
	"slices"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

var _ driver.Inspector = (*Stream)(nil)

// fusedRows is the most rows at which a product is bound by memory, so that a
// launch saved is worth more than a vendor's kernel.
const fusedRows = 8

// Check implements [driver.Inspector].
func (s *Stream) Check(step driver.Step) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	f := d.takeFrame()
	defer d.putFrame(f)
	return s.check(f, step)
}

// check leaves the plan of a built-in primitive in f.
func (s *Stream) check(f *frame, step driver.Step) error {
	d := s.device
	if err := s.usable(context.Background()); err != nil {
		return err
	}
	switch p := step.Primitive.(type) {
	case nil:
		return errNoPrimitive()
	case *kernel.Launch:
		return d.checkCustom(p, step.Out, step.In)
	case *kernel.Foreign:
		_, err := s.queue.exposer(p)
		return err
	}
	if err := d.lower(d.planner, f, step.Primitive, step.Out, step.In); err != nil {
		return err
	}
	if s.library == nil || !isFused(step.Primitive) {
		return nil
	}
	if y := step.Out[0]; y.Len() <= fusedRows*y.Shape[len(y.Shape)-1] {
		return nil
	}
	if routine, _ := s.expectedRoutine(unfused(step)); routine != "" {
		return driver.Errorf(driver.ErrCapability, "on %s a fused product of this size is slower than its parts with %s", d.info.Name, routine).
			Because(errors.ErrUnsupported).Check("launch the plain product, and the rest by itself")
	}
	return nil
}

func (d *Device) checkCustom(l *kernel.Launch, out, in []driver.Operand) error {
	c, err := d.bind(l, out, in)
	if err != nil {
		return err
	}
	if p := d.kernels.byHash[c.hash]; p != nil && (p.kernel != nil || p.err != nil) {
		return p.err
	}
	c.source.ArgumentBytes = c.signature.ArgBytes()
	if lack := lacking(d.info.Capabilities, &c.source, c.source.ArgumentBytes); lack != "" {
		return d.unsupported("kernel %s needs %s", c.source.Entry, lack)
	}
	if c.source.IR == nil {
		if err := d.hal.Admit(&c.source); err != nil {
			return d.failure("building kernel "+c.source.Entry, err)
		}
	}
	return nil
}

// unfused returns the plain product among the parts of a fused one.
func unfused(step driver.Step) driver.Step {
	p := step.Primitive.(*driver.Matmul)
	y, in := step.Out[0], slices.Clone(step.In[:min(len(step.In), driver.MatmulNormWeight)])
	if p.Norm != nil {
		in[0].Buffer, in[0].Layout = new(Buffer), driver.RowMajor(in[0].Shape...)
	}
	if p.After != nil {
		y = driver.Operand{Buffer: new(Buffer), DType: in[0].DType, Layout: driver.RowMajor(y.Shape...)}
	}
	return driver.Step{Primitive: &driver.Matmul{Alpha: p.Alpha, Beta: p.Beta}, Out: []driver.Operand{y}, In: in}
}

// An unallocated is the address of memory that does not exist yet.
type unallocated uint64

func (m unallocated) Address() uint64 { return uint64(m) }
func (unallocated) Bytes() []byte     { return nil }
func (unallocated) Free()             {}

// expectedRoutine returns the library's routine for a step, unless there is none
// or it has failed its check, and whether the addend is copied first.
func (s *Stream) expectedRoutine(step driver.Step) (routine string, copiesAddend bool) {
	if s.library == nil || isFused(step.Primitive) {
		return "", false
	}
	in := step.In
	if copiesAddend = s.mustCopyAddend(step.Primitive, step.Out, in); copiesAddend {
		in = []driver.Operand{in[0], in[1], step.Out[0]}
	}
	all := slices.Concat(step.Out, in)
	operands := make([]hal.Operand, len(all))
	for i, x := range all {
		operands[i] = hal.Operand{DType: x.DType, Layout: x.Layout}
		if x.Buffer != nil {
			first := slices.IndexFunc(all, func(y driver.Operand) bool { return y.Buffer == x.Buffer })
			operands[i].Memory = unallocated(first+1) << 48
		}
	}
	routine = s.library.Routine(&hal.Call{Primitive: step.Primitive, Out: operands[:len(step.Out)], In: operands[len(step.Out):]})
	if c := s.device.routines[routine]; routine == "" || c != nil && c.failed {
		return "", false
	}
	return routine, copiesAddend
}

// Kernels implements [driver.Inspector]. A vendor's routine has the language
// "library" and no code. A fast path that has not been checked yet is taken to pass.
func (s *Stream) Kernels(step driver.Step) ([]driver.KernelText, error) {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	f := d.takeFrame()
	defer d.putFrame(f)
	err := s.check(f, step)
	if err != nil {
		return nil, err
	}
	switch p := step.Primitive.(type) {
	case *kernel.Foreign:
		return nil, nil
	case *kernel.Launch:
		source := p.Kernel.Source()
		if source.IR != nil {
			return d.texts(source.IR)
		}
		if source.Format == hal.SPIRV {
			source.Code = nil
		}
		return []driver.KernelText{{Name: source.Entry, Language: string(source.Format), Code: string(source.Code)}}, nil
	}

	routine, copiesAddend := s.expectedRoutine(step)
	switch k := matrixKernel(&f.plan); {
	case copiesAddend:
		err = d.lowerCopy(f, step.Out, step.In[2:3])
	case routine != "":
		f.plan.Reset()
	case k != nil && d.candidateOf(k).failed:
		err = d.lower(d.portable, f, step.Primitive, step.Out, step.In)
	}
	if err != nil {
		return nil, err
	}
	var kernels []*ir.Kernel
	for _, l := range f.plan.Launches {
		kernels = append(kernels, l.Kernel)
	}
	texts, err := d.texts(kernels...)
	if err == nil && routine != "" {
		texts = append(texts, driver.KernelText{Name: routine, Language: "library"})
	}
	return texts, err
}

func (d *Device) texts(kernels ...*ir.Kernel) (texts []driver.KernelText, err error) {
	for _, k := range kernels {
		var source hal.Source
		d.unlocked(func() { source, err = d.hal.Render(k, k.ArgBytes() > d.info.Capabilities.MaxArgumentBytes) })
		if err != nil {
			return nil, d.failure("rendering kernel "+k.Name, err)
		}
		switch source.Format {
		case hal.CUDA, hal.HIP, hal.MSL:
			texts = append(texts, driver.KernelText{Name: k.Name, Language: string(source.Format), Code: string(source.Code)})
		default:
			texts = append(texts, driver.KernelText{Name: k.Name, Language: "IR", Code: k.String()})
		}
	}
	return texts, nil
}
