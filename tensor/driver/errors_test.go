package driver_test

import (
	"errors"
	"io"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestWithinNamesAPlaceInACopyOfTheError(t *testing.T) {
	inner := driver.Errorf(driver.ErrFormat, "it is cut short").Because(io.EOF)
	placed := driver.Within("a.npy", inner)
	if e, ok := errors.AsType[*driver.Error](placed); !ok || e.Detail != "a.npy: it is cut short" || !errors.Is(placed, driver.ErrFormat) || !errors.Is(placed, io.EOF) {
		t.Errorf("got %v", placed)
	}
	if inner.Detail != "it is cut short" {
		t.Errorf("the original became %v", inner)
	}
	for _, other := range []error{nil, io.EOF} {
		if got := driver.Within("a.npy", other); got != other {
			t.Errorf("%v became %v", other, got)
		}
	}
}
