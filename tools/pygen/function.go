package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A function is the Python form of an operation, and of its twins for scalars.
type function struct {
	*operation
	python               string
	positional, keywords []string // As declared.
	optionDocs           []field
	returns              string
	body                 []string
}

// A conversion is a Go type's annotation, and the function of _arguments.py that checks a value of it.
type conversion struct{ annotation, check string }

var conversions = map[string]conversion{
	tensorType:         {"Tensor", "tensor"},
	"[]" + tensorType:  {"Sequence[Tensor]", "tensors"},
	"..." + tensorType: {"Tensor", "tensors"},
	"any":              {"Scalar", "scalar"},
	"bool":             {"bool", "boolean"},
	"int":              {"int", "integer"},
	"*int":             {"int", "integer"},
	"[]int":            {"Ints", "integers"},
	"...int":           {"Ints", "sizes"},
	"float64":          {"float", "real"},
	"[]float64":        {"float | Sequence[float]", "reals"},
	"string":           {"str", "text"},
	"tensor.DType":     {"DType", "dtype"},
	"tensor.Device":    {"Device | str", "device"},
}

func (a *api) pythonFunctions() (functions []*function, err error) {
	merged := map[string]bool{}
	for name, o := range a.operations {
		merged[name] = merged[name] || a.operations[name+"With"] != nil
		if twin := a.scalarTwin(o); twin != nil {
			merged[twin.name] = true
		}
		merged[reflectedName(name)] = o.promotes()
	}
	for _, name := range slices.Sorted(maps.Keys(a.operations)) {
		if merged[name] {
			continue
		}
		f := &function{operation: a.operations[name], python: a.operations[name].pythonName()}
		if f.promotes() {
			a.definePromoting(f)
		} else if err := a.define(f); err != nil {
			return nil, fmt.Errorf("ops.%s: %w; add it to conversions, or the operation to unbound, in tools/pygen", name, err)
		}
		functions = append(functions, f)
	}
	return functions, nil
}

// scalarTwin returns the operation that takes a number where o has its last tensor, or nil.
func (a *api) scalarTwin(o *operation) *operation {
	base, inPlace := strings.CutSuffix(o.name, "InPlace")
	if base += "Scalar"; inPlace {
		base += "InPlace"
	}
	if twin := a.operations[base]; twin != nil && len(twin.params) == len(o.params) {
		return twin
	}
	return nil
}

// reflectedName is that of the operation which takes a number first, if there is one.
func reflectedName(name string) string { return "R" + strings.ToLower(name) + "Scalar" }

// promotes reports whether o combines two tensors element by element.
func (o *operation) promotes() bool {
	return slices.Contains(elementwise, o.family) && len(o.params) == 2 && o.params[0].typ == tensorType && o.params[1].typ == tensorType
}

// floatsIntegers reports whether PyTorch would compute o in a float dtype for integers.
func (o *operation) floatsIntegers() bool {
	return o.dtypes == "floats" && (slices.Contains(elementwise, o.family) || o.name == "Sigmoid")
}

func (a *api) definePromoting(f *function) {
	f.returns = "Tensor"
	arguments := []string{quote(f.name), "a", "b"}
	if twin := a.scalarTwin(f.operation); twin != nil {
		arguments = append(arguments, "with_scalar="+quote(twin.name))
	}
	if a.operations[reflectedName(f.name)] != nil {
		arguments = append(arguments, "of_scalar="+quote(reflectedName(f.name)))
	}
	if f.floatsIntegers() {
		arguments = append(arguments, "floats=True")
	}
	if f.results == nil {
		f.positional, arguments[1] = []string{"dst: Tensor", "b: Operand"}, "dst"
		f.body = list("return _promotion.in_place(", arguments, ")", 1)
		return
	}
	f.positional = []string{"a: Operand", "b: Operand"}
	f.body = list("return _promotion.binary(", arguments, ")", 1)
}

func (a *api) define(f *function) error {
	arguments := []string{quote(f.name)}
	isFactory := slices.ContainsFunc(f.params, func(p field) bool { return p.name == "device" })
	into := &f.positional
	for i, p := range f.params {
		name, last := f.parameterName(p.name), i == len(f.params)-1
		var argument string
		var err error
		switch twin := a.scalarTwin(f.operation); {
		case p.typ == "*Generator":
			f.keywords, argument = append(f.keywords, "generator: Generator | None = None"), "_random.handle(generator)"
		case isFactory && p.name == "device":
			f.keywords, argument = append(f.keywords, `device: Device | str | None = None`), `_a.optional(_a.device, device, "device")`
		case isFactory && p.name == "dtype":
			dtype := "float32"
			if slices.Contains(integerFactories, f.name) {
				dtype = "int64"
			}
			f.keywords, argument = append(f.keywords, "dtype: DType | None = None"), fmt.Sprintf(`_a.dtype(dtype or _dtypes.%s, "dtype")`, dtype)
		case p.typ == "Axes":
			if f.positional = append(f.positional, "dim: Ints | None = None"); !last {
				into = &f.keywords // PyTorch has other things in these places.
			}
			*into, argument = append(*into, "keepdim: bool = False"), "_a.axes(dim, keepdim)"
		case p.typ == "Combine":
			f.positional, f.keywords = append(f.positional, "reduce: Combine"), append(f.keywords, "include_self: bool = True")
			argument = `(_a.text(reduce, "reduce"), _a.boolean(include_self, "include_self"))`
		case strings.HasSuffix(p.typ, "Options"):
			argument, err = a.declareOptions(f, a.structs[p.typ])
		case twin != nil && last:
			f.positional = append(f.positional, name+": Tensor | Scalar")
			arguments[0] = fmt.Sprintf("%q if _a.is_tensor(%s) else %q", f.name, name, twin.name)
			argument = fmt.Sprintf("_a.tensor_or_scalar(%s, %[1]q)", name)
		default:
			if argument, err = a.declare(into, name, p.typ, f.lookUp(defaults, p.name, "")); len(f.params) == 1 && f.floatsIntegers() {
				argument = fmt.Sprintf("_a.tensor(_promotion.floating(%s), %[1]q)", name)
			}
		}
		if err != nil {
			return err
		}
		arguments = append(arguments, argument)
	}
	return f.finish(arguments, isFactory)
}

// declare adds a parameter, and returns the expression that checks it.
func (a *api) declare(into *[]string, name, typ, byDefault string) (argument string, err error) {
	c, ok := conversions[typ]
	if a.enums[typ] != nil {
		c = conversion{typ, "text"}
	} else if !ok {
		return "", fmt.Errorf("the type %s has no Python form", typ)
	}
	if name == "indices" && c.check == "tensors" { // None keeps a dimension whole.
		c = conversion{strings.Replace(c.annotation, "Tensor", "Tensor | None", 1), "optional_tensors"}
	}
	declaration := name + ": " + c.annotation
	argument = fmt.Sprintf("_a.%s(%s, %[2]q)", c.check, name)
	switch {
	case strings.HasPrefix(typ, "..."):
		declaration = "*" + declaration
	case byDefault == "None":
		declaration, argument = declaration+" | None = None", fmt.Sprintf("_a.optional(_a.%s, %s, %[2]q)", c.check, name)
	case byDefault != "":
		declaration += " = " + byDefault
	}
	*into = append(*into, declaration)
	return argument, nil
}

// declareOptions makes each member of a struct a keyword.
func (a *api) declareOptions(f *function, members []field) (argument string, err error) {
	var entries []string
	for _, m := range members {
		name, byDefault := f.parameterName(m.name), "None"
		if m.typ == "bool" {
			byDefault = "False"
		} else if constants := a.enums[m.typ]; constants != nil {
			byDefault = quote(choiceNames(constants)[0])
		}
		value, err := a.declare(&f.keywords, name, m.typ, byDefault)
		if err != nil {
			return "", err
		}
		entries = append(entries, quote(m.name)+": "+value)
		if n := len(f.optionDocs); n > 0 && m.doc == f.optionDocs[n-1].doc {
			f.optionDocs[n-1].name += ", " + name
		} else if m.doc != "" {
			f.optionDocs = append(f.optionDocs, field{name: name, doc: m.doc})
		}
	}
	f.body = append(list("options = {", entries, "}", 1), f.body...)
	return "options", nil
}

// finish writes the call, and what is made of its results.
func (f *function) finish(arguments []string, isFactory bool) error {
	var types []string
	for _, r := range f.results {
		types = append(types, r.typ)
	}
	optional, result := "", ""
	if slices.Contains(mayGiveNone, f.name) {
		optional = "optional_"
	}
	switch results := strings.Join(types, ", "); {
	case results == "" && strings.HasSuffix(f.python, "_") || strings.HasSuffix(f.name, "Into"):
		destination, _, _ := strings.Cut(f.positional[slices.IndexFunc(f.positional, func(p string) bool { return strings.HasSuffix(p, ": Tensor") })], ":")
		f.returns, f.body = "Tensor", append(append(f.body, list("_call(", arguments, ")", 1)...), "    return "+destination)
		return nil
	case results == "":
		f.returns, f.body = "None", append(f.body, list("_call(", arguments, ")", 1)...)
		return nil
	case results == tensorType && isFactory:
		f.keywords = append(f.keywords, "requires_grad: bool = False")
		f.returns, result = "Tensor", "_a.new_leaf(result, requires_grad)"
	case results == tensorType:
		f.returns, result = "Tensor", "_a."+optional+"new_tensor(result)"
	case results == "[]"+tensorType:
		f.returns, result = "tuple[Tensor, ...]", "tuple(map(_a."+optional+"new_tensor, result))"
	case len(types) > 1 && !slices.ContainsFunc(types, func(t string) bool { return t != tensorType }):
		f.returns, result = f.tupleName(), f.tupleName()+"(*map(_a.new_tensor, result))"
	default:
		return fmt.Errorf("the result %s has no Python form", results)
	}
	if optional != "" {
		f.returns = strings.Replace(f.returns, "Tensor", "Tensor | None", 1)
	}
	f.body = append(append(f.body, list("result = _call(", arguments, ")", 1)...), "    return "+result)
	return nil
}

// tupleName is the class of o's several results, such as ValuesAndIndices.
func (o *operation) tupleName() string {
	var names []string
	for _, r := range o.results {
		names = append(names, strings.ToUpper(r.name[:1])+r.name[1:])
	}
	return strings.Join(names, "And")
}
