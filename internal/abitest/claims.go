package abitest

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// reader turns a binding's declarations into claims.
type reader struct {
	Binding
	positions *token.FileSet
	sizes     types.Sizes
	symbols   map[string]string // The C function behind each field of a table.
	found     []claim
}

func (b Binding) claims() ([]claim, error) {
	r := reader{Binding: b, positions: token.NewFileSet(), sizes: types.SizesFor("gc", runtime.GOARCH), symbols: map[string]string{}}
	files, err := r.parse(b.Files)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: importer{}, IgnoreFuncBodies: true, Sizes: r.sizes}
	binding, err := config.Check("binding", r.positions, files, nil)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		r.declarations(file, binding.Scope())
	}

	folders := slices.Clone(b.Callers)
	for _, file := range b.Files {
		folders = append(folders, filepath.Dir(file))
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		if err := r.calls(folder); err != nil {
			return nil, err
		}
	}
	if len(r.found) == 0 {
		return nil, errors.New("its files declare nothing")
	}
	return r.found, nil
}

func (r *reader) parse(names []string) ([]*ast.File, error) {
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(r.positions, name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (r *reader) claim(at token.Pos, format string, args ...any) {
	position := r.positions.Position(at)
	r.found = append(r.found, claim{position.Filename, position.Line, fmt.Sprintf(format, args...)})
}

func (r *reader) declarations(file *ast.File, scope *types.Scope) {
	renamed := map[int]string{}
	for _, group := range file.Comments {
		if name, ok := strings.CutPrefix(group.List[0].Text, "// C: "); ok {
			renamed[r.positions.Position(group.Pos()).Line] = name
		}
	}
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		if object.Pos() < file.FileStart || object.Pos() > file.FileEnd {
			continue
		}
		rename := renamed[r.positions.Position(object.Pos()).Line]
		switch object := object.(type) {
		case *types.Const:
			r.constant(object, cmp.Or(rename, r.ConstPrefix+name))
		case *types.TypeName:
			if !object.IsAlias() {
				r.layout(object, cmp.Or(rename, r.TypePrefix+name))
			}
		}
	}
}

func (r *reader) constant(c *types.Const, name string) {
	value := c.Val().ExactString()
	if strings.HasPrefix(value, `"`) {
		r.claim(c.Pos(), "!__builtin_strcmp(%s, %s)", name, value)
		return
	}
	r.claim(c.Pos(), "(long long)(%s) == (long long)%sULL", name, value)
}

func (r *reader) layout(t *types.TypeName, name string) {
	var fields []*types.Var
	record, isStruct := t.Type().Underlying().(*types.Struct)
	if isStruct {
		fields = slices.Collect(record.Fields())
	}
	tag := func(i int) string {
		name, _, _ := strings.Cut(reflect.StructTag(record.Tag(i)).Get("c"), ",")
		return name
	}
	isFunc := func(field *types.Var) bool { return strings.HasSuffix(field.Type().String(), "dynlib.Func") }
	if slices.ContainsFunc(fields, isFunc) {
		for i, field := range fields {
			if isFunc(field) {
				r.symbols[field.Name()] = cmp.Or(tag(i), r.FuncPrefix+field.Name())
				r.claim(field.Pos(), "sizeof &%s", r.symbols[field.Name()])
			}
		}
		return
	}
	r.claim(t.Pos(), "sizeof(%s) == %d", name, r.sizes.Sizeof(t.Type()))
	r.claim(t.Pos(), "_Alignof(%s) <= %d", name, r.sizes.Alignof(t.Type()))
	for i, offset := range r.sizes.Offsetsof(fields) {
		if field := fields[i]; field.Name() != "_" {
			member := cmp.Or(tag(i), strings.ToLower(field.Name()[:1])+field.Name()[1:])
			r.claim(field.Pos(), "offsetof(%s, %s) == %d", name, member, offset)
			r.claim(field.Pos(), "sizeof((%s *)0)->%s == %d", name, member, r.sizes.Sizeof(field.Type()))
		}
	}
}

// calls claims that each call's argument count is right. In C, 0 converts to
// every integer, enum and pointer, and to no struct.
func (r *reader) calls(folder string) error {
	names, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return err
	}
	files, err := r.parse(names)
	for _, file := range files {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || call.Ellipsis.IsValid() {
				continue
			}
			callee, ok := strings.CutSuffix(strings.TrimSuffix(types.ExprString(call.Fun), "Pinned"), ".Call")
			if symbol := r.symbols[strings.TrimPrefix(path.Ext(callee), ".")]; ok && symbol != "" {
				r.claim(call.Pos(), "sizeof(%s(%s), 0)", symbol, strings.TrimSuffix(strings.Repeat("0,", len(call.Args)), ","))
			}
		}
	}
	return err
}

// importer supplies the little that a binding's declarations may import.
type importer struct{}

func (importer) Import(importPath string) (*types.Package, error) {
	p := types.NewPackage(importPath, path.Base(importPath))
	declare := func(name string, underlying types.Type) {
		p.Scope().Insert(types.NewNamed(types.NewTypeName(token.NoPos, p, name, nil), underlying, nil).Obj())
	}
	switch p.Name() {
	case "unsafe":
		return types.Unsafe, nil
	case "structs":
		declare("HostLayout", types.NewStruct(nil, nil))
	case "dynlib":
		declare("Func", types.Typ[types.Uintptr])
	default:
		return nil, errors.New("a file of declarations may import only unsafe, structs and dynlib")
	}
	p.MarkComplete()
	return p, nil
}
