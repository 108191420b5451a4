package vec

import (
	"slices"
	"unsafe"

	"github.com/ingot/ingot/backend-cpu/internal/isa"
	"github.com/ingot/ingot/tensor/driver"
)

// A routine is threaded code for a machine with one accumulator, of [Turn]
// elements in vector registers. Each instruction combines it with operands in
// memory, and jumps straight to the next one's handler. So a whole formula runs
// as one loop over its arrays, much as if it had been compiled, and each step
// still rounds as its [Kernel] does.
//
// A lane holds an F32, or a Bool as all ones or all zeros. So does an element of
// any operand but that of a load or a store, which has the dtype that they name.

// A Form names a handler.
type Form struct {
	// Op is computed, of Inner's result and further operands if there is an Inner.
	// OpInput loads From. Without an Op, a handler stores To, or else ends the routine.
	Op, Inner driver.Op
	From, To  driver.DType // Of the last operand and of the result.
	Held      int          // The operand that the accumulator stands for.
	Scalars   Scalars      // Those of the others that are one lane, which stands for all.
}

// A Handler is the address of a form's code.
type Handler uintptr

// FindHandler returns 0 if the level has no such form.
func FindHandler(level isa.Level, f Form) Handler {
	s := sets[level]
	i := slices.Index(s.forms, f)
	if i < 0 {
		return 0
	}
	table := make([]Handler, len(s.forms))
	s.locateHandlers(&table[0])
	return table[i]
}

// An Instruction is one step of a routine. The assembly knows its layout.
type Instruction struct {
	handler  Handler
	operands [4]uint32 // Offsets into the places, in bytes.
}

// NewInstruction takes the operands as positions among the places. That of the held one is ignored.
func NewInstruction(h Handler, operands ...int) Instruction {
	in := Instruction{handler: h}
	for k, place := range operands {
		in.operands[k] = uint32(place) * uint32(unsafe.Sizeof(Place{}))
	}
	return in
}

// A Place is where an operand has its elements for the current turn. The assembly knows its layout.
type Place struct {
	At   uintptr // Its user keeps the memory alive.
	Step int     // The bytes by which a stream moves after each turn.
	Lead int     // How many bytes ahead a stream is prefetched, or 0 for not at all.
}

// Turn returns the elements in the accumulator, which is a power of two.
func Turn(level isa.Level) int { return 8 * sets[level].lanes }

// Run runs code, whose last instruction ends it, for one or more turns. The first
// places, at least one, are streams. The stash is working memory for one turn.
func Run(level isa.Level, code []Instruction, places []Place, streams, turns int, stash unsafe.Pointer) {
	sets[level].run(&code[0], &places[:streams][0], streams, turns, stash)
}
