// Check runs the project's tiers of checks and tests under a bound on memory
// and time, and accounts for everything that passed, failed or was skipped.
// It is started by scripts/test, in the root of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const usage = `usage: scripts/test [OPTION...] [TIER...] [./PACKAGE...]

Runs each tier whose tools are present, and lists what it skipped. It needs only Go.
Tiers and packages can be named: scripts/test vet tests ./tensor/...

  --all          install the outside tools first, use real models, and fail on any skip
  --full         --all, with the whole cross product of cases and the large models
  --memory GIB   bound on the resident memory of all processes (default 3/4 of the machine's, at most 16)
  --time D       bound on the whole run (default 86m, or 4h with --full)
  --list         print the tiers that would run

Tiers:
`

type options struct {
	all, full, list bool
	memory          float64 // GiB
	time            time.Duration
	tiers           []tier
	packages        []string // empty for all
}

func main() {
	o, err := parse(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
		list(tiers)
	case err != nil:
		fmt.Fprintf(os.Stderr, "scripts/test: %v; see scripts/test --help\n", err)
		os.Exit(2)
	case o.list:
		list(o.tiers)
	case !run(o):
		os.Exit(1)
	}
}

func list(tiers []tier) {
	for _, t := range tiers {
		fmt.Printf("  %-14s %s\n", t.name, t.description)
	}
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&o.all, "all", false, "")
	flags.BoolVar(&o.full, "full", false, "")
	flags.BoolVar(&o.list, "list", false, "")
	flags.Float64Var(&o.memory, "memory", defaultMemory(), "")
	flags.DurationVar(&o.time, "time", 0, "")
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			break
		}
		word := flags.Arg(0)
		args = flags.Args()[1:]
		if i := slices.IndexFunc(tiers, func(t tier) bool { return t.name == word }); i >= 0 {
			o.tiers = append(o.tiers, tiers[i])
		} else if strings.HasPrefix(word, "./") {
			o.packages = append(o.packages, word)
		} else {
			return o, fmt.Errorf("%q is not a tier, and a package starts with ./", word)
		}
	}
	if !(o.memory > 0) || o.time < 0 {
		return o, errors.New("--memory and --time must be positive")
	}
	if o.time == 0 {
		o.time = 86 * time.Minute
		if o.full {
			o.time = 4 * time.Hour
		}
	}
	if o.tiers == nil {
		o.tiers = slices.DeleteFunc(slices.Clone(tiers), func(t tier) bool { return o.packages != nil && !t.byPackage })
	}
	o.all = o.all || o.full
	return o, nil
}

func run(o options) (ok bool) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.time, fmt.Errorf("the run passed its time bound of %v (--time)", o.time))
	defer cancel()

	s := &suite{options: o, ctx: ctx, ledger: &ledger{out: os.Stdout}}
	var err error
	if s.checkout, err = survey("."); err != nil {
		fmt.Fprintln(os.Stderr, "scripts/test:", err)
		return false
	}
	if _, err := processes(); err != nil {
		s.skip("memory bound", "needs a list of processes: "+err.Error())
	}
	for _, t := range o.tiers {
		s.section(t.name, func() {
			if ctx.Err() != nil {
				s.skip("", "not reached: "+context.Cause(ctx).Error())
				return
			}
			t.run(s)
		})
	}
	return s.close(o.all) && ctx.Err() == nil
}
