package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// notices gathers the licences of Go and of the other projects' modules that are linked into a program.
func (r *release) notices(dir string, env []string, program string) ([]byte, error) {
	goroot, err := r.run(dir, env, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	list, err := r.run(dir, env, "go", "list", "-deps", "-tags", "gpu", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{end}}", program)
	if err != nil {
		return nil, err
	}
	modules := slices.Compact(slices.Sorted(strings.SplitSeq(list, "\n")))

	text := []byte("This program includes the following software, under these terms.\n")
	for _, line := range append(modules, "Go "+goroot) {
		name, folder, _ := strings.Cut(line, " ")
		if strings.HasPrefix(name, project) {
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !noticeName.MatchString(e.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, and cannot be distributed without one", name, folder)
		}
		for _, entry := range entries {
			terms, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n==== %s: %s\n\n%s", name, entry.Name(), terms)
		}
	}
	return text, nil
}
