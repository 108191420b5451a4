package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// maxFileBytes is several times the largest tokenizer.json in common use.
const maxFileBytes = 256 << 20

// readText returns a file as UTF-8 without a byte-order mark, or says what was saved in its place.
func readText(fsys fs.FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var buffer bytes.Buffer
	if info, err := f.Stat(); err == nil && 0 < info.Size() && info.Size() <= maxFileBytes {
		buffer.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := buffer.ReadFrom(io.LimitReader(f, maxFileBytes+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %d MiB; check that it is a tokenizer's", name, maxFileBytes>>20)
	}

	text := bytes.TrimPrefix(buffer.Bytes(), []byte("\uFEFF"))
	if bytes.HasPrefix(text, []byte("\xFF\xFE")) || bytes.HasPrefix(text, []byte("\xFE\xFF")) { // PowerShell's > writes UTF-16.
		if text, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(text); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	start := bytes.ToLower(bytes.TrimSpace(text[:min(len(text), 256)]))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s: the file is empty; download it again", name)
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return nil, fmt.Errorf("%s: this is a Git LFS pointer, not the file; run git lfs pull", name)
	case bytes.HasPrefix(start, []byte("<!doctype html")), bytes.HasPrefix(start, []byte("<html")):
		return nil, fmt.Errorf("%s: this is a web page, not the file; download the raw file", name)
	case !utf8.Valid(text):
		return nil, fmt.Errorf("%s: the file is not UTF-8, or is cut short; download it again", name)
	}
	return text, nil
}

// readJSON decodes a file into each of the targets.
func readJSON(fsys fs.FS, name string, targets ...any) error {
	text, err := readText(fsys, name)
	if err != nil {
		return err
	}
	if string(bytes.TrimSpace(text)) == "null" {
		return nil
	}
	for _, target := range targets {
		switch err := json.Unmarshal(text, target).(type) {
		case nil:
		case *json.SyntaxError:
			line := 1 + bytes.Count(text[:err.Offset], []byte("\n"))
			return fmt.Errorf("%s: line %d: %w; the file is damaged or cut short, so download it again", name, line, err)
		case *json.UnmarshalTypeError:
			return fmt.Errorf("%s: %w", name, mismatchError{err})
		default:
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// A mismatchError is a value of the wrong type, put in the file's terms rather than Go's.
type mismatchError struct{ *json.UnmarshalTypeError }

func (e mismatchError) Error() string {
	return fmt.Sprintf("%s has a JSON %s where it does not belong; check any edits to the file (an id is a plain whole number)",
		cmp.Or(e.Field, "the file"), e.Value)
}
