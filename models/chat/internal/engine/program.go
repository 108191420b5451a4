// Package engine runs a Jinja template as transformers does, within a budget.
//
// The jinja library bounds nothing, and departs from Python in white space,
// precedence, loop scopes and the treatment of values. So a template is first
// lowered to the part that the library runs faithfully: branches, loops, macros,
// assignments and logic. Every other operation becomes a call into this package,
// which gives it Python's meaning and charges for it:
//
//	{{ a + b | trim }}  →  {{ print((at(1, 5) or operate('+', v_a, filter(v_b, 'trim', [], {})))) }}
//
// Within the package a failure is a panic, which Compile and Run return as an error.
package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/ardanlabs/jinja"
)

type value = jinja.Value

const (
	maxSource    = 1 << 20 // bytes of a template
	maxTagTokens = 4096    // with maxDepth, keeps the library's recursion well within a goroutine's stack
	maxDepth     = 64      // of brackets, blocks, calls and values, each
	maxName      = 256     // so that looking one up is one step
	maxString    = 64 << 20

	// Work is counted in bytes copied.
	maxWork  = 1 << 30
	scanCost = 8  // of a byte that is examined or printed
	stepCost = 64 // of a token evaluated or an item visited
)

// Raised is the error for a template's own call of raise_exception.
type Raised string

func (r Raised) Error() string { return string(r) }

// A Program is a compiled template. It is safe for concurrent use.
type Program struct {
	template  *jinja.Template
	constants value
	budget    int64
}

// Compile checks a template's syntax and prepares it to run.
func Compile(source string) (_ *Program, err error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("it has %d bytes and the limit is %d", len(source), maxSource)
	}
	p := &parser{lexer: newLexer(source), assigned: map[string]bool{}}
	defer contain(&p.line, &err)
	lowered, _ := p.body()
	template, err := jinja.Compile(lowered)
	if err != nil {
		return nil, err
	}
	return &Program{template, jinja.NewList(p.constants), maxWork}, nil
}

// Run renders the template, which may change the variables' dictionaries.
func (p *Program) Run(variables map[string]value, now time.Time) (_ string, err error) {
	r := &run{left: p.budget, now: now}
	defer contain(&r.line, &err)
	scope := map[string]value{"constants": p.constants}
	for name := range globals {
		scope[variable(name)] = jinja.NewCallable(name, nil) // run.call knows it by its name.
	}
	for name, v := range variables {
		scope[variable(name)] = v
	}
	for name, f := range primitives {
		scope[name] = jinja.NewCallable(name, func(a []value, _ map[string]value) (value, error) { return f(r, a), nil })
	}
	return p.template.RenderValues(scope)
}

// variable keeps a template's names apart from the primitives. Three are the library's to define.
func variable(name string) string {
	if name == "loop" || name == "caller" || name == "cycler" {
		return name
	}
	return "v_" + name
}

// A run is the state of one rendering.
type run struct {
	left  int64 // of the budget
	line  int
	depth int
	now   time.Time
}

// primitives are what lowered text calls.
var primitives = map[string]func(r *run, a []value) value{
	"at": func(r *run, a []value) value { // the line and the size of what is evaluated next
		r.line = int(a[0].AsInt())
		r.spend(int(a[1].AsInt()), stepCost)
		return jinja.NewBool(false)
	},
	"print": func(r *run, a []value) value {
		text := r.text(a[0])
		r.spend(len(text)+1, scanCost)
		return jinja.NewString(text)
	},
	"absent": func(_ *run, a []value) value { // Being its own mark, it tells a parameter that was left out.
		return jinja.NewBool(a[0].IsCallable() && a[0].AsCallable().Name == "absent")
	},
	"unpack": func(r *run, a []value) value {
		items := r.items(a[0])
		if len(items) != int(a[1].AsInt()) {
			fail("%d values cannot be assigned to %d names", len(items), a[1].AsInt())
		}
		return jinja.NewList(items)
	},
	"compare": func(r *run, a []value) value { // operands and operators in turn
		holds := true
		for i := 1; i < len(a) && holds; i += 2 {
			holds = r.compare(a[i].AsString(), a[i-1], a[i+1])
		}
		return jinja.NewBool(holds)
	},
	"iterate": func(r *run, a []value) value { return jinja.NewList(r.items(a[0])) },
	"merge":   func(r *run, a []value) value { return r.dictionary(arguments{positional: a, named: &jinja.Dict{}}) },
	"key":     func(r *run, a []value) value { return jinja.NewString(r.key(a[0])) },
	"operate": func(r *run, a []value) value { return r.operate(a[0].AsString(), a[1], a[2]) },
	"get":     func(r *run, a []value) value { return r.get(a[0], a[1]) },
	"slice":   func(r *run, a []value) value { return r.slice(a[0], a[1], a[2], a[3]) },
	"call":    func(r *run, a []value) value { return r.call(a[0], argumentsOf(a)) },
	"method":  func(r *run, a []value) value { return r.method(a[0], argumentsOf(a)) },
	"filter":  func(r *run, a []value) value { return r.filter(a[0], argumentsOf(a)) },
	"test":    func(r *run, a []value) value { return jinja.NewBool(r.test(a[0], argumentsOf(a))) },
}

// spend charges for n things of a cost, ahead of the work.
func (r *run) spend(n, cost int) {
	if cost > 0 && int64(n) > r.left/int64(cost) {
		fail("it exceeds the limit on a template's work")
	}
	r.left -= int64(n) * int64(cost)
}

// allow charges for a string of fixed bytes and n repeats of each, ahead of making it.
func (r *run) allow(fixed, n, each int) {
	checkSize(fixed, n, each)
	r.spend(fixed+n*each, 1)
}

func checkSize(fixed, n, each int) {
	if fixed > maxString || each > 0 && n > (maxString-fixed)/each {
		fail("a string exceeds the limit of %d MiB", maxString>>20)
	}
}

// descend counts a level of recursion until the result is called.
func descend(depth *int) (ascend func()) {
	if *depth++; *depth > maxDepth {
		fail("nesting exceeds the limit of %d levels", maxDepth)
	}
	return func() { *depth-- }
}

func fail(format string, args ...any) { panic(fmt.Errorf(format, args...)) }

func unsupported(format string, args ...any) {
	fail(format+": %w", append(args, errors.ErrUnsupported)...)
}

// contain turns a failure, or a panic of the library's, into an error.
func contain(line *int, err *error) {
	switch cause := recover().(type) {
	case nil:
	case Raised:
		*err = cause
	case error:
		*err = fmt.Errorf("line %d: %w", *line, cause)
	default:
		*err = fmt.Errorf("line %d: %v", *line, cause)
	}
}
