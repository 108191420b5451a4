// Package codeobject reads what a code object for an AMD GPU says of its
// kernels. The object is a 64-bit little-endian ELF file, and the description is
// a MessagePack map in one of its notes, as in LLVM's guide to the AMDGPU back end.
package codeobject

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// An Object is a code object's description.
type Object struct {
	Target  string // Such as "gfx90a:sramecc+:xnack-".
	Kernels map[string]Kernel
}

// A Kernel is what one entry point needs.
type Kernel struct {
	ParameterBytes int // Where its last parameter ends, before those that the runtime adds.
	Wavefront      int // Lanes.
	Registers      int // Vector registers.
	Spilled        int // Vector registers that are kept in memory.
	ScratchBytes   int // The memory of each invocation, which holds those.
}

var le = binary.LittleEndian

// Parse reads a code object of version 4 or later.
func Parse(image []byte) (*Object, error) {
	note, err := metadata(image)
	if err != nil {
		return nil, err
	}
	d := decoder{data: note}
	root, _ := d.value(0).(map[string]any)
	if d.bad || root == nil {
		return nil, errors.New("the code object's metadata is not a MessagePack map")
	}
	target, _ := root["amdhsa.target"].(string)
	o := &Object{Target: strings.TrimPrefix(target, "amdgcn-amd-amdhsa--"), Kernels: map[string]Kernel{}}
	for _, fields := range records(root["amdhsa.kernels"]) {
		k := Kernel{
			Wavefront:    number(fields[".wavefront_size"]),
			Registers:    number(fields[".vgpr_count"]),
			Spilled:      number(fields[".vgpr_spill_count"]),
			ScratchBytes: number(fields[".private_segment_fixed_size"]),
		}
		for _, arg := range records(fields[".args"]) {
			if kind, _ := arg[".value_kind"].(string); !strings.HasPrefix(kind, "hidden_") {
				k.ParameterBytes = max(k.ParameterBytes, number(arg[".offset"])+number(arg[".size"]))
			}
		}
		name, _ := fields[".name"].(string)
		o.Kernels[name] = k
	}
	return o, nil
}

func number(value any) int {
	n, _ := value.(int)
	return n
}

func records(value any) (all []map[string]any) {
	list, _ := value.([]any)
	for _, item := range list {
		if record, ok := item.(map[string]any); ok {
			all = append(all, record)
		}
	}
	return all
}

// The parts of ELF that lead to the metadata.
const (
	magic         = "\x7fELF\x02\x01" // 64 bits, little-endian.
	headerBytes   = 64
	machineAMDGPU = 224
	segmentBytes  = 56
	segmentNote   = 4
	noteMetadata  = 32
)

// metadata returns the content of the note that describes the kernels. It also
// checks that every segment is there, since HIP is not told an image's length.
func metadata(image []byte) (found []byte, err error) {
	if len(image) < headerBytes || !bytes.HasPrefix(image, []byte(magic)) || le.Uint16(image[18:]) != machineAMDGPU {
		return nil, errors.New("the image is not a code object for an AMD GPU")
	}
	segments, whole := part(image, le.Uint64(image[32:]), uint64(le.Uint16(image[56:]))*segmentBytes)
	for ; whole && len(segments) > 0; segments = segments[segmentBytes:] {
		var content []byte
		if content, whole = part(image, le.Uint64(segments[8:]), le.Uint64(segments[32:])); le.Uint32(segments) == segmentNote && found == nil {
			found = findNote(content)
		}
	}
	switch {
	case !whole:
		return nil, fmt.Errorf("the code object is cut short at %d bytes", len(image))
	case found == nil:
		return nil, errors.New("the code object has no metadata")
	}
	return found, nil
}

// findNote walks notes, each of which is two lengths, a type, and then a name
// and a content that are padded to 4 bytes.
func findNote(notes []byte) []byte {
	padded := func(n uint32) uint64 { return (uint64(n) + 3) &^ 3 }
	for len(notes) >= 12 {
		start, size := 12+padded(le.Uint32(notes)), le.Uint32(notes[4:])
		content, whole := part(notes, start, uint64(size))
		if !whole {
			break
		}
		if le.Uint32(notes[8:]) == noteMetadata && bytes.HasPrefix(notes[12:], []byte("AMDGPU\x00")) {
			return content
		}
		notes = notes[min(start+padded(size), uint64(len(notes))):]
	}
	return nil
}

func part(data []byte, offset, size uint64) (_ []byte, whole bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset:][:size], true
}
