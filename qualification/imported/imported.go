// Package imported holds a device to the CPU on a user's own ONNX model.
//
// The device runs the model as an application would, and the CPU runs each node by itself,
// so qualifying the CPU checks fusion. If an output differs, the case names the first node that does.
// The receipt's parameters have the SHA-256 of the model, of its weights and of the inputs.
package imported

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ingot/ingot/onnx"
	"github.com/ingot/ingot/qualification"
)

//go:embed workload.toml
var declaration string

// A Subject is a model and what it is tried with.
type Subject struct {
	Model string // The path of an ONNX file.
	// Inputs are safetensors files, each a case. Their tensors are the inputs by name, and one called
	// "output.NAME" is what that output must also be. Without any, inputs are drawn at random.
	Inputs    []string
	Operators map[string]onnx.Operator `json:"-"`
}

// parameters bind a receipt to files, which are by their paths from the model's folder, or by their cases.
type parameters struct {
	Model        string            `json:"model"`
	SHA256       map[string]string `json:"sha256"`
	InputsSHA256 map[string]string `json:"inputs_sha256,omitempty"`
}

// Workload returns the cases of a subject, or why its model cannot be loaded.
func Workload(ctx context.Context, subject Subject) (w qualification.Workload, err error) {
	m, err := onnx.Load(ctx, subject.Model, onnx.Options{Operators: subject.Operators, Eager: true})
	if err != nil {
		return w, err
	}
	m.Release()
	p := parameters{Model: filepath.Base(subject.Model), SHA256: map[string]string{}, InputsSHA256: map[string]string{}}
	for _, name := range append([]string{p.Model}, m.Info().Files...) {
		if p.SHA256[name], err = digest(subject.beside(name)); err != nil {
			return w, err
		}
	}
	for i, name := range subject.cases() {
		if p.InputsSHA256[name], err = digest(subject.Inputs[i]); err != nil {
			return w, err
		}
	}
	w = Suite(subject.Operators)
	argument, _ := json.Marshal(subject) // Neither has anything but strings.
	text, _ := json.Marshal(p)
	w.Argument = string(argument)
	return w, json.Unmarshal(text, &w.Rules.Parameters)
}

// Suite is for [qualification.Main], and lets a child process run any Workload whose subject has these operators.
func Suite(operators map[string]onnx.Operator) qualification.Workload {
	return qualification.MustParse(declaration, qualification.Workload{Name: "model", Generate: func(settings qualification.Settings) ([]qualification.Case, error) {
		subject, p := Subject{Operators: operators}, parameters{}
		if err := json.Unmarshal([]byte(settings.Argument), &subject); err != nil {
			return nil, fmt.Errorf("there is no model; use imported.Workload: %w", err)
		}
		if err := settings.Parameters(&p); err != nil {
			return nil, err
		}
		if len(subject.Inputs) == 0 {
			return []qualification.Case{{Name: "random", Run: func(t *qualification.Trial) error { return subject.try(t, p, "", "") }}}, nil
		}
		var cases []qualification.Case
		for i, name := range subject.cases() {
			cases = append(cases, qualification.Case{Name: name, Run: func(t *qualification.Trial) error {
				return subject.try(t, p, subject.Inputs[i], p.InputsSHA256[name])
			}})
		}
		return cases, nil
	}})
}

// cases names one for each file of inputs.
func (subject Subject) cases() (names []string) {
	taken := map[string]bool{"": true}
	for i, path := range subject.Inputs {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		for taken[name] {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		names, taken[name] = append(names, name), true
	}
	return names
}

func (subject Subject) beside(name string) string {
	folder, _ := filepath.Split(subject.Model)
	return folder + filepath.FromSlash(name)
}

func digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return fmt.Sprintf("%x", h.Sum(nil)), err
}

// unchanged returns an error unless a file is still the one that the receipt names.
func unchanged(path, want string) error {
	got, err := digest(path)
	if err == nil && got != want {
		err = fmt.Errorf("%s changed while it was being qualified; run again", filepath.Base(path))
	}
	return err
}
