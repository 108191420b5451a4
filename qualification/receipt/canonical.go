package receipt

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A form is JSON as RFC 8785 has it, which a program in any language can reproduce: no spaces,
// sorted keys, and one spelling of each number and string. It is made from the text
// directly, since a tree of the values would take many times the memory.
type form struct {
	text    []byte
	members []member // If it is an object.
}

// A member is text[start:end] of a form: a key, a colon and a value.
type member struct {
	key        string
	start, end int
}

// formOf returns the form of a value's JSON.
func formOf(value any) (form, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return form{}, err
	}
	return canonical(text, nil)
}

func (f form) hash() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(f.text)) }

// digest hashes all of a receipt's members but those that are made from the digest. It takes the arguments of [form.write].
func (f form) digest(list string, n int, element func(w io.Writer, i int) error) (string, error) {
	h := sha256.New()
	f.members = slices.DeleteFunc(slices.Clone(f.members), func(m member) bool { return m.key == "digest" || m.key == "signatures" })
	err := f.write(h, list, n, element)
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), err
}

// write writes an object to a hash, with n elements put into the empty list of the given key.
// A long list then need not be in memory as text.
func (f form) write(w io.Writer, list string, n int, element func(w io.Writer, i int) error) error {
	io.WriteString(w, "{")
	for i, m := range f.members {
		if i > 0 {
			io.WriteString(w, ",")
		}
		last := m.end - 1
		w.Write(f.text[m.start:last])
		for j := 0; m.key == list && j < n; j++ {
			if j > 0 {
				io.WriteString(w, ",")
			}
			if err := element(w, j); err != nil {
				return err
			}
		}
		w.Write(f.text[last:m.end])
	}
	io.WriteString(w, "}")
	return nil
}

// has reports whether one of f's own members is the given string.
func (f form) has(key, value string) bool {
	want := quoted(append(quoted(nil, key), ':'), value)
	return slices.ContainsFunc(f.members, func(m member) bool { return bytes.Equal(f.text[m.start:m.end], want) })
}

// canonical returns the form of the first value in text. Unless c is nil, it counts each value.
func canonical(text []byte, c *census) (form, error) {
	w := formWriter{in: json.NewDecoder(bytes.NewReader(text)), out: make([]byte, 0, len(text)), census: c}
	members, err := w.value(0)
	return form{w.out, members}, err
}

type formWriter struct {
	in         *json.Decoder
	out, spare []byte
	census     *census
	path       []string // The keys that lead to the value being read, with "" for a list's element.
}

// value writes the next value, which follows so many members of its object. If it is an object itself, it returns its own.
func (w *formWriter) value(elders int) (members []member, err error) {
	if err := w.census.count(w.path, elders); err != nil {
		return nil, err
	}
	token, err := w.in.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		return w.collection(token == '{')
	case string:
		w.out = quoted(w.out, token)
	default:
		if token == 0.0 { // Of either sign.
			token = 0
		}
		text, _ := json.Marshal(token) // It writes numbers as ECMAScript does, and none that was decoded is infinite.
		w.out = append(w.out, text...)
	}
	return nil, nil
}

// collection writes an object or a list whose opening has been read.
func (w *formWriter) collection(object bool) (members []member, err error) {
	brackets, depth := "[]", len(w.path)
	if object {
		brackets = "{}"
	}
	w.out = append(w.out, brackets[0])
	for first := len(w.out); w.in.More(); {
		if len(w.out) > first {
			w.out = append(w.out, ',')
		}
		m := member{start: len(w.out)}
		if object {
			token, err := w.in.Token()
			if err != nil {
				return nil, err
			}
			m.key, _ = token.(string)
			w.out = append(quoted(w.out, m.key), ':')
		}
		w.path = append(w.path[:depth], m.key)
		if _, err := w.value(len(members)); err != nil {
			return nil, err
		}
		if m.end = len(w.out); object {
			members = append(members, m)
		}
	}
	if _, err = w.in.Token(); err == nil && len(members) > 1 {
		err = w.sort(members)
	}
	w.out = append(w.out, brackets[1])
	return members, err
}

// sort puts the members at the end of the output in order.
func (w *formWriter) sort(members []member) error {
	start := members[0].start
	w.spare, w.out = append(w.spare[:0], w.out[start:]...), w.out[:start]
	slices.SortFunc(members, func(a, b member) int { return byUTF16(a.key, b.key) })
	for i, m := range members {
		if i > 0 {
			if m.key == members[i-1].key { // Decoding keeps the last, and a person sees the first.
				return fmt.Errorf("the key %.80q is repeated", m.key)
			}
			w.out = append(w.out, ',')
		}
		members[i].start = len(w.out)
		w.out = append(w.out, w.spare[m.start-start:m.end-start]...)
		members[i].end = len(w.out)
	}
	return nil
}

func quoted(out []byte, s string) []byte {
	out = append(out, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte("\b\t\n\f\r\"\\", c); i >= 0 {
			out = append(out, '\\', `btnfr"\`[i])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}

func byUTF16(a, b string) int {
	if utf8.RuneCountInString(a) == len(a) { // Against ASCII, the bytes are in the same order.
		return strings.Compare(a, b)
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
