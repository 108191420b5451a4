package cudalike

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/ingot/ingot/internal/dynlib"
)

// borrow sets each field of the struct that dst points to from the field of the
// same name in a table that [dynlib.Bind] has filled, and returns their symbols.
func borrow(dst, table any, prefix string) map[dynlib.Func]string {
	from, symbols := reflect.ValueOf(table).Elem(), map[dynlib.Func]string{}
	for field, value := range reflect.ValueOf(dst).Elem().Fields() {
		theirs, _ := from.Type().FieldByName(field.Name)
		symbol, _, _ := strings.Cut(theirs.Tag.Get("c"), ",")
		value.Set(from.FieldByName(field.Name))
		symbols[dynlib.Func(value.Uint())] = cmp.Or(symbol, prefix+field.Name)
	}
	return symbols
}
