package format

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Tensor is a TensorProto. Nothing in it has been checked against anything else.
type Tensor struct {
	Name     string
	Type     int
	Dims     []int
	External map[string]string // Nil unless the elements are in another file.

	raw   []byte
	lists []field // The elements, if they are not raw.
}

// listKinds has the type of the elements of float_data, int32_data, int64_data, double_data and uint64_data.
var listKinds = map[protowire.Number]protowire.Type{
	4: protowire.Fixed32Type, 5: protowire.VarintType, 7: protowire.VarintType, 10: protowire.Fixed64Type, 11: protowire.VarintType,
}

func (f field) tensor() *Tensor {
	t, where := new(Tensor), map[string]string{}
	for f := range f.members() {
		switch f.number {
		case 1:
			t.Dims = f.appendInts(t.Dims)
		case 2:
			t.Type = f.int()
		case 4, 5, 7, 10, 11:
			for range f.numbers(listKinds[f.number]) { // Bytes then meets no error.
			}
			t.lists = append(t.lists, f)
		case 8:
			t.Name = f.text()
		case 9:
			t.raw = f.bytes()
		case 13:
			f.entry(where)
		case 14:
			if f.int() == 1 {
				t.External = where
			}
		}
	}
	return t
}

// Bytes returns the elements that the model's own file has, little-endian and of the given size.
func (t *Tensor) Bytes(size int) (data []byte) {
	if t.raw != nil {
		return t.raw
	}
	for _, f := range t.lists {
		for bits := range f.numbers(listKinds[f.number]) {
			data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+size]
		}
	}
	return data
}
