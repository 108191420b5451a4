package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/ops/roof"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

// profileFlags are the flags of any command that runs operations. The command
// calls check first, gives options to its scopes, and calls finish even if they failed.
type profileFlags struct {
	tracePath, pprofPath string
	table                bool

	counters profile.Counters
	trace    profile.Trace
}

func (f *profileFlags) register(command *cobra.Command) {
	f.registerTracing(command)
	command.Flags().StringVar(&f.pprofPath, "pprof", "", "write the call stacks of layout copies and host fallbacks to `FILE`, for go tool pprof")
}

// registerTracing is register for a command that keeps counters of its own.
func (f *profileFlags) registerTracing(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.tracePath, "trace", "", "write the host's and the device's timeline to `FILE`, for ui.perfetto.dev")
	flags.BoolVar(&f.table, "profile", false, "print time by operation, with GB/s and GFLOP/s against the measured roofline")
}

// check refuses a path that cannot be a file before the work is done, not after.
func (f *profileFlags) check() error {
	if f.tracePath != "" && filepath.Clean(f.tracePath) == filepath.Clean(f.pprofPath) {
		return wrongCallf("--trace and --pprof both name %q; give each its own file", f.tracePath)
	}
	return errors.Join(checkProfilePath("--trace", f.tracePath), checkProfilePath("--pprof", f.pprofPath))
}

func checkProfilePath(flag, path string) error {
	if path == "" {
		return nil
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return wrongCallf("%s is %q, which is not in a folder that exists", flag, path)
	}
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return wrongCallf("%s is %q, which is a folder, a device or a pipe; name a plain file", flag, path)
	}
	return nil
}

func (f *profileFlags) tracing() bool { return f.table || f.tracePath != "" }

func (f *profileFlags) options() []ops.Option {
	if f.tracing() {
		return []ops.Option{ops.Count(&f.counters), ops.Profile(&f.trace)}
	}
	return []ops.Option{ops.Count(&f.counters)}
}

// finish writes the files and prints the table. One that fails does not stop the others.
func (f *profileFlags) finish(ctx context.Context, device tensor.Device, w io.Writer) (err error) {
	if f.tracing() && ctx.Err() == nil {
		err = device.Sync(ctx) // The last of the device's times arrive.
	}
	if f.tracePath != "" {
		err = errors.Join(err, f.trace.SaveJSON(f.tracePath))
	}
	if f.pprofPath != "" {
		err = errors.Join(err, f.counters.SavePprof(f.pprofPath))
	}
	if f.table {
		err = errors.Join(err, f.print(ctx, device, w))
	}
	return err
}

func (f *profileFlags) print(ctx context.Context, device tensor.Device, w io.Writer) error {
	roofs := map[string]profile.Roofline{}
	if measured, err := roof.Measure(ctx, device); err != nil {
		fmt.Fprintf(w, "ingot: no roofline: %v\n", err)
	} else {
		roofs[device.String()] = measured
	}
	if err := f.trace.WriteTable(w, roofs); err != nil {
		return err
	}
	const shownLines = 10
	rows := slices.DeleteFunc(f.trace.RowsByLine(), func(r profile.Row) bool { return r.Category == profile.Compile || r.Category == profile.Wait })
	fmt.Fprintln(w, "\nthe lines that took longest")
	for _, r := range rows[:min(len(rows), shownLines)] {
		fmt.Fprintf(w, "%12.3f ms  %s:%d: %d × %s\n", r.Time().Seconds()*1e3, path.Base(r.File), r.Line, r.Calls, plaintext.Line(r.Name))
	}
	r := f.counters.Read()
	if r.Operations == 0 {
		return nil
	}
	fmt.Fprintf(w, "\n%d operations, %d allocations of %d bytes; %d bytes uploaded, %d downloaded; %d compiles, %d syncs\n",
		r.Operations, r.Allocations, r.AllocatedBytes, r.UploadedBytes, r.DownloadedBytes, r.Compiles, r.Syncs)
	for _, site := range f.counters.Sites() {
		fmt.Fprintln(w, site)
	}
	return nil
}
