// Release builds all that a version of ingot consists of: the command for each
// platform, the Python wheel, the modules as a proxy and as git tags, and their
// checksums. It works in a clone, so the checkout does not change.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var (
	platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

	// From v2 on, Go wants the major version in each module's path. Release
	// candidates are the one kind of pre-release that Go and Python both can spell.
	versionForm = regexp.MustCompile(`^v[01](\.(0|[1-9]\d*)){2}(-rc\.[1-9]\d*)?$`)
)

type options struct {
	version, checkout, out string
	platforms              []string
	wheel                  bool
}

func main() {
	forgetRepository()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// forgetRepository drops the variables by which git, in a hook, sends every
// git command to the caller's repository, whatever folder it runs in.
func forgetRepository() {
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"} {
		os.Unsetenv(name)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parse(args, stdout)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		fmt.Fprintf(stderr, "scripts/release: %v\nSee 'scripts/release --help'.\n", err)
		return 2
	}
	if err := build(ctx, o, stderr); err != nil {
		fmt.Fprintf(stderr, "scripts/release: %v\n", err)
		return 1
	}
	fmt.Fprintln(stdout, o.out)
	return 0
}

func parse(args []string, help io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.checkout, "checkout", ".", "the `folder` whose commit is released")
	flags.StringVar(&o.out, "out", "", "the new `folder` to write (default dist/VERSION in the checkout)")
	flags.BoolVar(&o.wheel, "wheel", true, "build the Python wheel for this machine, which takes Python and a C compiler")
	list := flags.String("platforms", strings.Join(platforms, ","), "the `list` to build the command for; may be empty")

	var versions []string
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		versions = append(versions, flags.Arg(0))
	}
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(help, "usage: scripts/release [OPTION...] VERSION")
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return o, err
	}
	if len(versions) != 1 || !versionForm.MatchString(versions[0]) {
		return o, fmt.Errorf("give one version below v2, such as v0.1.0 or v1.0.0-rc.1, not %q", versions)
	}
	o.version = versions[0]
	for platform := range strings.FieldsFuncSeq(*list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(platforms, platform) {
			return o, fmt.Errorf("--platforms: %q is not one of %s", platform, strings.Join(platforms, ", "))
		}
		o.platforms = append(o.platforms, platform)
	}
	if o.checkout, err = filepath.Abs(o.checkout); err != nil {
		return o, err
	}
	if o.out == "" {
		o.out = filepath.Join(o.checkout, "dist", o.version)
	}
	o.out, err = filepath.Abs(o.out)
	return o, err
}
