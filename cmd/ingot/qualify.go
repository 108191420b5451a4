package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/decode"
	"github.com/ingot/ingot/qualification/parity"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

// A qualifier is one call of ingot qualify.
type qualifier struct {
	device, workload, pattern, out, folder string
	full                                   bool
}

func qualifyCommand() *cobra.Command {
	var q qualifier
	command := &cobra.Command{
		Use:   "qualify",
		Short: "Check this binary's answers on each device, and write receipts",
		Example: `  ingot qualify --device vulkan:0 --out receipt.json
  ingot qualify --case 'Matmul/*f16' --full`,
		Args: cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error { return q.run(c) }),
	}
	flags := command.Flags()
	flags.StringVar(&q.device, "device", "", "cpu, vulkan:0 and so on, or auto (default every device found)")
	flags.StringVar(&q.workload, "workload", "", "one of "+workloadNames()+" (default all)")
	flags.StringVar(&q.pattern, "case", "", "only the cases whose names begin like this `pattern`, such as Softmax or '*/f16'")
	flags.BoolVar(&q.full, "full", false, "run the whole cross product of dtypes, samples and layouts, not a covering sample")
	flags.StringVar(&q.out, "out", "", "write the receipt to this `file`; with several devices, each but the first adds its name to it")
	flags.StringVar(&q.folder, "receipts", "", "without --out, write each device's receipt into this `folder`")
	return command
}

func workloads() []qualification.Workload {
	return []qualification.Workload{contract.Workload(), parity.Workload(), decode.Workload()}
}

func workloadNames() string {
	var names []string
	for _, w := range workloads() {
		names = append(names, w.Name)
	}
	return strings.Join(names, ", ")
}

func (q *qualifier) run(c *cobra.Command) error {
	chosen := slices.DeleteFunc(workloads(), func(w qualification.Workload) bool { return q.workload != "" && w.Name != q.workload })
	if len(chosen) == 0 {
		return wrongCallf("--workload: there is no workload %q; use one of %s", q.workload, workloadNames())
	}
	if err := q.checkDestination(); err != nil {
		return err
	}
	devices, err := q.devices(c.ErrOrStderr())
	if err != nil {
		return err
	}
	options := qualification.Options{Case: q.pattern}
	if q.full {
		options.Depth = qualification.Full
	}

	var receipts []*qualification.Receipt
	var problems []error
	for i, device := range devices {
		options.Progress = showProgress(c.ErrOrStderr(), device)
		receipt, err := qualification.Run(c.Context(), device, chosen, options)
		if errors.Is(err, qualification.ErrNoCases) {
			return wrongCall{err}
		}
		if err == nil {
			receipts = append(receipts, receipt)
			err = q.save(c.ErrOrStderr(), receipt, i == 0)
			if receipt.Status != qualification.Pass {
				problems = append(problems, fmt.Errorf("%v did not qualify", device))
			}
		}
		if problems = append(problems, err); c.Context().Err() != nil {
			break
		}
	}
	return errors.Join(append(problems, printVerdicts(c.OutOrStdout(), receipts))...)
}

// checkDestination finds a wrong --out before the work rather than after it.
func (q *qualifier) checkDestination() error {
	if q.out == "" {
		return nil
	}
	if info, err := os.Stat(q.out); err == nil && !info.Mode().IsRegular() {
		return wrongCallf("--out: %s is not a plain file; name one, or use --receipts for a folder", q.out)
	}
	if info, err := os.Stat(filepath.Dir(q.out)); err != nil || !info.IsDir() {
		return wrongCallf("--out: there is no folder %s; create it first", filepath.Dir(q.out))
	}
	return nil
}

func (q *qualifier) devices(notes io.Writer) (devices []tensor.Device, err error) {
	if q.device != "" {
		device, err := chooseDevice(q.device)
		return []tensor.Device{device}, err
	}
	found, missing := tensor.Devices()
	for _, backend := range slices.Sorted(maps.Keys(missing)) {
		fmt.Fprintf(notes, "%s is not checked: %s\n", backend, explain(missing[backend]))
	}
	for _, d := range found {
		devices = append(devices, d.Device)
	}
	return devices, nil
}

func (q *qualifier) save(notes io.Writer, r *qualification.Receipt, first bool) error {
	path, device := q.out, strings.ReplaceAll(r.Device.Device.String(), ":", "-")
	switch extension := filepath.Ext(path); {
	case path != "" && !first:
		path = strings.TrimSuffix(path, extension) + "-" + device + extension
	case path == "" && q.folder == "":
		return nil
	case path == "":
		if err := os.MkdirAll(q.folder, 0o777); err != nil {
			return err
		}
		if q.workload != "" || q.pattern != "" {
			device += "-partial" // Running one case again must not replace the whole receipt.
		}
		path = filepath.Join(q.folder, device+".json")
	}
	if err := r.WriteFile(path); err != nil {
		return err
	}
	fmt.Fprintln(notes, "wrote", path)
	return nil
}

// showProgress keeps one line up to date on a terminal, and otherwise writes one now and then.
func showProgress(w io.Writer, device tensor.Device) func(workload string, done, total int) {
	terminal, interval := isTerminal(w), 10*time.Second
	if terminal {
		interval = time.Second / 10
	}
	last := time.Now()
	return func(workload string, done, total int) {
		if done < total && time.Since(last) < interval {
			return
		}
		end := "\n"
		if last = time.Now(); terminal && done < total {
			end = "\r"
		}
		fmt.Fprintf(w, "%v: %s: %d of %d cases%s", device, workload, done, total, end)
	}
}

// shownFailures bounds what is printed for one workload. The receipt has them all.
const shownFailures = 10

func printVerdicts(w io.Writer, receipts []*qualification.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	var notes []string
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tKIND\tWORKLOAD\tCASES\tFAILED\tTOLERANCE USED\tFALLBACKS\tCOPIES\tRESULT")
	for _, r := range receipts {
		d := r.Device
		for _, o := range r.Workloads {
			fmt.Fprintf(table, "%v\t%s\t%s\t%d\t%d\t%.0f%%\t%d\t%d\t%s\n", d.Device, d.Kind, o.Name, o.Cases, o.Failed, 100*o.Used, o.Fallbacks, o.Copies, o.Status)
			for _, f := range o.Failures[:min(len(o.Failures), shownFailures)] {
				fmt.Fprintf(w, "%s %v %s\n    %s\n    %s\n\n", strings.ToUpper(string(f.Status)), d.Device, f.Case, f.Reason, f.Rerun)
			}
			if more := len(o.Failures) - shownFailures; more > 0 {
				fmt.Fprintf(w, "and %d more in %s, which a receipt lists\n\n", more, o.Name)
			}
		}
		if d.Kind != driver.Hardware {
			notes = append(notes, fmt.Sprintf("%v is %s (%s), so its result is not proof for any GPU.", d.Device, d.Kind, d.Name))
		}
	}
	if !receipts[0].Source.Bound {
		notes = append(notes, "This binary does not know its source, so its receipts are unbound; scripts/qualify builds one that does.")
	}
	fmt.Fprintln(table, "\nA case passes only with the copies that it asks for, and with fallbacks only for a capability that the device lacks.")
	for _, note := range notes {
		fmt.Fprintln(table, note)
	}
	return table.Flush()
}
