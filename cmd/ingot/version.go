package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/qualification/source"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the build that this binary's receipts are bound to",
		Args:  cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			own, err := source.Describe(nil)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(c.OutOrStdout(), own)
			}
			_, err = fmt.Fprintf(c.OutOrStdout(), "build       %v\nbinding     %s\nexecutable  %s\ntoolchain   %s, tags %s\n",
				own, cmp.Or(own.Binding, "none"), cmp.Or(own.Executable, "unknown"), own.Go, cmp.Or(own.Tags, "none"))
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print it as a receipt's source, with every module's version")
	return command
}
