package interp

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

// Stats counts the work of one launch, over all its invocations.
type Stats struct {
	// Bytes of global memory, with no cache. An atomic both reads and writes,
	// and a load counts once if its address is plainly the same for the whole
	// workgroup.
	BytesRead, BytesWritten int64

	FloatOps int64 // float arithmetic; a fused multiply-add counts twice
	IntOps   int64 // all other computation: integers, comparisons, selects, conversions

	// For each pointer argument used, the least range that covers its accesses.
	Reads, Writes []Range
}

// A Range is Size bytes from Addr.
type Range struct{ Addr, Size uint64 }

// Run launches a grid of workgroups over memory, with an argument block from
// [ir.Kernel.AppendArgs]. It returns a [*Fault] at the kernel's first mistake,
// or the context's error once that is done; what was stored by then stays.
func (p *Program) Run(ctx context.Context, memory *Memory, args []byte, groups [3]uint32) (Stats, error) {
	return p.run(ctx, memory, args, groups, nil)
}

func (p *Program) run(ctx context.Context, memory *Memory, args []byte, groups [3]uint32, t *meter) (Stats, error) {
	if p == nil || p.kernel == nil || memory == nil || ctx == nil {
		return Stats{}, errors.New("interp: Run needs a Program from Compile, a context and a Memory")
	}
	if len(args) != p.kernel.ArgBytes() {
		return Stats{}, fmt.Errorf("interp: kernel %s takes %d bytes of arguments, not %d; pack them with AppendArgs",
			p.kernel.Name, p.kernel.ArgBytes(), len(args))
	}
	m, ok := p.machines.Get().(*machine)
	if !ok {
		m = newMachine(p)
	}
	defer p.machines.Put(m)
	memory.mu.Lock()
	defer memory.mu.Unlock()

	m.begin(ctx, memory, args)
	m.meter = t
	err := m.runGrid(groups)
	return m.end(), err
}

// A machine is the state of a running launch: one workgroup's registers, and
// the record of memory accesses.
type machine struct {
	program *Program
	file    []uint64 // the registers
	lo, hi  int      // the lanes that vector instructions cover: first to last active

	all     []lane
	lists   [][2][]lane // by depth, room for the active lanes of two blocks
	state   []laneState
	isSet   [][]bool    // by checked variable and lane
	regions []region    // by root
	tiles   [][]float32 // by ID, each subgroup's part of a matrix value in turn
	clock   clock

	ctx   context.Context
	args  []byte
	group [3]uint32
	steps int // since the context was last consulted
	stats Stats
	meter *meter // nil unless the launch is measured
}

func newMachine(p *Program) *machine {
	n := p.kernel.WorkgroupSize
	m := &machine{
		program: p,
		file:    make([]uint64, p.words),
		all:     make([]lane, n),
		lists:   make([][2][]lane, p.depth+1),
		state:   make([]laneState, n),
		isSet:   make([][]bool, len(p.vars)),
		regions: make([]region, len(p.roots)),
	}
	for l := range m.all {
		m.all[l] = lane(l)
	}
	for i := range m.lists {
		m.lists[i] = [2][]lane{make([]lane, 0, n), make([]lane, 0, n)}
	}
	for i, v := range p.vars {
		if v.checked {
			m.isSet[i] = make([]bool, n)
		}
	}
	for _, in := range p.leaves {
		switch in.op {
		case ir.OpConst:
			m.file[in.results[0].at] = in.stmt.Imm
		case ir.OpLocalID:
			for _, l := range m.all {
				m.write(in.results[0], l, uint64(l))
			}
		}
	}
	return m
}

func (m *machine) begin(ctx context.Context, memory *Memory, args []byte) {
	k := m.program.kernel
	m.ctx, m.args, m.stats, m.clock = ctx, args, Stats{}, newClock(k.WorkgroupSize)
	for _, in := range m.program.leaves {
		if in.op == ir.OpParam {
			m.file[in.results[0].at] = m.argument(k.Params[in.stmt.Imm])
		}
	}
	m.openRegions(memory)
}

func (m *machine) end() Stats {
	m.closeRegions()
	m.ctx, m.args, m.meter = nil, nil, nil
	return m.stats
}

func (m *machine) argument(p ir.Param) uint64 {
	if p.Type.Size() == 8 {
		return binary.LittleEndian.Uint64(m.args[p.Offset:])
	}
	return uint64(binary.LittleEndian.Uint32(m.args[p.Offset:]))
}

func (m *machine) runGrid(groups [3]uint32) error {
	if err := m.ctx.Err(); err != nil || slices.Contains(groups[:], 0) {
		return err
	}
	for z := groups[2]; z > 0; z-- {
		for y := groups[1]; y > 0; y-- {
			for x := groups[0]; x > 0; x-- {
				if err := m.runGroup([3]uint32{x - 1, y - 1, z - 1}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (m *machine) runGroup(group [3]uint32) error {
	m.group = group
	for i := range m.program.leaves {
		if in := &m.program.leaves[i]; in.op == ir.OpGroupID {
			m.file[in.results[0].at] = uint64(group[in.stmt.Imm])
		}
	}
	if m.meter != nil {
		m.meter.nextGroup()
	}
	clear(m.state)
	for _, isSet := range m.isSet {
		clear(isSet)
	}
	for i := range m.regions {
		m.regions[i].forgetIfShared()
	}
	if !m.clock.nextGroup() {
		return m.tooLong()
	}
	_, err := m.block(m.program.body, append(m.lists[0][0][:0], m.all...), 0)
	return err
}

func (m *machine) tooLong() error {
	return fmt.Errorf("interp: kernel %s: one launch passed more workgroups and barriers than the race check can number; split the grid",
		m.program.kernel.Name)
}
