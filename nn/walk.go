package nn

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ingot/ingot/nn/internal/fail"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A part is a place in a model that holds a parameter, a buffer, a generator or a mode.
type part struct {
	name      string
	value     any
	transient bool
	set       func(reflect.Value) // Nil in a struct that was passed by value.
}

var (
	parameterType, modeType = reflect.TypeFor[*Parameter](), reflect.TypeFor[Mode]()
	partTypes               = []reflect.Type{parameterType, modeType, reflect.TypeFor[*tensor.Tensor](), reflect.TypeFor[*ops.Generator]()}
)

// partsOf lists a model's parts in the order of their declaration. One that is shared is listed at each place.
func partsOf(s *ops.Scope, op string, model any) []part {
	parts, err := walk(model)
	fail.On(s, op, err)
	return parts
}

// walk returns all the parts that it can reach, even with an error.
func walk(model any) ([]part, error) {
	v := reflect.ValueOf(model)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, driver.Errorf(tensor.ErrValue, "the model is nil").Check("pass a pointer to a struct of layers")
	}
	w := walker{inside: map[visit]bool{}}
	w.value(v, part{})
	named := map[string]bool{}
	for _, p := range w.parts {
		if _, mode := p.value.(Mode); mode {
			continue
		}
		if named[p.name] && w.err == nil {
			w.err = driver.Errorf(tensor.ErrValue, "two parts of the model are named %q", p.name).Check("rename one with a tag such as `nn:\"other\"`")
		}
		named[p.name] = true
	}
	return w.parts, w.err
}

type walker struct {
	parts  []part
	inside map[visit]bool // The references on the path to here, so that one back to a parent ends the descent.
	err    error
}

type visit struct {
	of      reflect.Type
	address uintptr
}

// value adds the parts in v, which is at the place that at describes.
func (w *walker) value(v reflect.Value, at part) {
	kind := v.Kind()
	if (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil() {
		return
	}
	if v.CanSet() {
		at.set = v.Set
	}
	if slices.Contains(partTypes, v.Type()) {
		at.value = v.Interface()
		w.parts = append(w.parts, at)
		return
	}
	if kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		here := visit{v.Type(), v.Pointer()}
		if w.inside[here] || !reaches(v.Type(), mayBePart, map[reflect.Type]bool{}) {
			return
		}
		w.inside[here] = true
		defer delete(w.inside, here)
	}
	switch kind {
	case reflect.Pointer, reflect.Interface:
		w.value(v.Elem(), at)
	case reflect.Struct:
		for i := range v.NumField() {
			w.field(v.Type(), v.Type().Field(i), v.Field(i), at)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			w.value(v.Index(i), at.child(strconv.Itoa(i)))
		}
	case reflect.Map:
		w.entries(v, at)
	}
}

func (w *walker) field(of reflect.Type, f reflect.StructField, v reflect.Value, at part) {
	name, option, _ := strings.Cut(f.Tag.Get("nn"), ",")
	promoted := f.Anonymous && reflect.Indirect(v).Kind() == reflect.Struct // Its own exported fields can be read.
	switch {
	case name == "-":
		return
	case option != "" && option != "inline" && option != "transient":
		w.refuse(driver.Errorf(tensor.ErrValue, "the tag of %v.%s has the option %q", of, f.Name, option).Check("use inline or transient"))
	case !f.IsExported() && !promoted:
		if holdsLayers(v) {
			w.refuse(driver.Errorf(tensor.ErrValue, "the field %s of %v holds layers and is not exported", f.Name, of).
				Check("begin its name with a capital, or tag it `nn:\"-\"` to leave it out"))
		}
		return
	case name == "" && option != "inline" && (!f.Anonymous || slices.Contains(partTypes, f.Type)):
		name = snakeCase(f.Name)
	}
	at = at.child(name)
	at.transient = at.transient || option == "transient"
	w.value(v, at)
}

func (w *walker) entries(m reflect.Value, at part) {
	if m.Type().Key().Kind() != reflect.String {
		if m.Len() > 0 && holdsLayers(m) {
			w.refuse(driver.Errorf(tensor.ErrValue, "%q is a %v", at.name, m.Type()).Check("use a slice, or a map with string keys"))
		}
		return
	}
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	for _, key := range keys {
		entry := at.child(key.String())
		entry.set = func(v reflect.Value) { m.SetMapIndex(key, v) }
		w.value(m.MapIndex(key), entry)
	}
}

func (w *walker) refuse(err error) { w.err = cmp.Or(w.err, err) }

func (p part) child(name string) part {
	if p.name != "" && name != "" {
		name = "." + name
	}
	return part{name: p.name + name, transient: p.transient}
}

// needSettable checks that p can be given another value.
func (p part) needSettable(s *ops.Scope, op string) {
	if p.set == nil {
		fail.Value(s, op, "pass a pointer to the struct that holds it", "%q is in a copy of the model, and cannot be changed", p.name)
	}
}

func mayBePart(t reflect.Type) bool {
	return t.Kind() == reflect.Interface || slices.Contains(partTypes, t)
}

func isOfALayer(t reflect.Type) bool {
	return t == parameterType || t == modeType || t == reflect.TypeFor[Layer]()
}

// holdsLayers reports whether v, which is not walked, has layers by its type, or by those of the interfaces that it lists.
func holdsLayers(v reflect.Value) bool {
	switch kind := v.Kind(); {
	case v.IsZero():
	case reaches(v.Type(), isOfALayer, map[reflect.Type]bool{}):
		return true
	case kind == reflect.Interface:
		return reaches(v.Elem().Type(), isOfALayer, map[reflect.Type]bool{})
	case (kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map) && v.Type().Elem().Kind() == reflect.Interface:
		for _, element := range v.Seq2() {
			if holdsLayers(element) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether t, or a type within it, is wanted.
func reaches(t reflect.Type, wanted func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if wanted(t) || seen[t] {
		return wanted(t)
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reaches(t.Elem(), wanted, seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("nn") != "-" && reaches(f.Type, wanted, seen) {
				return true
			}
		}
	}
	return false
}

// A word starts at a capital that follows a small letter or a digit, or that ends a run of capitals.
var wordStart, afterCapitals = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`), regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll})`)

// snakeCase turns SelfAttn, FC1 and LMHead into self_attn, fc1 and lm_head.
func snakeCase(name string) string {
	return strings.ToLower(afterCapitals.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}_$2"), "${1}_$2"))
}
