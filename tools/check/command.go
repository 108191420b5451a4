package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A command is a program to run, with variables added to the environment.
type command struct {
	dir  string
	env  []string
	args []string
}

func program(args ...string) command { return command{args: args} }

func (c command) with(args ...string) command {
	c.args = slices.Concat(c.args, args)
	return c
}

func (c command) setting(variables ...string) command {
	c.env = slices.Concat(c.env, variables)
	return c
}

// alone runs c in a module, without the workspace.
func (c command) alone(module string) command {
	c.dir = module
	return c.setting("GOWORK=off")
}

// String is the command as one would type it, cut short where it lists many files.
func (c command) String() string {
	const most = 16
	words := slices.Concat(c.env, c.args)
	if len(words) > most {
		words = append(words[:most], "...")
	}
	if c.dir != "" {
		words = slices.Concat([]string{"cd", c.dir, "&&"}, words)
	}
	return strings.Join(words, " ")
}

var errMemory = errors.New("memory bound")

// run runs c until it ends or ctx does. Whenever c and its descendants hold
// more than limit bytes, the largest of them is ended: that fails one test
// binary and lets go test carry on with the rest.
//
// The bound is on resident memory, by polling. A limit on address space would
// stop the race detector and GPU drivers, which reserve terabytes.
func (c command) run(ctx context.Context, limit int64, output io.Writer) (peak int64, err error) {
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, output, output
	cmd.Env = append(cmd.Environ(), c.env...)
	cmd.WaitDelay = 5 * time.Second
	cmd.Cancel = func() error {
		for _, p := range family(cmd.Process.Pid) {
			p.kill()
		}
		return cmd.Process.Kill()
	}
	if err := cmd.Start(); err != nil {
		return 0, cmp.Or(context.Cause(ctx), err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	var overruns error
	ended := map[int]bool{} // a killed process takes a while to give its memory back
	for poll := time.Tick(200 * time.Millisecond); ; {
		select {
		case err := <-done:
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return peak, errors.Join(overruns, err)
		case <-poll:
		}
		var total int64
		var largest process
		for _, p := range family(cmd.Process.Pid) {
			if ended[p.id] {
				continue
			}
			if total += p.resident; p.resident > largest.resident {
				largest = p
			}
		}
		if peak = max(peak, total); total > limit {
			largest.kill()
			ended[largest.id] = true
			overruns = errors.Join(overruns, fmt.Errorf("%w: ended %s, which held %.2f of the %.2f GiB in use; the bound is %.2f GiB (--memory)",
				errMemory, largest.name, float64(largest.resident)/gib, float64(total)/gib, float64(limit)/gib))
		}
	}
}
