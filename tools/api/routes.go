package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var routeCall = regexp.MustCompile(`\.route\(http\.Method(\w+), "([^"]+)",`)

// routeFeatures lists the routes that the server's source spells out. The others are the chat page's own files.
func routeFeatures(root string) (features []string, err error) {
	paths, _ := filepath.Glob(filepath.Join(root, "models", "server", "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, m := range routeCall.FindAllStringSubmatch(string(text), -1) {
			features = append(features, "route "+strings.ToUpper(m[1])+" "+m[2])
		}
	}
	if features == nil {
		return nil, errors.New("models/server has no routes in the form that routeFeatures knows")
	}
	return features, nil
}
