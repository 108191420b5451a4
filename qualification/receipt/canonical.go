package receipt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// treeOf returns a value as encoding/json decodes its text into an any.
func treeOf(value any) (tree any, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &tree)
	}
	return tree, err
}

func hashOf(tree any) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical(nil, tree))) }

// digestOf hashes all of a receipt's members but those that are made from the digest.
func digestOf(tree any) string {
	members, _ := tree.(map[string]any)
	members = maps.Clone(members)
	delete(members, "digest")
	delete(members, "signatures")
	return hashOf(members)
}

// canonical appends a decoded JSON value in the form of RFC 8785, which a program
// in any language can reproduce: no spaces, sorted keys, and one spelling of each number and string.
func canonical(out []byte, tree any) []byte {
	switch tree := tree.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.SortedFunc(maps.Keys(tree), byUTF16) {
			if i > 0 {
				out = append(out, ',')
			}
			out = canonical(append(quoted(out, key), ':'), tree[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, element := range tree {
			if i > 0 {
				out = append(out, ',')
			}
			out = canonical(out, element)
		}
		return append(out, ']')
	case string:
		return quoted(out, tree)
	case float64:
		if tree == 0 { // Of either sign.
			return append(out, '0')
		}
	}
	text, _ := json.Marshal(tree) // It writes numbers as ECMAScript does, and none that was decoded is infinite.
	return append(out, text...)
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
