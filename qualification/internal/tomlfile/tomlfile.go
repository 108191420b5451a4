// Package tomlfile readies the text of a workload or a policy for the TOML decoder.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/ingot/ingot/internal/textfile"
)

// MaxBytes is the most that a file may have.
const MaxBytes = 1 << 20

// The decoder takes time by the square of the number of keys, and a stack frame for each part of a dotted one.
const maxKeys = 4096

// prose matches strings, ended or not, and comments.
var prose = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\z)|'''.*?(?:'{3,5}|\z)|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#[^\n]*`)

// Text returns a file as UTF-8 without a byte-order mark, or says why it is not worth decoding.
func Text(file []byte) ([]byte, error) {
	if len(file) > MaxBytes {
		return nil, errors.New("the file is over 1 MiB; check that it is the right one")
	}
	text := bytes.TrimPrefix(textfile.FromUTF16(file), []byte("\ufeff"))
	if what, next := textfile.Placeholder(text); what != "" {
		return nil, fmt.Errorf("this is %s; %s", what, next)
	}
	keys := 0
	for _, c := range prose.ReplaceAll(text, nil) {
		if c == '=' || c == '.' || c == '[' || c == '{' {
			keys++
		}
	}
	if keys > maxKeys {
		return nil, fmt.Errorf("the file is over the limit of %d keys, tables, lists and decimals; check that it is the right one", maxKeys)
	}
	return text, nil
}
