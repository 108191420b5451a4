package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/qualification/selection"
)

func doctorCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say which device auto chooses and why, and write a file for a bug report",
		Long: "Say which device auto chooses and why, and write a file for a bug report.\n\n" +
			"The file has the build, drivers, load errors, reasons, switches and memory, but no\n" +
			"host name, user name, folder or token. Nothing is sent anywhere.",
		Args: cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			fmt.Fprintln(c.ErrOrStderr(), "loading each driver, and checking each GPU")
			diagnosis, err := selection.Diagnose(c.Context(), selection.Options{})
			if err != nil {
				return err
			}
			fmt.Fprintln(c.OutOrStdout(), diagnosis.Selection)
			err = atomicfile.Write(out, func(w io.Writer) error {
				encoder := json.NewEncoder(w)
				encoder.SetEscapeHTML(false)
				encoder.SetIndent("", "\t")
				return encoder.Encode(diagnosis)
			})
			if err != nil {
				return fmt.Errorf("%w; name another file with --out", err)
			}
			fmt.Fprintf(c.ErrOrStderr(), "wrote %s; attach it to your report\n", out)
			return nil
		}),
	}
	command.Flags().StringVar(&out, "out", "ingot-doctor.json", "the `file` to write")
	return command
}
