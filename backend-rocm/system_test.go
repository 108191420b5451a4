package rocm

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ingot/ingot/backend-rocm/internal/hiprtc"
	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/tensor/driver"
)

func TestARealHIPBindsAndWithoutACardSaysWhy(t *testing.T) {
	folder := testenv.Variable(t, "INGOT_TEST_ROCM", "HIP and hiprtc")
	t.Setenv("ROCM_PATH", folder)
	// HIP 6.3 crashes in C's exit, which the race detector calls, on a thread that used it but
	// did not load it. A thread that is never unlocked runs nothing after this test.
	runtime.LockOSThread()
	s := new(system)
	if err := s.loadRuntime(); err != nil {
		t.Fatal(err)
	}
	if s.kind != driver.Hardware || !strings.HasPrefix(filepath.Base(s.paths[1]), "libamdhip64.so."+s.version.String()) {
		t.Errorf("got HIP %v of the kind %s from %q", s.version, s.kind, s.paths)
	}

	err := s.listCards()
	if _, absent := os.Stat("/dev/kfd"); absent != nil && (!errors.Is(err, driver.ErrDevice) || !strings.Contains(err.Error(), "there is no /dev/kfd")) {
		t.Errorf("got %v", err)
	}

	s.cards = append(s.cards, new(card))
	if err := s.loadCompiler(); err != nil || !strings.HasPrefix(s.compilerFile, "libhiprtc.so."+s.version.String()) {
		t.Errorf("got the compiler %q (error: %v)", s.compilerFile, err)
	}
}

func TestWhyNothingLoadsIsSaidOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		_, err := loadSystem(Options{})
		if err == nil || !strings.Contains(err.Error(), "does not run on "+runtime.GOOS) {
			t.Errorf("got %v", err)
		}
		return
	}
	broken := filepath.Join(install(t, "libabsent.so"), "libabsent.so")
	_, err := loadFirst([]string{"libabsent.so.7", "libabsent.so.6", broken}, hiprtc.Load)
	if want := "libabsent is not on the library path; cannot load a library: " + broken; !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %q, want %q and the reason", err, want)
	}
}
