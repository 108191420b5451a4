package metal

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/irtest"
	"github.com/ingot/ingot/tensor/driver"
)

// The tests that need the stand-in are in the module qualification.

func TestTheSystemHasWorkingDevicesOrSaysWhyNot(t *testing.T) {
	system := NewDriver(Options{})
	found, err := system.Devices()
	if len(found) == 0 && err == nil {
		t.Error("there is neither a device nor a reason")
	}
	if runtime.GOOS != "darwin" && (!errors.Is(err, driver.ErrDevice) || !strings.Contains(err.Error(), "part of macOS")) {
		t.Errorf("got %v and %v, want to be told that this is not macOS", found, err)
	}
	for i, info := range found {
		t.Run(info.Name, func(t *testing.T) {
			d, err := system.Open(i)
			if err != nil {
				t.Fatal(err)
			}
			defer d.Close()
			irtest.Check(t, d)
		})
	}
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent")
	if _, err := NewDriver(Options{Library: path}).Open(0); !errors.Is(err, driver.ErrDevice) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestImportingRegistersTheBackend(t *testing.T) {
	if driver.Lookup("metal") == nil {
		t.Error("there is no backend metal")
	}
}
