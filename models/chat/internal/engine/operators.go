package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

func (r *run) operate(operator string, a, b value) value {
	if operator == "*" && isWhole(a) && !isNumeric(b) {
		a, b = b, a
	}
	switch {
	case operator == "~", operator == "+" && a.IsString() && b.IsString():
		x, y := r.text(a), r.text(b)
		r.allow(len(x)+len(y), 0, 0)
		return jinja.NewString(x + y)
	case operator == "+" && a.IsList() && b.IsList():
		return jinja.NewList(slices.Concat(r.items(a), r.items(b)))
	case operator == "*" && a.IsString():
		return jinja.NewString(r.repeat(a.AsString(), count(jinja.NewInt(whole(b)), 0)))
	case operator == "*" && a.IsList():
		n := max(count(jinja.NewInt(whole(b)), 0), 0)
		r.spend(n, a.AsList().Len()*stepCost)
		return jinja.NewList(slices.Repeat(a.AsList().Items, n))
	case operator == "%" && a.IsString():
		unsupported("formatting with %%")
	case !isNumeric(a) || !isNumeric(b):
		fail("%s does not apply to %s and %s", operator, kind(a), kind(b))
	}
	return arithmetic(operator, a, b)
}

func (r *run) repeat(s string, n int) string {
	r.allow(0, max(n, 0), len(s))
	return strings.Repeat(s, max(n, 0))
}

// arithmetic computes in floats, where integers are exact below 2⁵³.
func arithmetic(operator string, a, b value) value {
	x, y := float(a), float(b)
	if y == 0 && (operator == "/" || operator == "//" || operator == "%") {
		fail("division by zero")
	}
	var z float64
	switch operator {
	case "+":
		z = x + y
	case "-":
		z = x - y
	case "*":
		z = x * y
	case "/":
		z = x / y
	case "**":
		z = math.Pow(x, y)
	default: // The remainder has the divisor's sign.
		if z = math.Mod(x, y); z != 0 && (z < 0) != (y < 0) {
			z += y
		}
		if operator == "//" {
			z = math.Round((x - z) / y)
		}
	}
	if a.IsFloat() || b.IsFloat() || operator == "/" || operator == "**" && y < 0 {
		return jinja.NewFloat(z)
	}
	if max(math.Abs(x), math.Abs(y), math.Abs(z)) >= 1<<53 {
		unsupported("integer arithmetic beyond 53 bits")
	}
	return jinja.NewInt(int64(z))
}

func (r *run) compare(operator string, a, b value) bool {
	switch operator {
	case "==", "!=":
		return r.equal(a, b) == (operator == "==")
	case "in", "not in":
		return r.contains(b, a) == (operator == "in")
	}
	order := r.order(a, b)
	return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
}

func (r *run) equal(a, b value) bool {
	defer descend(&r.depth)()
	switch r.spend(1, stepCost); {
	case isNumeric(a) && isNumeric(b):
		return r.order(a, b) == 0
	case a.IsString() && b.IsString():
		r.spend(min(len(a.AsString()), len(b.AsString())), 1)
	case a.IsList() && b.IsList():
		return slices.EqualFunc(a.AsList().Items, b.AsList().Items, r.equal)
	case a.IsDict() && b.IsDict():
		x, y := a.AsDict(), b.AsDict()
		return x == y || x.Len() == y.Len() && !slices.ContainsFunc(x.Keys, func(key string) bool {
			r.spend(len(key), 1)
			return !y.Has(key) || !r.equal(x.Data[key], y.Data[key])
		})
	}
	return a.Equals(b)
}

func (r *run) order(a, b value) int {
	defer descend(&r.depth)()
	switch r.spend(1, stepCost); {
	case isWhole(a) && isWhole(b):
		return cmp.Compare(whole(a), whole(b))
	case isNumeric(a) && isNumeric(b):
		return cmp.Compare(float(a), float(b))
	case a.IsList() && b.IsList():
		return slices.CompareFunc(a.AsList().Items, b.AsList().Items, r.order)
	case !a.IsString() || !b.IsString():
		fail("%s and %s have no order", kind(a), kind(b))
	}
	return strings.Compare(r.scan(a), r.scan(b))
}

func (r *run) contains(container, v value) bool {
	switch {
	case container.IsString():
		return strings.Contains(r.scan(container), r.scan(v))
	case container.IsDict():
		return (v.IsString() || v.IsInt()) && container.AsDict().Has(r.key(v))
	}
	return slices.ContainsFunc(r.items(container), func(item value) bool { return r.equal(item, v) })
}

// comparisons are the tests that stand for operators.
var comparisons = map[string]string{
	"eq": "==", "equalto": "==", "==": "==", "ne": "!=", "!=": "!=", "in": "in",
	"lt": "<", "lessthan": "<", "<": "<", "le": "<=", "<=": "<=",
	"gt": ">", "greaterthan": ">", ">": ">", "ge": ">=", ">=": ">=",
}

// predicates are the tests without an argument.
var predicates = map[string]func(value) bool{
	"undefined": value.IsUndefined, "none": value.IsNone, "boolean": value.IsBool, "integer": value.IsInt, "float": value.IsFloat,
	"number": isNumeric, "string": value.IsString, "mapping": value.IsDict, "iterable": isIterable, "sequence": isIterable,
	"defined":  func(v value) bool { return !v.IsUndefined() },
	"callable": func(v value) bool { return v.IsCallable() || v.IsUndefined() },
	"true":     func(v value) bool { return v.IsBool() && v.AsBool() },
	"false":    func(v value) bool { return v.IsBool() && !v.AsBool() },
	"even":     func(v value) bool { return whole(v)%2 == 0 },
	"odd":      func(v value) bool { return whole(v)%2 != 0 },
}

func isIterable(v value) bool { return v.IsList() || v.IsDict() || v.IsString() || v.IsUndefined() }

func (r *run) test(v value, a arguments) bool {
	switch {
	case predicates[a.callee] != nil:
		a.bind()
		return predicates[a.callee](v)
	case comparisons[a.callee] != "":
		return r.compare(comparisons[a.callee], v, a.bind("other")[0])
	case a.callee == "divisibleby":
		return !arithmetic("%", v, a.bind("num")[0]).IsTruthy()
	case a.callee != "sameas":
		unsupported("the test %.50q", a.callee)
	}
	other := a.bind("other")[0]
	if v.IsList() || v.IsDict() {
		return v == other // the same pointer
	}
	return kind(v) == kind(other) && r.equal(v, other)
}
