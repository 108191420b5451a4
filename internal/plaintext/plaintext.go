// Package plaintext makes text from a driver or a file safe to show: it cannot
// steer a terminal, reorder what stands beside it, or make XML ill-formed.
// Quoting for a markup language is still the caller's job.
package plaintext

import (
	"strconv"
	"strings"
	"unicode"
)

// Line returns text on one line, with each character that has no glyph written as Go would escape it.
func Line(text string) string { return escape(text, "") }

// Lines is [Line] for text whose line feeds and tabs are to stay.
func Lines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) || strings.ContainsRune(kept, c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}
