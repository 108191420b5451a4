package interp

import (
	"slices"

	"github.com/ingot/ingot/kernel/ir"
)

// A lane is an invocation's index in its workgroup. The active lanes of a
// block are a list in ascending order.
type lane uint16

type laneState uint8

const (
	running laneState = iota
	broke             // waiting at the end of the innermost loop
	returned
)

// stepsPerPoll is how many instructions may run between looks at the context.
const stepsPerPoll = 2048

// block runs instructions for the active lanes and returns those that reach
// the end, in the same storage.
func (m *machine) block(block []instr, active []lane, depth int) ([]lane, error) {
	if m.steps += len(block) + 1; m.steps > stepsPerPoll {
		m.steps = 0
		if err := m.ctx.Err(); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(block) && len(active) > 0; i++ {
		m.cover(active)
		var err error
		switch in := &block[i]; in.op {
		case ir.OpGet:
			err = m.get(in, active)
		case ir.OpSet:
			m.set(in, active)
		case ir.OpLoad:
			err = m.load(in, active)
		case ir.OpStore:
			err = m.store(in, active)
		case ir.OpAtomicAdd, ir.OpAtomicAnd, ir.OpAtomicOr, ir.OpAtomicMax, ir.OpAtomicCompareExchange:
			err = m.atomic(in, active)
		case ir.OpShuffle, ir.OpShuffleXor, ir.OpSubgroupAdd:
			err = m.subgroup(in, active)
		case ir.OpMatrixZero, ir.OpMatrixLoad, ir.OpMatrixMulAdd, ir.OpMatrixStore:
			err = m.matrix(in, active)
		case ir.OpBarrier:
			err = m.barrier(in, active)
		case ir.OpIf:
			active, err = m.branch(in, active, depth+1)
		case ir.OpFor, ir.OpLoop:
			active, err = m.loop(in, active, depth+1)
		case ir.OpBreak:
			active = m.stop(active, broke)
		case ir.OpReturn:
			active = m.stop(active, returned)
		default:
			err = m.compute(in, active)
		}
		if err != nil {
			return nil, err
		}
	}
	return active, nil
}

// cover points vector instructions at the active lanes. They also compute the
// idle ones between, which is harmless: no value outlives its block.
func (m *machine) cover(active []lane) { m.lo, m.hi = int(active[0]), int(active[len(active)-1])+1 }

func (m *machine) stop(active []lane, why laneState) []lane {
	for _, l := range active {
		m.state[l] = why
	}
	return active[:0]
}

func (m *machine) stillRunning(active []lane) []lane {
	return slices.DeleteFunc(active, func(l lane) bool { return m.state[l] != running })
}

func (m *machine) branch(in *instr, active []lane, depth int) ([]lane, error) {
	if condition := in.args[0]; condition.uniform {
		if m.file[condition.at] != 0 {
			return m.block(in.body, active, depth)
		}
		return m.block(in.orElse, active, depth)
	}
	yes, no := m.lists[depth][0][:0], m.lists[depth][1][:0]
	condition := lanes[uint32](m, in.args[0])
	for _, l := range active {
		if condition[l] != 0 {
			yes = append(yes, l)
		} else {
			no = append(no, l)
		}
	}
	yes, err := m.block(in.body, yes, depth)
	if err != nil {
		return nil, err
	}
	no, err = m.block(in.orElse, no, depth)
	if len(yes)+len(no) < len(active) {
		active = m.stillRunning(active)
	}
	return active, err
}

func (m *machine) loop(in *instr, entered []lane, depth int) (_ []lane, err error) {
	active := append(m.lists[depth][0][:0], entered...)
	counted, stopped := in.op == ir.OpFor, false
	if counted {
		m.move(in.results[0], in.args[0])
	}
	for len(active) > 0 {
		if counted {
			if active, err = m.whileTrue(in.test, active); err != nil {
				return nil, err
			}
		}
		before := len(active)
		if active, err = m.block(in.body, active, depth); err != nil {
			return nil, err
		}
		stopped = stopped || len(active) < before
		if counted && len(active) > 0 {
			m.cover(active)
			if err := m.compute(in.advance, active); err != nil {
				return nil, err
			}
		}
	}
	if !stopped {
		return entered, nil
	}
	for _, l := range entered {
		if m.state[l] == broke {
			m.state[l] = running
		}
	}
	return m.stillRunning(entered), nil
}

// whileTrue computes a loop's test and keeps the lanes that pass it.
func (m *machine) whileTrue(test *instr, active []lane) ([]lane, error) {
	if err := m.compute(test, active); err != nil {
		return nil, err
	}
	if more := test.results[0]; more.uniform {
		return active[:len(active)*int(m.file[more.at])], nil
	}
	more, kept := lanes[uint32](m, test.results[0]), active[:0]
	for _, l := range active {
		if more[l] != 0 {
			kept = append(kept, l)
		}
	}
	return kept, nil
}

func (m *machine) barrier(in *instr, active []lane) error {
	if len(active) < len(m.all) {
		absent, why := firstAbsent(active, 0), "is elsewhere; move the barrier out of the condition or loop on which invocations differ"
		if m.state[absent] == returned {
			why = "has returned; guard its work with If in place of returning"
		}
		return m.fault(DivergentBarrier, in, active[len(active)-1], "%d of %d invocations arrived, and invocation %d %s",
			len(active), len(m.all), absent, why)
	}
	if !m.clock.nextInterval() {
		return m.tooLong()
	}
	return nil
}

// firstAbsent returns the first lane, counting up from first, that active lacks.
func firstAbsent(active []lane, first lane) lane {
	for _, l := range active {
		if l != first {
			break
		}
		first++
	}
	return first
}
