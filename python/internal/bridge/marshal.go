package bridge

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Requests and replies are in version 2 of the format of Python's marshal module, which
// Python reads and writes in C, and which keeps every integer, NaN and infinity as it is.
const (
	tagNone   = 'N'
	tagTrue   = 'T'
	tagFalse  = 'F'
	tagInt32  = 'i'
	tagLong   = 'l' // A count with the number's sign, then that many digits, the lowest first.
	tagFloat  = 'g'
	tagBytes  = 's'
	tagString = 'u'
	tagTuple  = '('
	tagList   = '['
	tagDict   = '{' // Keys and values in turn, up to tagEnd.
	tagEnd    = '0'

	digitBits = 15
)

var le = binary.LittleEndian

// A reader panics on a request that marshal did not write.
type reader struct{ rest []byte }

func (r *reader) take(n int) (taken []byte) {
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) int32() int { return int(int32(le.Uint32(r.take(4)))) }

// value returns nil or a bool, int64, uint64, float64, string, []any, map[string]any, or []byte within the request.
func (r *reader) value() any {
	switch tag := r.take(1)[0]; tag {
	case tagNone:
		return nil
	case tagTrue, tagFalse:
		return tag == tagTrue
	case tagInt32:
		return int64(r.int32())
	case tagLong:
		return r.long()
	case tagFloat:
		return math.Float64frombits(le.Uint64(r.take(8)))
	case tagBytes:
		return r.take(r.int32())
	case tagString:
		return string(r.take(r.int32()))
	case tagTuple, tagList:
		list := make([]any, r.int32())
		for i := range list {
			list[i] = r.value()
		}
		return list
	case tagDict:
		dict := map[string]any{}
		for r.rest[0] != tagEnd {
			key := r.value().(string)
			dict[key] = r.value()
		}
		r.take(1)
		return dict
	default:
		panic(fmt.Sprintf("a request holds a value of the type %q", tag))
	}
}

func (r *reader) long() any {
	count, n := r.int32(), new(big.Int)
	digits := r.take(2 * max(count, -count))
	for i := len(digits) - 2; i >= 0 && n.BitLen() <= 64; i -= 2 {
		n.Lsh(n, digitBits).Or(n, big.NewInt(int64(le.Uint16(digits[i:]))))
	}
	if count < 0 {
		n.Neg(n)
	}
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.IsUint64():
		return n.Uint64()
	}
	panic(driver.Errorf(tensor.ErrValue, "an integer has more than 64 bits").Check("pass a smaller one, or a float"))
}

// appendValue gives each tensor and [object] in v a handle. What it has no case for becomes a string of JSON.
func appendValue(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, tagNone)
	case bool:
		if v {
			return append(b, tagTrue)
		}
		return append(b, tagFalse)
	case int:
		return appendValue(b, int64(v))
	case int64:
		switch {
		case v == int64(int32(v)):
			return appendCount(b, tagInt32, int(v))
		case v < 0:
			return appendLong(b, -1, -uint64(v))
		}
		return appendLong(b, 1, uint64(v))
	case uint64:
		return appendLong(b, 1, v)
	case float64:
		return le.AppendUint64(append(b, tagFloat), math.Float64bits(v))
	case []byte:
		return append(appendCount(b, tagBytes, len(v)), v...)
	case string:
		v = strings.ToValidUTF8(v, "\uFFFD")
		return append(appendCount(b, tagString, len(v)), v...)
	case []int:
		return appendTuple(b, v)
	case []string:
		return appendTuple(b, v)
	case []any:
		return appendTuple(b, v)
	case tensor.DType:
		return appendValue(b, v.String())
	case *tensor.Tensor:
		return appendTuple(b, []any{object{v}, v.DType(), v.Device().String(), v.Operand().Shape})
	case object:
		h := hold(v.value)
		return appendValue(b, h[:])
	}
	text, _ := json.Marshal(v) // Services return only what it can write.
	return appendValue(b, string(text))
}

func appendCount(b []byte, tag byte, n int) []byte { return le.AppendUint32(append(b, tag), uint32(n)) }

func appendTuple[T any](b []byte, list []T) []byte {
	b = appendCount(b, tagTuple, len(list))
	for _, v := range list {
		b = appendValue(b, v)
	}
	return b
}

func appendLong(b []byte, sign int, magnitude uint64) []byte {
	var digits []byte
	for ; magnitude != 0; magnitude >>= digitBits {
		digits = le.AppendUint16(digits, uint16(magnitude&(1<<digitBits-1)))
	}
	return append(appendCount(b, tagLong, sign*len(digits)/2), digits...)
}
