package tokenizer

import (
	"bytes"
	"fmt"
	"io/fs"

	"github.com/ingot/ingot/internal/textfile"
)

func readText(fsys fs.FS, name string) ([]byte, error) {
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

// readJSON decodes a file into each of the targets.
func readJSON(fsys fs.FS, name string, targets ...any) error {
	text, err := readText(fsys, name)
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
