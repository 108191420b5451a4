package gpu

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Options tune a device. A zero field takes its value from [SetDefaults], and
// failing that the default stated here.
type Options struct {
	// Logger is told of compiles, of trouble with the cache on disk, of library
	// routines that are refused and of a lost device. By default nothing is logged.
	Logger *slog.Logger
	// CacheDir is the folder under which compiled kernels are kept, or "off".
	// The default is $INGOT_CACHE_DIR, or else ingot in the user's cache folder.
	CacheDir string
	// CacheBytes bounds the kernels on disk; the oldest are removed. The default is 1 GiB.
	CacheBytes int64
	// StagingBytes is the host memory kept for uploads, and as much again for
	// downloads. It is allocated as it is needed. The default is 32 MiB.
	StagingBytes int
	// WorkBudget bounds one submission, in arithmetic operations plus 16 for each
	// byte moved. The default is 2³² for each compute unit, and at least 2³⁵.
	WorkBudget int64
	// Linger is how long commands may lie unsubmitted once the host stops adding
	// more. The default is a millisecond; if negative, they lie until they are needed.
	Linger time.Duration
	// Kernels bounds those that a device keeps loaded; the least recently used go
	// first. Work in flight and recordings keep theirs regardless. The default is 2048.
	Kernels int
}

var defaults atomic.Pointer[Options]

// SetDefaults sets the options of every backend's devices that are opened from now on.
func SetDefaults(o Options) { defaults.Store(&o) }

// resolve fills in o's zero fields.
func (o Options) resolve(caps driver.Capabilities) Options {
	d := cmp.Or(defaults.Load(), &Options{})
	// Windows resets a GPU whose submission takes two seconds. A small
	// integrated one does about 2³⁷ of work a second, so 2³⁵ leaves a margin of 8.
	budget := int64(max(caps.ComputeUnits, 8)) << 32
	return Options{
		Logger:       cmp.Or(o.Logger, d.Logger, slog.New(slog.DiscardHandler)),
		CacheDir:     cmp.Or(o.CacheDir, d.CacheDir, DefaultCacheDir()),
		CacheBytes:   cmp.Or(max(o.CacheBytes, 0), max(d.CacheBytes, 0), 1<<30),
		StagingBytes: cmp.Or(max(o.StagingBytes, 0), max(d.StagingBytes, 0), 32<<20),
		WorkBudget:   cmp.Or(max(o.WorkBudget, 0), max(d.WorkBudget, 0), budget),
		Linger:       cmp.Or(o.Linger, d.Linger, time.Millisecond),
		Kernels:      cmp.Or(max(o.Kernels, 0), max(d.Kernels, 0), 2048),
	}
}

// NewBackend returns the backend for a driver, without calling it. Its devices,
// streams and buffers are a [*Device], [*Stream] and [*Buffer].
func NewBackend(d hal.Driver, o Options) driver.Backend { return &backend{d, o} }

type backend struct {
	driver  hal.Driver
	options Options
}

func (b *backend) Devices() ([]driver.Info, error) {
	switches, err := tensor.ActiveSwitches()
	if err != nil {
		return nil, err
	}
	listed, err := b.driver.Devices()
	listed = slices.Clone(listed)
	for i := range listed {
		listed[i] = masked(listed[i], switches)
	}
	return listed, err
}

// masked returns a device as the switches leave it. Kernels on disk are filed by
// their text, so those for other capabilities are never taken by mistake.
func masked(info driver.Info, s tensor.Switches) driver.Info {
	info.Capabilities = info.Capabilities.Without(s.Mask...)
	return info
}

func (b *backend) Open(index int) (driver.Device, error) {
	switches, err := tensor.ActiveSwitches()
	if err != nil {
		return nil, err
	}
	listed, err := b.driver.Devices()
	if len(listed) == 0 && err != nil {
		return nil, err
	}
	if index < 0 || index >= len(listed) {
		return nil, driver.Errorf(driver.ErrDevice, "there is no device %d among the backend's %d", index, len(listed)).
			Check("list the devices; they are numbered from 0")
	}
	opened, err := b.driver.Open(index)
	if lost, ok := errors.AsType[*hal.Lost](err); ok {
		return nil, lostError(listed[index].Name, lost)
	}
	if err != nil {
		return nil, err
	}
	return newDevice(b, opened, switches), nil
}
