package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/qualification/selection"
	"github.com/ingot/ingot/qualification/workloads"
)

// addCompletion adds the completion command, which prints to the output that root has now.
func addCompletion(root *cobra.Command) {
	completeFlags(root)
	root.InitDefaultCompletionCmd()
	command, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	// Otherwise any other shell's name would get the help as its script, and success.
	command.RunE = func(*cobra.Command, []string) error { return errors.New("name one of bash, zsh, fish and powershell") }
}

// completeFlags tells the shell the values of each flag that has few, in c and the commands under it.
func completeFlags(c *cobra.Command) {
	among := func(values ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"device":   completeDevice,
		"workload": completeWorkload,
		"quantize": among("q8_0", "q4_0"),
		"require":  among("hardware", "software", "emulated"),
		"format":   among("markdown", "junit", "html"),
	} {
		if c.Flags().Lookup(flag) != nil {
			cobra.CheckErr(c.RegisterFlagCompletionFunc(flag, complete))
		}
	}
	for _, child := range c.Commands() {
		completeFlags(child)
	}
}

func completeDevice(c *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	found, err := selection.List(c.Context(), selection.Options{})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for _, d := range found.Devices {
		names = append(names, d.Device.String())
	}
	return append(names, "auto"), cobra.ShellCompDirectiveNoFileComp
}

// completeWorkload leaves the shell to offer files if no name fits.
func completeWorkload(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, w := range workloads.All() {
		names = append(names, w.Name)
	}
	return names, cobra.ShellCompDirectiveDefault
}
