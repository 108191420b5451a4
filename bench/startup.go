package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

//go:embed peers/first_token.c
var firstTokenProgram string

// firstToken is the time from starting a process to the first byte of its first token,
// with the model in the page cache. ingot's side is its own command, with every backend linked.
func (m languageModel) firstToken() work {
	prepare := func(ctx context.Context, s *session) ([]contender, error) {
		const prompt = "The capital of France is Paris, and the capital of Italy is"
		model, convert, err := m.source(ctx, s)
		if err != nil {
			return nil, err
		}
		ours, threads := s.file("ingot"), strconv.Itoa(s.threads)
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-tags", "gpu", "-o", ours, "github.com/ingot/ingot/cmd/ingot")
		if output, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building the command: %w\n%s", err, output)
		}
		commands := [][]string{{ours, "generate", "--model", model, "--prompt", prompt, "--max-tokens", "1", "--temperature", "0", "--device", "cpu"}}
		if convert != 0 {
			commands[0] = append(commands[0], "--quantize", convert.String())
		}
		if p := s.peer(llamaCpp); p != nil {
			if _, err := p.ask(request{"do": "compile", "source": firstTokenProgram, "program": s.file("first_token")}); err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			commands = append(commands, []string{s.file("first_token"), model, prompt, threads})
		}
		var contenders []contender
		for i, words := range commands {
			contenders = append(contenders, contender{name: []string{"ingot", llamaCpp}[i], turn: func() (float64, error) {
				process := exec.CommandContext(ctx, words[0], words[1:]...)
				process.Env = append(os.Environ(), "GOMAXPROCS="+threads)
				return untilItPrints(process, "Rome")
			}})
		}
		return contenders, nil
	}
	return work{unit: milliseconds, peers: []string{llamaCpp}, prepare: prepare}
}

// untilItPrints returns the seconds to a process's first byte of output, which in all must be the given word.
func untilItPrints(process *exec.Cmd, want string) (seconds float64, err error) {
	var stderr strings.Builder
	process.Stderr = &stderr
	pipe, err := process.StdoutPipe()
	if err != nil {
		return 0, err
	}
	start, stdout := time.Now(), bufio.NewReader(pipe)
	if err := process.Start(); err != nil {
		return 0, err
	}
	stdout.Peek(1) // Any error comes again below.
	seconds = time.Since(start).Seconds()
	text, err := io.ReadAll(stdout)
	if err := errors.Join(err, process.Wait()); err != nil {
		return 0, fmt.Errorf("%s%w", stderr.String(), err)
	}
	if got := strings.TrimSpace(string(text)); got != want {
		return 0, fmt.Errorf("it printed %q, not %q, so the two are not doing the same work", got, want)
	}
	return seconds, nil
}
