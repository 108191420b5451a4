package onnx

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/ingot/ingot/tensor"
)

// Attributes are a node's settings, by ONNX's names. A value is a Go integer,
// float or string, a slice of one of those, or a tensor on the CPU. One that is left out has ONNX's
// default, and a float is rounded to the float32 that a model would hold.
type Attributes map[string]any

// defaults declares an operator's attributes. The type of a default is that of
// its attribute: int, float64, string, a slice of those, a tensor, bool for 0 or 1, or one of those below.
type defaults map[string]any

type (
	oneOf    []string           // The first is the default.
	required struct{ like any } // It has no default.
	typeCode tensor.DType       // One of ONNX's type numbers.
)

// dtypes has ingot's dtype for each number of TensorProto.DataType that has one.
var dtypes = map[int]tensor.DType{
	1: tensor.F32, 2: tensor.U8, 3: tensor.I8, 4: tensor.U16, 5: tensor.I16, 6: tensor.I32, 7: tensor.I64, 9: tensor.Bool,
	10: tensor.F16, 11: tensor.F64, 12: tensor.U32, 13: tensor.U64, 16: tensor.BF16, 17: tensor.F8E4M3, 19: tensor.F8E5M2,
}

// settle returns every declared attribute in its declared type.
func (a Attributes) settle(declared defaults) (map[string]any, *tensor.Error) {
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if _, known := declared[name]; !known {
			return nil, unsupported("there is no attribute %.80q", name).Check("the operator has %q", names)
		}
	}
	settled := make(map[string]any, len(declared))
	for _, name := range names {
		value, given := a[name]
		like := declared[name]
		if r, is := like.(required); is {
			if like = r.like; !given {
				return nil, malformed("the attribute %s is missing", name).Check("it has no default, so give it")
			}
		}
		if choices, is := like.(oneOf); !given && is {
			settled[name] = choices[0]
		} else if !given {
			settled[name] = like
		} else if converted, kind, ok := convert(value, like); ok {
			settled[name] = converted
		} else if code, whole := asInt(value); whole && kind == aTypeCode {
			return nil, unsupported("%s is %d, which is not a type that ingot has", name, code).Check("use one of %v", slices.Sorted(maps.Keys(dtypes)))
		} else {
			return nil, malformed("the attribute %s is %.80v, a %T", name, value, value).Check("give %s", kind)
		}
	}
	return settled, nil
}

const aTypeCode = "one of ONNX's type numbers"

// convert returns value in like's type, if it can, and says what belongs there.
func convert(value, like any) (converted any, kind string, ok bool) {
	n, whole := asInt(value)
	text, isText := value.(string)
	switch like := like.(type) {
	case int:
		return n, "an integer", whole
	case bool:
		return n == 1, "0 or 1", whole && (n == 0 || n == 1)
	case typeCode:
		return typeCode(dtypes[n]), aTypeCode, whole && dtypes[n].Valid()
	case float64:
		if v := reflect.ValueOf(value); v.CanFloat() {
			return float64(float32(v.Float())), "", true
		}
		return float64(float32(n)), "a number", whole
	case string:
		return text, "a string", isText
	case oneOf:
		return text, "one of " + strings.Join(like, ", "), slices.Contains(like, text)
	case *tensor.Tensor:
		t, _ := value.(*tensor.Tensor)
		return t, "a tensor", t != nil
	case *block:
		b, _ := value.(*block)
		return b, "a graph, as only a model can", b != nil
	case []float64:
		floats, ok := asList(value, 0.0)
		return floats, "a list of numbers", ok
	case []string:
		texts, ok := asList(value, "")
		return texts, "a list of strings", ok
	}
	ints, ok := asList(value, 0)
	return ints, "a list of integers", ok
}

// asInt accepts whole floats too, since JSON does not tell them apart.
func asInt(value any) (int, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(v.Int()), true
	case v.CanUint():
		return int(v.Uint()), v.Uint() <= math.MaxInt
	case v.CanFloat():
		return int(v.Float()), v.Float() == math.Trunc(v.Float()) && math.Abs(v.Float()) <= 1<<53
	}
	return 0, false
}

func asList[T any](value any, like T) ([]T, bool) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Slice {
		return nil, false
	}
	elements := make([]T, v.Len())
	for i := range elements {
		element, _, ok := convert(v.Index(i).Interface(), like)
		if !ok {
			return nil, false
		}
		elements[i] = element.(T)
	}
	return elements, true
}

func (c *call) int(name string) int            { return c.settled[name].(int) }
func (c *call) ints(name string) []int         { return c.settled[name].([]int) }
func (c *call) float(name string) float64      { return c.settled[name].(float64) }
func (c *call) floats(name string) []float64   { return c.settled[name].([]float64) }
func (c *call) texts(name string) []string     { return c.settled[name].([]string) }
func (c *call) flag(name string) bool          { return c.settled[name].(bool) }
func (c *call) text(name string) string        { return c.settled[name].(string) }
func (c *call) dtype(name string) tensor.DType { return tensor.DType(c.settled[name].(typeCode)) }

// has reports whether the node itself gives an attribute.
func (c *call) has(name string) bool {
	_, given := c.node.Attributes[name]
	return given
}
