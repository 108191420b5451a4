package examples

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// given declares what the snippets of any page take for granted, and givenOn what those of one page do.
const given = `var (
	ctx                context.Context
	s                  *ops.Scope
	device             tensor.Device
	x, y, weight, bias *tensor.Tensor
	optimizer          *optim.Optimizer
	loader             *data.Loader
)`

var givenOn = map[string]string{
	"autograd.md": `var initial, target *tensor.Tensor
		type cubeKernel struct{ tensor.DeviceOp1 }`,
	"distributed.md": `type network struct{ Blocks []nn.Layer }
		var model *network; var examples data.Dataset
		var newModel func(*ops.Scope) *network
		var loss func(*ops.Scope, *network, []*tensor.Tensor) *tensor.Tensor`,
	"extending.md":  `var softsign *ops.Unary`,
	"generation.md": `var m *models.Model`,
	"graphs.md":     `var model nn.Layer`,
	"models.md":     `var m *models.Model`,
	"onnx.md":       `var pixels, logits []float32; var options onnx.Options`,
	"profiling.md":  `var step func(*ops.Scope) error`,
	"qualification.md": `var files fs.FS; var declaration string
		var classifier func(*ops.Scope, qualification.Tensors) qualification.Tensors`,
	"serving.md":  `var m *models.Model; var key string; var mux *http.ServeMux`,
	"training.md": `var model nn.Layer`,
}

// quotable are the files from which the guide to extending ingot shows lines.
var quotable = []string{"../ops/*.go", "../qualification/parity/table_*.go"}

var (
	goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")
	// A declaration at the left margin is on one line, or ends with a brace there.
	declaration = regexp.MustCompile(`(?m)^(type|func) .*(\{\n(?s:.*?)^\}|[^{\n])$`)
	ellipsis    = regexp.MustCompile(`(?m)^\s*\.\.\.$`)
)

func TestEveryGoSnippetInTheManualCompiles(t *testing.T) {
	c, source := newCompiler(t), read(t, glob(t, quotable...)...)
	for _, path := range pages(t) {
		page := read(t, path)
		for _, at := range goBlock.FindAllStringSubmatchIndex(page, -1) {
			snippet := page[at[2]:at[3]]
			quoted := !slices.ContainsFunc(strings.Split(snippet, "\n\n"), func(part string) bool { return !strings.Contains(source, part) })
			if quoted || strings.HasPrefix(snippet, "package ") { // Whole programs are run.
				continue
			}
			for _, fault := range c.check(snippet, givenOn[filepath.Base(path)]) {
				t.Errorf("%s:%d: %s", path, 1+strings.Count(page[:at[2]], "\n"), fault)
			}
		}
	}
	for _, wrong := range []string{"s.NoSuchOperation(x)", "s.Add(x)", "type T struct{ nn.Absent }", "s.Add(x, y"} {
		if c.check(wrong, "") == nil {
			t.Errorf("%s passes for Go that compiles", wrong)
		}
	}
}

// A compiler checks snippets against every package of ingot's, and the usual ones of Go's.
type compiler struct {
	files    *token.FileSet
	packages types.Importer
	imports  string
}

func newCompiler(t *testing.T) compiler {
	const root = "github.com/ingot/ingot/"
	names := strings.Fields("context errors fmt io/fs log net/http os")
	for _, name := range strings.Fields(`graph models models/chat models/server models/tokenizer nn nn/checkpoint nn/data nn/dist nn/optim
		onnx ops ops/roof profile qualification qualification/parity qualification/selection tensor`) {
		names = append(names, root+name)
	}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, names...)...)
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = file
	}
	c := compiler{files: token.NewFileSet()}
	c.packages = importer.ForCompiler(c.files, "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
	for _, name := range names {
		c.imports += fmt.Sprintf("import %q\n", name)
	}
	return c
}

// check takes declarations and statements together, and forgives only a variable or an import that is left unused.
func (c compiler) check(snippet, alsoGiven string) (faults []string) {
	snippet = ellipsis.ReplaceAllString(snippet, "")
	text := fmt.Sprintf("package snippet\n%s\n%s\n%s\n%s\nfunc _() error {\n%s\nreturn nil\n}", c.imports, given, alsoGiven,
		strings.Join(declaration.FindAllString(snippet, -1), "\n"), declaration.ReplaceAllString(snippet, ""))
	file, err := parser.ParseFile(c.files, "", text, 0)
	if err != nil {
		return []string{err.Error()}
	}
	config := types.Config{Importer: c.packages, Error: func(err error) {
		if e := err.(types.Error); !e.Soft || !strings.Contains(e.Msg, "and not used") {
			faults = append(faults, e.Msg)
		}
	}}
	config.Check("snippet", c.files, []*ast.File{file}, nil)
	return faults
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if paths = append(paths, found...); found == nil {
			t.Fatalf("no file matches %s", pattern)
		}
	}
	return paths
}

func read(t *testing.T, paths ...string) string {
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return strings.ReplaceAll(all.String(), "\r\n", "\n")
}
