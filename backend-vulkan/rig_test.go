package vulkan

import (
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/tensor/driver"
)

// connect returns an instance of the test's own on the machine's drivers.
func connect(t testing.TB, s settings) *instance {
	t.Helper()
	in, err := newInstance(s)
	if err != nil {
		testenv.Missing(t, "Vulkan, as scripts/install/vulkan installs it: "+err.Error())
	}
	t.Cleanup(func() {
		in.destroy()
		ok(t, in.validator.err())
	})
	return in
}

// validated is connect with every message of the validation layer an error.
func validated(t testing.TB) *instance {
	t.Helper()
	return connect(t, settings{validate: true})
}

// openDevice opens the first device, which must have freed everything when the test ends.
func openDevice(t testing.TB, in *instance) *device {
	t.Helper()
	d, err := in.open(in.adapters[0])
	ok(t, err)
	t.Cleanup(func() { ok(t, d.Close()) })
	return d
}

// backendOf returns the backend as applications see it.
func backendOf(in *instance) driver.Backend {
	return gpu.NewBackend(loader(func() (*instance, error) { return in, nil }), gpu.Options{CacheDir: "off"})
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
