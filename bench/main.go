// Bench measures ingot and its peers on the same work with the same number of
// threads. Their turns are interleaved, so the ratios hold on a machine whose
// speed drifts. It uses only ingot's public API; scripts/bench starts it.
//
// The peers are long-lived Python processes. None is timed until it has been
// shown to compute what ingot does, and no turn starts until the threads of the
// one before have stopped spinning. A new measurement is one line in a rows file.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"time"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
)

const usage = `usage: scripts/bench [OPTION...] [PATTERN...]

Measures the rows whose names match any of the regular expressions, or all of them.
A missed target is shown; only an error, such as results that differ, fails the run.

  --threads N   threads for every contender (default: all)
  --rounds N    timed rounds, after one of warming up (default 9)
  --turn T      how long a contender is timed in each round (default 150ms)
  --model M     for the gpt2 rows: a hub name or a folder (default openai-community/gpt2)
  --device D    measure the rows for a device, such as vulkan:0, instead of the CPU's
  --torch-device T
                PyTorch's name for that device (default for a GPU: cuda:N, or mps)
  --alone       leave out the peers, and so Python
  --json        print one JSON object, with every round's figures
  --chart FILE  draw the ratios to the peers as SVG
  --list        print the rows that would run

Rows:
`

type options struct {
	threads, rounds   int
	turn              time.Duration
	model, python     string
	chart             string
	torchDevice       string
	device            tensor.Device
	alone, json, list bool
	rows              []row
}

// rivals returns the peers that take part in a row.
func (o options) rivals(r row) []string {
	if o.alone {
		return nil
	}
	return r.work.peers
}

func main() {
	exitIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := command(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func command(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	o, err := parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, usage)
		list(stdout, options{rows: slices.Concat(hostRows, deviceRows)})
	case err != nil:
		fmt.Fprintf(stderr, "scripts/bench: %v; see scripts/bench --help\n", err)
		return 2
	case o.list:
		list(stdout, o)
	default:
		if err := run(ctx, o, stdout, stderr); err != nil {
			fmt.Fprintln(stderr, "scripts/bench:", err)
			return 1
		}
	}
	return 0
}

// list is also read by scripts/bench, which installs the peers if a row is "against" any.
func list(w io.Writer, o options) {
	for _, r := range o.rows {
		if rivals := o.rivals(r); rivals != nil {
			fmt.Fprintf(w, "  %-40s against %s\n", r.name, strings.Join(rivals, " and "))
		} else {
			fmt.Fprintf(w, "  %s\n", r.name)
		}
	}
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&o.threads, "threads", cpu.Threads(), "")
	flags.IntVar(&o.rounds, "rounds", 9, "")
	flags.DurationVar(&o.turn, "turn", usualTurn, "")
	flags.StringVar(&o.model, "model", "openai-community/gpt2", "")
	flags.TextVar(&o.device, "device", tensor.CPU, "")
	flags.StringVar(&o.torchDevice, "torch-device", "", "")
	flags.StringVar(&o.chart, "chart", "", "")
	flags.BoolVar(&o.alone, "alone", false, "")
	flags.BoolVar(&o.json, "json", false, "")
	flags.BoolVar(&o.list, "list", false, "")
	var patterns []string
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			break
		}
		patterns, args = append(patterns, flags.Arg(0)), flags.Args()[1:]
	}
	if o.threads < 1 || o.rounds < 1 {
		return o, errors.New("--threads and --rounds must be at least 1")
	}
	if o.turn <= 0 {
		return o, errors.New("--turn must be a positive time, such as 40ms")
	}
	pattern, err := regexp.Compile(strings.Join(patterns, "|"))
	if err != nil {
		return o, err
	}
	rows := hostRows
	if o.device != tensor.CPU {
		rows = deviceRows
		if o.torchDevice = cmp.Or(o.torchDevice, inPyTorch(o.device)); o.torchDevice != "" {
			rows = slices.Concat(rows, rowsAnywhere())
		}
	} else if o.torchDevice != "" {
		return o, errors.New("--torch-device needs --device")
	}
	if o.rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !pattern.MatchString(r.name) }); len(o.rows) == 0 {
		return o, fmt.Errorf("no row for --device %v matches %q", o.device, pattern)
	}
	o.python = os.Getenv("INGOT_PYTHON")
	return o, nil
}

// inPyTorch returns PyTorch's name for a GPU, which is cuda for AMD's too, or "" for a device that is not hardware.
func inPyTorch(d tensor.Device) string {
	switch info, err := d.Info(); {
	case err != nil || info.Kind != driver.Hardware:
		return ""
	case d == tensor.Metal(0):
		return "mps"
	}
	return fmt.Sprint("cuda:", d.Index())
}

// run prints the table as it is measured; with --json, that is progress.
func run(ctx context.Context, o options, stdout, stderr io.Writer) error {
	defer cpu.SetThreads(cpu.SetThreads(o.threads))
	s := &session{options: o}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	report, err := newReport(s)
	if err != nil {
		return err
	}
	table := stdout
	if o.json {
		table = stderr
	}
	report.printHeader(table)
	var failed []string
	for _, r := range o.rows {
		result := s.measure(ctx, r)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		result.print(table)
		if report.Results = append(report.Results, result); result.Error != "" {
			failed = append(failed, r.name)
		}
	}
	for _, m := range means {
		if result, ok := m.of(hostRows, report.Results); ok && o.device == tensor.CPU {
			result.print(table)
			report.Results = append(report.Results, result)
		}
	}
	if o.json {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(report); err != nil {
			return err
		}
	}
	if o.chart != "" {
		if err := os.WriteFile(o.chart, report.chart(), 0o666); err != nil {
			return err
		}
	}
	if failed != nil {
		return fmt.Errorf("could not measure %s", strings.Join(failed, ", "))
	}
	return nil
}
