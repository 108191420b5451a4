package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

func (r *run) filter(v value, a arguments) value {
	defer descend(&r.depth)()
	r.spend(1, stepCost)
	switch a.callee {
	case "default", "d":
		p := a.bind("default_value", "boolean")
		if v.IsUndefined() || p[1].IsTruthy() && !v.IsTruthy() {
			if len(a.positional) > 0 {
				return p[0] // It may itself be undefined.
			}
			return or(p[0], jinja.NewString(""))
		}
		return v
	case "trim":
		a.callee = "strip"
		fallthrough
	case "lower", "upper", "capitalize", "replace":
		return r.method(jinja.NewString(r.text(v)), a)
	case "indent":
		p := a.bind("width", "first", "blank")
		return r.indent(r.scan(v), r.margin(or(p[0], integer(4))), p[1].IsTruthy(), p[2].IsTruthy())
	case "tojson":
		return r.json(v, a)
	case "int":
		otherwise := or(a.bind("default")[0], integer(0))
		if x, ok := r.toNumber(v); ok && math.Abs(x) < 1<<63 {
			return jinja.NewInt(int64(x))
		}
		return otherwise
	case "float":
		otherwise := or(a.bind("default")[0], jinja.NewFloat(0))
		if x, ok := r.toNumber(v); ok {
			return jinja.NewFloat(x)
		}
		return otherwise
	case "join":
		p := a.bind("d", "attribute")
		return r.join(r.attributes(r.items(v), p[1]), r.text(p[0]))
	case "map":
		if len(a.positional) > 0 {
			return each(r.optionalItems(v), func(item value) value { return r.filter(item, a.forward(r, 0)) })
		}
		p := a.bind("attribute", "default")
		return each(r.attributes(r.optionalItems(v), p[0]), func(item value) value { return or(item, p[1]) })
	case "select", "reject", "selectattr", "rejectattr":
		return r.pick(r.optionalItems(v), a)
	case "sort":
		p := a.bind("reverse", "case_sensitive", "attribute")
		return r.sort(r.items(v), p[2], p[1].IsTruthy(), p[0].IsTruthy())
	case "dictsort":
		p := a.bind("case_sensitive", "by", "reverse")
		by := slices.Index([]string{"key", "value"}, r.scan(or(p[1], jinja.NewString("key"))))
		need(by >= 0, `"key" or "value"`, p[1])
		return r.sort(r.items(r.pairs(v)), integer(by), p[0].IsTruthy(), p[2].IsTruthy())
	case "min", "max":
		p := a.bind("case_sensitive", "attribute")
		return r.get(r.sort(r.items(v), p[1], p[0].IsTruthy(), a.callee == "max"), integer(0))
	case "unique":
		p := a.bind("case_sensitive", "attribute")
		return r.unique(r.items(v), p[1], p[0].IsTruthy())
	case "sum":
		p := a.bind("attribute", "start")
		sum := or(p[1], integer(0))
		for _, item := range r.attributes(r.items(v), p[0]) {
			sum = r.operate("+", sum, item)
		}
		return sum
	}
	result := r.plainFilter(v, a.callee)
	a.bind()
	return result
}

// plainFilter applies one that takes no arguments.
func (r *run) plainFilter(v value, name string) value {
	switch name {
	case "length", "count":
		return integer(r.length(v))
	case "string", "safe":
		return jinja.NewString(r.text(v))
	case "list":
		return jinja.NewList(r.items(v))
	case "items":
		return r.pairs(v)
	case "abs":
		if float(v) < 0 {
			return arithmetic("-", integer(0), v)
		}
		return v
	case "title":
		s := r.text(v)
		r.spend(len(s), stepCost)
		return jinja.NewString(capitalizeAfter(s, func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) }))
	case "first", "last", "reverse":
		if !v.IsList() && !v.IsString() {
			v = jinja.NewList(r.items(v))
		}
	default:
		unsupported("the filter %.50q", name)
	}
	switch name {
	case "first":
		return r.get(v, integer(0))
	case "last":
		return r.get(v, integer(-1))
	}
	return r.slice(v, value{}, value{}, integer(-1))
}

func (r *run) toNumber(v value) (x float64, ok bool) {
	switch need(!v.IsUndefined(), "a number", v); {
	case v.IsString():
		x, err := strconv.ParseFloat(strings.TrimFunc(r.scan(v), isSpace), 64)
		return x, err == nil
	case isNumeric(v):
		return float(v), true
	}
	return 0, false
}

// optionalItems takes anything false, such as none, for an empty list.
func (r *run) optionalItems(v value) []value {
	if !v.IsTruthy() {
		return nil
	}
	return r.items(v)
}

// attributes follows a path such as "function.name" from each item. Without a path it returns the items.
func (r *run) attributes(items []value, path value) []value {
	if !given(path) {
		return items
	}
	for name := range strings.SplitSeq(r.key(path), ".") {
		key := jinja.NewString(name)
		if i, err := strconv.Atoi(name); err == nil {
			key = integer(i)
		}
		r.spend(len(items)+1, stepCost)
		items = each(items, func(item value) value { return r.get(item, key) }).AsList().Items
	}
	return items
}

func (r *run) pick(items []value, a arguments) value {
	subjects, test := items, 0 // where among the arguments the test's name is
	if strings.HasSuffix(a.callee, "attr") {
		if len(a.positional) == 0 {
			fail("%s needs an attribute", a.callee)
		}
		subjects, test = r.attributes(items, a.positional[0]), 1
	}
	var picked []value
	for i, subject := range subjects {
		passes := subject.IsTruthy()
		if len(a.positional) > test {
			passes = r.test(subject, a.forward(r, test))
		}
		if passes == strings.HasPrefix(a.callee, "select") {
			picked = append(picked, items[i])
		}
	}
	return jinja.NewList(picked)
}

// sortKeys returns what items are compared by.
func (r *run) sortKeys(items []value, path value, caseSensitive bool) []value {
	return each(r.attributes(items, path), func(key value) value {
		if key.IsString() && !caseSensitive {
			return jinja.NewString(strings.ToLower(r.scan(key)))
		}
		return key
	}).AsList().Items
}

func (r *run) sort(items []value, path value, caseSensitive, reverse bool) value {
	type entry struct{ key, item value }
	entries := make([]entry, len(items))
	for i, key := range r.sortKeys(items, path, caseSensitive) {
		entries[i] = entry{key, items[i]}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		if reverse {
			a, b = b, a
		}
		return r.order(a.key, b.key)
	})
	sorted := make([]value, len(items))
	for i, e := range entries {
		sorted[i] = e.item
	}
	return jinja.NewList(sorted)
}

func (r *run) unique(items []value, path value, caseSensitive bool) value {
	var kept []value
	seen := map[value]bool{}
	for i, key := range r.sortKeys(items, path, caseSensitive) {
		need(!key.IsList() && !key.IsDict() && !key.IsCallable(), "a string or a number", key)
		if isNumeric(key) {
			key = jinja.NewFloat(float(key))
		} else if key.IsString() {
			r.scan(key)
		}
		if !seen[key] {
			seen[key], kept = true, append(kept, items[i])
		}
	}
	return jinja.NewList(kept)
}

// margin reads an indentation, given as itself or as a number of spaces.
func (r *run) margin(width value) string {
	if width.IsString() {
		return width.AsString()
	}
	return r.repeat(" ", count(width, 0))
}

func (r *run) indent(s, margin string, first, blank bool) value {
	w, started := writer{run: r}, false
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), "\n") {
		if started {
			w.write("\n")
		}
		if started && (blank || line != "") || !started && first {
			w.write(margin)
		}
		w.write(line)
		started = true
	}
	return jinja.NewString(w.String())
}
