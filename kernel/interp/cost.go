package interp

import (
	"context"
	"fmt"
	"slices"
)

// sectorBytes is the least that a GPU's memory system moves.
const sectorBytes = 32

// A Cost counts a launch as a GPU is charged for it: global memory in whole
// sectors of 32 bytes, and arithmetic in whole subgroups. Reads and writes count
// apart, and an atomic is both. It is no measure of speed.
type Cost struct {
	// Requested is the bytes of the sectors that each access of each subgroup touches.
	// It grows with every re-read, and with accesses that do not coalesce.
	Requested int64
	// Moved counts a sector once for each workgroup, as if that had a perfect cache to itself.
	Moved int64
	// FloatOps and IntOps are those of [Stats], with the idle lanes of every subgroup that has an active one.
	FloatOps, IntOps int64
}

// Measure is [Program.Run] on a device whose subgroups have the given number of
// lanes. It is slower, and returns what the launch cost.
func (p *Program) Measure(ctx context.Context, memory *Memory, args []byte, groups [3]uint32, lanes int) (Cost, error) {
	if lanes < 1 {
		return Cost{}, fmt.Errorf("interp: a subgroup cannot have %d lanes; give the device's width, such as 32", lanes)
	}
	if p != nil && p.kernel != nil && p.kernel.SubgroupSize != 0 && p.kernel.SubgroupSize != lanes {
		return Cost{}, fmt.Errorf("interp: kernel %s is for subgroups of %d, not %d; measure it at that width", p.kernel.Name, p.kernel.SubgroupSize, lanes)
	}
	t := &meter{lanes: lanes, held: [2]map[uint64]bool{{}, {}}}
	stats, err := p.run(ctx, memory, args, groups, t)
	t.FloatOps, t.IntOps = t.FloatOps+stats.FloatOps, t.IntOps+stats.IntOps
	return t.Cost, err
}

// A meter adds up a Cost, but for the arithmetic of active lanes, which Stats has.
type meter struct {
	Cost
	lanes   int
	held    [2]map[uint64]bool // The sectors that the workgroup has read, and has written.
	sectors []uint64
}

// The directions of an access, as indices of meter.held.
const (
	reading = iota
	writing
)

func (t *meter) nextGroup() {
	clear(t.held[reading])
	clear(t.held[writing])
}

// cut parts the active lanes of the first subgroup from the rest.
func (t *meter) cut(active []lane) (subgroup, rest []lane) {
	end, n := (int(active[0])/t.lanes+1)*t.lanes, min(t.lanes, len(active))
	for int(active[n-1]) >= end {
		n--
	}
	return active[:n], active[n:]
}

// compute charges for the lanes that idle through an instruction.
func (t *meter) compute(in *instr, active []lane) {
	for len(active) > 0 {
		var subgroup []lane
		subgroup, active = t.cut(active)
		idle := int64(t.lanes - len(subgroup))
		t.FloatOps, t.IntOps = t.FloatOps+idle*in.floatOps, t.IntOps+idle*in.intOps
	}
}

// access charges for moving size bytes at each active lane's offset from base.
func (t *meter) access(direction int, active []lane, base uint64, offsets []uint64, size uint64) {
	for len(active) > 0 {
		var subgroup []lane
		subgroup, active = t.cut(active)
		t.sectors = t.sectors[:0]
		for _, l := range subgroup {
			for at := base + offsets[l]; at < base+offsets[l]+size; at += sectorBytes - at%sectorBytes {
				t.sectors = append(t.sectors, at/sectorBytes)
			}
		}
		slices.Sort(t.sectors)
		for _, sector := range slices.Compact(t.sectors) {
			if t.Requested += sectorBytes; !t.held[direction][sector] {
				t.Moved, t.held[direction][sector] = t.Moved+sectorBytes, true
			}
		}
	}
}
