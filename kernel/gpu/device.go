package gpu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/kernel/lower"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A Device implements [driver.Device].
type Device struct {
	backend *backend
	hal     hal.Device
	info    driver.Info
	options Options
	log     *slog.Logger
	disk    diskCache
	closing sync.Once

	switches tensor.Switches // As they were when it was opened.

	// mu guards the rest, the device's streams and buffers, and calls to the
	// driver. A method lets go of it only in [Device.unlocked].
	mu sync.Mutex
	// away counts the calls that are under way without mu; back is signalled
	// when there are none.
	away   int
	back   sync.Cond
	closed bool
	lost   error
	stats  driver.Stats

	recentPeak  int64
	compileTime time.Duration

	allocator
	uploads, readbacks, arguments ring

	queues  []*queue
	unused  []*queue   // Those whose streams were closed.
	zeros   hal.Memory // The source from which fault flags are cleared.
	kernels kernelCache
	frames  []*frame

	planner  *lower.Planner
	portable *lower.Planner // Its kernels are what the others are checked against.

	recordings map[*recording]struct{} // Those that still hold something of the driver's.
	retired    []*recording            // Those of them that were freed, but may be in flight.
	// workspace stands for the one that the library's calls in all sequences share.
	workspace block

	routines      map[string]*candidate
	matrixKernels map[string]*matrixCandidate     // By hash, since a verdict outlasts the planners.
	matrixLowered map[*ir.Kernel]*matrixCandidate // Spares the planners' kernels their hashing.
}

func newDevice(b *backend, opened hal.Device, switches tensor.Switches) *Device {
	d := &Device{backend: b, hal: opened, info: masked(opened.Info(), switches), switches: switches, routines: map[string]*candidate{}, matrixKernels: map[string]*matrixCandidate{}}
	d.back.L = &d.mu
	d.options = b.options.resolve(d.info.Capabilities)
	d.log = d.options.Logger.With("device", d.info.Name)
	d.disk.init(d.options, opened.Identity(), d.log)
	d.blocks = map[*block]struct{}{}
	d.recordings = map[*recording]struct{}{}
	d.kernels = newKernelCache()
	d.renewPlanners()
	stagingPage := align(max(d.options.StagingBytes/ringPages, 1))
	d.uploads = ring{device: d, place: hal.Upload, pageSize: min(stagingPage, d.maxAllocation())}
	d.readbacks = ring{device: d, place: hal.Readback, pageSize: d.uploads.pageSize}
	d.arguments = ring{device: d, place: hal.Arguments, pageSize: argumentPage}
	return d
}

// Info implements [driver.Device].
func (d *Device) Info() driver.Info { return d.info }

// Stats implements [driver.Device]. Staging memory is not counted.
func (d *Device) Stats() driver.Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stats
}

// unlocked runs f without d.mu. Meanwhile anything may change, except that the
// device is not closed: Close lets the calls that have begun finish.
func (d *Device) unlocked(f func()) {
	d.away++
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		d.returned()
	}()
	f()
}

func (d *Device) returned() {
	if d.away--; d.away == 0 {
		d.back.Broadcast()
	}
}

// usable returns why no call can begin.
func (d *Device) usable() error {
	if d.closed {
		return driver.Errorf(driver.ErrDevice, "%s is closed", d.info.Name).Check("open it again, and make its tensors anew")
	}
	return d.lost
}

// lose ends the device's use because of a driver's error, and returns the error for every call from now on.
func (d *Device) lose(err error) error {
	if d.lost != nil {
		return d.lost
	}
	lost, ok := errors.AsType[*hal.Lost](err)
	if !ok {
		lost = &hal.Lost{Reason: err.Error()}
	}
	d.lost = lostError(d.info.Name, lost)
	d.log.Error("device lost", "reason", lost.Reason, "restart", lost.Restart)
	return d.lost
}

func lostError(name string, lost *hal.Lost) error {
	err := driver.Errorf(driver.ErrDevice, "%s was lost: %s", name, lost.Reason).Because(lost)
	if lost.Restart {
		return err.Check("its driver cannot recover; restart the process, or go on with another device")
	}
	return err.Check("its tensors are gone; close the device and open it again")
}

// failure turns the error of a driver's call into one for the user.
func (d *Device) failure(doing string, err error) error {
	if errors.Is(err, driver.ErrDeviceLost) {
		return d.lose(err)
	}
	if known, ok := err.(*driver.Error); ok {
		return known
	}
	detail := fmt.Sprintf("%s on %s: %v", doing, d.info.Name, err)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return driver.Errorf(driver.ErrCapability, "%s", detail).Because(err).Check("compare what is needed with the device's capabilities")
	case errors.Is(err, driver.ErrOutOfMemory):
		return driver.Errorf(driver.ErrMemory, "%s", detail).Because(err).Check("release tensors that are no longer needed")
	}
	return driver.Errorf(driver.ErrDevice, "%s", detail).Because(err).Check("check the driver's message and version")
}

// drain waits for all that has been recorded on the device so far.
func (d *Device) drain(ctx context.Context) error {
	for _, q := range d.queues {
		if err := q.wait(ctx, q.last()); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [driver.Device]. A lost device is closed without error.
func (d *Device) Close() (err error) {
	d.closing.Do(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.closed = true
		for d.away > 0 {
			d.back.Wait()
		}
		if d.lost == nil {
			err = d.drain(context.Background())
		}
		d.freeAll()
		if closeErr := d.hal.Close(); closeErr != nil && d.lost == nil {
			err = d.failure("closing", closeErr)
		}
	})
	return err
}

func (d *Device) freeAll() {
	for _, q := range d.queues {
		q.close()
	}
	for r := range d.recordings {
		r.close()
	}
	d.retired = nil
	if d.zeros != nil {
		d.zeros.Free()
	}
	for _, r := range d.rings() {
		r.close()
	}
	for b := range d.blocks {
		b.memory.Free()
	}
	d.kernels.close()
	d.allocator = allocator{}
	d.stats.InUse, d.stats.Cached = 0, 0
}

func (d *Device) rings() [3]*ring { return [3]*ring{&d.uploads, &d.readbacks, &d.arguments} }
