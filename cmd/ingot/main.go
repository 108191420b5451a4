// Ingot lists and qualifies the devices of this machine, and runs language
// models and ONNX files on them.
//
// Results go to standard output and progress to standard error. The exit status
// is 0 for success, 1 for failure and 2 for a wrong call.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/qualification"
)

func main() {
	qualification.Main(suites)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	// Otherwise a fast path that fails its check would go unseen, since the answers stay right.
	gpu.SetDefaults(gpu.Options{Logger: slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))})

	root := &cobra.Command{
		Use:               "ingot",
		Short:             "Run and qualify tensor programs on any vendor's GPU",
		Version:           releaseVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: checkSwitches,
	}
	root.AddCommand(devicesCommand(), doctorCommand(), qualifyCommand(), receiptCommand(), tokenizeCommand(), generateCommand(), chatCommand(), embedCommand(), serveCommand(), runCommand(), inspectCommand(), versionCommand())
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, failed := errors.AsType[failure](err); !failed {
		fmt.Fprintf(stderr, "ingot: %s\nSee '%s --help'.\n", plaintext.Lines(err.Error()), command.CommandPath())
		return 2
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(stderr, "ingot: %s\n", plaintext.Lines(err.Error())) // It may quote a file.
	return 1
}

// A failure is an error in a command's work. Any other is a wrong call.
type failure struct{ error }

// A wrongCall is an error in the arguments that only a command's body can see.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// work adapts a command's body, whose errors are failures unless marked otherwise.
func work(body func(c *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		err := body(c, args)
		if _, wrong := errors.AsType[wrongCall](err); err == nil || wrong {
			return err
		}
		return failure{err}
	}
}

// printJSON writes value on one line, with its text left as it is.
func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
