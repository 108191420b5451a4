package gpu

import (
	"context"

	"github.com/ingot/ingot/kernel"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// launchCustom runs a user's kernel.
func (s *Stream) launchCustom(ctx context.Context, f *frame, l *kernel.Launch, out, in []driver.Operand) error {
	d := s.device
	grid, args, err := l.Bind(out, in)
	if err != nil {
		return err
	}
	source, hash := l.Kernel.Source(), l.Kernel.Hash()
	signature, work := source.IR, max(l.Work, traffic(out, in))
	if source.IR == nil {
		// Foreign code numbers its workgroups from 0 in every launch, so it cannot be run in parts.
		if limit := d.info.Capabilities.MaxGrid; d.largestPart(grid, 0) != grid {
			return d.unsupported("kernel %s needs a grid of %v (the limit is %v)", source.Entry, grid, limit)
		}
		signature, work = signatureOf(source.Entry, args), min(work, d.options.WorkBudget)
		hash = string(appendSizes([]byte(hash), args))
	}
	p, err := d.program(ctx, hash, source, signature)
	if err != nil {
		return err
	}

	j := &f.job
	j.reset(p, grid, work)
	for _, arg := range args {
		switch {
		case arg.Fault:
			j.addFlag(s.queue)
		case arg.Buffer != nil:
			j.addPointer(arg.Buffer.(*Buffer).block, arg.Bits, arg.Writes)
		default:
			j.addNumber(arg.Bits)
		}
	}
	return s.queue.dispatch(ctx, j)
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
