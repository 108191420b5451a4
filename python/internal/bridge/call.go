// Package bridge runs Go functions for Python. A request names a function and
// gives its arguments, which are fitted to its parameters by their types.
//
// Nothing here calls Python, so a call never needs the interpreter's lock.
package bridge

import (
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

// A function takes a *ops.Scope first, and fails as operations do.
type function struct {
	code   any
	writes []int // The positions, after the scope, of the tensors that it writes in place.
}

// A mode is what the with statements around a call have asked for.
type mode struct {
	NoGrad, Strict, Anomalies bool
	Counters                  *profile.Counters
}

func (m mode) options() (options []ops.Option) {
	if m.NoGrad {
		options = append(options, ops.NoGrad())
	}
	if m.Strict {
		options = append(options, ops.Strict())
	}
	if m.Anomalies {
		options = append(options, ops.DetectAnomalies())
	}
	if m.Counters != nil {
		options = append(options, ops.Count(m.Counters))
	}
	return options
}

// Call answers the request (name, mode, arguments) with (failure, result, token).
// The failure is None or (class, message), several results are a tuple, and
// the token is as from [Release].
func Call(request []byte) (reply []byte) {
	result, err := run(request)
	var failure any
	if err != nil {
		failure, result = describe(err), nil
	}
	return appendValue(make([]byte, 0, 128), []any{failure, result, returned.take()})
}

func run(request []byte) (result any, err error) {
	defer catch(&err)
	r := reader{request}
	parts := r.value().([]any)
	name, arguments := parts[0].(string), parts[2].([]any)
	f, ok := operations[name]
	if !ok {
		if f.code, ok = services[name]; !ok {
			return nil, fmt.Errorf("libingot has no function %s; install the package again", name)
		}
	}
	var m mode
	if err := new(binder).fit(reflect.ValueOf(&m).Elem(), parts[1]); err != nil {
		return nil, err
	}
	var results []any
	err = ops.Run(context.Background(), func(s *ops.Scope) (err error) {
		results, err = f.call(s, name, arguments)
		return err
	}, m.options()...)
	if len(results) == 1 {
		return results[0], err
	}
	return results, err
}

// call returns f's results, with their tensors kept.
func (f function) call(s *ops.Scope, name string, arguments []any) (results []any, err error) {
	code := reflect.ValueOf(f.code)
	signature := code.Type()
	if len(arguments) != signature.NumIn()-1 {
		return nil, fmt.Errorf("%s takes %d arguments, not %d; install the package again", name, signature.NumIn()-1, len(arguments))
	}
	in := make([]reflect.Value, signature.NumIn())
	in[0] = reflect.ValueOf(s)
	b := binder{scope: s}
	for _, i := range f.writes {
		if err := b.willWrite(arguments[i]); err != nil {
			return nil, inOperation(name, err)
		}
	}
	for i, argument := range arguments {
		in[i+1] = reflect.New(signature.In(i + 1)).Elem()
		b.reading = !slices.Contains(f.writes, i)
		if err := b.fit(in[i+1], argument); err != nil {
			return nil, inOperation(name, err)
		}
	}
	invoke := code.Call
	if signature.IsVariadic() {
		invoke = code.CallSlice
	}
	for _, out := range invoke(in) {
		results = append(results, keep(s, out.Interface()))
	}
	return results, nil
}

func keep(s *ops.Scope, result any) any {
	switch r := result.(type) {
	case *tensor.Tensor:
		if r == nil {
			return nil
		}
		return s.Keep(r)
	case []*tensor.Tensor:
		kept := make([]any, len(r))
		for i, t := range r {
			kept[i] = keep(s, t)
		}
		return kept
	}
	return result
}

// catch makes a panic an error, since it would otherwise end the interpreter. It must be deferred directly.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *tensor.Error:
		*err = r
	default:
		*err = fmt.Errorf("a bug in ingot: %v\n%s", r, debug.Stack())
	}
}
