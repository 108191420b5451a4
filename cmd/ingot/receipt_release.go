package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/atomicfile"
	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/gate"
	matrix "github.com/ingot/ingot/qualification/receipt/report"
	"github.com/ingot/ingot/qualification/source"
	"github.com/ingot/ingot/qualification/workloads"
)

func gateCommand() *cobra.Command {
	var policyPath string
	var asJSON bool
	options := gate.Options{Expect: expectBuiltIn}
	command := &cobra.Command{
		Use:   "gate --policy FILE DIR",
		Short: "Fail unless each target of a policy has a passing receipt for a build",
		Example: `  ingot receipt gate --policy release.toml receipts
  ingot receipt gate --policy release.toml --build 3f2a9c1d07be receipts`,
		Args: cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) error {
			policy, err := readFlagFile("--policy", policyPath, gate.ReadPolicy)
			if err != nil {
				return err
			}
			if !c.Flags().Changed("build") {
				own, err := source.Describe(nil)
				if err != nil || !own.Bound {
					return wrongCallf("this binary does not know its source, so name the build with --build")
				}
				options.Build = own.Names()
			}
			files, err := readReceipts(args[0])
			if err != nil {
				return err
			}
			decision, err := policy.Check(files, options)
			if err != nil {
				return wrongCall{err}
			}
			if err := printResult(c, decision, asJSON); err != nil || decision.Pass {
				return err
			}
			return fmt.Errorf("the build %.19s does not meet the policy", options.Build[0])
		}),
	}
	flags := command.Flags()
	flags.StringVar(&policyPath, "policy", "", "the `file` that lists the required targets")
	flags.StringArrayVar(&options.Build, "build", nil, "the build's commit, source digest, executable `hash` or module checksum; may be repeated (default this binary's own)")
	flags.BoolVar(&asJSON, "json", false, "print the decision as JSON")
	command.MarkFlagRequired("policy")
	return command
}

func expectBuiltIn(name, depth string) *receipt.Workload {
	for _, w := range workloads.All() {
		if w.Name == name {
			expected, _ := w.Expect(qualification.Depth(depth))
			return expected
		}
	}
	return nil
}

func reportCommand() *cobra.Command {
	var format, out string
	command := &cobra.Command{
		Use:   "report DIR",
		Short: "Lay a folder of receipts out as a matrix of devices and workloads",
		Example: `  ingot receipt report receipts
  ingot receipt report --out report.html receipts`,
		Args: cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) error {
			byExtension := map[string]string{".html": "html", ".htm": "html", ".xml": "junit"}
			write := map[string]func(*matrix.Report, io.Writer) error{
				"markdown": (*matrix.Report).WriteMarkdown, "junit": (*matrix.Report).WriteJUnit, "html": (*matrix.Report).WriteHTML,
			}[cmp.Or(format, byExtension[strings.ToLower(filepath.Ext(out))], "markdown")]
			if write == nil {
				return wrongCallf("--format: %q is not one of markdown, junit and html", format)
			} else if strings.EqualFold(filepath.Ext(out), ".json") {
				return wrongCallf("--out: a report is not JSON, and must not replace a receipt; name a .md, .xml or .html file")
			}
			files, err := readReceipts(args[0])
			if err != nil {
				return err
			}
			for _, f := range files {
				if f.Err != nil {
					fmt.Fprintf(c.ErrOrStderr(), "refused %q: %v\n", f.Name, f.Err)
				}
			}
			if !slices.ContainsFunc(files, func(f receipt.File) bool { return f.Receipt != nil }) {
				return fmt.Errorf("there is no intact receipt in %s; write some with ingot qualify --receipts", args[0])
			}
			if out == "" {
				return write(matrix.New(files), c.OutOrStdout())
			}
			return atomicfile.Write(out, func(w io.Writer) error { return write(matrix.New(files), w) })
		}),
	}
	command.Flags().StringVar(&format, "format", "", "markdown, junit or html (default by the extension of --out, else markdown)")
	command.Flags().StringVar(&out, "out", "", "write to this `file`, and not to standard output")
	return command
}

func readReceipts(folder string) ([]receipt.File, error) {
	if info, err := os.Stat(folder); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, wrongCallf("%s is not a folder; name the one that holds the receipts", folder)
	}
	files, err := receipt.ReadFolder(os.DirFS(folder))
	if err != nil {
		return nil, errors.New(plaintext.Line(folder + ": " + err.Error()))
	}
	return files, nil
}
