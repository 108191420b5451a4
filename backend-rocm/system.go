package rocm

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ingot/ingot/backend-rocm/internal/hip"
	"github.com/ingot/ingot/backend-rocm/internal/hipblas"
	"github.com/ingot/ingot/backend-rocm/internal/hiprtc"
	"github.com/ingot/ingot/internal/dynlib"
	"github.com/ingot/ingot/tensor/driver"
)

// A version is a release of HIP: 10⁷ × major + 10⁵ × minor + build.
type version int32

const oldestRuntime version = 6e7

func (v version) major() int { return int(v / 1e7) }

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v/1e7, v%1e7/1e5, v%1e5) }

// useVulkan ends the advice for a card that ROCm cannot use as things stand.
const useVulkan = "or use the same card under Vulkan (-tags vulkan), which needs only Mesa"

// A system is the loaded libraries and their cards. It is the [hal.Driver].
type system struct {
	options Options
	hip     hip.API
	paths   []string // HIP's, as it was asked for and without links.
	version version
	kind    driver.Kind
	cards   []*card

	compiler *hiprtc.Library
	// compilerFile stands for the compiler's version, which hiprtcVersion does
	// not give: it is 9.0 in every release.
	compilerFile string

	// loadedBLAS loads hipBLAS, which with its dependencies is gigabytes, on the first call.
	loadedBLAS func() (*hipblas.Library, error)
}

func loadSystem(o Options) (*system, error) {
	s := &system{options: o}
	s.loadedBLAS = sync.OnceValues(s.loadBLAS)
	for _, step := range []func() error{s.loadRuntime, s.listCards, s.loadCompiler} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *system) Devices() ([]driver.Info, error) {
	infos := make([]driver.Info, len(s.cards))
	for i, c := range s.cards {
		infos[i] = c.info
	}
	return infos, nil
}

func (s *system) loadRuntime() error {
	if runtime.GOOS != "linux" || unsafe.Sizeof(uintptr(0)) < 8 {
		return driver.Errorf(driver.ErrDevice, "the ROCm backend does not run on %s/%s", runtime.GOOS, runtime.GOARCH).
			Check("use it from a 64-bit program on Linux, or use the card under Vulkan (-tags vulkan)")
	}
	names := []string{s.options.Library}
	next := "correct INGOT_ROCM_LIBRARY, or unset it to search"
	if s.options.Library == "" {
		names = runtimeFiles()
		next = "if the machine has an AMD card, install ROCm 6 or later (the package rocm-hip-runtime) and, outside /opt/rocm, set ROCM_PATH; " + useVulkan
	}
	library, err := loadFirst(names, func(name string) (*dynlib.Library, error) { return dynlib.Open(name) })
	if err != nil {
		return driver.Errorf(driver.ErrDevice, "there is no HIP runtime: %v", err).Check("%s", next)
	}
	var first hip.Bootstrap
	if dynlib.Bind(&first, "hip", library.Lookup) != nil {
		return driver.Errorf(driver.ErrDevice, "%s is not the HIP runtime", library.Name()).Check("%s", next)
	}
	// Some releases start the driver even for this, and so fail without a card. hipInit explains that.
	if hip.Error(first.RuntimeGetVersion.Call(uintptr(unsafe.Pointer(&s.version)))) == hip.Success && s.version < oldestRuntime {
		return driver.Errorf(driver.ErrDevice, "%s is HIP %v, which is too old", library.Name(), s.version).
			Check("install ROCm 6 or later, %s", useVulkan)
	}
	if err := dynlib.Bind(&s.hip, "hip", library.Lookup); err != nil {
		return driver.Errorf(driver.ErrDevice, "%s is too old, or not a whole HIP runtime: %v", library.Name(), err).
			Check("install ROCm 6 or later, %s", useVulkan)
	}
	if s.kind = driver.Hardware; library.IsStandIn() {
		s.kind = driver.Emulated
	}
	s.paths = []string{library.Name(), fileHolding(s.hip.Init)}
	return nil
}

func (s *system) listCards() error {
	var count int32
	err := s.Check("hipInit", s.hip.Init.Call(0))
	if err == nil {
		err = s.Check("hipGetDeviceCount", s.hip.GetDeviceCount.Call(uintptr(unsafe.Pointer(&count))))
	}
	if err != nil || count == 0 {
		return s.explainNoCard(err)
	}
	for ordinal := range int(count) {
		c, err := s.query(ordinal)
		if err != nil {
			return driver.Errorf(driver.ErrDevice, "HIP cannot describe device %d: %v", ordinal, err).Because(err).Check("check that rocminfo works")
		}
		s.cards = append(s.cards, c)
	}
	return nil
}

func (s *system) loadCompiler() error {
	names, next := []string{s.options.HIPRTC}, "correct INGOT_ROCM_HIPRTC, or unset it to search"
	if s.options.HIPRTC == "" {
		// In ROCm 6, HIP itself holds a copy of the compiler.
		names = append(companions(s.paths, "libhiprtc.so", s.version.major()), s.paths[0])
		next = "install the hiprtc that goes with this HIP (libhiprtc.so and libamd_comgr.so), or give its path in INGOT_ROCM_HIPRTC"
	}
	var err error
	if s.compiler, err = loadFirst(names, hiprtc.Load); err != nil {
		return driver.Errorf(driver.ErrDevice, "%s has no hiprtc to compile its kernels: %v", s.cards[0].info.Name, err).Check("%s, %s", next, useVulkan)
	}
	s.compilerFile = filepath.Base(fileHolding(s.compiler.Code()))
	return nil
}

// loadFirst returns the first library that loads, or else each reason once.
func loadFirst[L any](names []string, load func(string) (*L, error)) (*L, error) {
	var reasons []string
	for _, name := range names {
		library, err := load(name)
		if err == nil {
			return library, nil
		}
		reason := err.Error()
		if stem, _, _ := strings.Cut(name, "."); !strings.Contains(name, "/") && strings.Contains(reason, name+": cannot open shared object") {
			reason = stem + " is not on the library path"
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}
