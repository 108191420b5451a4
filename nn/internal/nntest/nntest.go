// Package nntest has what this module's tests share.
package nntest

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/nn/internal/restore"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Tensors are tensors by name.
type Tensors = map[string]*tensor.Tensor

func try(t testing.TB, f func(*ops.Scope)) error {
	return ops.Run(t.Context(), func(s *ops.Scope) error {
		f(s)
		return nil
	})
}

// Run calls f in a scope, and ends the test if that fails.
func Run(t testing.TB, f func(*ops.Scope)) {
	t.Helper()
	if err := try(t, f); err != nil {
		t.Fatal(err)
	}
}

// Fails requires f's scope to end with an error at the boundary that has all the phrases.
func Fails(t testing.TB, boundary error, f func(*ops.Scope), phrases ...string) {
	t.Helper()
	err := try(t, f)
	if !errors.Is(err, boundary) || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		t.Errorf("got the error %v, want one of %v with %q", err, boundary, phrases)
	}
}

// Read returns the tensors of a file.
func Read(s *ops.Scope, path string) Tensors {
	file, err := safetensors.Open(path)
	s.Check(err)
	defer file.Close()
	return restore.Read(s, "nntest.Read", file)
}

// Under returns the entries whose names have a prefix, without it.
func Under(all Tensors, prefix string) Tensors {
	some := Tensors{}
	for name, t := range all {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			some[rest] = t
		}
	}
	return some
}

// Snapshot copies tensors.
func Snapshot(s *ops.Scope, live Tensors) Tensors {
	copies := Tensors{}
	for name, t := range live {
		copies[name] = s.Copy(t)
	}
	return copies
}

// Agree requires the same names, and values that are within a tolerance, both absolute and relative.
func Agree(t testing.TB, got, want Tensors, tolerance float64) {
	t.Helper()
	if a, b := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(a, b) {
		t.Fatalf("got the names %q, want %q", a, b)
	}
	for name := range want {
		if err := tensortest.AllClose(got[name], want[name], tensortest.Tolerance{Abs: tolerance, Rel: tolerance}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Floats returns a tensor's elements as F32.
func Floats(s *ops.Scope, t *tensor.Tensor) []float32 {
	values, err := tensor.ToSlice[float32](s.Cast(t, tensor.F32))
	s.Check(err)
	return values
}
