package gguf

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A header is all of a file before its tensors' data:
//
//	"GGUF", version u32, tensors u64, keys u64
//	each key:     name, value type u32, value
//	each tensor:  name, rank u32, sizes u64 from the innermost out, kind u32, offset u64
//	padding to a multiple of general.alignment
type header struct {
	metadata  map[string]any
	entries   map[string]entry
	dataStart int64
}

type entry struct {
	kind   kind
	shape  []int
	offset int64 // From dataStart.
	size   int   // In bytes; 0 if the kind is not among the dtypes.
}

const (
	defaultAlignment = 32
	mostDimensions   = 4
	mostItems        = 1 << 18 // Keys, or tensors: a hundred times what the largest models have.
)

func readHeader(data io.ReaderAt, size int64) (*header, error) {
	if err := checkMagic(data); err != nil {
		return nil, err
	}
	r := &reader{from: bufio.NewReaderSize(io.NewSectionReader(data, 0, size), 64<<10), size: size}
	r.uint32()
	switch version := r.uint32(); {
	case r.err != nil, version == 2, version == 3:
	case version != 0 && version&0xffff == 0:
		return nil, driver.Errorf(tensor.ErrFormat, "it is big-endian").Because(errors.ErrUnsupported).Check("convert it with gguf-convert-endian")
	default:
		return nil, driver.Errorf(tensor.ErrFormat, "its version, %d, is not supported", version).Because(errors.ErrUnsupported).Check("use a file of version 2 or 3")
	}
	tensors, keys := r.count("tensors", 24, mostItems), r.count("keys", 13, mostItems)
	h := &header{metadata: readNamed(r, "key", keys, r.value)}
	alignment := uint32(defaultAlignment)
	if declared, ok := h.metadata["general.alignment"]; ok {
		if alignment, _ = declared.(uint32); bits.OnesCount32(alignment) != 1 {
			r.fail(damaged("general.alignment is the %T %.20s, and must be a uint32 that is a power of two", declared, fmt.Sprint(declared)))
		}
	}
	if h.entries = readNamed(r, "tensor", tensors, r.entry); r.err != nil {
		return nil, r.err
	}
	h.dataStart = (r.at + int64(alignment) - 1) &^ (int64(alignment) - 1)
	return h, h.checkPlaces(int64(alignment), size)
}

func checkMagic(data io.ReaderAt) error {
	start := make([]byte, 64)
	n, _ := data.ReadAt(start, 0)
	switch what, next := textfile.NotWeights(start[:n]); {
	case string(start[:4]) == "GGUF":
		return nil
	case what != "":
		return driver.Errorf(tensor.ErrFormat, "this is %s, not a GGUF file", what).Check("%s", next)
	case n == 0:
		return driver.Errorf(tensor.ErrFormat, "it is empty").Check("download it again")
	}
	return driver.Errorf(tensor.ErrFormat, "it is not GGUF: it starts with %q", start[:min(n, 8)]).Check("give a .gguf file, or the folder that holds the model's config.json")
}

// readNamed reads so many names, each followed by what item reads.
func readNamed[T any](r *reader, what string, count int, item func() T) map[string]T {
	items := map[string]T{}
	for i := 0; i < count && r.err == nil; i++ {
		name := r.string()
		if _, twice := items[name]; twice {
			r.fail(damaged("%s %s appears twice", what, quote(name)))
		}
		if r.err != nil {
			break
		}
		if items[name] = item(); r.err != nil {
			r.err = driver.Within(what+" "+quote(name), r.err)
		}
	}
	return items
}

func (r *reader) entry() (e entry) {
	rank := r.uint32()
	if rank > mostDimensions {
		r.fail(damaged("it has %d dimensions, and the most is %d", rank, mostDimensions))
		return e
	}
	const most = min(math.MaxInt, 1<<60) / 8 // Elements, so that their bytes fit an int.
	elements, room, innermost := uint64(1), uint64(most), uint64(1)
	e.shape = make([]int, rank)
	for i := range e.shape {
		size := r.uint64()
		if size > room {
			r.fail(damaged("a size of %d makes it too large", size))
			return e
		}
		if i == 0 {
			innermost = size
		}
		e.shape[len(e.shape)-1-i], elements, room = int(size), elements*size, room/max(size, 1)
	}
	e.kind, e.offset = kind(r.uint32()), int64(min(r.uint64(), 1<<61))
	if dtype := dtypes[e.kind]; dtype != 0 {
		if innermost%uint64(dtype.BlockLen()) != 0 {
			r.fail(damaged("its rows of %d are not whole blocks of %v", innermost, dtype))
		}
		e.size = dtype.Bytes(int(elements))
	}
	return e
}

// checkPlaces sees that each tensor has its own part of the file, so that together they are no larger than it.
func (h *header) checkPlaces(alignment, size int64) error {
	names := slices.SortedFunc(maps.Keys(h.entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(h.entries[a].offset, h.entries[b].offset), cmp.Compare(h.entries[a].size, h.entries[b].size), cmp.Compare(a, b))
	})
	var end int64
	for i, name := range names {
		e := h.entries[name]
		switch {
		case e.offset%alignment != 0:
			return damaged("tensor %s is at offset %d, which is no multiple of the alignment, %d", quote(name), e.offset, alignment)
		case e.offset < end:
			return damaged("tensors %s and %s overlap", quote(names[i-1]), quote(name))
		}
		if end = e.offset + int64(e.size); h.dataStart+end > size {
			return truncated("tensor %s ends at byte %d of %d", quote(name), h.dataStart+end, size)
		}
	}
	return nil
}
