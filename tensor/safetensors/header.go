package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const (
	maxHeaderSize = 100_000_000 // The format's own limit.
	metadataKey   = "__metadata__"
)

var dtypes = map[string]tensor.DType{
	"BOOL": tensor.Bool,
	"I8":   tensor.I8, "I16": tensor.I16, "I32": tensor.I32, "I64": tensor.I64,
	"U8": tensor.U8, "U16": tensor.U16, "U32": tensor.U32, "U64": tensor.U64,
	"F16": tensor.F16, "BF16": tensor.BF16, "F32": tensor.F32, "F64": tensor.F64,
	"F8_E4M3": tensor.F8E4M3, "F8_E5M2": tensor.F8E5M2,
}

// An entry describes one tensor. Its offsets count from the end of the header.
type entry struct {
	DType   string         `json:"dtype"`
	Shape   numbers[int]   `json:"shape"`
	Offsets numbers[int64] `json:"data_offsets"`
}

// numbers is a list that is measured before it is decoded.
type numbers[T int | int64] []T

func (n *numbers[T]) UnmarshalJSON(text []byte) error {
	if count := 1 + bytes.Count(text, []byte(",")); count > driver.MaxRank {
		return fmt.Errorf("a list has %d numbers, and the limit on rank is %d", count, driver.MaxRank)
	}
	return json.Unmarshal(text, (*[]T)(n))
}

type header struct {
	entries   map[string]entry
	metadata  map[string]string
	dataStart int64
}

// readHeader reads the header of a file of the given size, and checks it so
// fully that no size in it can exceed the file's.
func readHeader(r io.ReaderAt, size int64) (*header, error) {
	start := make([]byte, min(size, 64))
	if err := readAt(r, start, 0); err != nil {
		return nil, err
	}
	if size < 8 {
		return nil, damaged("it is truncated: %d bytes cannot hold a header", size)
	}
	length := binary.LittleEndian.Uint64(start)
	if length > maxHeaderSize || int64(length) > size-8 {
		if err := identify(start); err != nil {
			return nil, err
		}
		if length > maxHeaderSize {
			return nil, damaged("it is not a safetensors file: its header would be %d bytes, over the limit of %d", length, maxHeaderSize)
		}
		return nil, damaged("it is truncated: the header takes %d bytes and the file has %d", length, size)
	}
	text := make([]byte, length)
	if err := readAt(r, text, 8); err != nil {
		return nil, err
	}
	h := &header{entries: map[string]entry{}, dataStart: 8 + int64(length)}
	if err := h.parse(text); err != nil {
		// The length of a real header may look like the start of a pickle.
		if other := identify(start); other != nil && !bytes.HasPrefix(text, []byte("{")) {
			return nil, other
		}
		return nil, damaged("its header is not valid: %v", err)
	}
	return h, h.check(size - h.dataStart)
}

// parse walks the object key by key, because decoding it whole would hide a repeated name.
func (h *header) parse(text []byte) error {
	if !utf8.Valid(text) { // The decoder would silently change the names.
		return fmt.Errorf("it is not UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(text))
	if token, err := d.Token(); err != nil || token != json.Delim('{') {
		return fmt.Errorf("it is not a JSON object")
	}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if _, repeated := h.entries[name]; repeated {
			return fmt.Errorf("tensor %.200q is listed twice", name)
		}
		if name == metadataKey {
			err = d.Decode(&h.metadata)
		} else {
			var e entry
			if err = d.Decode(&e); err == nil {
				err = e.check()
			}
			h.entries[name] = e
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", name, err)
		}
	}
	if _, err := d.Token(); err != nil {
		return err
	}
	if _, err := d.Token(); err != io.EOF {
		return fmt.Errorf("something follows the JSON object")
	}
	return nil
}

// check returns what is wrong with e by itself.
func (e entry) check() error {
	if e.DType == "" || e.Shape == nil || len(e.Offsets) != 2 || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] {
		return fmt.Errorf("a tensor needs a dtype, a shape and two ascending offsets, and this has %.80q, %v and %v", e.DType, e.Shape, e.Offsets)
	}
	n, err := driver.CheckShape(e.Shape)
	if err != nil {
		return errors.New(err.(*tensor.Error).Detail)
	}
	// A dtype that ingot lacks is an error only if that tensor is asked for.
	if dtype, known := dtypes[e.DType]; known && int64(dtype.Bytes(n)) != e.Offsets[1]-e.Offsets[0] {
		return fmt.Errorf("%v %v takes %d bytes, but its offsets cover %d", dtype, e.Shape, dtype.Bytes(n), e.Offsets[1]-e.Offsets[0])
	}
	return nil
}

// check requires the tensors to tile the data exactly, as the format does.
func (h *header) check(dataSize int64) error {
	names := slices.Sorted(maps.Keys(h.entries))
	slices.SortStableFunc(names, func(a, b string) int {
		x, y := h.entries[a].Offsets, h.entries[b].Offsets
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]))
	})
	var end int64
	for _, name := range names {
		offsets := h.entries[name].Offsets
		if offsets[0] != end {
			return damaged("tensor %.200q starts at byte %d of the data, but the one before it ends at %d", name, offsets[0], end)
		}
		end = offsets[1]
	}
	switch {
	case end > dataSize:
		return damaged("it is truncated: its tensors take %d bytes and only %d follow the header", end, dataSize)
	case end < dataSize:
		return damaged("%d bytes follow its last tensor", dataSize-end)
	}
	return nil
}

// identify recognises what people often have in place of weights.
func identify(start []byte) error {
	is := func(what, next string) error {
		return driver.Errorf(tensor.ErrFormat, "it is %s, not safetensors", what).Check("%s", next)
	}
	switch what, next := textfile.NotWeights(start); {
	case what != "":
		return is(what, next)
	case bytes.HasPrefix(start, []byte("GGUF")):
		return is("a GGUF file", "use the model's safetensors files")
	}
	return nil
}

func damaged(format string, args ...any) error {
	return driver.Errorf(tensor.ErrFormat, format, args...).Check("download or save the file again")
}

func readAt(r io.ReaderAt, dst []byte, offset int64) error {
	n, err := r.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == io.EOF:
		return damaged("it was truncated while open, at byte %d", offset+int64(n))
	}
	return err
}
