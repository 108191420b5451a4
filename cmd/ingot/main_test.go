package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

func ingot(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(t.Context(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestWrongCallsExitWithTwoAndFailuresWithOne(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	generate := func(flags ...string) []string {
		return append([]string{"generate", "--model", "someone/absent", "--prompt", "x"}, flags...)
	}
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"frobnicate"}, 2, "unknown command"},
		{[]string{"completion"}, 2, "bash, zsh"},
		{[]string{"completion", "tcsh"}, 2, "tcsh"},
		{[]string{"devices", "--yaml"}, 2, "unknown flag"},
		{[]string{"generate", "--prompt", "x"}, 2, `"model"`},
		{[]string{"tokenize", "--model", "m"}, 2, "--file"},
		{[]string{"tokenize", "--model", "m", "--file", "f", "text"}, 2, "--file"},
		{generate("--max-tokens", "0"), 2, "--max-tokens"},
		{generate("--temperature", "NaN"), 2, "--temperature"},
		{generate("--top-p", "1.5"), 2, "--top-p"},
		{generate("--repetition-penalty", "0"), 2, "--repetition-penalty"},
		{generate("--device", "gpu"), 2, `"gpu" is not a device`},
		{generate("--device", "metal:99"), 1, "metal:99"},
		{generate("--top-k", "5"), 1, "no effect at temperature 0"},
		{generate(), 1, "someone/absent"},
		{[]string{"tokenize", "--model", "m", "--file", "absent.txt"}, 1, "absent.txt"},
		{[]string{"tokenize", "--model", "m", "--file", "\x1b[2J"}, 1, `\x1b[2J`},
	} {
		if status, stdout, stderr := ingot(t, c.args...); status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q; want %d and %q", c.args, status, stdout, stderr, c.status, c.want)
		}
	}
}

func TestDevicesPrintsOnlyJSONOnStandardOutput(t *testing.T) {
	status, stdout, stderr := ingot(t, "devices", "--json")
	var devices []struct{ Device, Kind string }
	if err := json.Unmarshal([]byte(stdout), &devices); err != nil || status != 0 || devices[0].Device != "cpu" || devices[0].Kind != "hardware" {
		t.Errorf("status %d, stdout %q (%v), stderr %q", status, stdout, err, stderr)
	}
}

func TestTokenizePrintsIDsForTextOrAFile(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{"vocab.json": `{"a":0,"b":1,"ab":2,"Ċ":3,"é":4,"Ā":5}`, "merges.txt": "a b\n", "text": "abb\n", "utf16": "\xff\xfeb\x00\n\x00", "latin1": "a\xe9"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	file := func(name string) []string { return []string{"--file", filepath.Join(folder, name)} }
	for want, args := range map[string][]string{"[1,2]\n": {"bab"}, "[]\n": {""}, "[2,1,3]\n": file("text"), "[1,3]\n": file("utf16"), "[0,4]\n": file("latin1")} {
		_, stdout, stderr := ingot(t, append([]string{"tokenize", "--model", folder}, args...)...)
		if warned := strings.Contains(stderr, "latin1 is not UTF-8"); stdout != want || warned != slices.Equal(args, file("latin1")) {
			t.Errorf("%q: stdout %q, stderr %q; want %q", args, stdout, stderr, want)
		}
	}
}

func TestGenerateReportsGPT2sGreedyText(t *testing.T) {
	testenv.Models(t)
	status, stdout, stderr := ingot(t, "generate", "--model", "openai-community/gpt2", "--prompt", "The capital of France is", "--max-tokens", "6", "--eager", "--json")
	var r report
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || status != 0 {
		t.Fatalf("status %d, stdout %q (%v), stderr %q", status, stdout, err, stderr)
	}
	// As transformers generates them.
	if r.Text != " the capital of the French Republic" || !slices.Equal(r.TokenIDs, []int{262, 3139, 286, 262, 4141, 2066}) || r.FinishReason != "length" {
		t.Errorf("reported %s", stdout)
	}
	if r.HostFallbacks+r.ContiguousCopies != 0 || r.PrefillRate <= 0 || r.DecodeRate <= 0 {
		t.Errorf("reported %s", stdout)
	}
}

func TestVersionGivesTheHashOfTheRunningProgram(t *testing.T) {
	program, err := os.ReadFile(os.Args[0])
	if status, stdout, _ := ingot(t, "version"); err != nil || status != 0 || !strings.Contains(stdout, fmt.Sprintf("sha256:%x\n", sha256.Sum256(program))) {
		t.Errorf("status %d, stdout %q, error %v", status, stdout, err)
	}
}

func TestTheShellIsOfferedTheValuesOfFlags(t *testing.T) {
	for line, want := range map[string][]string{
		"generate --device":        {"cpu", "auto"},
		"run --device":             {"cpu", "auto"},
		"serve --quantize":         {"q8_0", "q4_0"},
		"qualify --workload":       {"contract", "replay"},
		"receipt verify --require": {"hardware", "software", "emulated"},
	} {
		_, stdout, stderr := ingot(t, slices.Concat([]string{"__complete"}, strings.Fields(line), []string{""})...)
		for _, value := range want {
			if !slices.Contains(strings.Fields(stdout), value) {
				t.Errorf("after %q, %q is not among\n%s%s", line, value, stdout, stderr)
			}
		}
	}
}
