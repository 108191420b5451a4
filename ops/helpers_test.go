package ops_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// The operations' values are checked, on every device, by the case table in
// package qualification. The tests here cover scopes, definitions and policy.

// Two kernel-less backends: one stages through the host and one refuses to.
var staging, refusing = register("staging", true), register("refusing", false)

func register(name string, fallback bool) tensor.Device {
	return must(tensor.ParseDevice(must(name, driver.Register(name, tensortest.BareBackend{HostFallback: fallback}))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func vector[T tensor.Element](d tensor.Device, values ...T) *tensor.Tensor {
	return must(tensor.FromSliceOn(d, values, len(values)))
}

func wantValues[T tensor.Element](t *testing.T, x *tensor.Tensor, want ...T) {
	t.Helper()
	if got, err := tensor.ToSlice[T](x); err != nil || !slices.Equal(got, want) {
		t.Errorf("elements = %v (%v), want %v", got, err, want)
	}
}

func wantError(t *testing.T, err, target error, mention string) {
	t.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), mention) {
		t.Errorf("error = %v, want one that matches %q and mentions %q", err, target, mention)
	}
}
