//go:build !blas && !gpu

package cpu

import (
	"errors"
	"strings"
	"testing"

	"github.com/ingot/ingot/tensor/driver"
)

func TestABLASWithoutItsTagIsAnErrorThatNamesTheTag(t *testing.T) {
	if _, err := SetBLAS("openblas"); !errors.Is(err, driver.ErrFeatureDisabled) || !strings.Contains(err.Error(), "-tags blas") {
		t.Errorf("the error is %v", err)
	}
}
