package gguf

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// longestHeader is ten times that of a model with a very large vocabulary. It bounds what a header can allocate.
const longestHeader = 128 << 20

// A reader reads a header. After its first error, it reads zeros.
type reader struct {
	from     *bufio.Reader
	at, size int64
	err      error
	scratch  [8]byte
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

// take claims the next n bytes, and reports whether they are there.
func (r *reader) take(n int) bool {
	switch end := r.at + int64(n); {
	case r.err != nil:
	case end > r.size:
		r.fail(truncated("it ends within its header, at byte %d", r.size))
	case end > longestHeader:
		r.fail(damaged("its header is over the limit of %d MiB", longestHeader>>20))
	default:
		r.at = end
	}
	return r.err == nil
}

func (r *reader) fill(data []byte) []byte {
	if clear(data); r.take(len(data)) {
		_, r.err = io.ReadFull(r.from, data)
	}
	return data
}

func (r *reader) uint32() uint32 { return binary.LittleEndian.Uint32(r.fill(r.scratch[:4])) }
func (r *reader) uint64() uint64 { return binary.LittleEndian.Uint64(r.fill(r.scratch[:8])) }

// count reads the number of things that follow, each of which takes at least that many bytes.
func (r *reader) count(things string, each, most int) int {
	switch n := r.uint64(); {
	case r.err != nil:
	case n > uint64(most):
		r.fail(damaged("it declares %d %s, and the limit is %d", n, things, most))
	case int64(n)*int64(each) > r.size-r.at:
		r.fail(truncated("%d %s do not fit in its last %d bytes", n, things, r.size-r.at))
	default:
		return int(n)
	}
	return 0
}

func (r *reader) string() string {
	var text strings.Builder
	n := r.count("bytes of text", 1, longestHeader)
	if !r.take(n) {
		return ""
	}
	for text.Grow(n); text.Len() < n && r.err == nil; {
		var piece []byte
		piece, r.err = r.from.Peek(min(n-text.Len(), r.from.Size()))
		text.Write(piece)
		r.from.Discard(len(piece))
	}
	return text.String()
}

// The value types that are not numbers.
const (
	stringType = 8
	arrayType  = 9
)

// fixedSize has, by value type, the function that reads one value or an array of them.
var fixedSize = map[uint32]func(r *reader, array bool) any{
	0: fixed[uint8], 1: fixed[int8], 2: fixed[uint16], 3: fixed[int16], 4: fixed[uint32], 5: fixed[int32],
	6: fixed[float32], 7: fixed[bool], 10: fixed[uint64], 11: fixed[int64], 12: fixed[float64],
}

func fixed[T any](r *reader, array bool) any {
	n, size := 1, binary.Size(*new(T))
	if array {
		n = r.count("values", size, longestHeader/size)
	}
	if !r.take(n * size) {
		return nil
	}
	values := make([]T, n)
	r.err = binary.Read(r.from, binary.LittleEndian, values)
	if array {
		return values
	}
	return values[0]
}

func (r *reader) value() any {
	of := r.uint32()
	array := of == arrayType
	if array {
		of = r.uint32()
	}
	switch read := fixedSize[of]; {
	case read != nil:
		return read(r, array)
	case of == stringType && !array:
		return r.string()
	case of == stringType:
		texts := make([]string, r.count("strings", 8, longestHeader/16))
		for i := range texts {
			texts[i] = r.string()
		}
		return texts
	case of == arrayType:
		r.fail(driver.Errorf(tensor.ErrFormat, "an array of arrays is not supported").Because(errors.ErrUnsupported).Check("remove the key with gguf-new-metadata"))
	default:
		r.fail(damaged("it has the unknown value type %d", of))
	}
	return nil
}

func damaged(format string, args ...any) error {
	return driver.Errorf(tensor.ErrFormat, format, args...).Check("the file is damaged, so download or convert it again")
}

func truncated(format string, args ...any) error {
	return driver.Errorf(tensor.ErrFormat, "it is truncated: "+format, args...).Check("download it again")
}

// quote shows a name from the file, which may be of any length and hold any bytes.
func quote(name string) string { return fmt.Sprintf("%.80q", name) }
