package elementwise

import (
	"math"
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/backend-cpu/internal/vec"
	"github.com/ingot/ingot/tensor/driver"
)

// A routine is a program as threaded code. Its places are the outputs and the
// inputs, which are its streams, and then scalars and turns of working memory.
type routine struct {
	code      []vec.Instruction
	turn      int         // The elements that one pass through the code computes.
	places    []vec.Place // Only those of constants are filled in.
	params    []parameter // Are to be written to their places.
	constants []uint32
}

type parameter struct {
	place, number int
	dtype         driver.DType
}

// A node is an instruction of the program, or two that one handler computes.
type node struct {
	form   vec.Form
	args   []int
	value  uint64
	uses   int         // That have not been compiled yet.
	place  int         // Where the value lies in the accumulator's format, or nowhere.
	scalar vec.Scalars // 1 if the place holds one lane for all.
	spilt  bool        // The place is free again after the last use.
}

const nowhere = -1

type compiler struct {
	routine
	level   isa.Level
	nodes   []node
	outputs []int
	held    int   // The node whose value is in the accumulator, or nowhere.
	free    []int // Places of working memory.
	failed  bool  // A handler is missing.
}

// compile returns nil for a program that the level cannot run as a routine: one
// that computes in any dtype but F32 and Bool, or that reads the index.
func compile(program *driver.Program, level isa.Level) *routine {
	if program.Indexed || vec.Turn(level) == 0 {
		return nil
	}
	c := &compiler{level: level, outputs: slices.Clone(program.Outputs), held: nowhere}
	c.turn, c.places = vec.Turn(level), make([]vec.Place, len(program.Outputs)+len(program.Inputs))
	c.constants = make([]uint32, len(program.Code))
	for _, in := range program.Code {
		c.nodes = append(c.nodes, c.translate(program, in))
	}
	stores := make([]vec.Form, len(c.outputs))
	for o, at := range c.outputs {
		n := &c.nodes[at]
		if stores[o].To = program.Code[at].DType; n.form.Op == driver.OpCast && n.form.From == driver.F32 && isHalf(n.form.To) {
			c.outputs[o] = n.args[0] // The store rounds.
		} else if isHalf(stores[o].To) {
			return nil // By way of F32, a NaN might not keep its bits.
		}
	}
	c.fuse()

	// An output may be an input too, so none is written until all are known.
	last, waiting := len(c.outputs)-1, make([]int, len(c.outputs))
	for o, at := range c.outputs[:last] {
		c.hold(at)
		waiting[o] = c.spill()
	}
	c.hold(c.outputs[last])
	c.emit(stores[last], last)
	for o := range last {
		c.load(waiting[o], 0)
		c.emit(stores[o], o)
	}
	if c.emit(vec.Form{}); c.failed {
		return nil
	}
	return &c.routine
}

func isHalf(d driver.DType) bool { return d == driver.F16 || d == driver.BF16 }

func (c *compiler) translate(program *driver.Program, in driver.Instr) node {
	n := node{form: vec.Form{Op: in.Op, To: in.DType}, args: in.Args[:in.Op.Arity()], value: in.Value, place: nowhere}
	switch in.Op {
	case driver.OpInput:
		n.form, n.value = vec.Form{Op: in.Op, From: in.DType}, in.Value+uint64(len(c.outputs))
		if in.DType == driver.F32 {
			n.place = int(n.value)
		}
	case driver.OpConst, driver.OpParam:
		c.failed = c.failed || in.DType != driver.F32 && in.DType != driver.Bool
		if n.place, n.scalar = c.newPlace(), 1; in.Op == driver.OpParam {
			c.params = append(c.params, parameter{n.place, int(in.Value), in.DType})
		} else {
			c.constants[len(c.nodes)] = lane(in.DType, in.Value)
			c.places[n.place].At = uintptr(unsafe.Pointer(&c.constants[len(c.nodes)]))
		}
	default:
		last := n.args[len(n.args)-1]
		n.form.From = program.Code[last].DType
		if in.Op == driver.OpCast && isHalf(n.form.From) && program.Code[last].Op == driver.OpInput {
			return c.nodes[last] // The load widens.
		}
	}
	return n
}

// lane returns a scalar in the accumulator's format.
func lane(d driver.DType, bits uint64) uint32 {
	if d == driver.Bool && bits != 0 {
		return math.MaxUint32
	}
	return uint32(bits)
}

func (c *compiler) newPlace() int {
	c.places = append(c.places, vec.Place{})
	return len(c.places) - 1
}

func (c *compiler) emit(form vec.Form, operands ...int) {
	handler := vec.FindHandler(c.level, form)
	c.code, c.failed = append(c.code, vec.NewInstruction(handler, operands...)), c.failed || handler == 0
}

func (c *compiler) load(place int, scalar vec.Scalars) {
	c.emit(vec.Form{Op: driver.OpInput, From: driver.F32, Scalars: scalar}, place)
}

// spill stores the accumulator in working memory, and returns the place.
func (c *compiler) spill() int {
	if len(c.free) == 0 {
		c.free = append(c.free, c.newPlace())
	}
	place := c.free[len(c.free)-1]
	c.free = c.free[:len(c.free)-1]
	c.emit(vec.Form{To: driver.F32}, place)
	return place
}

// hold brings a node's value into the accumulator. One that is needed again is also kept in memory.
func (c *compiler) hold(at int) {
	switch n := &c.nodes[at]; {
	case c.held == at:
	case n.place != nowhere:
		c.load(n.place, n.scalar)
	default:
		if c.compute(n); n.uses > 1 {
			n.place, n.spilt = c.spill(), true
		}
	}
	c.held = at
}

func (c *compiler) compute(n *node) {
	if n.form.Op == driver.OpInput {
		c.emit(n.form, int(n.value))
		return
	}
	// The first operand that must be computed is computed last, and stays in the accumulator.
	k := slices.IndexFunc(n.args, func(arg int) bool { return c.nodes[arg].place == nowhere })
	if k < 0 {
		k = max(slices.IndexFunc(n.args, func(arg int) bool { return c.nodes[arg].scalar == 0 }), 0)
	}
	for i, at := range n.args {
		if arg := &c.nodes[at]; i != k && arg.place == nowhere {
			if c.hold(at); arg.place == nowhere {
				arg.place, arg.spilt = c.spill(), true
			}
		}
	}
	if i := slices.Index(n.args, c.held); i >= 0 && c.nodes[n.args[k]].place != nowhere {
		k = i
	}
	c.hold(n.args[k])

	form, operands := n.form, make([]int, len(n.args))
	for i, at := range n.args {
		arg := &c.nodes[at]
		operands[i], form.Scalars = max(arg.place, 0), form.Scalars|arg.scalar<<i
		if arg.uses--; arg.uses == 0 && arg.spilt {
			c.free = append(c.free, arg.place)
		}
	}
	form.Held, form.Scalars = k, form.Scalars&^(1<<k)
	c.emit(form, operands...)
}
