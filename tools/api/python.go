package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonExports = regexp.MustCompile(`(?m)^__all__ = \[([^\]]*)\]|^from \S+ import \w+ as (\w+)`)
	pythonName    = regexp.MustCompile(`\w+`)
	pythonClass   = regexp.MustCompile(`(?m)^class (\w+).*\n((?:(?:    .*)?\n)*)`)
	pythonMember  = regexp.MustCompile(`(?m)^    (?:def ([A-Za-z]\w*)\(|([a-z]\w*)(?: =|:) )`)
)

// pythonFeatures lists the Python package's names and its classes' members, without their signatures.
// It reads the source as ruff lays it out, so that it needs no interpreter.
func pythonFeatures(root string) (features []string, err error) {
	files, _ := filepath.Glob(filepath.Join(root, "python", "src", "ingot", "*.py"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		features = append(features, pythonModule(strings.TrimSuffix(filepath.Base(file), ".py"), string(text))...)
	}
	if features == nil {
		return nil, errors.New("python/src/ingot exports nothing in the form that pythonFeatures knows")
	}
	return features, nil
}

// pythonModule takes a private module's exports for the package's own, as __init__ imports them all.
func pythonModule(module, text string) (features []string) {
	prefix := "python ingot."
	if !strings.HasPrefix(module, "_") {
		prefix += module + "."
	}
	var names []string
	for _, m := range pythonExports.FindAllStringSubmatch(text, -1) {
		if m[2] == "" || module == "__init__" {
			names = append(names, pythonName.FindAllString(m[1]+m[2], -1)...)
		}
	}
	for _, name := range names {
		features = append(features, prefix+name)
	}
	for _, class := range pythonClass.FindAllStringSubmatch(text, -1) {
		name := class[1]
		if name == "Methods" { // The generated half of Tensor.
			name = "Tensor"
		}
		if name == "Tensor" || slices.Contains(names, name) {
			for _, m := range pythonMember.FindAllStringSubmatch(class[2], -1) {
				features = append(features, prefix+name+"."+m[1]+m[2])
			}
		}
	}
	return features
}
