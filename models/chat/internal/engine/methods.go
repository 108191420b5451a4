package engine

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// method calls one of Python's. As in transformers' sandbox, none changes its receiver.
func (r *run) method(v value, a arguments) value {
	switch name := a.callee; {
	case v.IsString():
		return r.stringMethod(r.scan(v), a)
	case v.IsDict() && name == "get":
		p := a.bind("", "")
		return or(r.get(v, p[0]), or(p[1], jinja.None()))
	case v.IsDict() && name == "items":
		return r.pairs(v)
	case v.IsDict() && name == "keys":
		return jinja.NewList(r.items(v))
	case v.IsDict() && name == "values":
		return each(r.items(v), func(key value) value { return r.get(v, key) })
	case r.get(v, jinja.NewString(name)).IsUndefined():
		unsupported("the method %.50q of %s", name, kind(v))
	}
	return r.call(r.get(v, jinja.NewString(a.callee)), a)
}

func each(items []value, f func(value) value) value {
	results := make([]value, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return jinja.NewList(results)
}

func (r *run) pairs(v value) value {
	need(v.IsDict() || v.IsUndefined(), "a dictionary", v)
	return each(r.items(v), func(key value) value { return jinja.NewList([]value{key, r.get(v, key)}) })
}

func (r *run) stringMethod(s string, a arguments) value {
	switch name := a.callee; name {
	case "strip", "lstrip", "rstrip":
		return r.strip(s, a.bind("chars")[0], name != "rstrip", name != "lstrip")
	case "lower", "upper", "capitalize", "title":
		a.bind()
		r.spend(len(s), stepCost)
		return jinja.NewString(recase(s, name))
	case "startswith", "endswith":
		affixes, has := a.bind(""), strings.HasPrefix
		if affixes[0].IsList() {
			affixes = r.items(affixes[0])
		}
		if name == "endswith" {
			has = strings.HasSuffix
		}
		return jinja.NewBool(slices.ContainsFunc(affixes, func(affix value) bool { return has(s, r.scan(affix)) }))
	case "split", "rsplit":
		p := a.bind("sep", "maxsplit")
		return jinja.NewList(r.strings(r.split(s, p[0], count(p[1], -1), name == "rsplit")))
	case "replace":
		p := a.bind("old", "new", "count")
		old, replacement, n := r.scan(p[0]), r.scan(p[1]), count(p[2], -1)
		if all := strings.Count(s, old); n < 0 || n > all {
			n = all
		}
		r.allow(len(s), n, len(replacement))
		return jinja.NewString(strings.Replace(s, old, replacement, n))
	case "count":
		return integer(strings.Count(s, r.scan(a.bind("")[0])))
	case "find", "rfind":
		index := strings.Index
		if name == "rfind" {
			index = strings.LastIndex
		}
		if i := index(s, r.scan(a.bind("")[0])); i >= 0 {
			return integer(utf8.RuneCountInString(s[:i]))
		}
		return integer(-1)
	case "join":
		return r.join(r.items(a.bind("")[0]), s)
	case "format":
		return r.format(s, a.positional)
	}
	unsupported("the method %.50q of a string", a.callee)
	return value{}
}

func (r *run) strip(s string, characters value, left, right bool) value {
	drop := isSpace
	if given(characters) {
		set := r.scan(characters)
		drop = func(c rune) bool {
			r.spend(len(set), 1)
			return strings.ContainsRune(set, c)
		}
	}
	if left {
		s = strings.TrimLeftFunc(s, drop)
	}
	if right {
		s = strings.TrimRightFunc(s, drop)
	}
	return jinja.NewString(s)
}

func recase(s, method string) string {
	switch method {
	case "lower":
		return cases.Lower(language.Und).String(s)
	case "upper":
		return cases.Upper(language.Und).String(s)
	case "capitalize":
		return capitalizeAfter(s, func(rune) bool { return false })
	}
	return capitalizeAfter(s, func(c rune) bool { return !unicode.In(c, unicode.Lu, unicode.Ll, unicode.Lt) })
}

// capitalizeAfter raises the first character and each that follows a gap, and lowers the rest.
func capitalizeAfter(s string, isGap func(rune) bool) string {
	raise := true
	return strings.Map(func(c rune) rune {
		convert := unicode.ToLower
		if raise {
			convert = unicode.ToTitle
		}
		raise = isGap(c)
		return convert(c)
	}, s)
}

// split makes at most limit cuts, or all if that is negative.
func (r *run) split(s string, separator value, limit int, fromRight bool) (parts []string) {
	if !given(separator) {
		if limit >= 0 {
			unsupported("splitting at white space with maxsplit")
		}
		r.spend(len(s), scanCost)
		return strings.FieldsFunc(s, isSpace)
	}
	at, index := r.scan(separator), strings.Index
	if at == "" {
		fail("the separator is empty")
	} else if fromRight {
		index = strings.LastIndex
	}
	for i := index(s, at); i >= 0 && len(parts) != limit; i = index(s, at) {
		r.spend(1, stepCost)
		part, rest := s[:i], s[i+len(at):]
		if fromRight {
			part, rest = rest, part
		}
		parts, s = append(parts, part), rest
	}
	if parts = append(parts, s); fromRight {
		slices.Reverse(parts)
	}
	return parts
}

func (r *run) join(items []value, separator string) value {
	w := writer{run: r}
	for i, item := range items {
		if i > 0 {
			w.write(separator)
		}
		w.write(r.text(item))
	}
	return jinja.NewString(w.String())
}

// format fills each {} in turn.
func (r *run) format(s string, fields []value) value {
	w, i := writer{run: r}, 0
	for text := range strings.SplitSeq(s, "{}") {
		if strings.ContainsAny(text, "{}") || i > len(fields) {
			unsupported("format with other than a {} for each argument")
		}
		if i++; i > 1 {
			w.write(r.text(fields[i-2]))
		}
		w.write(text)
	}
	return jinja.NewString(w.String())
}
