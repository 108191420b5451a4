package spirv

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/ingot/ingot/kernel/spirv/internal/spv"
)

const (
	magic       = 0x07230203
	version     = 1<<16 | 5<<8 // 1.5, the newest that Vulkan 1.2 takes.
	headerWords = 5
)

// An id names a type, constant, variable, label or value.
type id = uint32

// A section is a run of instructions.
type section []uint32

func (s *section) add(opcode uint32, operands ...uint32) {
	*s = append(append(*s, uint32(len(operands)+1)<<16|opcode), operands...)
}

// A module collects instructions in any order and writes them in the one required.
type module struct {
	ids          id
	capabilities map[uint32]bool
	declared     map[declaration]id
	variables    []id // Those outside the function, which the entry point must list.

	extensions, imports, modes, debug, annotations, globals, code section
}

// A declaration identifies a type or constant, which must not be declared twice.
type declaration struct {
	opcode   uint32
	operands [3]uint32
}

func (m *module) newID() id {
	m.ids++
	return m.ids
}

// require declares a capability, and reports whether it is new.
func (m *module) require(capability uint32) bool {
	had := m.capabilities[capability]
	m.capabilities[capability] = true
	return !had
}

// once returns the id of a declaration, which declare writes the first time.
func (m *module) once(d declaration, declare func(id)) id {
	if m.declared[d] == 0 {
		m.declared[d] = m.newID()
		declare(m.declared[d])
	}
	return m.declared[d]
}

func (m *module) typeOf(opcode uint32, operands ...uint32) id {
	d := declaration{opcode: opcode}
	copy(d.operands[:], operands)
	return m.once(d, func(t id) { m.globals.add(opcode, append([]uint32{t}, operands...)...) })
}

func (m *module) constantOf(opcode uint32, t id, words ...uint32) id {
	d := declaration{opcode, [3]uint32{t}}
	copy(d.operands[1:], words)
	return m.once(d, func(c id) { m.globals.add(opcode, append([]uint32{t, c}, words...)...) })
}

// vector returns the type of the given number of lanes; one lane is the scalar itself.
func (m *module) vector(scalar id, lanes int) id {
	if lanes == 1 {
		return scalar
	}
	return m.typeOf(spv.OpTypeVector, scalar, uint32(lanes))
}

func (m *module) pointer(class uint32, pointee id) id {
	return m.typeOf(spv.OpTypePointer, class, pointee)
}

func (m *module) variable(class uint32, t id) id {
	pointer, v := m.pointer(class, t), m.newID()
	m.globals.add(spv.OpVariable, pointer, v, class)
	m.variables = append(m.variables, v)
	return v
}

// op appends an instruction with a result of type t to the function.
func (m *module) op(opcode uint32, t id, operands ...uint32) id {
	result := m.newID()
	m.code.add(opcode, append([]uint32{t, result}, operands...)...)
	return result
}

// glsl is op for an instruction of the GLSL.std.450 set.
func (m *module) glsl(instruction uint32, t id, operands ...id) id {
	set := m.once(declaration{opcode: spv.OpExtInstImport}, func(set id) {
		m.imports.add(spv.OpExtInstImport, append([]uint32{set}, literal("GLSL.std.450")...)...)
	})
	return m.op(spv.OpExtInst, t, append([]uint32{set, instruction}, operands...)...)
}

// bytes returns the finished module, whose entry point is the function main.
func (m *module) bytes(main id) []byte {
	head := section{magic, version, 0, m.ids + 1, 0}
	for _, capability := range slices.Sorted(maps.Keys(m.capabilities)) {
		head.add(spv.OpCapability, capability)
	}
	var entry section
	entry.add(spv.OpMemoryModel, spv.AddressingModelPhysicalStorageBuffer64, spv.MemoryModelGLSL450)
	entry.add(spv.OpEntryPoint, slices.Concat([]uint32{spv.ExecutionModelGLCompute, main}, literal(Entry), m.variables)...)

	words := slices.Concat(head, m.extensions, m.imports, entry, m.modes, m.debug, m.annotations, m.globals, m.code)
	code := make([]byte, 0, 4*len(words))
	for _, word := range words {
		code = binary.LittleEndian.AppendUint32(code, word)
	}
	return code
}

// literal packs a string and at least one NUL into words.
func literal(s string) []uint32 {
	words := make([]uint32, len(s)/4+1)
	for i := range len(s) {
		words[i/4] |= uint32(s[i]) << (i % 4 * 8)
	}
	return words
}
