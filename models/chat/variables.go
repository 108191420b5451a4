package chat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ardanlabs/jinja"
)

// A quoter is applied to every string that comes from the caller.
type quoter func(string) string

// variables returns all that a template is given. The values are copies, so a template changes nothing of the caller's.
func (t *Template) variables(messages []Message, options Options, quote quoter) (map[string]jinja.Value, error) {
	variables := map[string]jinja.Value{"tools": jinja.None(), "documents": jinja.None()}
	for name, token := range t.tokens {
		variables[name] = jinja.NewString(token)
	}
	var err error
	for name, v := range options.Variables {
		if name == "messages" || name == "add_generation_prompt" {
			return nil, fmt.Errorf("%s cannot be set as a variable; leave it out", name)
		}
		if variables[name], err = fromGo(v, quote); err != nil {
			return nil, fmt.Errorf("variable %.50q: %w", name, err)
		}
	}
	list := make([]jinja.Value, len(messages))
	for i, m := range messages {
		if list[i], err = m.value(quote); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	variables["messages"], variables["add_generation_prompt"] = jinja.NewList(list), jinja.NewBool(options.AddGenerationPrompt)
	return variables, nil
}

// value prepares a message as transformers does: a null is dropped, and the
// reasoning is given each name that templates look for.
func (m Message) value(quote quoter) (jinja.Value, error) {
	result := jinja.NewDict()
	fields := result.AsDict()
	fields.Set("role", jinja.NewString(quote(m.Role)))
	fields.Set("content", jinja.NewString(quote(m.Content)))
	for _, key := range slices.Sorted(maps.Keys(m.Extra)) {
		v, err := fromGo(m.Extra[key], quote)
		if err != nil {
			return v, fmt.Errorf("%.50q: %w", key, err)
		}
		fields.Set(quote(key), v)
	}
	maps.DeleteFunc(fields.Data, func(_ string, v jinja.Value) bool { return v.IsNone() })
	fields.Keys = slices.DeleteFunc(fields.Keys, func(key string) bool { return !fields.Has(key) })
	for _, key := range []string{"reasoning_content", "thinking", "reasoning"} {
		if reasoning, ok := fields.Get(key); ok {
			if fields.Set("reasoning_content", reasoning); !fields.Has("thinking") {
				fields.Set("thinking", reasoning)
			}
			break
		}
	}
	return result, nil
}

// fromGo converts by way of JSON, which keeps a struct's order and refuses a cycle.
func fromGo(v any, quote quoter) (jinja.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return jinja.Value{}, err
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return decode(d, quote)
}

func decode(d *json.Decoder, quote quoter) (jinja.Value, error) {
	token, err := d.Token()
	if text, ok := token.(string); ok {
		token = quote(text)
	}
	if _, opens := token.(json.Delim); !opens {
		return jinja.FromGoValue(token), err
	}
	var items []jinja.Value // An object's keys and values alternate.
	for d.More() {
		item, err := decode(d, quote)
		if err != nil {
			return item, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); token == json.Delim('[') {
		return jinja.NewList(items), err
	}
	object := jinja.NewDict()
	for pair := range slices.Chunk(items, 2) {
		object.AsDict().Set(pair[0].AsString(), pair[1])
	}
	return object, nil
}
