package parity

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEveryFunctionOfTensormathHasARow(t *testing.T) {
	var want []string
	for _, o := range tensormathOps() {
		want = append(want, strings.TrimPrefix(o.Name, "tensormath."))
	}
	want = append(want, "Of", "Const") // They make operands, for every row.

	var got []string
	paths, _ := filepath.Glob("../../ops/tensormath/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.IsExported() && !strings.HasSuffix(path, "_test.go") {
				got = append(got, f.Name.Name)
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("package tensormath exports %v, and table_tensormath.go covers %v", got, want)
	}
}
