package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Save is [Write] to a file, atomically: after a failure or a crash, the path
// has the old contents or the new.
func Save(path string, tensors map[string]*tensor.Tensor, metadata map[string]string) error {
	return driver.InOp("safetensors.Save", atomicfile.Write(path, func(w io.Writer) error { return write(w, tensors, metadata) }))
}

// Write encodes tensors, of any layout and on any device, and optional metadata.
// Equal contents give equal bytes, and every tensor is aligned for mapping.
func Write(w io.Writer, tensors map[string]*tensor.Tensor, metadata map[string]string) error {
	if w == nil {
		return driver.InOp("safetensors.Write", driver.Errorf(tensor.ErrValue, "the writer is nil").Check("use Save for a path"))
	}
	return driver.InOp("safetensors.Write", write(w, tensors, metadata))
}

func write(w io.Writer, tensors map[string]*tensor.Tensor, metadata map[string]string) error {
	// With the widest dtypes first, each tensor ends where the next is aligned.
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(cmp.Compare(tensors[b].DType().Size(), tensors[a].DType().Size()), cmp.Compare(a, b))
	})
	header, err := encodeHeader(names, tensors, metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, name := range names {
		data, err := tensors[name].Bytes()
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

func encodeHeader(names []string, tensors map[string]*tensor.Tensor, metadata map[string]string) ([]byte, error) {
	object := map[string]any{}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, driver.Errorf(tensor.ErrValue, "metadata %q is not UTF-8", key).Check("encode binary data as text, or save it as a u8 tensor")
		}
		object[metadataKey] = metadata
	}
	dtypeNames := map[tensor.DType]string{}
	for name, dtype := range dtypes {
		dtypeNames[dtype] = name
	}
	var offset int64
	for _, name := range names {
		t := tensors[name]
		switch err := t.Err(); {
		case err != nil:
			return nil, driver.Within("tensor "+name, err)
		case name == metadataKey || !utf8.ValidString(name):
			return nil, driver.Errorf(tensor.ErrValue, "a tensor cannot be named %q", name).Check("use any other UTF-8 name")
		case dtypeNames[t.DType()] == "":
			return nil, driver.Errorf(tensor.ErrDType, "tensor %q is %v, which the format does not have", name, t.DType()).Check("save its Bytes as u8")
		}
		end := offset + int64(t.DType().Bytes(t.Len()))
		object[name] = entry{dtypeNames[t.DType()], append([]int{}, t.Shape()...), []int64{offset, end}}
		offset = end
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	// Spaces bring the data to the start of a cache line.
	text = append(text, strings.Repeat(" ", -(8+len(text))&63)...)
	if len(text) > maxHeaderSize {
		return nil, driver.Errorf(tensor.ErrValue, "the header takes %d bytes, over the format's limit of %d", len(text), maxHeaderSize).
			Check("save large metadata as a tensor")
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
