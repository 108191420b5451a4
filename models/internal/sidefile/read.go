// Package sidefile reads the small files beside a tokenizer, which both it and
// the chat template draw on.
package sidefile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ingot/ingot/internal/textfile"
)

// Text returns a file's text as plain UTF-8.
func Text(fsys fs.FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := textfile.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// JSON decodes a file into each of the targets.
func JSON(fsys fs.FS, name string, targets ...any) error {
	text, err := Text(fsys, name)
	if err != nil || string(bytes.TrimSpace(text)) == "null" {
		return err
	}
	for _, target := range targets {
		if err := textfile.Unmarshal(text, target); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// OptionalJSON is JSON for a file that need not exist.
func OptionalJSON(fsys fs.FS, name string, targets ...any) error {
	if err := JSON(fsys, name, targets...); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
