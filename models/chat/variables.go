package chat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ardanlabs/jinja"
)

// variables returns all that a template is given. The values are copies, so a template changes nothing of the caller's.
func (t *Template) variables(messages []Message, options Options) (map[string]jinja.Value, error) {
	variables := map[string]jinja.Value{"tools": jinja.None(), "documents": jinja.None()}
	for name, token := range t.tokens {
		variables[name] = jinja.NewString(token)
	}
	var err error
	for name, v := range options.Variables {
		if name == "messages" || name == "add_generation_prompt" {
			return nil, fmt.Errorf("%s cannot be set as a variable; leave it out", name)
		}
		if variables[name], err = fromGo(v); err != nil {
			return nil, fmt.Errorf("variable %.50q: %w", name, err)
		}
	}
	list := make([]jinja.Value, len(messages))
	for i, m := range messages {
		list[i] = jinja.NewDict()
		fields := list[i].AsDict()
		fields.Set("role", jinja.NewString(m.Role))
		fields.Set("content", jinja.NewString(m.Content))
		for _, key := range slices.Sorted(maps.Keys(m.Extra)) {
			v, err := fromGo(m.Extra[key])
			if err != nil {
				return nil, fmt.Errorf("message %d: %.50q: %w", i, key, err)
			}
			fields.Set(key, v)
		}
	}
	variables["messages"], variables["add_generation_prompt"] = jinja.NewList(list), jinja.NewBool(options.AddGenerationPrompt)
	return variables, nil
}

// fromGo converts by way of JSON, which keeps a struct's order and refuses a cycle.
func fromGo(v any) (jinja.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return jinja.Value{}, err
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return decode(d)
}

func decode(d *json.Decoder) (jinja.Value, error) {
	token, err := d.Token()
	if _, opens := token.(json.Delim); !opens {
		return jinja.FromGoValue(token), err
	}
	var items []jinja.Value // An object's keys and values alternate.
	for d.More() {
		item, err := decode(d)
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
