package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/kernel/ir"
	"github.com/ingot/ingot/tensor/driver"
)

// loweredProgram is program for one of the lowering's kernels.
func (d *Device) loweredProgram(ctx context.Context, k *ir.Kernel) (*program, error) {
	if p := d.kernels.lowered[k]; p != nil {
		d.kernels.pin(p)
		return p, nil
	}
	p, err := d.program(ctx, k.Hash(), hal.Source{Entry: k.Name, Workgroup: [3]int{k.WorkgroupSize, 1, 1}, IR: k}, k)
	if err == nil {
		d.kernels.lowered[k] = p
	}
	return p, err
}

// prebuild returns why one of the lowering's kernels cannot be built, or nil.
func (d *Device) prebuild(ctx context.Context, k *ir.Kernel) error {
	p, err := d.loweredProgram(ctx, k)
	if err == nil {
		p.unpin()
	}
	return err
}

// program returns the built program for a source, which has either IR or code.
// The caller unpins it.
func (d *Device) program(ctx context.Context, hash string, source hal.Source, signature *ir.Kernel) (*program, error) {
	if d.lost != nil {
		return nil, d.lost
	}
	p := d.kernels.byHash[hash]
	if p == nil {
		d.evictKernels(d.options.Kernels - 1)
		if d.lost != nil {
			return nil, d.lost
		}
		p = &program{signature: signature, built: make(chan struct{})}
		p.indirect = signature.ArgBytes() > d.info.Capabilities.MaxArgumentBytes
		d.kernels.byHash[hash] = p
		if o, ok := ctx.(driver.Observer); ok {
			defer o.Compiling(source.Entry)()
		}
		// A compiler cannot be interrupted, so it runs apart from those who wait for it.
		d.away++
		go d.build(p, hash, source)
	}
	d.kernels.pin(p)
	if p.kernel == nil && p.err == nil {
		d.unlocked(func() {
			select {
			case <-p.built:
			case <-ctx.Done():
			}
		})
	}
	if p.kernel == nil {
		p.unpin()
		return nil, cmp.Or(p.err, ctx.Err())
	}
	return p, nil
}

// build completes p. It is called without the device's lock, as one of the calls that are away.
func (d *Device) build(p *program, hash string, source hal.Source) {
	start := time.Now()
	k, fromDisk, err := d.compile(&source, p)
	if err == nil {
		d.log.Debug("kernel built", "kernel", source.Entry, "from_disk", fromDisk, "took", time.Since(start))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.returned()
	defer close(p.built)
	d.compileTime += time.Since(start)
	if err == nil {
		p.kernel = k
		d.stats.Compiles++
		return
	}
	p.err = d.failure("building kernel "+source.Entry, err)
	if !errors.Is(err, errors.ErrUnsupported) {
		delete(d.kernels.byHash, hash) // Memory, for one, may not be short next time.
	}
}

func (d *Device) compile(source *hal.Source, p *program) (k hal.Kernel, fromDisk bool, err error) {
	if lack := lacking(d.info.Capabilities, source, p.signature.ArgBytes()); lack != "" {
		return nil, false, d.unsupported("kernel %s needs %s", source.Entry, lack)
	}
	if source.ArgumentBytes = p.signature.ArgBytes(); p.indirect {
		source.ArgumentBytes = addressBytes
	}
	if source.IR != nil {
		rendered, err := d.hal.Render(source.IR, p.indirect)
		if err != nil {
			return nil, false, err
		}
		source.Format, source.Code, source.Entry = rendered.Format, rendered.Code, rendered.Entry
	}

	name := d.disk.name(source)
	cached := d.disk.load(name)
	k, save, err := d.hal.Build(source, cached)
	if err != nil && cached != nil && !errors.Is(err, driver.ErrDeviceLost) {
		d.log.Warn("the driver refuses a cached kernel", "kernel", source.Entry, "error", err)
		cached = nil
		k, save, err = d.hal.Build(source, nil)
	}
	if err == nil {
		d.disk.store(name, save)
	}
	return k, cached != nil, err
}

// unsupported returns the error that selects an operation's fallback, given what the device lacks.
func (d *Device) unsupported(format string, args ...any) error {
	return driver.Errorf(driver.ErrCapability, "%s, which %s lacks", fmt.Sprintf(format, args...), d.info.Name).
		Because(errors.ErrUnsupported).Check("choose by the device's capabilities, or let the operation fall back to the CPU")
}

// lacking describes something that a source needs and caps do not have, or returns "".
func lacking(caps driver.Capabilities, source *hal.Source, argumentBytes int) string {
	if size := int64(source.Workgroup[0]) * int64(source.Workgroup[1]) * int64(source.Workgroup[2]); size > int64(caps.MaxWorkgroupSize) {
		return fmt.Sprintf("workgroups of %d invocations (the limit is %d)", size, caps.MaxWorkgroupSize)
	}
	if source.IR == nil {
		if argumentBytes > caps.MaxArgumentBytes {
			return fmt.Sprintf("%d bytes of arguments (the limit is %d)", argumentBytes, caps.MaxArgumentBytes)
		}
		return ""
	}
	type need struct {
		unmet bool
		what  string
	}
	f := source.IR.Features()
	needs := []need{
		{f.I64 && !caps.I64, "64-bit integers"},
		{f.F64 && !caps.F64, "64-bit floats"},
		{f.Storage8 && !caps.Storage8, "8-bit loads and stores"},
		{f.Storage16 && !caps.Storage16, "16-bit loads and stores"},
		{f.FloatAtomics && !caps.FloatAtomics, "atomic addition of floats"},
		{!f.Matrix.RunsOn(caps.Matrix), fmt.Sprintf("a matrix unit for %v", f.Matrix)},
		{f.SubgroupSize != 0 && f.SubgroupSize != caps.SubgroupSize, fmt.Sprintf("subgroups of %d lanes", f.SubgroupSize)},
		{f.SharedBytes > caps.SharedMemory, fmt.Sprintf("%d bytes of shared memory (the limit is %d)", f.SharedBytes, caps.SharedMemory)},
		{argumentBytes > argumentPage, fmt.Sprintf("%d bytes of arguments (the limit is %d)", argumentBytes, argumentPage)},
	}
	if i := slices.IndexFunc(needs, func(n need) bool { return n.unmet }); i >= 0 {
		return needs[i].what
	}
	return ""
}
