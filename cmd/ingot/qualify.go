package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/imported"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/tensor"
)

// A qualifier is one call of ingot qualify.
type qualifier struct {
	device, pattern, out, folder, label, cases string
	workloads                                  []string // Names and files.
	model                                      imported.Subject
	full, inProcess                            bool
	profiling                                  profileFlags

	// selectors has the flags that select each chosen workload, by its name.
	selectors map[string]string
}

func qualifyCommand() *cobra.Command {
	var q qualifier
	command := &cobra.Command{
		Use:   "qualify",
		Short: "Check this binary's answers on each device, and write receipts",
		Long:  "Check this binary's answers on each device, and write receipts.\n\nThe built-in workloads are contract, operations, transfers, decode, quantized-decode, encode,\ntraining, replay, soak, concurrency and roofline.",
		Example: `  ingot qualify --device vulkan:0 --out receipt.json
  ingot qualify --match 'Matmul/*f16' --full
  ingot qualify --device cuda:0 --workload decode --profile --trace decode.json
  ingot qualify --device cpu --cases onnx-node
  ingot qualify --device vulkan:0 --model model.onnx --input in.safetensors --out receipt.json
  ingot qualify --workload contract --workload floors.toml --label linux-a100`,
		Args: cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error { return q.run(c) }),
	}
	flags := command.Flags()
	flags.StringVar(&q.device, "device", "", "cpu, vulkan:0 and so on, or auto (default every device found)")
	flags.StringArrayVar(&q.workloads, "workload", nil, "the `name` of a workload, or a file that declares one; may be repeated (default all that are built in)")
	flags.StringVar(&q.cases, "cases", "", "run the golden cases of ONNX operators under this `folder`, in place of the built-in workloads")
	flags.StringVar(&q.model.Model, "model", "", "compare each device with the CPU on this ONNX `file`, in place of the built-in workloads")
	flags.StringArrayVar(&q.model.Inputs, "input", nil, "a safetensors `file` of inputs for --model; may be repeated (default inputs drawn at random)")
	flags.StringVar(&q.pattern, "match", "", "only the cases whose names begin like this `pattern`, such as Softmax or '*/f16'")
	flags.BoolVar(&q.full, "full", false, "run the whole cross product of dtypes, samples and layouts, not a covering sample")
	flags.StringVar(&q.out, "out", "", "write the receipt to this `file`; with several devices, each but the first adds its name to it")
	flags.StringVar(&q.folder, "receipts", "", "without --out, write each device's receipt into this `folder`")
	flags.StringVar(&q.label, "label", "", "the `name` of the target that this machine stands for, to write in the receipt")
	flags.BoolVar(&q.inProcess, "in-process", false, "run each case once and in this process, as for a debugger, with no bound on time or memory")
	q.profiling.registerTracing(command)
	return command
}

func (q *qualifier) run(c *cobra.Command) error {
	if c.Flags().Changed("cases") && q.cases == "" {
		return wrongCallf("--cases is empty; name a folder")
	}
	if q.model.Model == "" && (c.Flags().Changed("model") || len(q.model.Inputs) > 0) {
		return wrongCallf("--model is empty or absent; name an ONNX file")
	}
	chosen, err := q.choose(c.Context())
	if err != nil {
		return err
	}
	if q.profiling.tracing() && q.device == "" {
		return wrongCallf("--trace and --profile are for one device; name it with --device")
	}
	if err := cmp.Or(q.profiling.check(), q.checkSourcesSpared(), q.checkDestination()); err != nil {
		return err
	}
	devices, problems, err := q.devices(c)
	if err != nil {
		return err
	}
	options := qualification.Options{Case: q.pattern, Label: q.label, InProcess: q.inProcess, Untimed: q.inProcess}
	if q.profiling.tracing() {
		options.Trace = &q.profiling.trace
	}
	if q.full {
		options.Depth = qualification.Full
	}

	var receipts []*receipt.Receipt
	for i, device := range devices {
		options.Progress = showProgress(c.ErrOrStderr(), device)
		options.Rerun = func(workload, name string) string { return q.rerun(device, workload, name) }
		r, err := qualification.Run(c.Context(), device, chosen, options)
		if errors.Is(err, qualification.ErrNoCases) || errors.Is(err, qualification.ErrWorkload) {
			return wrongCall{err}
		}
		if err == nil {
			receipts = append(receipts, r)
			err = q.save(c.ErrOrStderr(), r, i == 0)
			q.restoreCommands(r, device)
			if r.Status != receipt.Pass {
				problems = append(problems, fmt.Errorf("%v did not qualify", device))
			}
		}
		if problems = append(problems, err); c.Context().Err() != nil {
			break
		}
	}
	problems = append(problems, receipt.WriteText(c.OutOrStdout(), receipts...))
	if q.cases != "" && len(receipts) > 0 {
		problems = append(problems, printCounts(c.OutOrStdout(), receipts))
	}
	if len(receipts) > 0 {
		problems = append(problems, q.profiling.finish(c.Context(), devices[0], c.ErrOrStderr()))
	}
	return errors.Join(problems...)
}

// printCounts adds up the cases of every device in one line, for scripts to read.
func printCounts(w io.Writer, receipts []*receipt.Receipt) error {
	var passed, failed, unsupported int
	for _, r := range receipts {
		for _, workload := range r.Workloads {
			s := workload.Summary()
			passed, failed, unsupported = passed+s.Cases-s.Failed, failed+s.Failed-s.Unsupported, unsupported+s.Unsupported
		}
	}
	_, err := fmt.Fprintf(w, "\n%d passed, %d failed, %d unsupported\n", passed, failed, unsupported)
	return err
}

// rerun returns the command that runs one case.
func (q *qualifier) rerun(device tensor.Device, workload, name string) string {
	command := fmt.Sprintf("ingot qualify --device %v %s --match %s", device, q.selectors[workload], qualification.Quote(name))
	if q.full {
		command += " --full"
	}
	return command
}

// restoreCommands puts back, for printing, the folders that a saved receipt leaves out of its commands.
func (q *qualifier) restoreCommands(r *receipt.Receipt, device tensor.Device) {
	for _, w := range r.Workloads {
		for i, result := range w.Results {
			if result.Rerun != "" {
				w.Results[i].Rerun = q.rerun(device, w.Name, result.Case)
			}
		}
	}
}

// devices also returns an error for each driver that died before it could list its own.
func (q *qualifier) devices(c *cobra.Command) (devices []tensor.Device, deaths []error, err error) {
	if q.device != "" {
		device, err := chooseDevice(c, q.device)
		return []tensor.Device{device}, nil, err
	}
	found, err := selection.List(c.Context(), selection.Options{})
	if err != nil {
		return nil, nil, err
	}
	for _, b := range found.Backends {
		fmt.Fprintf(c.ErrOrStderr(), "%s is not checked: %s\n", b.Backend, plaintext.Line(b.Reason))
		if b.Cause == selection.Crash || b.Cause == selection.Hang {
			deaths = append(deaths, fmt.Errorf("%s did not qualify, since its driver %s as it was loaded", b.Backend, b.Cause))
		}
	}
	for _, d := range found.Devices {
		devices = append(devices, d.Device)
	}
	return devices, deaths, nil
}

func (q *qualifier) save(notes io.Writer, r *receipt.Receipt, first bool) error {
	path, device := q.out, strings.ReplaceAll(r.Device.ID, ":", "-")
	switch extension := filepath.Ext(path); {
	case path != "" && !first:
		path = strings.TrimSuffix(path, extension) + "-" + device + extension
	case path == "" && q.folder == "":
		fmt.Fprintln(notes, "the receipt is not saved; --out or --receipts would keep it")
		return nil
	case path == "":
		if len(q.workloads) > 0 || q.pattern != "" || q.cases != "" || q.model.Model != "" || len(r.Masks()) > 0 {
			device += "-partial" // Looking into a failure must not replace the whole receipt.
		}
		path = filepath.Join(q.folder, device+".json")
	}
	if err := r.Save(path); err != nil {
		return err
	}
	fmt.Fprintln(notes, "wrote", path)
	return nil
}

// showProgress keeps one line up to date on a terminal, and otherwise writes one now and then.
func showProgress(w io.Writer, device tensor.Device) func(workload string, done, total int) {
	terminal, interval := isTerminal(w), 5*time.Second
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
