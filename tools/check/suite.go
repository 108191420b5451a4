package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// A suite is one run of the tiers.
type suite struct {
	options
	checkout
	*ledger
	ctx context.Context
}

func (s *suite) execute(c command, output io.Writer) error {
	peak, err := c.run(s.ctx, int64(s.memory*gib), output)
	s.peak = max(s.peak, peak)
	return err
}

// output runs c; if it fails, the error holds all that it printed.
func (s *suite) output(c command) (string, error) {
	var output strings.Builder
	if err := s.execute(c, &output); err != nil {
		return "", fmt.Errorf("%s%w", output.String(), err)
	}
	return strings.TrimSpace(output.String()), nil
}

func (s *suite) record(what string, err error) {
	if err != nil {
		s.fail(what, err.Error())
	} else {
		s.passed++
	}
}

// check counts each command as one check, which passes if the command succeeds.
func (s *suite) check(commands ...command) {
	for _, c := range commands {
		if s.ctx.Err() != nil {
			s.skip(c.String(), "not reached: "+context.Cause(s.ctx).Error())
			continue
		}
		_, err := s.output(c)
		s.record(c.String(), err)
	}
}

// test runs go test commands, which must find at least one test between them.
func (s *suite) test(commands ...command) {
	results := func() int { return s.passed + len(s.failed) + len(s.skips) }
	before := results()
	for _, c := range commands {
		log, failures := newTestLog(s.ledger), len(s.failed)
		err := s.execute(c, log)
		log.abandon(func(*testRun) bool { return true })
		var exit *exec.ExitError
		if explained := len(s.failed) > failures && errors.As(err, &exit) && !errors.Is(err, errMemory); err != nil && !explained {
			s.fail(c.String(), log.stray.String()+err.Error())
		}
	}
	if results() == before {
		s.fail("", "no test ran; check the packages named")
	}
}

// onWorkspace applies a command to the packages asked for, or else to the workspace.
func (s *suite) onWorkspace(c command) command {
	if s.packages != nil {
		return c.with(s.packages...)
	}
	return c.with("work")
}

// onOutside applies a command to each module outside the workspace, unless packages were asked for.
func (s *suite) onOutside(c command) (commands []command) {
	if s.packages != nil {
		return nil
	}
	for _, module := range s.outside {
		commands = append(commands, c.alone(module).with("./..."))
	}
	return commands
}
