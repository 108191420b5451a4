package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const library = `package p

import "github.com/ingot/ingot/m/internal/secret"

type Mode uint8

const (
	Slow Mode = iota
	Fast
)

type Options struct {
	Size int ` + "`json:\"size\"`" + `
	base
}

type base struct{ Depth int }

func (base) Reset() {}

type Reader interface{ Read(data []byte) error }

type Rule interface {
	Name() string
	sealed()
}

func Open[T int | string](name T, modes ...Mode) (*Options, error) { return nil, nil }

func (o Options) Key() secret.Key { return secret.Key{} }
`

// featuresOf lists the features of a workspace that has the given files beside a fixed internal package.
func featuresOf(t *testing.T, files map[string]string) []string {
	t.Helper()
	root := t.TempDir()
	files["go.work"] = "go 1.26.0\nuse ./m\n"
	files["m/go.mod"] = "module " + project + "m\ngo 1.26.0\n"
	files["m/internal/secret/secret.go"] = "package secret\ntype Key struct{ Bits int }\nfunc Unreachable() {}\n"
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOWORK", filepath.Join(root, "go.work"))
	features, err := goFeatures(root)
	if err != nil {
		t.Fatal(err)
	}
	return set(features)
}

func TestEachReachableFeatureHasALine(t *testing.T) {
	got := featuresOf(t, map[string]string{
		"m/p/p.go":        library,
		"m/p/p_darwin.go": "package p\nfunc Apple() {}\n",
		"m/p/gpu.go":      "//go:build gpu && linux\npackage p\nvar Cards int\n",
		"m/tool/main.go":  "package main\nfunc Run() {}\nfunc main() {}\n",
	})
	want := []string{
		"pkg m/internal/secret, type Key struct",
		"pkg m/internal/secret, type Key struct, Bits int",
		"pkg m/p (darwin-gpu), func Apple()",
		"pkg m/p (linux-gpu), var Cards int",
		"pkg m/p, const Fast Mode = 1",
		"pkg m/p, const Slow Mode = 0",
		"pkg m/p, func Open[$0 int | string]($0, ...Mode) (*Options, error)",
		"pkg m/p, method (Options) Key() secret.Key",
		"pkg m/p, method (Options) Reset()",
		"pkg m/p, type Mode uint8",
		"pkg m/p, type Options struct",
		"pkg m/p, type Options struct, Depth int",
		"pkg m/p, type Options struct, Size int `json:\"size\"`",
		"pkg m/p, type Reader interface { Read }",
		"pkg m/p, type Reader interface, Read([]uint8) error",
		"pkg m/p, type Rule interface, Name() string",
		"pkg m/p, type Rule interface, unexported methods",
	}
	if !slices.Equal(got, want) {
		t.Errorf("missing:\n%sunexpected:\n%s", listed("-", without(want, got)), listed("+", without(got, want)))
	}
}

func TestABreakIsToldFromAnAddition(t *testing.T) {
	const same, addition, broken = "", "scripts/api --update", "breaks users"
	before := featuresOf(t, map[string]string{"m/p/p.go": library})
	for _, c := range []struct{ change, old, new, want string }{
		{"a parameter's name", "name T", "path T", same},
		{"an unexported field", "\tbase\n", "\tbase\n\tcount int\n", same},
		{"a new field", "\tbase\n", "\tbase\n\tCount int\n", addition},
		{"a constant at the end", "\tFast\n", "\tFast\n\tFaster\n", addition},
		{"a method of a sealed interface", "sealed()", "sealed()\nRate() int", addition},
		{"a constant in the middle", "\tFast\n", "\tMedium\n\tFast\n", broken},
		{"a method of an open interface", "error }", "error; Close() }", broken},
		{"a new parameter", "name T,", "name T, n int,", broken},
		{"a pointer receiver", "(o Options)", "(o *Options)", broken},
		{"a stored name", `"size"`, `"bytes"`, broken},
		{"a removal", "func (base) Reset() {}", "", broken},
	} {
		t.Run(c.change, func(t *testing.T) {
			record := filepath.Join(t.TempDir(), recordName)
			if err := compare(record, before, true); err != nil {
				t.Fatal(err)
			}
			after := featuresOf(t, map[string]string{"m/p/p.go": strings.Replace(library, c.old, c.new, 1)})
			if err := compare(record, after, false); (err == nil) != (c.want == same) || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("the check gave %v, want %q", err, c.want)
			}
			updated, checked := compare(record, after, true), compare(record, after, false)
			if refused := c.want == broken; (updated != nil) != refused || (checked != nil) != refused {
				t.Errorf("the update gave %v, and the check after it %v", updated, checked)
			}
		})
	}
}

func TestHelpGivesCommandsAndFlags(t *testing.T) {
	pages := map[string]string{
		"ingot": "Usage:\n  ingot [command]\n\nAvailable Commands:\n  serve       Serve a model\n\nFlags:\n  -h, --help      help\n  -v, --version   the version\n",
		"ingot serve": "Examples:\n      --not-a-flag\n\nFlags:\n      --addr HOST:PORT   where to listen\n      --strict           refuse copies\n" +
			"\nGlobal Flags:\n      --quiet   say less\n",
	}
	got, err := readHelp("ingot", func(command string) ([]byte, error) { return []byte(pages[command]), nil })
	want := []string{
		"cmd ingot", "cmd ingot serve", "cmd ingot serve, flag --addr VALUE", "cmd ingot serve, flag --strict", "cmd ingot serve, flag --quiet",
		"cmd ingot, flag --version", "cmd ingot, flag -v = --version",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestAPythonModuleGivesItsExportsAndTheirMembers(t *testing.T) {
	const text = `from ._tensor import Tensor as Tensor

__all__ = [
    "Model",
    "load",
]


class Model:
    """A model."""

    name: str

    def run(self) -> None:
        local = 1

    def _step(self) -> None: ...


class Hidden:
    def peek(self) -> None: ...
`
	for module, want := range map[string][]string{
		"_models":  {"python ingot.Model", "python ingot.load", "python ingot.Model.name", "python ingot.Model.run"},
		"models":   {"python ingot.models.Model", "python ingot.models.load", "python ingot.models.Model.name", "python ingot.models.Model.run"},
		"__init__": {"python ingot.Tensor", "python ingot.Model", "python ingot.load", "python ingot.Model.name", "python ingot.Model.run"},
	} {
		if got := pythonModule(module, text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", module, got, want)
		}
	}
}
