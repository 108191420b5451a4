package spirv

import (
	"bytes"
	"encoding/binary"
)

// maxBound is the specification's limit on the number of ids.
const maxBound = 4194303

type instruction struct {
	opcode   uint32
	operands []uint32
}

// operand returns the n-th operand, or 0, which is no id, if there are fewer.
func (i instruction) operand(n int) uint32 {
	if n < len(i.operands) {
		return i.operands[n]
	}
	return 0
}

// text returns the string that starts at the n-th operand.
func (i instruction) text(n int) string {
	var packed []byte
	for ; n < len(i.operands); n++ {
		packed = binary.LittleEndian.AppendUint32(packed, i.operands[n])
	}
	text, _, _ := bytes.Cut(packed, []byte{0})
	return string(text)
}

// decode checks a module's header and cuts the rest into instructions.
func decode(code []byte) ([]instruction, error) {
	words := make([]uint32, len(code)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(code[4*i:])
	}
	switch {
	case len(words) < headerWords || words[0] != magic:
		return nil, malformed("does not start with the little-endian SPIR-V header").Check("pass the compiled .spv file, not its source")
	case len(code)%4 != 0:
		return nil, malformed("has %d bytes, which is not a whole number of words", len(code))
	case words[1] < 1<<16 || words[1] > version:
		return nil, malformed("has version %d.%d, and Vulkan 1.2 takes 1.0 to 1.5", words[1]>>16, words[1]>>8&0xff)
	case words[3] == 0 || words[3] > maxBound:
		return nil, malformed("claims %d ids", words[3])
	}
	var instructions []instruction
	for at := headerWords; at < len(words); {
		length := int(words[at] >> 16)
		if length == 0 || at+length > len(words) {
			return nil, malformed("has an instruction of %d words at word %d of %d", length, at, len(words))
		}
		instructions = append(instructions, instruction{words[at] & 0xffff, words[at+1 : at+length]})
		at += length
	}
	return instructions, nil
}
