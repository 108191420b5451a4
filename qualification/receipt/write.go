package receipt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/ingot/ingot/internal/atomicfile"
)

// Seal completes a receipt from its results: it sets the format, the statuses
// and problems of the workloads and the whole, the hashes and the digest.
//
// The digest is the SHA-256 of the JSON without its digest and signatures, in the
// canonical form of RFC 8785. A workload's hash is that of [name, rules, cases' names].
func (r *Receipt) Seal() (err error) {
	r.Format, r.Version = formatName, formatVersion
	for i := range r.Workloads {
		w := &r.Workloads[i]
		w.Status, w.Problems = r.statusOf(w), r.problems(w)
		if w.Hash, err = w.hash(); err != nil {
			return err
		}
	}
	r.Status, _ = r.Verdict()
	r.Digest, err = r.digest()
	return err
}

func (r *Receipt) statusOf(w *Workload) Status {
	if len(r.findings(w)) > 0 {
		return Fail
	}
	return Pass
}

func (r *Receipt) digest() (string, error) {
	outline := *r
	outline.Workloads = r.Workloads[:0]
	f, err := formOf(outline)
	if err != nil {
		return "", err
	}
	return f.digest("workloads", len(r.Workloads), func(to io.Writer, i int) error { return r.Workloads[i].writeForm(to) })
}

func (w *Workload) writeForm(to io.Writer) error {
	outline := *w
	outline.Results = w.Results[:0]
	f, err := formOf(outline)
	if err != nil {
		return err
	}
	return f.write(to, "results", len(w.Results), func(to io.Writer, i int) error {
		f, err := formOf(&w.Results[i])
		to.Write(f.text)
		return err
	})
}

func (w *Workload) hash() (string, error) {
	names := make([]string, len(w.Results))
	for i, r := range w.Results {
		names[i] = r.Case
	}
	f, err := formOf([]any{w.Name, w.Rules, names})
	return f.hash(), err
}

func compact(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("receipt: %w", err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}

// JSON returns the receipt with one line for each case, so that two compare well as text.
func (r *Receipt) JSON() ([]byte, error) {
	text, err := compact(r)
	if err != nil {
		return nil, err
	}
	return append(breakLines(text), '\n'), nil
}

// breakLines indents compact JSON down to a workload's fields, and its list of results.
func breakLines(text []byte) (out []byte) {
	const workloadDepth = 3
	var broken []bool // For each open bracket.
	newLine := func() { out = append(append(out, '\n'), "\t\t\t\t"[:len(broken)]...) }
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			start := i
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			out = append(out, text[start:i+1]...)
		case '{', '[':
			breaks := len(broken) < workloadDepth || len(broken) == workloadDepth && c == '[' && text[i+1] == '{'
			if out, broken = append(out, c), append(broken, breaks); breaks {
				newLine()
			}
		case '}', ']':
			breaks := broken[len(broken)-1]
			if broken = broken[:len(broken)-1]; breaks {
				newLine()
			}
			out = append(out, c)
		default:
			switch out = append(out, c); {
			case c == ',' && broken[len(broken)-1]:
				newLine()
			case c == ':' && broken[len(broken)-1]:
				out = append(out, ' ')
			}
		}
	}
	return out
}

// Save writes [Receipt.JSON] so that the file is never seen in part.
func (r *Receipt) Save(path string) error {
	text, err := r.JSON()
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, text)
}
