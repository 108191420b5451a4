package sidefile

import (
	"fmt"
	"reflect"
)

// Metadata reads a GGUF file's entries, which stand in for those files, and
// keeps the first error. Any Go number is read as a float64.
type Metadata struct {
	Entries map[string]any
	Err     error
}

// An Entry is a type that metadata can be read as.
type Entry interface{ string | bool | float64 }

// Get returns the value of key, or otherwise if there is none.
func Get[T Entry](m *Metadata, key string, otherwise T) T {
	entry, ok := m.Entries[key]
	if !ok {
		return otherwise
	}
	value, ok := as[T](reflect.ValueOf(entry))
	if !ok {
		m.mismatch(key, entry, "a "+noun[T]())
	}
	return value
}

// List returns the elements of key, or nil if there is none.
func List[T Entry](m *Metadata, key string) []T {
	entry, ok := m.Entries[key]
	if list, same := entry.([]T); same || !ok {
		return list
	}
	if elements := reflect.ValueOf(entry); elements.Kind() == reflect.Slice {
		list := make([]T, elements.Len())
		for i := 0; i < len(list) && ok; i++ {
			list[i], ok = as[T](elements.Index(i))
		}
		if ok {
			return list
		}
	}
	m.mismatch(key, entry, "a list of "+noun[T]()+"s")
	return nil
}

// Token returns the token of a role, such as "bos", or "" if the file has none.
// Where the file does not say, the id is otherwise.
func (m *Metadata) Token(tokens []string, role string, otherwise int) string {
	id := Get(m, "tokenizer.ggml."+role+"_token_id", float64(otherwise))
	if id >= 0 && id < float64(len(tokens)) { // Converters write "none" as -1, signed or not.
		return tokens[int(id)]
	}
	return ""
}

func (m *Metadata) mismatch(key string, entry any, want string) {
	if m.Err == nil {
		m.Err = fmt.Errorf("%s has type %T where %s belongs; convert the model again", key, entry, want)
	}
}

func as[T Entry](v reflect.Value) (value T, ok bool) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.CanInt() || v.CanUint() || v.CanFloat() {
		v = v.Convert(reflect.TypeFor[float64]())
	}
	if !v.IsValid() {
		return value, false
	}
	return reflect.TypeAssert[T](v)
}

func noun[T Entry]() string {
	if name := reflect.TypeFor[T]().Name(); name != "float64" {
		return name
	}
	return "number"
}
