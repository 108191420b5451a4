// Package config reads the JSON files that describe a model, and sees to it
// that no field which might change the model's results is passed over.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/textfile"
	"github.com/ingot/ingot/tensor"
)

// Read decodes a file into value, and returns its text as plain UTF-8.
func Read(fsys fs.FS, name string, value any) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := textfile.Read(f)
	if err == nil {
		err = textfile.Unmarshal(text, value)
	}
	return text, unreadable(name, err)
}

// Rules say which fields an object may have besides those that are read.
type Rules struct {
	Inert []string          // Patterns, as for [path.Match], of those that change no result.
	Fixed map[string]string // Those that may have only one value, given as JSON.
}

// Decode reads an object into the struct that target points to. Any other field
// must be null, empty or allowed by the rules. Errors start with where.
func (r Rules) Decode(where string, text []byte, target any) error {
	var fields map[string]any
	if err := textfile.Unmarshal(text, &fields); err != nil {
		return unreadable(where, err)
	}
	if err := textfile.Unmarshal(text, target); err != nil {
		return unreadable(where, err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(target).Elem()) {
		delete(fields, field.Tag.Get("json"))
	}
	return r.Check(where, fields)
}

// Check refuses the first of the fields that the rules do not allow.
func (r Rules) Check(where string, fields map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text, _ := json.Marshal(fields[name])
		value, only := string(text), r.Fixed[name]
		switch {
		case value == "null" || value == "{}" || value == "[]" || value == only || Matches(r.Inert, name):
		case only != "":
			return Unsupported(where, "use a model that has "+only, "%s = %.60s", name, value)
		default:
			return Unsupported(where, "if it has no effect on the model's results, remove it", "%s", name)
		}
	}
	return nil
}

// Matches reports whether name matches any of the patterns.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Transformers returns the rules for any config.json, with an architecture's own added.
func Transformers(own Rules) Rules {
	fixed := map[string]string{
		"add_cross_attention": "false", "is_encoder_decoder": "false", "tie_encoder_decoder": "false", "use_bfloat16": "false",
	}
	maps.Copy(fixed, own.Fixed)
	return Rules{Inert: slices.Concat(inert, own.Inert), Fixed: fixed}
}

var inert = strings.Fields(
	// Where the file came from, and what it was last used for.
	`_* *_version name_or_path name model_name transformers.js_config unsloth_* tokenizer_class finetuning_task problem_type
	task_specific_params id2label label2id num_labels language directionality` +
		// Training.
		` *dropout* initializer_range gradient_checkpointing pretraining_tp tf_legacy_loss` +
		// How transformers computes and returns the same values.
		` dtype torch_dtype torchscript use_cache cache_implementation attn_implementation use_flash_att* chunk_size_feed_forward
		output_attentions output_hidden_states output_past output_scores return_dict*` +
		// Defaults for generation, which is asked for with options of its own.
		` *_token_id *_token_ids *suppress_tokens bad_words_ids *_penalty *no_repeat_ngram_size do_sample early_stopping max_length
		max_new_tokens min_length num_beam* num_return_sequences prefix remove_invalid_values temperature top_k top_p typical_p`)

// Unsupported returns the error for something valid that ingot lacks. It matches [errors.ErrUnsupported].
func Unsupported(where, next, format string, args ...any) error {
	return &tensor.Error{Op: where, Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...) + " is not supported", Next: next, Cause: errors.ErrUnsupported}
}

// Invalid returns the error for values that describe no model.
func Invalid(where, format string, args ...any) error {
	return &tensor.Error{Op: where, Boundary: tensor.ErrFormat, Detail: fmt.Sprintf(format, args...), Next: "check any edits to the model's description"}
}

func unreadable(where string, err error) error {
	if err == nil {
		return nil
	}
	return &tensor.Error{Op: where, Boundary: tensor.ErrFormat, Detail: err.Error(), Cause: err}
}

// A Size is a count under its name in config.json.
type Size struct {
	Name        string
	Value, Most int
}

// CheckSizes refuses the first size that is not from 1 to its most.
func CheckSizes(where string, sizes ...Size) error {
	for _, s := range sizes {
		if s.Value < 1 || s.Value > s.Most {
			return Invalid(where, "%s is %d, and must be from 1 to %d", s.Name, s.Value, s.Most)
		}
	}
	return nil
}
