package gpu

import (
	"context"
	"encoding/binary"

	"github.com/ingot/ingot/kernel/hal"
)

const addressBytes = 8

// A job is a kernel launch whose arguments have been resolved. It is reused, so that launching makes no garbage.
type job struct {
	program *program
	grid    [3]int
	work    int64
	values  []uint64 // One for each argument.
	touches []touch
	flags   []int // The values that are to be a fault flag's address.

	launch hal.Launch
}

func (j *job) reset(p *program, grid [3]int, work int64) {
	j.program, j.grid, j.work = p, grid, work
	j.values, j.touches, j.flags = j.values[:0], j.touches[:0], j.flags[:0]
}

func (j *job) addNumber(bits uint64) { j.values = append(j.values, bits) }

func (j *job) addPointer(b *block, offset uint64, writes bool) {
	j.values = append(j.values, b.address+offset)
	j.touches = append(j.touches, touch{b, writes})
}

func (j *job) addFlag() { j.values, j.flags = append(j.values, 0), append(j.flags, len(j.values)) }

func (j *job) setFlag(address uint64) {
	for _, i := range j.flags {
		j.values[i] = address
	}
}

// appendArguments appends the argument block for the part of j's grid that starts at base.
func (j *job) appendArguments(dst []byte, base [3]int) ([]byte, error) {
	return j.program.signature.AppendArgs(dst, j.values, words(base), words(j.grid))
}

// dispatch records j, as several launches if it exceeds the device's grid or the work budget.
func (q *queue) dispatch(ctx context.Context, j *job) error {
	j.setFlag(q.flag.address)
	return q.device.eachPart(ctx, j, func(base, size [3]int, work int64) error { return q.launch(ctx, j, base, size, work) })
}

// eachPart cuts j's grid into boxes that one launch may take.
func (d *Device) eachPart(ctx context.Context, j *job, launch func(base, size [3]int, work int64) error) error {
	if volume(j.grid) == 0 {
		return nil
	}
	part := d.largestPart(j.grid, j.work)
	if part == j.grid {
		return launch([3]int{}, part, j.work)
	}
	for z := 0; z < j.grid[2]; z += part[2] {
		for y := 0; y < j.grid[1]; y += part[1] {
			for x := 0; x < j.grid[0]; x += part[0] {
				if err := ctx.Err(); err != nil {
					return err
				}
				size := [3]int{min(part[0], j.grid[0]-x), min(part[1], j.grid[1]-y), min(part[2], j.grid[2]-z)}
				work := int64(float64(j.work/2)*(volume(size)/volume(j.grid))) * 2 // Halved, lest rounding overflow.
				if err := launch([3]int{x, y, z}, size, work); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func volume(grid [3]int) float64 { return float64(grid[0]) * float64(grid[1]) * float64(grid[2]) }

// largestPart returns the box of workgroups that one launch of a grid may take.
func (d *Device) largestPart(grid [3]int, work int64) [3]int {
	caps := &d.info.Capabilities
	part := [3]int{min(grid[0], caps.MaxGrid[0]), min(grid[1], caps.MaxGrid[1]), min(grid[2], caps.MaxGrid[2])}
	if work <= d.options.WorkBudget {
		return part
	}
	// With fewer workgroups than compute units, a part would take no less time.
	groups := max(volume(grid)*float64(d.options.WorkBudget)/float64(work), float64(caps.ComputeUnits))
	for axis := range part {
		part[axis] = int(max(min(groups, float64(part[axis])), 1))
		// Parts of even size, so that no sliver is left over to run on an almost idle device.
		count := (grid[axis]-1)/part[axis] + 1
		part[axis] = (grid[axis]-1)/count + 1
		groups /= float64(part[axis])
	}
	return part
}

// launch records the part of j's grid that starts at base.
func (q *queue) launch(ctx context.Context, j *job, base, size [3]int, work int64) (err error) {
	d, l := q.device, &j.launch
	l.Kernel, l.Grid, l.Uses = j.program.kernel, size, l.Uses[:0]
	if l.Arguments, err = j.appendArguments(l.Arguments[:0], base); err != nil {
		return d.failure("launching", err)
	}
	var recorded mark
	if j.program.indirect {
		spilled, err := d.arguments.take(ctx, len(l.Arguments))
		if err != nil {
			return err
		}
		defer func() { spilled.end(recorded) }()
		copy(spilled.bytes, l.Arguments)
		l.Arguments = binary.LittleEndian.AppendUint64(l.Arguments[:0], spilled.page.memory.Address()+uint64(spilled.offset))
		l.Uses = append(l.Uses, hal.Use{Memory: spilled.page.memory, Access: hal.Read})
	}
	l.Uses = appendUses(l.Uses, j.touches)

	if err := q.reserve(ctx, work); err != nil {
		return err
	}
	if l.Barrier, err = q.order(j.touches); err != nil {
		return err
	}
	if len(j.flags) > 0 {
		barrier, err := q.armFlag()
		if err != nil {
			return err
		}
		l.Barrier = l.Barrier || barrier
		l.Uses = append(l.Uses, hal.Use{Memory: q.flag.word, Access: hal.Atomic})
	}
	if err := q.time(ctx, j.program.signature.Name); err != nil {
		return err
	}
	if err := q.hal.Launch(l); err != nil {
		return d.failure("launching kernel "+j.program.signature.Name, err)
	}
	recorded = q.note(j.touches, l.Barrier, work)
	j.program.noteRead(recorded)
	d.stats.Launches++
	return q.pace()
}

func appendUses(uses []hal.Use, touches []touch) []hal.Use {
	for _, t := range touches {
		use := hal.Use{Memory: t.block.memory, Access: hal.Read}
		if t.writes {
			use.Access = hal.Write
		}
		uses = append(uses, use)
	}
	return uses
}

func words(axes [3]int) [3]uint32 {
	return [3]uint32{uint32(axes[0]), uint32(axes[1]), uint32(axes[2])}
}
