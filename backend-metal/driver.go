package metal

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ingot/ingot/backend-metal/internal/mtl"
	"github.com/ingot/ingot/backend-metal/internal/objc"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor/driver"
)

func init() {
	fromEnvironment := loader(sync.OnceValues(func() (*mtl.API, error) {
		return load(Options{Library: os.Getenv("INGOT_METAL_LIBRARY")})
	}))
	// This fails only if the program has put a backend of its own under the name.
	_ = driver.Register("metal", gpu.NewBackend(fromEnvironment, gpu.Options{}))
}

// Options say where Metal is.
type Options struct {
	// Library, if not empty, is loaded in place of both the Objective-C runtime and the framework.
	Library string
}

// NewDriver returns a driver that follows o whatever the environment says.
// [gpu.NewBackend] makes a backend of it.
func NewDriver(o Options) hal.Driver {
	return loader(sync.OnceValues(func() (*mtl.API, error) { return load(o) }))
}

func load(o Options) (*mtl.API, error) {
	runtimePath, frameworkPath, next := mtl.RuntimePath, mtl.FrameworkPath, "it is part of macOS; check that the process may read it"
	if o.Library != "" {
		runtimePath, frameworkPath, next = o.Library, o.Library, "check INGOT_METAL_LIBRARY or Options.Library, or leave it empty"
	} else if runtime.GOOS != "darwin" {
		return nil, driver.Errorf(driver.ErrDevice, "Metal is part of macOS, and this is %s", runtime.GOOS).Check("use another backend")
	}
	m, err := mtl.Load(runtimePath, frameworkPath)
	if err != nil {
		return nil, driver.Errorf(driver.ErrDevice, "Metal cannot be loaded: %v", err).Because(err).Check("%s", next)
	}
	return m, nil
}

// A loader is the [hal.Driver] for the API that it returns at every call. It
// lists the devices anew each time, since an external GPU can come and go.
type loader func() (*mtl.API, error)

func (l loader) Devices() (infos []driver.Info, err error) {
	err = l.withAdapters(func(found []adapter) error {
		for _, a := range found {
			infos = append(infos, a.info)
		}
		return nil
	})
	return infos, err
}

func (l loader) Open(index int) (d hal.Device, err error) {
	err = l.withAdapters(func(found []adapter) (err error) {
		if index < 0 || index >= len(found) {
			return driver.Errorf(driver.ErrDevice, "there is no Metal device %d among %d", index, len(found)).Check("list the devices again")
		}
		d, err = found[index].open()
		return err
	})
	return d, err
}

// withAdapters calls use with the usable GPUs by index, if there are any. They last until it returns.
func (l loader) withAdapters(use func([]adapter) error) error {
	m, err := l()
	if err != nil {
		return err
	}
	pool := m.NewPool()
	defer pool.Drain()
	all := m.CopyAllDevices()
	defer m.Release(all)

	var found []adapter
	var refusals []string
	for i := range m.Array.Count.Send(all) {
		if a, err := inspect(m, m.Array.At.Send(all, i)); err != nil {
			refusals = append(refusals, a.info.Name+" "+err.Error())
		} else {
			found = append(found, a)
		}
	}
	switch {
	case len(found) > 0:
		slices.SortStableFunc(found, func(a, b adapter) int { return cmp.Compare(a.rank(), b.rank()) })
		return use(found)
	case len(refusals) > 0:
		return driver.Errorf(driver.ErrCapability, "on %s, %s", systemVersion(m), strings.Join(refusals, "; ")).
			Check("Metal 3 needs macOS 13 or later, and Apple silicon or a GPU from about 2018 on")
	}
	return driver.Errorf(driver.ErrDevice, "Metal finds no GPU").Check("a virtual machine may have none, and a sandbox may hide it")
}

// systemVersion returns, for example, "macOS 15.1 (Build 24B83)".
func systemVersion(m *mtl.API) string {
	return "macOS " + strings.TrimPrefix(m.Text(m.Process.SystemVersion.Send(m.Process.Current.Send(m.Process.Class))), "Version ")
}

func isTrue(b objc.Bool) bool { return b != objc.No }
