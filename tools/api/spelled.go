package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
)

// spellings find the features that are strings in Go source. The routes that are not spelled out are the chat page's own files.
var spellings = []struct {
	folders []string // Patterns; each folder is searched with those below it.
	pattern *regexp.Regexp
	feature func(file string, match []string) string
}{
	{[]string{"models/server"}, regexp.MustCompile(`\.route\(http\.Method(\w+), "([^"]+)",`),
		func(_ string, m []string) string { return "route " + strings.ToUpper(m[1]) + " " + m[2] }},
	{[]string{"models/server"}, regexp.MustCompile(`"(ingot_\w+)"`),
		func(_ string, m []string) string { return "metric " + m[1] }},
	{[]string{"backend-*", "cmd", "graph", "kernel", "models", "nn", "onnx", "ops", "profile", "qualification/selection", "tensor"},
		regexp.MustCompile(`"(INGOT_\w+)"`), func(_ string, m []string) string { return "variable " + m[1] }},
	{[]string{"cmd/ingot/generate.go", "cmd/ingot/inspect.go", "cmd/ingot/version.go"}, regexp.MustCompile(`json:"(\w+)`),
		func(file string, m []string) string {
			return "cmd ingot " + strings.TrimSuffix(path.Base(file), ".go") + ", key " + m[1]
		}},
}

// spelledFeatures lists the routes, metrics, environment variables, and the keys of JSON output that no exported type has.
func spelledFeatures(root string) (features []string, err error) {
	tree := os.DirFS(root)
	for _, s := range spellings {
		before := len(features)
		search := func(file string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(tree, file)
			for _, m := range s.pattern.FindAllStringSubmatch(string(text), -1) {
				features = append(features, s.feature(file, m))
			}
			return err
		}
		for _, pattern := range s.folders {
			folders, _ := fs.Glob(tree, pattern)
			for _, folder := range folders {
				if err := fs.WalkDir(tree, folder, search); err != nil {
					return nil, err
				}
			}
		}
		if len(features) == before {
			return nil, fmt.Errorf("nothing in %s matches %s; correct the spellings in tools/api", s.folders, s.pattern)
		}
	}
	return features, nil
}
