package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/tensor"
)

func devicesCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the devices found, and why a backend has none",
		Args:  cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			found, err := selection.List(c.Context(), selection.Options{})
			if err != nil {
				return err
			}
			notes := c.OutOrStdout()
			if asJSON {
				notes = c.ErrOrStderr()
				if err := printJSON(c.OutOrStdout(), found.Devices); err != nil {
					return err
				}
			} else {
				table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "DEVICE\tKIND\tMEMORY\tNAME\tFEATURES")
				for _, d := range found.Devices {
					fmt.Fprintf(table, "%v\t%s\t%s\t%s\t%s\n", d.Device, d.Kind, gibibytes(d.Memory), plaintext.Line(d.Name), features(d.Capabilities))
				}
				fmt.Fprintln(table)
				if err := table.Flush(); err != nil {
					return err
				}
			}
			for _, b := range found.Backends {
				fmt.Fprintf(notes, "%s: %s\n", b.Backend, b.Reason)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with every capability")
	return command
}

func gibibytes(n int64) string {
	if n == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}

func features(c tensor.Capabilities) string {
	var list []string
	add := func(has bool, format string, args ...any) {
		if has {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	add(c.Vector != "", "%s, %d threads", c.Vector, c.ComputeUnits)
	add(c.SubgroupSize > 0, "subgroup %d", c.SubgroupSize)
	add(c.Matrix.M > 0, "matrix %dx%dx%d", c.Matrix.M, c.Matrix.N, c.Matrix.K)
	add(c.I64, "i64")
	add(c.F64, "f64")
	return strings.Join(list, ", ")
}

// explain returns an error without the operation and boundary, which a listing does not need.
func explain(err error) string {
	if e, ok := err.(*tensor.Error); ok && e.Next != "" {
		return e.Detail + "; " + e.Next
	}
	return err.Error()
}

// chooseDevice reads a --device flag. For "auto" it says what it chose, and which drivers failed.
func chooseDevice(c *cobra.Command, name string) (tensor.Device, error) {
	if name != "auto" {
		device, err := tensor.ParseDevice(name)
		if err != nil {
			return device, wrongCallf("--device: %s", explain(err))
		}
		return device, nil
	}
	device, report, err := selection.Choose(c.Context(), selection.Options{})
	if err != nil {
		return device, err
	}
	for _, b := range report.Backends {
		if b.Cause == selection.Crash || b.Cause == selection.Hang {
			fmt.Fprintf(c.ErrOrStderr(), "passing over %s: %s\n", b.Backend, b.Reason)
		}
	}
	for _, d := range report.Candidates {
		if slices.Contains([]selection.Cause{selection.Crash, selection.Hang, selection.Wrong, selection.Unavailable}, d.Cause) {
			fmt.Fprintf(c.ErrOrStderr(), "passing over %v: %s\n", d.Device, d.Reason)
		}
	}
	fmt.Fprintf(c.ErrOrStderr(), "using %v; 'ingot doctor' says why\n", device)
	return device, nil
}

// checkSwitches keeps a misspelt switch from passing unseen in a run that needs only the CPU.
func checkSwitches(*cobra.Command, []string) error {
	if _, err := tensor.ActiveSwitches(); err != nil {
		return wrongCallf("%s", explain(err))
	}
	return nil
}
