package receipt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

// Load is [Read] for a file, whose name its errors give.
func Load(path string) (*Receipt, error) {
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
//
// It reads the receipts of all earlier releases. A later release's that has a
// field unknown here is [ErrVersion], since that field may bear on the verdict.
func Read(from io.Reader) (*Receipt, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, overLimit(maxBytes>>20, "MiB")
	}
	text = toUTF8(text)
	if err := checkHeader(text); err != nil {
		return nil, err
	}
	edited := func(err error) (*Receipt, error) {
		return nil, fmt.Errorf("%w: %w; get the file as it was written, or qualify again", ErrEdited, err)
	}
	r := new(Receipt)
	plain, err := unedited(text)
	if errors.Is(err, ErrNotReceipt) {
		return nil, err
	}
	// The text keeps integers above 2⁵³ exact, and its canonical form respells those such as 1.0.
	if err == nil && json.Unmarshal(text, r) != nil {
		err = textfile.Unmarshal(plain, r)
	}
	if err != nil {
		return edited(err)
	}
	if digest, _ := r.digest(); digest != r.Digest { // Decoding dropped a field, or supplied one.
		return nil, fmt.Errorf("%w: it matches its digest, but its fields are not those that this program writes; use a later ingot", ErrVersion)
	}
	if err := r.checkConclusions(); err != nil {
		return edited(err)
	}
	return r, nil
}

func toUTF8(text []byte) []byte {
	return bytes.TrimPrefix(textfile.FromUTF16(text), []byte("\ufeff"))
}

// Resembles reports whether a file is meant as a receipt, of any version, whole or not.
func Resembles(file []byte) bool {
	text := toUTF8(file)
	if !bytes.Contains(text, []byte(formatName)) {
		return false
	}
	err := checkHeader(text)
	return err == nil || errors.Is(err, ErrVersion) || opening.Match(text)
}

var opening = regexp.MustCompile(`^\s*\{\s*"format"\s*:\s*"` + formatName + `"`)

func checkHeader(text []byte) error {
	if what, next := textfile.Placeholder(text); what != "" {
		return fmt.Errorf("%w: this is %s; %s", ErrNotReceipt, what, next)
	}
	var header struct {
		Format  string
		Version float64
	}
	switch err := json.NewDecoder(bytes.NewReader(text)).Decode(&header); {
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return fmt.Errorf("%w: the file ends after %d bytes; copy it again", ErrTruncated, len(text))
	case err != nil && bytes.Contains(text, []byte(formatName)):
		return fmt.Errorf("%w: %w", ErrEdited, textfile.Unmarshal(text, &header))
	case err != nil || header.Format != formatName:
		return fmt.Errorf(`%w: it is not JSON with "format": %q; write one with ingot qualify --out`, ErrNotReceipt, formatName)
	case header.Version != formatVersion:
		return fmt.Errorf("%w: the file is version %g, and this program reads %d; use the ingot that wrote it", ErrVersion, header.Version, formatVersion)
	}
	return nil
}

// unedited returns the canonical form of a text that matches its own digest, whatever its fields are.
func unedited(text []byte) ([]byte, error) {
	if err := textfile.Unmarshal(text, new(struct{})); err != nil {
		return nil, err
	}
	plain, err := canonical(text, new(census))
	if err != nil {
		return nil, err
	}
	if digest, _ := plain.digest("", 0, nil); !plain.has("digest", digest) {
		return nil, errors.New("the contents do not match the digest")
	}
	return plain.text, nil
}

// checkConclusions recomputes what [Receipt.Seal] derives, but for the problems' wording, which a release may change.
func (r *Receipt) checkConclusions() error {
	for i := range r.Workloads {
		w := &r.Workloads[i]
		if hash, _ := w.hash(); hash != w.Hash || w.Status != r.statusOf(w) || len(w.Problems) != len(r.problems(w)) {
			return fmt.Errorf("the status or hash of the workload %q does not follow from its results", w.Name)
		}
		if n := len(w.Results); len(w.Micros) != n || len(w.CompileMicros) != n || w.Nanos != nil && len(w.Nanos) != n {
			return fmt.Errorf("the workload %q has not one time for each case", w.Name)
		}
	}
	if status, _ := r.Verdict(); status != r.Status {
		return errors.New("its status does not follow from the results")
	}
	return nil
}
