package receipt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"

	"github.com/ingot/ingot/internal/textfile"
)

// The errors of [Read], which it wraps with details.
var (
	ErrNotReceipt = errors.New("not a receipt")
	ErrVersion    = errors.New("another version")
	ErrTruncated  = errors.New("truncated")
	ErrEdited     = errors.New("edited")
)

// The full cross product of the operations is a few hundred thousand cases.
// An empty object takes far more room in memory than in a file, so they have a bound of their own.
const maxBytes, maxObjects = 128 << 20, 1 << 20

// ReadFile is [Read] for a file, whose name its errors give.
func ReadFile(path string) (*Receipt, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Read returns a receipt that is whole, matches its digest, and states the
// verdicts that its contents give. It may be a failing one. Only what a
// formatter changes (white space, the order of keys, the spelling of numbers and
// text, the encoding) and the signatures may differ from what was written.
func Read(from io.Reader) (*Receipt, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes || bytes.Count(text, []byte("{")) > maxObjects {
		return nil, fmt.Errorf("%w: it is over the limit of %d MiB or %d cases", ErrNotReceipt, maxBytes>>20, maxObjects)
	}
	text = toUTF8(text)
	if err := checkHeader(text); err != nil {
		return nil, err
	}
	r := new(Receipt)
	if err = textfile.Unmarshal(text, r); err == nil {
		err = r.checkContents(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; get the file as it was written, or qualify again", ErrEdited, err)
	}
	return r, nil
}

func toUTF8(text []byte) []byte {
	return bytes.TrimPrefix(textfile.FromUTF16(text), []byte("\ufeff"))
}

// Resembles reports whether a file is meant as a receipt, of any version, whole or not.
func Resembles(file []byte) bool {
	text := toUTF8(file)
	if !bytes.Contains(text, []byte(Format)) {
		return false
	}
	err := checkHeader(text)
	return err == nil || errors.Is(err, ErrVersion) || opening.Match(text)
}

var opening = regexp.MustCompile(`^\s*\{\s*"format"\s*:\s*"` + Format + `"`)

func checkHeader(text []byte) error {
	if what, next := textfile.Placeholder(text); what != "" {
		return fmt.Errorf("%w: this is %s; %s", ErrNotReceipt, what, next)
	}
	var header struct {
		Format  string
		Version int
	}
	switch err := json.NewDecoder(bytes.NewReader(text)).Decode(&header); {
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return fmt.Errorf("%w: the file ends after %d bytes; copy it again", ErrTruncated, len(text))
	case err != nil && bytes.Contains(text, []byte(Format)):
		return fmt.Errorf("%w: %w", ErrEdited, textfile.Unmarshal(text, &header))
	case err != nil || header.Format != Format:
		return fmt.Errorf(`%w: it is not JSON with "format": %q; write one with ingot qualify --out`, ErrNotReceipt, Format)
	case header.Version != Version:
		return fmt.Errorf("%w: the file is version %d, and this program reads %d; use the ingot that wrote it", ErrVersion, header.Version, Version)
	}
	return nil
}

func (r *Receipt) checkContents(text []byte) error {
	written, err := compact(r)
	if err != nil {
		return err
	}
	if err := sameTokens(text, written); err != nil && !reordered(text, written) {
		return err
	}
	if digest, _ := r.digest(); digest != r.Digest {
		return errors.New("the contents do not match the digest")
	}
	resealed := *r
	resealed.Workloads = append(r.Workloads[:0:0], r.Workloads...)
	if err := resealed.Seal(); err != nil || resealed.Digest != r.Digest {
		return errors.New("a status or a workload's hash does not follow from the results")
	}
	for _, w := range r.Workloads {
		if len(w.Micros) != len(w.Results) || len(w.CompileMicros) != len(w.Results) {
			return fmt.Errorf("the workload %q has not one time for each case", w.Name)
		}
	}
	return nil
}

// sameTokens finds what decoding forgives and the digest would therefore miss:
// fields that are unknown, repeated, absent or in another case.
func sameTokens(text, want []byte) error {
	a, b := json.NewDecoder(bytes.NewReader(text)), json.NewDecoder(bytes.NewReader(want))
	for {
		got, err := a.Token()
		if wanted, _ := b.Token(); got != wanted {
			return fmt.Errorf("line %d has %.40q where %.40q belongs", 1+bytes.Count(text[:a.InputOffset()], []byte("\n")), fmt.Sprint(got), fmt.Sprint(wanted))
		}
		if err != nil {
			return nil // Both have ended.
		}
	}
}

// reordered reports whether two texts differ only in the order of their keys.
// Decoding drops a repeated key, which the count of tokens does not.
func reordered(text, want []byte) bool {
	var a, b any
	return json.Unmarshal(text, &a) == nil && json.Unmarshal(want, &b) == nil &&
		reflect.DeepEqual(a, b) && countTokens(text) == countTokens(want)
}

func countTokens(text []byte) (n int) {
	for d := json.NewDecoder(bytes.NewReader(text)); ; n++ {
		if _, err := d.Token(); err != nil {
			return n
		}
	}
}
