package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const project = "github.com/ingot/ingot/"

// A build is one way to compile the checkout.
type build struct{ system, tags string }

var builds = []build{{"linux", "gpu"}, {"darwin", "gpu"}, {"windows", "gpu"}, {"linux", ""}}

func (b build) String() string { return b.system + "-" + cmp.Or(b.tags, "untagged") }

// goFeatures lists the exported features of the workspace and of the modules in interop.
// One that some build lacks names the builds that have it, in a line for each, so that a wider reach is an addition.
func goFeatures(root string) (features []string, err error) {
	l := newLoader()
	having := map[feature][]build{}
	for _, b := range builds {
		packages, err := l.load(root, []string{"CGO_ENABLED=0", "GOARCH=amd64", "GOOS=" + b.system}, b.tags, "work")
		if err != nil {
			return nil, err
		}
		for _, f := range exported(packages) {
			having[f] = append(having[f], b)
		}
	}
	for f, some := range having {
		if len(some) == len(builds) {
			features = append(features, f.String())
			continue
		}
		for _, b := range some {
			features = append(features, feature{fmt.Sprintf("%s (%s)", f.pkg, b), f.text}.String())
		}
	}
	adapters, _ := filepath.Glob(filepath.Join(root, "interop", "*", "go.mod"))
	for _, file := range adapters {
		packages, err := l.load(filepath.Dir(file), []string{"CGO_ENABLED=1", "GOARCH=amd64", "GOOS=linux", "GOWORK=off"}, "cuda", "./...")
		if err != nil {
			return nil, err
		}
		for _, f := range exported(packages) {
			features = append(features, f.String())
		}
	}
	return features, nil
}

// A loader checks declarations from source, and no function's body. It compiles
// nothing, so another platform takes a second, and a cgo package needs no headers.
type loader struct {
	positions *token.FileSet
	parsed    map[string]*ast.File
}

func newLoader() *loader { return &loader{token.NewFileSet(), map[string]*ast.File{}} }

// A listing is what go list says of a package.
type listing struct {
	ImportPath, Name, Dir string
	GoFiles, CgoFiles     []string
	ImportMap             map[string]string
	DepOnly               bool
}

type importer func(path string) *types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if p := i(path); p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("go list left out %s", path)
}

// load returns the packages that match pattern in dir and that a user can import.
func (l *loader) load(dir string, env []string, tags, pattern string) (public []*types.Package, err error) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,ImportMap,DepOnly", "-tags", tags, pattern)
	list.Dir = dir
	list.Env = append(list.Environ(), env...)
	text, err := output(list)
	if err != nil {
		return nil, err
	}
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for listings := json.NewDecoder(bytes.NewReader(text)); listings.More(); { // Each follows its imports.
		var p listing
		if err := listings.Decode(&p); err != nil {
			return nil, err
		}
		if p.Name == "main" || p.ImportPath == "unsafe" {
			continue
		}
		if checked[p.ImportPath], err = l.check(p, checked); err != nil {
			return nil, err
		}
		if !p.DepOnly && importable(p.ImportPath) {
			public = append(public, checked[p.ImportPath])
		}
	}
	return public, nil
}

func (l *loader) check(p listing, checked map[string]*types.Package) (*types.Package, error) {
	var files []*ast.File
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		path := filepath.Join(p.Dir, name)
		if l.parsed[path] == nil {
			file, err := parser.ParseFile(l.positions, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			l.parsed[path] = file
		}
		files = append(files, l.parsed[path])
	}
	config := types.Config{
		IgnoreFuncBodies: true, FakeImportC: true,
		Importer: importer(func(path string) *types.Package { return checked[cmp.Or(p.ImportMap[path], path)] }),
		Error:    func(error) {}, // Go on past what only cgo could resolve.
	}
	pkg, err := config.Check(p.ImportPath, l.positions, files, nil)
	if !strings.HasPrefix(p.ImportPath, project) {
		err = nil
	}
	return pkg, err
}

func importable(path string) bool { return !slices.Contains(strings.Split(path, "/"), "internal") }

// output runs a command; if it fails, the error has what it said.
func output(c *exec.Cmd) ([]byte, error) {
	var said strings.Builder
	c.Stderr = &said
	text, err := c.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", c, err, &said)
	}
	return text, nil
}
