package format

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxDepth bounds the nesting of graphs, and so the stack.
const maxDepth = 32

// maxMessages bounds the nodes, attributes, tensors and the like, of which two bytes can make one.
const maxMessages = 1 << 22

// A decoder walks one file's messages, and stops at its first error.
type decoder struct {
	size     int // Of the file.
	depth    int
	messages int
	err      error
}

// A field is one of a message. The bytes of a length-delimited one are part of the file, not a copy.
type field struct {
	*decoder
	number protowire.Number
	kind   protowire.Type
	bits   uint64
	data   []byte
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// ErrTruncated is wrapped by the error for a file that ends too early.
var ErrTruncated = errors.New("the file is truncated")

// fields yields those of a message.
func (d *decoder) fields(message []byte) iter.Seq[field] {
	outermost := len(message) == d.size
	return func(yield func(field) bool) {
		for len(message) > 0 && d.err == nil {
			f := field{decoder: d}
			n := 0
			if f.number, f.kind, n = protowire.ConsumeTag(message); n > 0 {
				message = message[n:]
				n = f.consume(message)
			}
			switch err := protowire.ParseError(n); {
			case err == nil:
				if message = message[n:]; !yield(f) {
					return
				}
			case outermost && errors.Is(err, io.ErrUnexpectedEOF):
				d.failf("%w: it ends after %d bytes, within a field", ErrTruncated, d.size)
			default:
				d.failf("it is damaged, or is not an ONNX model: a field cannot be decoded")
			}
		}
	}
}

// consume reads f's value, and returns its length or one of protowire's error codes.
func (f *field) consume(data []byte) (n int) {
	switch f.kind {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.BytesType:
		f.data, n = protowire.ConsumeBytes(data)
	default:
		return math.MinInt // ONNX has no groups.
	}
	return n
}

func (f field) expect(kind protowire.Type) {
	if f.kind != kind {
		f.failf("it is damaged, or is not an ONNX model: field %d has the wrong type", f.number)
	}
}

func (f field) int() int {
	f.expect(protowire.VarintType)
	return int(int64(f.bits))
}

func (f field) bytes() []byte {
	f.expect(protowire.BytesType)
	return f.data
}

func (f field) text() string { return string(f.bytes()) }

// members yields the fields of the message that f holds.
func (f field) members() iter.Seq[field] {
	if f.messages++; f.messages > maxMessages {
		f.failf("it has more than the limit of %d nodes, attributes, tensors and other parts", maxMessages)
	}
	return f.fields(f.bytes())
}

// numbers yields the elements that f adds to a repeated field of that kind: one, or many that are packed.
func (f field) numbers(kind protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.kind != protowire.BytesType {
			f.expect(kind)
			yield(f.bits)
			return
		}
		for element, rest := (field{kind: kind}), f.data; len(rest) > 0; {
			n := element.consume(rest)
			if n < 0 {
				f.failf("it is damaged: a list of numbers ends within one")
			}
			if n < 0 || !yield(element.bits) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (f field) appendInts(ints []int) []int {
	for bits := range f.numbers(protowire.VarintType) {
		ints = append(ints, int(int64(bits)))
	}
	return ints
}

// entry adds a StringStringEntryProto to a map.
func (f field) entry(to map[string]string) {
	var key, value string
	for f := range f.members() {
		switch f.number {
		case 1:
			key = f.text()
		case 2:
			value = f.text()
		}
	}
	to[key] = value
}
