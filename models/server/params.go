package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
)

// params are the members of a JSON object that have yet to be taken. A null is
// the same as no member. The first fault is kept, so a run of takes needs one check.
type params struct {
	path    string // Before each name in a message, as in "messages[2].".
	members map[string]json.RawMessage
	err     error
}

func parse(body []byte) (*params, error) {
	p := new(params)
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &p.members); err != nil || p.members == nil {
		message := "the body must be a JSON object"
		if syntax, ok := err.(*json.SyntaxError); ok {
			message = fmt.Sprintf("the body is not JSON: %v at byte %d", err, syntax.Offset)
		}
		return nil, &refusal{http.StatusBadRequest, "invalid_json", "", message}
	}
	return p, nil
}

// within reads an object inside p, and all of it.
func (p *params) within(name string, raw json.RawMessage, read func(*params), rest harmless) {
	inner := &params{path: p.path + name + "."}
	if json.Unmarshal(raw, &inner.members) != nil || inner.members == nil {
		p.refuse(name, "must be an object")
		return
	}
	read(inner)
	p.err = cmp.Or(p.err, inner.finish(rest))
}

func (p *params) refuse(name, format string, args ...any) {
	if p.err == nil {
		p.err = invalid(p.path+name, "%s%s %s", p.path, name, fmt.Sprintf(format, args...))
	}
}

// take decodes a member into value and reports whether it did.
func (p *params) take(name string, value any) bool {
	raw := p.members[name]
	delete(p.members, name)
	if raw == nil || string(raw) == "null" {
		return false
	}
	if json.Unmarshal(raw, value) != nil {
		p.refuse(name, "must be %s", kindOf(value))
		return false
	}
	return true
}

func kindOf(value any) string {
	switch value.(type) {
	case *string:
		return "a string"
	case *bool:
		return "true or false"
	case *int, *int64:
		return "a whole number that is not too large"
	case *float64:
		return "a number"
	case *[]json.RawMessage:
		return "an array"
	case *map[string]json.RawMessage:
		return "an object"
	}
	return "a value with no number out of range"
}

func (p *params) need(name string, value any) {
	if !p.take(name, value) {
		p.refuse(name, "is required")
	}
}

// takeBetween is take for a number from low to high.
func takeBetween[Number int | float64](p *params, name string, value *Number, low, high Number) {
	if p.take(name, value) && (*value < low || *value > high) {
		p.refuse(name, "is %v; it must be from %v to %v", *value, low, high)
	}
}

// harmless lists the parameters that are not implemented, each with the values
// at which it asks for nothing. One with no list has no bearing on the result.
type harmless map[string][]string

// finish refuses whatever was not taken and is not harmless.
func (p *params) finish(rest harmless) error {
	if p.err != nil {
		return p.err
	}
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		var value any
		err := json.Unmarshal(p.members[name], &value)
		canonical, _ := json.Marshal(value)
		switch allowed, known := rest[name]; {
		case err == nil && value == nil, known && allowed == nil, slices.Contains(allowed, string(canonical)):
		case known:
			return unsupported(p.path+name, "%s%s is supported only as %s; leave it out", p.path, name, strings.Join(allowed, " or "))
		default:
			return unsupported(p.path+name, "%s%.200s is not supported; leave it out", p.path, name)
		}
	}
	return nil
}

// inputs are texts, or else lists of token ids.
type inputs struct {
	texts []string
	ids   [][]int
}

func (in inputs) count() int { return len(in.texts) + len(in.ids) }

// inputs takes a text, a list of token ids, or an array of either.
func (p *params) inputs(name string) (in inputs) {
	var value any
	p.need(name, &value)
	list, _ := value.([]any)
	if _, one := tokenIDs(value); one || len(list) == 0 {
		list = []any{value}
	}
	for _, item := range list {
		if text, ok := item.(string); ok {
			in.texts = append(in.texts, text)
		} else if ids, ok := tokenIDs(item); ok {
			in.ids = append(in.ids, ids)
		}
	}
	if max(len(in.texts), len(in.ids)) < len(list) {
		p.refuse(name, "must be a string, an array of token ids, or an array of either, and no array may be empty")
	}
	return in
}

func tokenIDs(value any) (ids []int, ok bool) {
	list, _ := value.([]any)
	for _, item := range list {
		id, ok := item.(float64)
		if !ok || id != math.Trunc(id) || math.Abs(id) > math.MaxInt32 {
			return nil, false
		}
		ids = append(ids, int(id))
	}
	return ids, ids != nil
}
