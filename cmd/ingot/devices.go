package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

func devicesCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the devices found, and why a backend has none",
		Args:  cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			found, missing := tensor.Devices()
			notes := c.OutOrStdout()
			if asJSON {
				notes = c.ErrOrStderr()
				if err := printJSON(c.OutOrStdout(), found); err != nil {
					return err
				}
			} else {
				table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "DEVICE\tKIND\tMEMORY\tNAME\tFEATURES")
				for _, d := range found {
					fmt.Fprintf(table, "%v\t%s\t%s\t%s\t%s\n", d.Device, d.Kind, gibibytes(d.Memory), d.Name, features(d.Capabilities))
				}
				fmt.Fprintln(table)
				if err := table.Flush(); err != nil {
					return err
				}
			}
			for _, backend := range slices.Sorted(maps.Keys(missing)) {
				fmt.Fprintf(notes, "%s: %s\n", backend, explain(missing[backend]))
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

func features(c driver.Capabilities) string {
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

// chooseDevice reads a --device flag. "auto" is the first hardware GPU that opens, or else the CPU.
func chooseDevice(name string) (tensor.Device, error) {
	if name != "auto" {
		device, err := tensor.ParseDevice(name)
		if err != nil {
			return device, wrongCallf("--device: %s", explain(err))
		}
		return device, nil
	}
	found, _ := tensor.Devices()
	for _, d := range found[1:] {
		if d.Kind != driver.Hardware {
			continue
		}
		if _, err := d.Device.Info(); err == nil {
			return d.Device, nil
		}
	}
	return tensor.CPU, nil
}
