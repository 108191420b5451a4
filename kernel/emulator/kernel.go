package emulator

import (
	"encoding/binary"
	"fmt"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/interp"
	"github.com/ingot/ingot/kernel/ir"
)

// format is that of the emulator's sources, whose code is only the IR's hash.
const format hal.Format = "IR"

type kernel struct {
	device  *device
	source  hal.Source
	program *interp.Program
	users   users
	freed   bool
}

func (d *device) Render(k *ir.Kernel, indirect bool) (hal.Source, error) {
	if indirect != (k.ArgBytes() > d.info.Capabilities.MaxArgumentBytes) {
		return hal.Source{}, misuse("kernel %s has %d bytes of arguments, but indirect is %t", k.Name, k.ArgBytes(), indirect)
	}
	return hal.Source{Format: format, Code: []byte(k.Hash()), Entry: k.Name}, nil
}

func (d *device) Admit(source *hal.Source) error {
	if source.Format != format {
		return unsupported("the emulator runs kernels in the IR, not %s", source.Format)
	}
	return nil
}

func (d *device) Build(source *hal.Source, _ []byte) (hal.Kernel, []byte, error) {
	if err := d.Admit(source); err != nil {
		return nil, nil, err
	}
	f, caps := source.IR.Features(), d.info.Capabilities
	if f.I64 && !caps.I64 || f.F64 && !caps.F64 || f.Storage8 && !caps.Storage8 || f.Storage16 && !caps.Storage16 ||
		f.FloatAtomics && !caps.FloatAtomics || !f.Matrix.RunsOn(caps.Matrix) || f.SubgroupSize != 0 && f.SubgroupSize != caps.SubgroupSize ||
		f.WorkgroupSize > caps.MaxWorkgroupSize || f.SharedBytes > caps.SharedMemory || source.ArgumentBytes > caps.MaxArgumentBytes {
		return nil, nil, misuse("kernel %s needs %+v, which is beyond the device", source.Entry, f)
	}
	program, err := interp.Compile(source.IR)
	if err != nil {
		return nil, nil, err
	}
	d.emulator.mu.Lock()
	defer d.emulator.mu.Unlock()
	if err := d.state(); err != nil {
		return nil, nil, err
	}
	d.live++
	return &kernel{device: d, source: *source, program: program}, nil, nil
}

func (k *kernel) Free() {
	defer k.device.enter()()
	if k.freed {
		k.device.noteMisuse("kernel %s is freed twice", k.source.Entry)
		return
	}
	if k.users.busy() && k.device.lost == nil {
		k.device.noteMisuse("kernel %s is freed while a batch uses it", k.source.Entry)
	}
	k.freed = true
	k.device.live--
}

// An operand is a memory that a launch lists, with the size that its owner then had asked for.
type operand struct {
	*memory
	access hal.Access
	owned  int
}

func (k *kernel) run(grid [3]uint32, arguments []byte, operands []operand) error {
	d := k.device
	if size := k.source.IR.ArgBytes(); size > len(arguments) {
		address := binary.LittleEndian.Uint64(arguments)
		x, err := k.reached(operands, interp.Range{Addr: address, Size: uint64(size)}, false)
		if err != nil || x.place != hal.Arguments {
			return misuse("the arguments of kernel %s are not in Arguments memory that its launch lists", k.source.Entry)
		}
		arguments = x.mapped[address-x.address:][:size]
	}
	for _, x := range operands {
		if x.place == hal.Local && x.mapped != nil {
			if err := d.space.Write(x.address, x.mapped); err != nil {
				return err
			}
		}
	}
	stats, err := k.program.Run(d.ctx, d.space, arguments, grid)
	if err != nil {
		return err
	}
	for _, r := range stats.Writes {
		x, err := k.reached(operands, r, true)
		if err == nil && x.mapped != nil {
			err = d.space.Read(x.mapped[r.Addr-x.address:][:r.Size], r.Addr)
		}
		if err != nil {
			return err
		}
	}
	for _, r := range stats.Reads {
		if _, err := k.reached(operands, r, false); err != nil {
			return err
		}
	}
	return nil
}

// reached returns the operand that allows k to have read or written r.
//
// The interpreter knows only the bounds of an allocation, which the allocator
// has rounded up. Past what the owner asked for, a kernel may finish the vector
// that it is loading or the word that it is updating, and no more.
func (k *kernel) reached(operands []operand, r interp.Range, writes bool) (operand, error) {
	verb, unit := "reads", 16
	if writes {
		verb, unit = "writes", 4
	}
	for _, x := range operands {
		if r.Addr < x.address || r.Addr >= x.address+uint64(x.size) || writes && x.access == hal.Read {
			continue
		}
		if end := int(r.Addr - x.address + r.Size); end > (x.owned+unit-1)/unit*unit {
			return x, fmt.Errorf("kernel %s: %w: it %s up to byte %d of a buffer of %d", k.source.Entry, interp.OutOfBounds, verb, end, x.owned)
		}
		return x, nil
	}
	return operand{}, misuse("kernel %s %s memory that its launch does not list for that", k.source.Entry, verb)
}
