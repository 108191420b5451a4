package tensor_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// Two kernel-less backends: one stages through the host and one refuses to.
var (
	staging, staging1 = register("staging", true), must(tensor.ParseDevice("staging:1"))
	refusing          = register("refusing", false)
)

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

// counting returns 1, 2, 3 and so on as F32.
func counting(d tensor.Device, shape ...int) *tensor.Tensor {
	values := make([]float32, must(driver.CheckShape(shape)))
	for i := range values {
		values[i] = float32(i + 1)
	}
	return must(tensor.FromSliceOn(d, values, shape...))
}

func wantValues[T tensor.Element](t *testing.T, x *tensor.Tensor, want ...T) {
	t.Helper()
	if got, err := tensor.ToSlice[T](x); err != nil || !slices.Equal(got, want) {
		t.Errorf("elements = %v (%v), want %v", got, err, want)
	}
}

func wantError(t *testing.T, err, target error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("error = %v, want one that matches %q", err, target)
		return
	}
	if e, ok := errors.AsType[*tensor.Error](err); ok && (e.Op == "" || e.Next == "") {
		t.Errorf("%q lacks the operation or the next check", err)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}
