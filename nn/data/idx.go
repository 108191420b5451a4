package data

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

var idxTypes = map[byte]tensor.DType{
	0x08: tensor.U8, 0x09: tensor.I8, 0x0b: tensor.I16, 0x0c: tensor.I32, 0x0d: tensor.F32, 0x0e: tensor.F64,
}

// readIDX reads two zeros, the type, the rank, each size in 32 bits, and the elements. All are big-endian.
func readIDX(r io.Reader) (*tensor.Tensor, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return nil, explain(err, "its IDX header")
	}
	dtype := idxTypes[magic[2]]
	if dtype == 0 {
		return nil, damaged("its IDX header has the unknown element type 0x%02x", magic[2])
	}
	sizes := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return nil, explain(err, "its IDX header")
	}
	var shape []int
	for _, size := range sizes {
		shape = append(shape, int(size))
	}
	n, err := driver.CheckShape(shape)
	if err != nil {
		return nil, damaged("its header gives an impossible shape: %s", err.(*tensor.Error).Detail)
	}
	// The buffer grows with what arrives, since a damaged header may promise any size.
	size := dtype.Bytes(n)
	data, err := io.ReadAll(io.LimitReader(r, int64(size)))
	switch {
	case len(data) < size && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return nil, damaged("it is truncated: %v %v takes %d bytes and only %d follow the header", dtype, shape, size, len(data))
	case err != nil:
		return nil, explain(err, "its gzip checksum")
	}
	if width := dtype.Size(); width > 1 {
		for element := range slices.Chunk(data, width) {
			slices.Reverse(element)
		}
	}
	return tensor.FromBytes(tensor.CPU, data, dtype, shape...)
}
