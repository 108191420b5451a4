package layering

import (
	"encoding/json"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	root    = "../.."
	project = "github.com/ingot/ingot/"
)

// layers lists the modules from the top down. A module may import those in
// later rows only. It belongs to the first row with a pattern that matches it.
var layers = [][]string{
	{"cmd/ingot", "examples", "python", "bench"},
	{"qualification"},
	{"models"},
	{"onnx"},
	{"nn"},
	{"graph"},
	{"ops"},
	{"backend-cpu"},
	{"backend-*"},
	{"internal/cudalike"},
	{"kernel"},
	{"tensor"},
	{"profile"},
	{"internal"},
}

// inherited is all that a program takes on by importing ops or anything below it.
var inherited = []string{"github.com/ebitengine/purego", "golang.org/x/sync", "golang.org/x/sys"}

// layerOf returns the row of the module that holds a package, and that module; or -1.
func layerOf(pkg string) (row int, module string) {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		for row, patterns := range layers {
			for _, pattern := range patterns {
				if matched, _ := path.Match(pattern, pkg); matched {
					return row, pkg
				}
			}
		}
	}
	return -1, ""
}

// mayImport takes both packages without the project's prefix.
func mayImport(from, to string) bool {
	if from == "tensor/driver" && to == "tensor" {
		return false
	}
	above, importer := layerOf(from)
	below, imported := layerOf(to)
	return above >= 0 && (importer == imported || above < below)
}

func TestTheRuleAllowsOnlyDownwardImports(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"ops", "tensor/driver", true},
		{"kernel/lower", "kernel/ir", true},
		{"backend-new", "kernel/gpu", true},
		{"cmd/ingot", "internal/testenv", true},
		{"tensor/safetensors", "ops", false},
		{"kernel/lower", "backend-cpu", false},
		{"backend-cuda", "backend-vulkan", false},
		{"tensor/driver", "tensor", false},
		{"ops", "tools/opsgen", false},
		{"unlisted", "tensor", false},
	} {
		if got := mayImport(c.from, c.to); got != c.want {
			t.Errorf("mayImport(%s, %s) = %v", c.from, c.to, got)
		}
	}
}

// Every file counts, tests too, whatever its build tags.
func TestImportsPointDown(t *testing.T) {
	tree, seen := os.DirFS(root), 0
	for _, module := range workspace(t) {
		if _, found := layerOf(module); found != module {
			t.Errorf("module %s has no place in the layers; add it there and to docs/architecture.md", module)
			continue
		}
		err := fs.WalkDir(tree, module, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if entry.IsDir() && name != module {
				if _, err := fs.Stat(tree, name+"/go.mod"); err == nil || entry.Name() == "testdata" {
					return fs.SkipDir
				}
			}
			if path.Ext(name) != ".go" {
				return nil
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				if to, ours := strings.CutPrefix(imported, project); ours {
					if seen++; !mayImport(path.Dir(name), to) {
						t.Errorf("%s imports %s, which is not below it; move the code that needs both up a layer", name, to)
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	if seen == 0 {
		t.Errorf("found no import of %s...; has the module path changed?", project)
	}
}

func TestOpsAndAllBelowItRequireAlmostNothing(t *testing.T) {
	top, _ := layerOf("ops")
	for _, module := range workspace(t) {
		if row, _ := layerOf(module); row < top {
			continue
		}
		var mod struct{ Require []struct{ Path string } }
		decode(t, &mod, "mod", filepath.Join(root, module, "go.mod"))
		for _, r := range mod.Require {
			if !strings.HasPrefix(r.Path, project) && !slices.Contains(inherited, r.Path) {
				t.Errorf("%s requires %s, which every host program would inherit; a test that needs it belongs in qualification", module, r.Path)
			}
		}
	}
}

// workspace returns the folders that go.work uses.
func workspace(t *testing.T) (modules []string) {
	var work struct{ Use []struct{ DiskPath string } }
	decode(t, &work, "work", filepath.Join(root, "go.work"))
	for _, use := range work.Use {
		modules = append(modules, path.Clean(use.DiskPath))
	}
	return modules
}

// decode has the go command parse a file of the given kind, "mod" or "work".
func decode(t *testing.T, into any, kind, file string) {
	t.Helper()
	text, err := exec.Command("go", kind, "edit", "-json", file).CombinedOutput()
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", file, err, text)
	}
}
