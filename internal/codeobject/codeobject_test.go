package codeobject

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// These write MessagePack in its shortest forms, as LLVM does.
func text(s string) []byte {
	if len(s) < 32 {
		return append([]byte{0xa0 + byte(len(s))}, s...)
	}
	return append([]byte{0xd9, byte(len(s))}, s...)
}

func list(items ...[]byte) []byte {
	return append([]byte{0x90 + byte(len(items))}, slices.Concat(items...)...)
}

func record(fields map[string][]byte) []byte {
	all := []byte{0x80 + byte(len(fields))}
	for key, value := range fields {
		all = slices.Concat(all, text(key), value)
	}
	return all
}

func argument(kind string, offset, size byte) []byte {
	return record(map[string][]byte{".value_kind": text(kind), ".offset": {offset}, ".size": {size}})
}

func note(name string, kind uint32, content []byte) []byte {
	pad := func(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }
	header := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, uint32(len(name)+1)), uint32(len(content))), kind)
	return slices.Concat(header, pad([]byte(name+"\x00")), pad(content))
}

// object returns an ELF file whose one segment has another note before the metadata.
func object(description []byte) []byte {
	notes := append(note("GNU", 3, []byte{1, 2, 3, 4, 5}), note("AMDGPU", 32, description)...)
	head := make([]byte, 64+56)
	copy(head, "\x7fELF\x02\x01")
	head[18], head[32], head[56] = 224, 64, 1
	head[64], head[64+8] = 4, byte(len(head))
	le.PutUint64(head[64+32:], uint64(len(notes)))
	return append(head, notes...)
}

func sample() []byte {
	return object(record(map[string][]byte{
		"amdhsa.target": text("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"),
		"amdhsa.kernels": list(record(map[string][]byte{
			".name": text("f"), ".wavefront_size": {64}, ".vgpr_count": {0xcc, 200}, ".vgpr_spill_count": {3},
			".private_segment_fixed_size": {0xcd, 1, 4}, ".uses_dynamic_stack": {0xc2},
			".args": list(argument("global_buffer", 0, 8), argument("by_value", 8, 2), argument("hidden_block_count_x", 16, 4)),
		})),
	}))
}

func TestKernelsAreDescribedWithoutTheRuntimesOwnParameters(t *testing.T) {
	o, err := Parse(sample())
	want := Kernel{ParameterBytes: 10, Wavefront: 64, Registers: 200, Spilled: 3, ScratchBytes: 260}
	if err != nil || o.Target != "gfx90a:sramecc+:xnack-" || len(o.Kernels) != 1 || o.Kernels["f"] != want {
		t.Errorf("got %+v (error: %v)", o, err)
	}
}

func TestAnImageThatIsCutShortIsRefused(t *testing.T) {
	image := sample()
	for n := range image {
		if _, err := Parse(image[:n]); err == nil {
			t.Errorf("%d of %d bytes are accepted", n, len(image))
		}
	}
}

func TestMalformedMetadataIsRefused(t *testing.T) {
	for name, description := range map[string][]byte{
		"not a map":    {1},
		"endless list": {0x81, 0xa0, 0xdd, 0xff, 0xff, 0xff, 0xff},
		"deep nesting": append([]byte{0x81, 0xa0}, append(bytes.Repeat([]byte{0x91}, 100), 0)...),
		"unknown tag":  {0x81, 0xa0, 0xc1},
	} {
		if _, err := Parse(object(description)); err == nil || !strings.Contains(err.Error(), "MessagePack") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzNoImageCausesAPanic(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, image []byte) {
		if o, err := Parse(image); (o == nil) == (err == nil) {
			t.Errorf("got %v and %v", o, err)
		}
	})
}
