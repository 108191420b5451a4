package main

import (
	"fmt"
	"go/constant"
	"go/types"
	"slices"
	"strings"
)

// A feature is one thing that a user's code may rely on, written as in Go's own api/go1.txt.
// A compatible change to a package adds features, and any other removes one.
type feature struct{ pkg, text string }

func (f feature) String() string { return "pkg " + f.pkg + ", " + f.text }

// exported lists the features of packages. They include those of each unexported or
// internal type that the others mention, since a user can reach its methods and fields.
func exported(packages []*types.Package) []feature {
	w := walker{seen: map[*types.TypeName]bool{}}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if o := p.Scope().Lookup(name); o.Exported() {
				w.object(o)
			}
		}
	}
	for i := 0; i < len(w.hidden); i++ {
		w.object(w.hidden[i])
	}
	return w.features
}

type walker struct {
	features []feature
	pkg      *types.Package
	hidden   []*types.TypeName
	seen     map[*types.TypeName]bool
}

func (w *walker) emit(format string, args ...any) {
	w.features = append(w.features, feature{strings.TrimPrefix(w.pkg.Path(), project), fmt.Sprintf(format, args...)})
}

func (w *walker) object(o types.Object) {
	w.pkg = o.Pkg()
	switch o := o.(type) {
	case *types.Const:
		value := o.Val().ExactString()
		if o.Val().Kind() == constant.Float {
			value = o.Val().String()
		}
		w.emit("const %s %s = %s", o.Name(), w.spell(o.Type()), value)
	case *types.Var:
		w.emit("var %s %s", o.Name(), w.spell(o.Type()))
	case *types.Func:
		w.emit("func %s%s%s", o.Name(), w.typeParameters(o.Signature().TypeParams()), w.signature(o.Signature()))
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			w.named(named)
		} else {
			w.emit("type %s = %s", o.Name(), w.spell(o.Type()))
		}
	}
}

func (w *walker) named(t *types.Named) {
	name := t.Obj().Name()
	head := "type " + name + w.typeParameters(t.TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Struct:
		w.emit("%s struct", head)
		w.fields(head, u)
	case *types.Interface:
		w.contract(head, u)
		return
	default:
		w.emit("%s %s", head, w.spell(u))
	}
	byValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if !m.Obj().Exported() {
			continue
		}
		receiver := name
		if byValue.Lookup(nil, m.Obj().Name()) == nil {
			receiver = "*" + name
		}
		w.emit("method (%s) %s%s", receiver, m.Obj().Name(), w.signature(m.Type().(*types.Signature)))
	}
}

// fields gives each field its tag, which names it in a stored format.
func (w *walker) fields(head string, s *types.Struct) {
	for i := range s.NumFields() {
		f, tag := s.Field(i), s.Tag(i)
		if tag != "" {
			tag = " `" + tag + "`"
		}
		switch {
		case f.Exported() && f.Embedded():
			w.emit("%s struct, embedded %s%s", head, w.spell(f.Type()), tag)
		case f.Exported():
			w.emit("%s struct, %s %s%s", head, f.Name(), w.spell(f.Type()), tag)
		case f.Embedded():
			t := f.Type()
			if p, ok := t.(*types.Pointer); ok {
				t = p.Elem()
			}
			if promoted, ok := t.Underlying().(*types.Struct); ok {
				w.fields(head, promoted)
			}
		}
	}
}

// contract lists an interface's methods in one feature too, if users can implement it: a new method then breaks them.
func (w *walker) contract(head string, i *types.Interface) {
	if !i.IsMethodSet() {
		w.emit("%s %s", head, w.spell(i))
		return
	}
	var names []string
	for m := range i.Methods() {
		if m.Exported() {
			names = append(names, m.Name())
			w.emit("%s interface, %s%s", head, m.Name(), w.signature(m.Signature()))
		}
	}
	if len(names) < i.NumMethods() {
		w.emit("%s interface, unexported methods", head)
	} else {
		w.emit("%s interface { %s }", head, strings.Join(names, ", "))
	}
}

// spell writes a type without what may change freely: the names of parameters, and aliases.
func (w *walker) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String() // byte is uint8.
	case *types.Pointer:
		return "*" + w.spell(t.Elem())
	case *types.Slice:
		return "[]" + w.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), w.spell(t.Elem()))
	case *types.Map:
		return "map[" + w.spell(t.Key()) + "]" + w.spell(t.Elem())
	case *types.Signature:
		return "func" + w.signature(t)
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Named:
		name := w.mention(t.Obj())
		if t.TypeArgs().Len() > 0 {
			name += "[" + w.list(slices.Collect(t.TypeArgs().Types())) + "]"
		}
		return name
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
	}
	return types.TypeString(types.Unalias(t), w.qualifier)
}

func (w *walker) mention(o *types.TypeName) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	if path := o.Pkg().Path(); strings.HasPrefix(path, project) && !(o.Exported() && importable(path)) && !w.seen[o] {
		w.seen[o], w.hidden = true, append(w.hidden, o)
	}
	if o.Pkg() == w.pkg {
		return o.Name()
	}
	return o.Pkg().Name() + "." + o.Name()
}

func (w *walker) qualifier(p *types.Package) string {
	if p == w.pkg {
		return ""
	}
	return p.Name()
}

func (w *walker) list(list []types.Type) string {
	words := make([]string, len(list))
	for i, t := range list {
		words[i] = w.spell(t)
	}
	return strings.Join(words, ", ")
}

func (w *walker) typeParameters(list *types.TypeParamList) string {
	var words []string
	for p := range list.TypeParams() {
		words = append(words, w.spell(p)+" "+w.spell(p.Constraint()))
	}
	if words == nil {
		return ""
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func (w *walker) signature(s *types.Signature) string {
	var parameters []string
	for p := range s.Params().Variables() {
		parameters = append(parameters, w.spell(p.Type()))
	}
	if last := len(parameters) - 1; s.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	var results []types.Type
	for r := range s.Results().Variables() {
		results = append(results, r.Type())
	}
	text := "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + w.list(results)
	}
	return text + " (" + w.list(results) + ")"
}
