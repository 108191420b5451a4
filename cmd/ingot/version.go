package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/source"
)

// version is set by the linker in a release.
var version string

// releaseVersion also knows the version that go install was given.
func releaseVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" && build.Main.Sum != "" {
		return build.Main.Version
	}
	return cmp.Or(version, "unreleased")
}

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version, and the build that this binary's receipts are bound to",
		Args:  cobra.NoArgs,
		RunE: work(func(c *cobra.Command, _ []string) error {
			own, err := source.Describe(nil)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(c.OutOrStdout(), struct {
					Version string `json:"version"`
					receipt.Source
				}{releaseVersion(), own})
			}
			_, err = fmt.Fprintf(c.OutOrStdout(), "version     %s\nbuild       %v\nbinding     %s\nexecutable  %s\ntoolchain   %s, tags %s\n",
				releaseVersion(), own, cmp.Or(own.Binding, "none"), cmp.Or(own.Executable, "unknown"), own.Go, cmp.Or(own.Tags, "none"))
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print it as a receipt's source, with every module's version")
	return command
}
