package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const tensorType = "*tensor.Tensor"

// An api is what package ops offers.
type api struct {
	operations map[string]*operation
	structs    map[string][]field
	enums      map[string][]string // The constants of each type, the zero value first.
}

type operation struct {
	name, doc       string
	params, results []field

	family, torch, dtypes string // From the case table, if it has a row.
}

// A field is a parameter, a result or a member of a struct.
type field struct{ name, typ, doc string }

func readPackage(dir string) (*api, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	a := &api{map[string]*operation{}, map[string][]field{}, map[string][]string{}}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || filepath.Base(path) == "scope.go" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		a.readFile(file)
	}
	return a, nil
}

func (a *api) readFile(file *ast.File) {
	previous := "" // A type that was declared just before: a block of constants is taken for its values.
	for _, declaration := range file.Decls {
		enum := previous
		previous = ""
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if name := d.Name.Name; ast.IsExported(name) && d.Recv != nil && types.ExprString(d.Recv.List[0].Type) == "*Scope" && !slices.Contains(unbound, name) {
				a.operations[name] = &operation{name: name, doc: d.Doc.Text(), params: fieldsOf(d.Type.Params), results: fieldsOf(d.Type.Results)}
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					if members, ok := s.Type.(*ast.StructType); ok {
						a.structs[s.Name.Name] = fieldsOf(members.Fields)
					} else {
						previous = s.Name.Name
					}
				case *ast.ValueSpec:
					if d.Tok == token.CONST && enum != "" && s.Names[0].IsExported() {
						a.enums[enum] = append(a.enums[enum], s.Names[0].Name)
					}
				}
			}
		}
	}
}

func fieldsOf(list *ast.FieldList) (fields []field) {
	for _, f := range cmp.Or(list, new(ast.FieldList)).List {
		typ, doc := types.ExprString(f.Type), cmp.Or(f.Doc, f.Comment).Text()
		if f.Names == nil {
			fields = append(fields, field{"", typ, doc})
		}
		for _, name := range f.Names {
			fields = append(fields, field{name.Name, typ, doc})
		}
	}
	return fields
}

var row = regexp.MustCompile("^\\| `(\\w+)` \\| `?([^|`]*)`? \\| ([^|]*) \\|.*\\|.*\\|.*\\|.*\\|")

// readTable adds what the case table says of each operation.
func (a *api) readTable(manual string) error {
	text, err := os.ReadFile(manual)
	if err != nil {
		return err
	}
	family, rows := "", 0
	for line := range strings.Lines(string(text)) {
		if title, ok := strings.CutPrefix(line, "### "); ok {
			family = strings.TrimSpace(title)
		}
		cells := row.FindStringSubmatch(line)
		if cells == nil || slices.Contains(unbound, cells[1]) {
			continue
		}
		o := a.operations[cells[1]]
		if o == nil {
			return fmt.Errorf("%s lists %s, which is no method of ops.Scope; run go generate ./qualification/parity first", manual, cells[1])
		}
		o.family, o.torch, o.dtypes = family, cells[2], cells[3]
		rows++
	}
	if rows == 0 {
		return fmt.Errorf("%s has no rows in the form that readTable knows", manual)
	}
	return nil
}

// handwritten is the public names that the Python package defines itself, which take the place of generated ones.
type handwritten struct {
	functions map[string]bool
	methods   map[string]string // The module of each function whose first parameter is x or dst, a tensor.
	members   map[string]bool   // Of class Tensor.
}

var (
	pythonFunction = regexp.MustCompile(`(?m)^def ([a-z]\w*)\(\s*((?:x|dst): Tensor\b)?`)
	pythonMember   = regexp.MustCompile(`(?m)^    (?:def )?([a-z]\w*)(?:\(| = )`)
)

func readHandwritten(dir string) (handwritten, error) {
	h := handwritten{map[string]bool{}, map[string]string{}, map[string]bool{}}
	for _, module := range []string{"_creation", "_functions", "_layers", "_tensor"} {
		text, err := os.ReadFile(filepath.Join(dir, module+".py"))
		if err != nil {
			return h, err
		}
		if module == "_tensor" {
			for _, m := range pythonMember.FindAllStringSubmatch(string(text), -1) {
				h.members[m[1]] = true
			}
			continue
		}
		for _, m := range pythonFunction.FindAllStringSubmatch(string(text), -1) {
			if h.functions[m[1]] = true; module == "_functions" && m[2] != "" {
				h.methods[m[1]] = module
			}
		}
	}
	return h, nil
}
