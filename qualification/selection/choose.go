package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// Options say what the program needs. The zero value takes the fastest device that gives right answers.
type Options struct {
	// Require lists features that the device must have, the CPU too. It cannot hold [tensor.FeatureBLAS] or [tensor.FeatureReplay].
	Require []tensor.Feature
	// MinMemory is the bytes that it must have in all. One that does not say passes.
	MinMemory int64
	// RequireGPU rules out the CPU.
	RequireGPU bool

	// CacheDir is the folder under which verdicts are kept, or "off". The default
	// is that of compiled kernels: $INGOT_CACHE_DIR, or else ingot in the user's cache folder.
	CacheDir string
	// Refresh checks and times each device again, whatever is cached.
	Refresh bool

	// ListTimeout bounds the loading of a driver, 20 seconds by default. ProbeTimeout
	// bounds the check and timing of a device, a minute by default.
	ListTimeout, ProbeTimeout time.Duration
}

// ErrNoDevice is the cause of [Choose]'s error when no device will do.
var ErrNoDevice = errors.New("no device will do")

// Choose returns the fastest device that has what o asks for and passes a short
// check. If there is none, the error matches [ErrNoDevice] and the report is still returned.
//
// Drivers are asked for their devices at every call, so a new card or driver is
// noticed. With no GPU to compare it with, the CPU is chosen unchecked.
func Choose(ctx context.Context, o Options) (tensor.Device, *Report, error) {
	const op = "selection.Choose"
	v, err := List(ctx, o)
	if err != nil {
		return tensor.CPU, nil, driver.InOp(op, err)
	}
	r := &Report{Isolated: v.Isolated, Backends: v.Backends}
	for _, d := range v.Devices {
		r.Candidates = append(r.Candidates, Candidate{DeviceInfo: d, Problem: o.screen(d)})
	}
	if r.probeAll(ctx, o); ctx.Err() != nil {
		return tensor.CPU, nil, driver.InOp(op, ctx.Err())
	}
	if r.rank(); len(r.Ranked) == 0 {
		return tensor.CPU, r, driver.InOp(op, driver.Errorf(tensor.ErrDevice, "%v:\n%v", ErrNoDevice, r).Because(ErrNoDevice))
	}
	return r.Ranked[0], r, nil
}

func (o Options) check() error {
	for _, f := range o.Require {
		if f == tensor.FeatureBLAS || f == tensor.FeatureReplay || !slices.Contains(driver.Features(), f) {
			return driver.Errorf(tensor.ErrValue, "the feature %q cannot be required", f).Check("use one of driver.Features other than blas and replay")
		}
	}
	if o.MinMemory < 0 || o.ListTimeout < 0 || o.ProbeTimeout < 0 {
		return driver.Errorf(tensor.ErrValue, "MinMemory is %d, ListTimeout %v and ProbeTimeout %v", o.MinMemory, o.ListTimeout, o.ProbeTimeout).
			Check("none may be negative; use 0 for the default")
	}
	return nil
}

// screen finds what rules d out before it is opened.
func (o Options) screen(d tensor.DeviceInfo) Problem {
	lacks := slices.DeleteFunc(slices.Clone(o.Require), d.Capabilities.Has)
	switch {
	case d.Kind != driver.Hardware:
		return Problem{Cause: NotHardware, Reason: fmt.Sprintf("it is %s, not a GPU; name it to use it all the same", d.Kind)}
	case d.Device == tensor.CPU && o.RequireGPU:
		return Problem{Cause: Unfit, Reason: "a GPU is required"}
	case len(lacks) > 0:
		return Problem{Cause: Unfit, Reason: fmt.Sprintf("it lacks the required features %v", lacks)}
	case d.Memory > 0 && d.Memory < o.MinMemory:
		return Problem{Cause: Unfit, Reason: fmt.Sprintf("it has %d MiB of memory, and %d are required", d.Memory>>20, (o.MinMemory-1)>>20+1)}
	}
	return Problem{}
}

// probeAll takes the devices one at a time, lest they slow each other. The CPU
// comes last, and only if it has a rival.
func (r *Report) probeAll(ctx context.Context, o Options) {
	kept, rivals := newCache(o.CacheDir), false
	for i := range slices.Backward(r.Candidates) {
		c := &r.Candidates[i]
		if c.Cause != "" || c.Device == tensor.CPU && !rivals {
			continue
		}
		v, cached := kept.load(c.DeviceInfo)
		if c.Cached = cached && !o.Refresh; !c.Cached {
			if v = probe(ctx, c.Device, cmp.Or(o.ProbeTimeout, time.Minute)); ctx.Err() != nil {
				return
			}
			if err := kept.store(c.DeviceInfo, v); err != nil {
				r.CacheError = err.Error()
			}
		}
		c.Problem, c.Speed = v.Problem, v.Speed
		rivals = rivals || c.Cause == ""
	}
}

// rank orders the candidates that are left. Cards are merged only now, so that
// one whose first driver fails is still had through its second.
func (r *Report) rank() {
	var sound, distinct []*Candidate
	for i := range r.Candidates {
		if c := &r.Candidates[i]; c.Cause == "" {
			sound = append(sound, c)
		}
	}
	slices.SortStableFunc(sound, func(a, b *Candidate) int { return cmp.Compare(b.Speed.score(), a.Speed.score()) })
	for _, c := range sound {
		if i := slices.IndexFunc(distinct, func(other *Candidate) bool { return sameCard(c.DeviceInfo, other.DeviceInfo) }); i >= 0 {
			c.Problem = Problem{Cause: Duplicate, Reason: fmt.Sprintf("it is the same card as %v, and no faster, at %v", distinct[i].Device, c.Speed)}
			continue
		}
		if len(distinct) > 0 {
			c.Problem = Problem{Cause: Slower, Reason: fmt.Sprintf("it is no faster than %v, at %v", distinct[0].Device, c.Speed)}
		}
		distinct, r.Ranked = append(distinct, c), append(r.Ranked, c.Device)
	}
}

// sameCard lets the bus decide where it can: one card's drivers may give it
// different UUIDs, and some give every card of a model the same. Within a backend
// both must agree, as under two Vulkan drivers, since partitions share an address.
func sameCard(a, b tensor.DeviceInfo) bool {
	x, y, apart := a.Card, b.Card, a.Device.Backend() != b.Device.Backend()
	sameUUID := x.UUID == y.UUID && x.UUID != [16]byte{}
	if x.PCI != "" && y.PCI != "" {
		return x.PCI == y.PCI && (apart || sameUUID)
	}
	return apart && (sameUUID || x.LUID == y.LUID && x.LUID != [8]byte{})
}
