package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// A writer builds a string within a run's limits, and spells values as Python's repr or json.dumps does.
type writer struct {
	*run
	strings.Builder
	isJSON, ascii, sorted bool
	multiline             bool
	margin, comma, colon  string
}

func (w *writer) write(s string) {
	checkSize(w.Len(), 1, len(s))
	w.spend(len(s)+4, scanCost)
	w.WriteString(s)
}

// text is Python's str.
func (r *run) text(v value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	}
	w := writer{run: r, comma: ", ", colon: ": "}
	w.value(v, 0)
	return w.String()
}

// json is transformers' tojson, which unlike Jinja's leaves HTML and the order of keys alone.
func (r *run) json(v value, a arguments) value {
	p := a.bind("ensure_ascii", "indent", "separators", "sort_keys")
	w := writer{run: r, isJSON: true, ascii: p[0].IsTruthy(), sorted: p[3].IsTruthy(), comma: ", ", colon: ": "}
	if given(p[1]) {
		w.multiline, w.margin, w.comma = true, r.margin(p[1]), ","
	}
	if given(p[2]) {
		w.comma, w.colon = r.scan(r.get(p[2], integer(0))), r.scan(r.get(p[2], integer(1)))
	}
	w.value(v, 0)
	return jinja.NewString(w.String())
}

func (w *writer) value(v value, level int) {
	defer descend(&w.depth)()
	switch w.spend(1, stepCost); {
	case v.IsString():
		w.quote(w.scan(v))
	case v.IsFloat():
		w.write(w.float(v.AsFloat()))
	case v.IsList():
		w.sequence("[", "]", v.AsList().Len(), level, func(i int) { w.value(v.AsList().Get(i), level+1) })
	case v.IsDict():
		keys := w.items(v)
		if w.sorted {
			slices.SortFunc(keys, w.order)
		}
		w.sequence("{", "}", len(keys), level, func(i int) {
			w.value(keys[i], level)
			w.write(w.colon)
			w.value(w.get(v, keys[i]), level+1)
		})
	case !w.isJSON || v.IsInt():
		w.write(v.String())
	case v.IsNone():
		w.write("null")
	default:
		need(v.IsBool(), "something that JSON can hold", v)
		w.write(strconv.FormatBool(v.AsBool()))
	}
}

func (w *writer) sequence(open, end string, n, level int, item func(i int)) {
	breakLine := func(level int) {
		if w.multiline && n > 0 {
			w.write("\n" + w.repeat(w.margin, level))
		}
	}
	w.write(open)
	for i := range n {
		if i > 0 {
			w.write(w.comma)
		}
		breakLine(level + 1)
		item(i)
	}
	breakLine(level)
	w.write(end)
}

func (w *writer) float(x float64) string {
	switch size := math.Abs(x); {
	case !(size <= math.MaxFloat64) && w.isJSON:
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(x))
	case !(size <= math.MaxFloat64):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (w *writer) quote(s string) {
	mark := `'`
	if w.isJSON || strings.Contains(s, `'`) && !strings.Contains(s, `"`) {
		mark = `"`
	}
	w.write(mark)
	done := 0
	for i, c := range s {
		if e := w.escape(c, rune(mark[0])); e != "" {
			_, size := utf8.DecodeRuneInString(s[i:])
			w.write(s[done:i])
			w.write(e)
			done = i + size
		}
	}
	w.write(s[done:])
	w.write(mark)
}

// escape returns what stands for c between quotes, or "" if it stands for itself.
func (w *writer) escape(c, mark rune) string {
	switch {
	case c == mark || c == '\\':
		return `\` + string(c)
	case c == '\n' || c == '\r' || c == '\t' || w.isJSON && (c == '\b' || c == '\f'):
		return strconv.QuoteRune(c)[1:3]
	case w.isJSON && c >= ' ' && (c <= '~' || !w.ascii), !w.isJSON && unicode.IsPrint(c):
		return ""
	case w.isJSON && c > 0xffff:
		high, low := utf16.EncodeRune(c)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	case c > 0xffff:
		return fmt.Sprintf(`\U%08x`, c)
	case w.isJSON || c > 0xff:
		return fmt.Sprintf(`\u%04x`, c)
	}
	return fmt.Sprintf(`\x%02x`, c)
}
