package textfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Unmarshal is [json.Unmarshal] with errors that name the line or the key at fault.
func Unmarshal(text []byte, target any) error {
	switch err := json.Unmarshal(text, target).(type) {
	case *json.SyntaxError:
		line := 1 + bytes.Count(text[:max(err.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("line %d: %w; if the file was edited, make it plain JSON, and if it was cut short, download it again", line, err)
	case *json.UnmarshalTypeError:
		return mismatch{err}
	default:
		return err
	}
}

// A mismatch is a value of the wrong type.
type mismatch struct{ *json.UnmarshalTypeError }

func (e mismatch) Unwrap() error { return e.UnmarshalTypeError }

func (e mismatch) Error() string {
	// The path names embedded Go structs too, and only their names are capitalised.
	keys := slices.DeleteFunc(strings.Split(e.Field, "."), func(key string) bool { return key >= "A" && key < "[" })
	return fmt.Sprintf("%s has a JSON %s where %s belongs; check any edits to the file",
		cmp.Or(strings.Join(keys, "."), "the file"), e.Value, inJSON(e.Type.Kind()))
}

func inJSON(kind reflect.Kind) string {
	switch {
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a plain whole number"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "a number"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Slice, kind == reflect.Array:
		return "an array"
	}
	return "an object"
}
