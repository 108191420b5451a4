package engine

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// kind names a value's type for an error.
func kind(v value) string {
	switch {
	case v.IsUndefined():
		return "an undefined value"
	case v.IsNone():
		return "none"
	case v.IsBool():
		return "a boolean"
	case v.IsInt():
		return "an integer"
	case v.IsFloat():
		return "a float"
	case v.IsString():
		return "a string"
	case v.IsList():
		return "a list"
	case v.IsDict():
		return "a dictionary"
	}
	return "a function"
}

func need(ok bool, want string, v value) {
	if !ok {
		fail("expected %s, found %s", want, kind(v))
	}
}

func given(v value) bool { return !v.IsUndefined() && !v.IsNone() }

func isWhole(v value) bool   { return v.IsInt() || v.IsBool() }
func isNumeric(v value) bool { return v.IsNumber() || v.IsBool() }

func whole(v value) int64 {
	switch need(isWhole(v), "an integer", v); {
	case v.IsInt():
		return v.AsInt()
	case v.AsBool():
		return 1
	}
	return 0
}

// count reads an optional index or size. It saturates far past any length, so that sums of two do not overflow.
func count(v value, otherwise int) int {
	if !given(v) {
		return otherwise
	}
	return int(min(max(whole(v), -1<<29), 1<<29))
}

func float(v value) float64 {
	if need(isNumeric(v), "a number", v); v.IsFloat() {
		return v.AsFloat()
	}
	return float64(whole(v))
}

func integer(n int) value { return jinja.NewInt(int64(n)) }

// scan returns a string that is about to be examined.
func (r *run) scan(v value) string {
	need(v.IsString(), "a string", v)
	r.spend(len(v.AsString()), scanCost)
	return v.AsString()
}

// key returns a dictionary's key, which the library holds as a string.
func (r *run) key(v value) string {
	if v.IsInt() {
		return strconv.FormatInt(v.AsInt(), 10)
	}
	return r.scan(v)
}

// items returns what a loop over v visits. The caller must not change it.
func (r *run) items(v value) (items []value) {
	switch {
	case v.IsList():
		r.spend(v.AsList().Len(), stepCost)
		return v.AsList().Items
	case v.IsDict():
		return r.strings(v.AsDict().Keys)
	case v.IsString():
		r.spend(len(v.AsString()), stepCost)
		return r.strings(strings.Split(v.AsString(), ""))
	}
	need(v.IsUndefined(), "something to loop over", v)
	return nil
}

func (r *run) strings(texts []string) []value {
	r.spend(len(texts), stepCost)
	items := make([]value, len(texts))
	for i, text := range texts {
		items[i] = jinja.NewString(text)
	}
	return items
}

func (r *run) length(v value) int {
	switch {
	case v.IsString():
		return utf8.RuneCountInString(r.scan(v))
	case v.IsList():
		return v.AsList().Len()
	}
	return len(r.items(v))
}

// get is both v.key and v[key]. What v lacks is undefined.
func (r *run) get(v, key value) (item value) {
	switch {
	case v.IsUndefined():
		fail("an undefined value has no %.50q", r.text(key))
	case v.IsDict() && (key.IsString() || key.IsInt()):
		item, _ = v.AsDict().Get(r.key(key))
	case (v.IsList() || v.IsString()) && isWhole(key):
		i, n := count(key, 0), r.length(v)
		if i < 0 {
			i += n
		}
		if i >= 0 && i < n && v.IsList() {
			item = v.AsList().Get(i)
		} else if i >= 0 && i < n {
			item = substring(v.AsString(), i, i+1)
		}
	}
	return item
}

// substring returns the characters from start up to stop.
func substring(s string, start, stop int) value {
	skip := func(s string, n int) int {
		for offset := range s {
			if n--; n < 0 {
				return offset
			}
		}
		return len(s)
	}
	s = s[skip(s, start):]
	return jinja.NewString(s[:skip(s, stop-start)])
}

func (r *run) slice(v, from, to, by value) value {
	need(v.IsList() || v.IsString(), "a list or a string", v)
	n, step := r.length(v), count(by, 1)
	first, last := 0, n // the range of a bound
	if step == 0 {
		fail("a slice's step is zero")
	} else if step < 0 {
		first, last = n-1, -1
	}
	bound := func(b value, otherwise int) int {
		i := count(b, otherwise)
		if given(b) && i < 0 {
			i += n
		}
		return min(max(i, min(first, last)), max(first, last))
	}
	start, stop := bound(from, first), bound(to, last)
	if step == 1 && v.IsString() {
		return substring(v.AsString(), start, stop)
	} else if step == 1 {
		return jinja.NewList(slices.Clip(v.AsList().Items[start:max(start, stop)]))
	}
	var picked []value
	for items, i := r.items(v), start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		picked = append(picked, items[i])
	}
	if v.IsString() {
		return r.join(picked, "")
	}
	return jinja.NewList(picked)
}
