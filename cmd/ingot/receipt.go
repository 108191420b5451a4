package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/diff"
	"github.com/ingot/ingot/qualification/source"
	"github.com/ingot/ingot/qualification/workloads"
	"github.com/ingot/ingot/tensor"
)

func receiptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "receipt",
		Short: "Verify, sign and compare receipts, and gate a release on them",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name one of verify, diff, gate, report, keygen and sign")
		},
	}
	command.AddCommand(verifyCommand(), diffCommand(), gateCommand(), reportCommand(), keygenCommand(), signCommand())
	return command
}

func verifyCommand() *cobra.Command {
	var rung, checkout string
	var builds, keys, switches []string
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check that a receipt is intact, passes, and describes this checkout",
		Example: `  ingot receipt verify receipts/local/cpu.json
  ingot receipt verify --require hardware --key lab.pub --build 3f2a9c1d07be cuda.json`,
		Args: cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) (err error) {
			want, subject := receipt.Requirements{Rung: tensor.DeviceKind(rung), Switches: switches}, "this checkout"
			if c.Flags().Changed("require") && receipt.Rung(want.Rung) == 0 {
				return wrongCallf("--require: %q is not a rung; use hardware, software or emulated", rung)
			}
			want.Source = func(s receipt.Source) error { return source.Check(c.Context(), checkout, s) }
			if c.Flags().Changed("build") {
				if want.Source, err = receipt.ForBuild(builds...); err != nil {
					return wrongCallf("--build: %w", err)
				}
				subject = "the build named"
			}
			for _, path := range keys {
				key, err := readFlagFile("--key", path, receipt.ReadPublicKey)
				if err != nil {
					return err
				}
				want.Signers = append(want.Signers, key)
			}
			r, err := readIntact(args[0])
			if err != nil {
				return err
			}
			if err := r.Verify(want); err != nil {
				return fmt.Errorf("%s: %s", plaintext.Line(args[0]), strings.ReplaceAll(err.Error(), "\n", "\n    and "))
			}
			return printVerified(c.OutOrStdout(), r, subject, want)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&rung, "require", "", "the lowest `rung` that will do: hardware, software or emulated")
	flags.StringArrayVar(&keys, "key", nil, "require a signature by the public key in this `file`; if repeated, by any one")
	flags.StringArrayVar(&switches, "allow", nil, "accept a run under this masking `switch`, such as INGOT_MASK; may be repeated")
	flags.StringVar(&checkout, "checkout", ".", "a `folder` in the checkout to compare with")
	flags.StringArrayVar(&builds, "build", nil, "compare with this commit, source digest, executable `hash` or module checksum, and no checkout")
	command.MarkFlagsMutuallyExclusive("checkout", "build")
	return command
}

func printVerified(w io.Writer, r *receipt.Receipt, subject string, want receipt.Requirements) error {
	var workloads []string
	for _, w := range r.Workloads {
		workloads = append(workloads, fmt.Sprintf("%s (%d)", w.Name, len(w.Results)))
	}
	signature := "none, so an edit could have been sealed again"
	if signers, _ := r.Signers(); want.Signers != nil {
		signature = "by an accepted key"
	} else if signers != nil {
		signature = "by " + receipt.KeyText(signers[0]) + "; give --key to require one that you trust"
	}
	lines := []string{
		"pass: the receipt is intact, and describes " + subject,
		fmt.Sprintf("device     %s, %s (%s) on %s/%s", r.Device.ID, cmp.Or(r.Device.Name, "unnamed"), r.Device.Kind, r.OS, r.Arch),
		"build      " + r.Source.String(),
		"workloads  " + strings.Join(workloads, ", "),
		"signature  " + signature,
	}
	if absent := builtInsAbsentFrom(r); len(absent) > 0 {
		lines = append(lines, "not run    "+strings.Join(absent, ", "))
	}
	var out strings.Builder
	for _, line := range slices.Concat(lines, r.Caveats()) {
		fmt.Fprintln(&out, plaintext.Line(line))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func builtInsAbsentFrom(r *receipt.Receipt) (names []string) {
	for _, w := range workloads.All() {
		if !slices.ContainsFunc(r.Workloads, func(ran receipt.Workload) bool { return ran.Name == w.Name }) {
			names = append(names, w.Name)
		}
	}
	return names
}

func diffCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show regressions in status, error, counters and speed; exit with 1 if there are any",
		Args:  cobra.ExactArgs(2),
		RunE: work(func(c *cobra.Command, args []string) (err error) {
			var pair [2]*receipt.Receipt
			for i := range pair {
				if pair[i], err = readIntact(args[i]); err != nil {
					return err
				}
			}
			comparison := diff.Compare(pair[0], pair[1])
			if err := printResult(c, comparison, asJSON); err != nil || len(comparison.Regressions) == 0 {
				return err
			}
			return fmt.Errorf("%s has regressions", plaintext.Line(args[1]))
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print every change as JSON")
	return command
}

func printResult(c *cobra.Command, result interface{ WriteText(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return printJSON(c.OutOrStdout(), result)
	}
	return result.WriteText(c.OutOrStdout())
}

// readIntact reads a file whose signatures, if it has any, hold. Its errors are safe to print.
func readIntact(path string) (*receipt.Receipt, error) {
	r, err := receipt.Load(path)
	if err != nil {
		return nil, errors.New(plaintext.Line(err.Error()))
	}
	if _, err := r.Signers(); err != nil {
		return nil, fmt.Errorf("%s: %w", plaintext.Line(path), err)
	}
	return r, nil
}

// readFlagFile reads the file that a flag names. Any fault in it is a wrong call.
func readFlagFile[T any](flag, path string, read func(io.Reader) (T, error)) (value T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return value, wrongCallf("%s: %w", flag, err)
	}
	defer f.Close()
	if value, err = read(f); err != nil {
		return value, wrongCallf("%s: %s: %w", flag, path, err)
	}
	return value, nil
}
