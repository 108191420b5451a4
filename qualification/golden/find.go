package golden

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const extension = ".safetensors"

// A file is a case's name and where it is.
type file struct{ name, path string }

// find lists the cases under folder in a fixed order. It follows links, and
// enters a folder once however many lead to it.
func find(folder string) (files []file, err error) {
	entered := map[string]bool{}
	var walk func(dir, prefix string) error
	walk = func(dir, prefix string) error {
		real, err := filepath.EvalSymlinks(dir)
		if err != nil || entered[real] {
			return err
		}
		entered[real] = true
		entries, err := os.ReadDir(real)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			at, name := filepath.Join(real, entry.Name()), path.Join(prefix, strings.ToValidUTF8(entry.Name(), "\ufffd"))
			if info, err := os.Stat(at); err == nil && info.IsDir() {
				if err := walk(at, name); err != nil {
					return err
				}
			} else if isCase(entry.Name()) {
				files = append(files, file{strings.TrimSuffix(name, extension), at})
			}
		}
		return nil
	}
	root, err := filepath.Abs(folder)
	if err == nil {
		err = walk(root, "")
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the cases cannot be listed: %w; name a folder of %s files", err, extension)
	case len(files) == 0:
		return nil, fmt.Errorf("there is no %s file under %s; check the folder", extension, folder)
	}
	return files, nil
}

// isCase leaves out the ._ files in which macOS keeps another file's attributes.
func isCase(name string) bool {
	return len(name) > len(extension) && strings.EqualFold(path.Ext(name), extension) && !strings.HasPrefix(name, "._")
}
