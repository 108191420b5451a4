package chat

import (
	"fmt"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

// A program is one compiled template.
type program struct{ template *jinja.Template }

func compile(source string) (p *program, err error) {
	defer contain(&err)
	template, err := jinja.Compile(strings.TrimSuffix(strings.ReplaceAll(source, "\r\n", "\n"), "\n"))
	return &program{template}, err
}

func (p *program) run(variables map[string]jinja.Value, _ time.Time) (text string, err error) {
	defer contain(&err)
	variables["raise_exception"] = jinja.NewCallable("raise_exception", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
		return jinja.Value{}, fmt.Errorf("%w: %s", ErrRejected, args[0].AsString())
	})
	return p.template.RenderValues(variables)
}

// contain turns a panic of the library's into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the chat template is faulty: %v", cause)
	}
}
