//go:build !blas && !gpu

package blas

import "github.com/ingot/ingot/tensor/driver"

// The loader would make the binary a dynamic one, so it takes a build tag.
func open(name string) (*Library, error) {
	return nil, driver.Errorf(driver.ErrCapability, "this binary was built without the loader for a BLAS such as %s", name).
		Because(driver.ErrFeatureDisabled).Check("rebuild with -tags blas")
}
