package gpu

import (
	"context"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// A custom is the launch of a user's kernel, checked against its operands.
type custom struct {
	source    hal.Source
	hash      string
	signature *ir.Kernel
	grid      [3]int
	args      []kernel.Argument
	work      int64
}

func (d *Device) bind(l *kernel.Launch, out, in []driver.Operand) (c custom, err error) {
	if c.grid, c.args, err = l.Bind(out, in); err != nil {
		return c, err
	}
	c.source, c.hash = l.Kernel.Source(), l.Kernel.Hash()
	c.signature, c.work = c.source.IR, max(l.Work, traffic(out, in))
	if c.source.IR == nil {
		// Foreign code numbers its workgroups from 0 in every launch, so it cannot be run in parts.
		if limit := d.info.Capabilities.MaxGrid; d.largestPart(c.grid, 0) != c.grid {
			return c, d.unsupported("kernel %s needs a grid of %v (the limit is %v)", c.source.Entry, c.grid, limit)
		}
		c.signature, c.work = signatureOf(c.source.Entry, c.args), min(c.work, d.options.WorkBudget)
		c.hash = string(appendSizes([]byte(c.hash), c.args))
	}
	return c, nil
}

// launchCustom runs a user's kernel.
func (s *Stream) launchCustom(ctx context.Context, f *frame, l *kernel.Launch, out, in []driver.Operand) error {
	if err := s.device.customJob(ctx, &f.job, l, out, in); err != nil {
		return err
	}
	defer f.job.program.unpin()
	return s.queue.dispatch(ctx, &f.job)
}

// customJob makes j the launch of a user's kernel. The caller unpins its program.
func (d *Device) customJob(ctx context.Context, j *job, l *kernel.Launch, out, in []driver.Operand) error {
	c, err := d.bind(l, out, in)
	if err != nil {
		return err
	}
	p, err := d.program(ctx, c.hash, c.source, c.signature)
	if err != nil {
		return err
	}
	j.reset(p, c.grid, c.work)
	for _, arg := range c.args {
		switch {
		case arg.Fault:
			j.addFlag()
		case arg.Buffer != nil:
			j.addPointer(arg.Buffer.(*Buffer).block, arg.Bits, arg.Writes)
		default:
			j.addNumber(arg.Bits)
		}
	}
	return nil
}

// signatureOf lays out the arguments of a user's code as the IR does its own.
func signatureOf(name string, args []kernel.Argument) *ir.Kernel {
	signature := &ir.Kernel{Name: name, Params: make([]ir.Param, len(args))}
	offset := 0
	for i, arg := range args {
		offset = (offset + arg.Size - 1) / arg.Size * arg.Size
		signature.Params[i] = ir.Param{Type: ir.U32, Offset: offset}
		if arg.Size == 8 {
			signature.Params[i].Type = ir.U64
		}
		offset += arg.Size
	}
	return signature
}

func appendSizes(key []byte, args []kernel.Argument) []byte {
	for _, arg := range args {
		key = append(key, byte(arg.Size))
	}
	return key
}

// traffic estimates the work of passing over the operands once.
func traffic(out, in []driver.Operand) (work int64) {
	for _, operands := range [][]driver.Operand{out, in} {
		for _, x := range operands {
			if x.Buffer != nil {
				work += int64(x.DType.Bytes(x.Span())) * workPerByte
			}
		}
	}
	return work
}
