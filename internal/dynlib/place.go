package dynlib

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A Place is a root, and patterns for the folders under it that may hold libraries.
type Place struct {
	Root    string
	Folders []string
}

// At returns the place with the given root and folders.
func At(root string, folders ...string) Place { return Place{root, folders} }

// Find lists the files in the places that match one of the names, each once:
// place by place, and in a place name by name.
func Find(names []string, places ...Place) (found []string) {
	for _, p := range places {
		// An unset variable must not lead to the working directory, where anybody may have left a file.
		if !filepath.IsAbs(p.Root) {
			continue
		}
		for _, name := range names {
			for _, folder := range p.Folders {
				matches, _ := fs.Glob(os.DirFS(p.Root), path.Join(folder, name)) // A bad pattern matches nothing.
				for _, match := range slices.Backward(matches) {                 // Higher versions tend to sort last.
					if file := filepath.Join(p.Root, match); !slices.Contains(found, file) {
						found = append(found, file)
					}
				}
			}
		}
	}
	return found
}
