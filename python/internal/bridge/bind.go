package bridge

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A binder fits the arguments of one call to their parameters. Python has checked their types.
type binder struct {
	scope   *ops.Scope
	written []*tensor.Tensor
	reading bool // The argument at hand is not one of those.
}

func (b *binder) willWrite(argument any) error {
	var t *tensor.Tensor
	if err := b.fit(reflect.ValueOf(&t).Elem(), argument); err != nil || t == nil {
		return err
	}
	if isReadOnly(t) {
		return driver.Errorf(tensor.ErrValue, "the tensor shares memory that its owner marked read-only").Check("write to a clone of it")
	}
	b.written = append(b.written, t)
	return nil
}

// fit sets the zero value to from v. None leaves it zero.
func (b *binder) fit(to reflect.Value, v any) (err error) {
	if v == nil {
		return nil
	}
	switch p := to.Addr().Interface().(type) {
	case *any:
		*p = v
	case *string: // A path comes as bytes, which need not be UTF-8.
		*p = fmt.Sprintf("%s", v)
	case **tensor.Tensor:
		if err = fitHandle(to, v); err == nil && b.reading && slices.ContainsFunc(b.written, func(dst *tensor.Tensor) bool { return aliased(dst, *p) }) {
			*p = b.scope.Copy(*p)
		}
	case *tensor.Device:
		*p, err = tensor.ParseDevice(v.(string))
	case *tensor.DType:
		*p, err = parseDType(v.(string))
	case *ops.Axes:
		var axes struct {
			Dims *[]int
			Keep bool
		}
		if err = b.fit(reflect.ValueOf(&axes).Elem(), v); axes.Dims != nil {
			*p = ops.Over(*axes.Dims...)
		}
		if axes.Keep {
			*p = p.KeepDims()
		}
	case *ops.Combine:
		how, includeSelf := v.([]any)[0].(string), v.([]any)[1].(bool)
		if err = fitChoice(to, how); !includeSelf {
			*p = p.WithoutSelf()
		}
	default:
		return b.fitByKind(to, v)
	}
	return err
}

func (b *binder) fitByKind(to reflect.Value, v any) error {
	if _, isHandle := v.([]byte); isHandle {
		return fitHandle(to, v)
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return b.fit(to.Elem(), v)
	case reflect.Slice:
		list := v.([]any)
		to.Set(reflect.MakeSlice(to.Type(), len(list), len(list)))
		return b.fitEach(to.Index, list)
	case reflect.Struct: // From its fields in order, or by name.
		if list, ok := v.([]any); ok {
			return b.fitEach(to.Field, list)
		}
		for name, field := range v.(map[string]any) {
			if err := b.fit(to.FieldByName(name), field); err != nil {
				return err
			}
		}
		return nil
	}
	switch v := v.(type) {
	case int64:
		if to.CanInt() && !to.OverflowInt(v) || to.CanUint() && v >= 0 && !to.OverflowUint(uint64(v)) {
			break
		}
		return outOfRange(v, to)
	case uint64:
		if to.Kind() != reflect.Uint64 {
			return outOfRange(v, to)
		}
	case string:
		if to.Kind() != reflect.String {
			return fitChoice(to, v)
		}
	}
	to.Set(reflect.ValueOf(v).Convert(to.Type()))
	return nil
}

func (b *binder) fitEach(to func(int) reflect.Value, list []any) error {
	for i, v := range list {
		if err := b.fit(to(i), v); err != nil {
			return err
		}
	}
	return nil
}

func outOfRange(v any, to reflect.Value) error {
	return driver.Errorf(tensor.ErrValue, "%v is out of range", v).Check("the argument must fit in a Go %v", to.Kind())
}

func fitHandle(to reflect.Value, v any) error {
	value, err := lookUp(Handle(v.([]byte)))
	if err == nil {
		to.Set(reflect.ValueOf(value))
	}
	return err
}

func fitChoice(to reflect.Value, name string) error {
	all := choices[to.Type()]
	value, ok := all[name]
	if !ok {
		return driver.Errorf(tensor.ErrValue, "%q is not a %s", name, to.Type().Name()).
			Check("choose among %s", strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	to.Set(reflect.ValueOf(value))
	return nil
}

func parseDType(name string) (tensor.DType, error) {
	for d := tensor.Bool; d.Valid(); d++ {
		if d.String() == name {
			return d, nil
		}
	}
	return 0, fmt.Errorf("libingot has no dtype %s; install the package again", name)
}
