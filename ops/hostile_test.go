package ops_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/ops/tensormath"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Every operation is called by reflection, so that a new one is covered too.
// Arguments change one at a time from a call that got somewhere new, which takes
// a hostile one past the checks on the others.
func TestNoArgumentsMakeAnOperationPanicHangOrLeak(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Its many garbage collections cost least so.
	h := newHostility(t)
	for _, method := range everyOperation() {
		h.Rand = rand.New(rand.NewPCG(1, 2))
		var promising [][]reflect.Value
		outcomes, problems := map[string]int{}, map[string]bool{}
		for trial, enough := 0, 120*(method.Type.NumIn()-1); trial < enough || outcomes[""] < 20 && trial < 30*enough; trial++ {
			var args []reflect.Value
			if trial < len(h.tensors) {
				args = h.plainArguments(method.Type, h.tensors[trial])
			} else {
				args = slices.Clone(one(h, promising...))
				i := 1 + h.IntN(len(args)-1)
				args[i] = h.changed(args[i])
			}
			outcome, problem := h.try(method, args)
			if outcome == "" && problem == "" && !testing.Short() {
				problem = differentiate(method, args)
			}
			if outcomes[outcome]++; outcomes[outcome]%32 == 1 && outcome != costly || outcome == "" {
				promising = append(promising, args)
			}
			if kind, _, _ := strings.Cut(problem, ":"); problem != "" && !problems[kind] {
				problems[kind] = true
				t.Errorf("%s(%s) %s", method.Name, describe(args[1:]), problem)
			}
		}
		if outcomes[""] == 0 {
			t.Errorf("no call of %s succeeded, so its later checks were not reached", method.Name)
		}
	}
}

// everyOperation lists functions whose first parameter is a scope or its settings.
func everyOperation() (list []reflect.Method) {
	machinery := strings.Fields(`Keep Block Own Check Exec NoGrad EnableGrad Apply Checkpoint Param
		Backward BackwardWith Gradients GradientsWith Grad RetainGrad DetachInPlace`)
	for method := range reflect.TypeFor[*ops.Scope]().Methods() {
		if !slices.Contains(machinery, method.Name) {
			list = append(list, method)
		}
	}
	for _, f := range []any{
		tensormath.Assign, tensormath.Unary, tensormath.Binary, tensormath.Ternary, tensormath.Accumulate, tensormath.AccumulateReversed,
		tensormath.Reduce, tensormath.Gemm, tensormath.RandUniform, tensormath.RandNormal,
	} {
		v := reflect.ValueOf(f)
		list = append(list, reflect.Method{Name: path.Ext(runtime.FuncForPC(v.Pointer()).Name())[1:], Type: v.Type(), Func: v})
	}
	return list
}

// A hostility is the values that arguments are drawn from.
type hostility struct {
	*rand.Rand
	tensors   []*tensor.Tensor
	fewest    int // The first tensors, which are small and fit one another.
	generator *ops.Generator
}

func newHostility(t *testing.T) *hostility {
	h := &hostility{generator: ops.NewGenerator(1)}
	must(ops.Rand(h.generator, tensor.CPU, tensor.F32)).Release() // It holds its state from here on.
	for _, shape := range [][]int{{2}, {2, 2}, {2, 2, 2, 2}} {
		for _, d := range []tensor.DType{tensor.F32, tensor.I32, tensor.Bool} {
			h.tensors = append(h.tensors, must(ops.Ones(tensor.CPU, d, shape...)))
		}
	}
	h.fewest = len(h.tensors)
	const vast, large = 1 << 29, 3 << 24 // No split of these is a list that is long, and yet allowed.
	for i, d := range []tensor.DType{tensor.F32, tensor.F16, tensor.I64, tensor.Bool} {
		for _, shape := range [][]int{{}, {0}, {1}, {2}, {2, 0}, {2, 2}, {2, 2, 2}, {0, 2, 2}, {9, 9}, {2, 2, 3, 3}, {2, 2, 2, 2, 2}, {0, large, vast}, append(slices.Repeat([]int{1}, 30), 2, 2)} {
			h.tensors = append(h.tensors, must(ops.Ones(tensor.CPU, d, shape...)))
		}
		single := must(ops.Ones(tensor.CPU, d))
		// Each allocation that fails costs a garbage collection, so these are few.
		for _, shape := range [][][]int{{{driver.MaxLen}, {2, 2, vast}, {1, 2, vast, 2}}, {{large, vast}}, {{2, vast}}, {{vast}}}[i] {
			h.tensors = append(h.tensors, must(single.Expand(shape...)))
		}
		h.tensors = append(h.tensors, single)
	}
	h.tensors = append(h.tensors, nil, vector(tensor.CPU, float32(math.NaN()), float32(math.Inf(1))), vector[int64](tensor.CPU, math.MinInt64, math.MaxInt64), vector[uint8](tensor.CPU, 0, 255))
	must(0, tensor.CPU.SetMemoryLimit(tensor.CPU.Stats().InUse+1<<20))
	t.Cleanup(func() { must(0, tensor.CPU.SetMemoryLimit(0)) })
	return h
}

func one[T any](h *hostility, of ...T) T { return of[h.IntN(len(of))] }

// plainArguments has x for every tensor, so that all alias, and otherwise defaults. The first is left for the scope.
func (h *hostility) plainArguments(method reflect.Type, x *tensor.Tensor) (args []reflect.Value) {
	for parameter := range method.Ins() {
		v := reflect.New(parameter).Elem()
		for _, plain := range []any{x, []*tensor.Tensor{x}, tensormath.Of(x), h.generator, []int{1}, tensor.F32, 1.0} {
			if reflect.TypeOf(plain).AssignableTo(parameter) {
				v.Set(reflect.ValueOf(plain))
			}
		}
		if parameter.Kind() == reflect.Interface {
			v.Set(reflect.ValueOf(1))
		}
		args = append(args, v)
	}
	return args
}

func (h *hostility) integer() int {
	return one(h, 0, 1, 1, 2, 2, -1, -2, 1<<30, math.MaxInt32, 1<<54, math.MaxInt, math.MinInt)
}

func (h *hostility) float() float64 {
	return one(h, 0, 0.5, 1, 2, -1, 1e9, 1e-300, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN())
}

func (h *hostility) scalar() any {
	return one[any](h, nil, true, "1", uint64(math.MaxUint64), h.integer(), h.integer(), h.float(), h.float())
}

// changed returns another value of old's type. In a struct, one field changes.
func (h *hostility) changed(old reflect.Value) reflect.Value {
	v := reflect.New(old.Type()).Elem()
	switch p := v.Addr().Interface().(type) {
	case **tensor.Tensor:
		*p = one(h, one(h, h.tensors...), one(h, h.tensors...), one(h, h.tensors[:h.fewest]...), nil)
	case **ops.Generator:
		*p = one(h, nil, h.generator)
	case **ops.Unary:
		*p = one(h, nil, &ops.Unary{Name: "ops.Unary", DTypes: ops.Numbers, Value: ops.Expr.Exp})
	case **ops.Binary:
		*p = one(h, nil, &ops.Binary{Name: "ops.Binary", DTypes: ops.Numbers, Value: ops.Expr.Div})
	case **int:
		*p = one(h, nil, new(h.integer()))
	case *ops.Axes:
		*p = one(h, ops.AllDims, ops.Over(), ops.Over(h.integer()), ops.Over(h.integer(), h.integer()).KeepDims())
	case *tensormath.Operand:
		o, x := old.Interface().(tensormath.Operand), one(h, h.tensors...)
		*p = one(h, tensormath.Of(x), tensormath.Const(h.scalar()), o.Times(h.scalar()), o.At(h.integer(), x))
	case *ops.Combine:
		*p = one(h, ops.Combine(h.IntN(7)), ops.Combine(h.IntN(7)).WithoutSelf())
	case *tensor.DType:
		*p = tensor.DType(h.IntN(24))
	case *tensor.Device:
	case *any:
		*p = h.scalar()
	case *string:
		*p = one(h, "", "...", "i", "ii", "ij->ji", "i,j", "ij,jk", "...i,...i", "i,i,i", "->", "é")
	case *bool:
		*p = !old.Bool()
	case *float64:
		*p = h.float()
	case *int:
		*p = h.integer()
	default:
		switch v.Kind() {
		case reflect.Struct:
			v.Set(old)
			field := v.Field(h.IntN(v.NumField()))
			field.Set(h.changed(field))
		case reflect.Slice:
			n := one(h, 0, 1, 1, 2, 2, 3, 4, 33)
			v.Set(reflect.MakeSlice(v.Type(), n, n))
			for i := range n {
				if i > 0 && h.IntN(2) == 0 {
					v.Index(i).Set(v.Index(i - 1))
				} else {
					v.Index(i).Set(h.changed(v.Index(i)))
				}
			}
		default: // An enumeration.
			v.Set(reflect.ValueOf(one(h, 0, 1, 2, 3, 255)).Convert(v.Type()))
		}
	}
	return v
}

// An impatience is a context that is cancelled once it has been asked often
// enough. Work on a vast tensor hangs only if it does not ask.
type impatience struct {
	context.Context
	asked atomic.Int32
}

func (c *impatience) Err() error {
	if c.asked.Add(1) > 40 {
		return context.Canceled
	}
	return nil
}

// costly is the outcome of a call that ran out of memory or of patience. Others like it teach little.
const costly = "costly"

// differentiate repeats a call that succeeded with its floats as leaves, and passes backward through it.
func differentiate(method reflect.Method, args []reflect.Value) (problem string) {
	defer func() {
		if r := recover(); r != nil {
			problem = fmt.Sprintf("panics in its gradient: %v\n%s", r, debug.Stack())
		}
	}()
	if method.Type.In(0) != reflect.TypeFor[*ops.Scope]() || method.Type.NumOut() == 0 {
		return ""
	}
	before := tensor.CPU.Stats().InUse
	err := ops.Run(&impatience{Context: context.Background()}, func(s *ops.Scope) error {
		args, call := slices.Clone(args), method.Func.Call
		if args[0] = reflect.ValueOf(s); method.Type.IsVariadic() {
			call = method.Func.CallSlice
		}
		for i, arg := range args {
			if x, ok := arg.Interface().(*tensor.Tensor); ok && x.DType().IsFloat() {
				if method.Name == "BatchNormTraining" {
					x = s.Copy(x) // Its statistics are written, so they must not be its weights too.
				}
				args[i] = reflect.ValueOf(s.Leaf(x))
			}
		}
		if y, ok := call(args)[0].Interface().(*tensor.Tensor); ok && ops.RequiresGrad(y) && y.DType().IsFloat() {
			s.BackwardWith(y, ops.BackwardOptions{Seed: y})
		}
		return nil
	})
	switch leaked := tensor.CPU.Stats().InUse - before; {
	case leaked > 0:
		return fmt.Sprintf("leaks in its gradient: %d bytes", leaked)
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, tensor.ErrOutOfMemory):
		return ""
	}
	return "fails in its gradient: " + err.Error()
}

// try makes one call. Its outcome is empty for a success, and otherwise tells refusals apart.
func (h *hostility) try(method reflect.Method, args []reflect.Value) (outcome, problem string) {
	defer func() {
		if r := recover(); r != nil {
			outcome, problem = "panic", fmt.Sprintf("panics: %v\n%s", r, debug.Stack())
		}
	}()
	inUse := func() int64 { return tensor.CPU.Stats().InUse }
	before, during := inUse(), int64(0)
	var results []*tensor.Tensor
	err := ops.Run(&impatience{Context: context.Background()}, func(s *ops.Scope) error {
		if args[0] = reflect.ValueOf(s.Exec()); args[0].Type() == method.Type.In(0) {
			err, _ := method.Func.Call(args)[0].Interface().(error)
			during = inUse()
			return err
		}
		args[0] = reflect.ValueOf(s)
		call := method.Func.Call
		if method.Type.IsVariadic() {
			call = method.Func.CallSlice
		}
		for _, result := range call(args) {
			list, ok := result.Interface().([]*tensor.Tensor)
			if !ok {
				list = append(list, result.Interface().(*tensor.Tensor))
			}
			for _, y := range list {
				results = append(results, s.Keep(y))
			}
		}
		during = inUse()
		return nil
	})
	if idle := during - inUse(); err == nil && idle != 0 {
		problem = fmt.Sprintf("keeps intermediates: %d bytes until the scope ends", idle)
	}
	for _, y := range results {
		y.Release()
	}
	var refusal *tensor.Error
	switch {
	case inUse() > before:
		problem = fmt.Sprintf("leaks: %d bytes", inUse()-before)
	case err == nil:
	case errors.Is(err, context.Canceled):
		outcome = costly
	case !errors.As(err, &refusal) || refusal.Next == "":
		outcome, problem = "bare", fmt.Sprintf("fails without advice: %v", err)
	default:
		outcome = strings.Join(strings.FieldsFunc(refusal.Next, func(r rune) bool { return !unicode.IsLetter(r) }), " ")
		if errors.Is(err, tensor.ErrMemory) {
			outcome = costly
		}
		// A view is named as the tensor's method, and a user's definition by its own name.
		_, name, _ := strings.Cut(refusal.Op, ".")
		if name != method.Name && !strings.HasPrefix(method.Name, "Unary") && !strings.HasPrefix(method.Name, "BinaryInPlace") {
			problem = fmt.Sprintf("blames another: %v", err)
		}
	}
	return outcome, problem
}

func describe(args []reflect.Value) string {
	var words []string
	for _, v := range args {
		if x, ok := v.Interface().(*tensor.Tensor); ok && x != nil {
			words = append(words, fmt.Sprintf("%v%v", x.DType(), x.Shape()))
		} else if list, ok := v.Interface().([]*tensor.Tensor); ok {
			each := make([]reflect.Value, len(list))
			for i := range list {
				each[i] = v.Index(i)
			}
			words = append(words, "{"+describe(each)+"}")
		} else {
			words = append(words, fmt.Sprintf("%+v", v))
		}
	}
	return strings.Join(words, ", ")
}
