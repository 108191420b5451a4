package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// arguments are those of a function, a method, a filter or a test.
type arguments struct {
	callee     string
	positional []value
	named      *jinja.Dict
}

// argumentsOf reads a primitive's: a subject, the callee's name, a list, a dictionary, and perhaps the body of a call block.
func argumentsOf(a []value) arguments {
	if len(a) > 4 {
		a[3].AsDict().Set("caller", a[4])
	}
	return arguments{a[1].AsString(), a[2].AsList().Items, a[3].AsDict()}
}

// bind returns a value for each parameter, undefined where none is given. It refuses any other argument.
func (a arguments) bind(parameters ...string) []value {
	if len(a.positional) > len(parameters) {
		unsupported("%.50s with %d arguments", a.callee, len(a.positional))
	}
	bound := make([]value, len(parameters))
	copy(bound, a.positional)
	for _, name := range a.named.Keys {
		i := slices.Index(parameters, name)
		if i < len(a.positional) {
			unsupported("the argument %.50q of %.50s", name, a.callee)
		}
		bound[i] = a.named.Data[name]
	}
	return bound
}

// forward returns the arguments of the callee that is named by the positional argument i.
func (a arguments) forward(r *run, i int) arguments {
	return arguments{r.scan(a.positional[i]), a.positional[i+1:], a.named}
}

func (r *run) call(f value, a arguments) value {
	if !f.IsCallable() {
		fail("%.50s is %s, and cannot be called", a.callee, kind(f))
	}
	callable := f.AsCallable()
	if callable.Fn == nil {
		return globals[callable.Name](r, a)
	}
	defer descend(&r.depth)()
	named := map[string]value{}
	for name, v := range a.named.Data {
		named[variable(name)] = v
	}
	result, err := callable.Fn(a.positional, named)
	if err != nil {
		panic(err)
	}
	return result
}

// globals are the functions that every template has.
var globals = map[string]func(*run, arguments) value{
	"raise_exception": func(r *run, a arguments) value { panic(Raised(fmt.Sprintf("%.1000s", r.text(a.bind("message")[0])))) },
	"strftime_now":    func(r *run, a arguments) value { return r.strftime(r.scan(a.bind("format")[0])) },
	"range":           (*run).rangeOf,
	"dict":            (*run).dictionary,
	"namespace":       (*run).dictionary,
	"joiner": func(_ *run, a arguments) value {
		next, separator := jinja.NewString(""), or(a.bind("sep")[0], jinja.NewString(", "))
		return jinja.NewCallable("joiner", func([]value, map[string]value) (v value, _ error) {
			v, next = next, separator
			return v, nil
		})
	},
}

func or(v, otherwise value) value {
	if v.IsUndefined() {
		return otherwise
	}
	return v
}

func (r *run) rangeOf(a arguments) value {
	const most = 100_000 // as in Jinja's sandbox
	bounds := a.bind("", "", "")
	if len(a.positional) == 1 {
		bounds[0], bounds[1] = integer(0), bounds[0]
	}
	stop, step := whole(bounds[1]), whole(or(bounds[2], integer(1)))
	if step == 0 {
		fail("a range's step is zero")
	}
	var items []value
	for i := whole(bounds[0]); step > 0 && i < stop || step < 0 && i > stop; i += step {
		if r.spend(1, stepCost); len(items) == most {
			fail("a range exceeds the limit of %d items", most)
		}
		if items = append(items, jinja.NewInt(i)); (i+step > i) != (step > 0) {
			break // The next would overflow.
		}
	}
	return jinja.NewList(items)
}

func (r *run) dictionary(a arguments) value {
	result := jinja.NewDict()
	for _, source := range a.positional {
		if source.IsDict() {
			source = r.pairs(source)
		}
		for _, item := range r.items(source) {
			pair := r.items(item)
			need(len(pair) == 2, "a key and a value", item)
			result.AsDict().Set(r.key(pair[0]), pair[1])
		}
	}
	for _, name := range a.named.Keys {
		result.AsDict().Set(name, a.named.Data[name])
	}
	return result
}

// layouts are strftime's directives in the C locale. Python's time has no zone, so %z and %Z write nothing.
var layouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "B": "January", "c": time.ANSIC, "d": "02", "-d": "2", "D": "01/02/06", "e": "_2",
	"F": time.DateOnly, "H": "15", "I": "03", "-I": "3", "j": "002", "m": "01", "-m": "1", "M": "04", "p": "PM", "R": "15:04",
	"S": "05", "T": time.TimeOnly, "x": "01/02/06", "X": time.TimeOnly, "y": "06", "Y": "2006", "z": "", "Z": "", "%": "%",
}

func (r *run) strftime(format string) value {
	w := writer{run: r}
	for {
		text, rest, _ := strings.Cut(format, "%")
		if w.write(text); rest == "" {
			return jinja.NewString(w.String() + format[len(text):])
		}
		directive := rest[:1]
		if directive == "-" {
			directive = rest[:min(2, len(rest))]
		}
		layout, ok := layouts[directive]
		if !ok {
			unsupported("%q in strftime_now", "%"+directive)
		}
		w.write(r.now.Format(layout))
		format = rest[len(directive):]
	}
}
