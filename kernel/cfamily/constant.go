package cfamily

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ingot/ingot/kernel/ir"
)

// constant returns an expression that has exactly the type t and the given bits.
func (r *renderer) constant(t ir.Type, bits uint64) string {
	switch t {
	case ir.Bool:
		return t.Format(bits)
	case ir.I32:
		if int32(bits) == math.MinInt32 { // C would negate a literal that is too large for an int.
			return "i32(0x80000000u)"
		}
		return parenthesised(t.Format(bits))
	case ir.U32:
		return unsigned(bits)
	case ir.I64, ir.U64:
		// The dialects disagree on the suffix of a 64-bit literal, but give an unsuffixed one the width that it needs.
		if t == ir.I64 && int64(bits) != math.MinInt64 {
			return "i64(" + t.Format(bits) + ")"
		}
		return r.typeName(t) + "(" + unsigned(bits) + ")"
	}
	if text, ok := decimal(t, bits); ok {
		return parenthesised(text)
	}
	word := ir.U32
	if t == ir.F64 {
		word = ir.U64
	}
	return r.spell(ir.OpBitcast, word, letters{'T': r.typeName(t)}, r.constant(word, bits))
}

// unsigned writes sizes in decimal, and masks and bit patterns in hexadecimal.
func unsigned(x uint64) string {
	if x < 0x7fff {
		return fmt.Sprintf("%du", x)
	}
	return fmt.Sprintf("%#xu", x)
}

// decimal returns a float's literal if every compiler reads it exactly. NaN and
// the infinities have none, and a subnormal one may be flushed or refused.
func decimal(t ir.Type, bits uint64) (text string, ok bool) {
	x, leastNormal, suffix := math.Float64frombits(bits), 0x1p-1022, ""
	if t == ir.F32 {
		x, leastNormal, suffix = float64(math.Float32frombits(uint32(bits))), 0x1p-126, "f"
	}
	if math.IsNaN(x) || math.IsInf(x, 0) || x != 0 && math.Abs(x) < leastNormal {
		return "", false
	}
	text = strconv.FormatFloat(x, 'g', -1, 8*t.Size())
	// A compiler may read a float as a double, and round again.
	if twice, _ := strconv.ParseFloat(text, 64); t == ir.F32 && float32(twice) != float32(x) {
		return "", false
	}
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix, true
}

func parenthesised(number string) string {
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}
