package data

import (
	"encoding/binary"
	"io"

	"github.com/ingot/ingot/tensor"
)

var idxTypes = map[byte]tensor.DType{
	0x08: tensor.U8, 0x09: tensor.I8, 0x0b: tensor.I16, 0x0c: tensor.I32, 0x0d: tensor.F32, 0x0e: tensor.F64,
}

// readIDXHeader reads two zeros, the type, the rank, and each size in 32 bits. All of the file is big-endian.
func readIDXHeader(r io.Reader) (array, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return array{}, explain(err, "its IDX header")
	}
	a := array{dtype: idxTypes[magic[2]], bigEndian: true}
	if a.dtype == 0 {
		return a, damaged("its IDX header has the unknown element type 0x%02x", magic[2])
	}
	sizes := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return a, explain(err, "its IDX header")
	}
	for _, size := range sizes {
		a.shape = append(a.shape, int(size))
	}
	return a, nil
}
