// Package element decodes single elements of any dtype, for printing and comparing.
package element

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/ingot/ingot/internal/narrow"
	"github.com/ingot/ingot/tensor/driver"
)

// At returns element i of data, exactly. The dtype is not quantized.
func At(data []byte, d driver.DType, i int) driver.Scalar {
	var word [8]byte
	copy(word[:], data[i*d.Size():][:d.Size()])
	bits := binary.LittleEndian.Uint64(word[:])
	switch unused := 64 - 8*d.Size(); {
	case d == driver.F16:
		bits = uint64(math.Float32bits(narrow.FromF16(uint16(bits))))
	case d == driver.BF16:
		bits <<= 16
	case d == driver.F8E4M3:
		bits = uint64(math.Float32bits(narrow.FromE4M3(uint8(bits))))
	case d == driver.F8E5M2:
		bits = uint64(math.Float32bits(narrow.FromE5M2(uint8(bits))))
	case d.IsSigned():
		bits = uint64(int64(bits<<unused) >> unused)
	}
	return driver.Scalar{DType: d.Compute(), Bits: bits}
}

// Format returns s as text. A float gets that many significant digits, or for
// -1 as many as tell it from its neighbours.
func Format(s driver.Scalar, digits int) string {
	switch {
	case s.DType == driver.Bool:
		return strconv.FormatBool(s.Bits != 0)
	case s.DType.IsFloat():
		return strconv.FormatFloat(s.Float(), 'g', digits, 8*s.DType.Size())
	case s.DType.IsSigned():
		return strconv.FormatInt(int64(s.Bits), 10)
	}
	return strconv.FormatUint(s.Bits, 10)
}
