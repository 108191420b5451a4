package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// writeModel puts a GPT-2 of one layer, with a context of 4 and weights of zero, in the working folder.
func writeModel(t *testing.T) {
	const text = `{"model_type": "gpt2", "vocab_size": 2, "n_positions": 4, "n_embd": 8, "n_layer": 1, "n_head": 2}`
	config, err := gpt2.ParseConfig([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	weights := map[string]*tensor.Tensor{}
	m, err := gpt2.New(t.Context(), config, func(name string, shape []int) (_ *tensor.Tensor, err error) {
		if weights[name], err = tensor.Zeros(tensor.CPU, tensor.F32, shape...); err != nil {
			return nil, err
		}
		return weights[name].Share()
	}, gpt2.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m.Release()
	err = safetensors.Save("model.safetensors", weights, nil)
	for name, text := range map[string]string{"config.json": text, "vocab.json": `{"a":0,"b":1}`, "merges.txt": "#version: 0.2\n"} {
		err = errors.Join(err, os.WriteFile(name, []byte(text), 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// spans counts a trace's events by category and name.
func spans(t *testing.T, path string) map[string]int {
	var file struct{ TraceEvents []struct{ Cat, Name string } }
	text, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(text, &file)); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, e := range file.TraceEvents {
		counts[e.Cat+" "+e.Name]++
	}
	return counts
}

func TestOneGenerationGivesATableATraceAndAProfile(t *testing.T) {
	if !inChild(t) {
		return
	}
	if err := driver.Register("interpreter", emulator.New(emulator.Subgroup32()).Backend()); err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	writeModel(t)
	generate := func(flags string) (int, string, string) {
		return ingot(t, strings.Fields("generate --model . --max-tokens 3 "+flags)...)
	}
	status, stdout, stderr := generate("--prompt a --device interpreter:0 --eager --profile --trace run.json")
	for _, want := range []string{
		`interpreter:0 \(emulated\): roofline .*not a GPU's`, `\d+% +(memory|compute) +ops.Linear\n`, `ms +gpt2.go:\d+: 3 × ops.`,
		`60 bytes uploaded, 24 downloaded`, // Three steps, each of five I32 in and two F32 out.
		`step.go:\d+: 3 × transfer, upload of 60 bytes`,
	} {
		if status != 0 || stdout != "aaa\n" || !regexp.MustCompile(want).MatchString(stderr) {
			t.Fatalf("status %d, stdout %q; want %s in\n%s", status, stdout, want, stderr)
		}
	}
	if got := spans(t, "run.json"); got["operation ops.Attention"] != 3 || got["device ops.Attention"] < 3 {
		t.Errorf("the trace has %v", got)
	}

	status, stdout, stderr = generate("--prompt a --device interpreter:0 --profile --trace replayed.json")
	if got := spans(t, "replayed.json"); status != 0 || stdout != "aaa\n" || got["operation graph.FusedCachedAttention"] != 3 || !strings.Contains(stderr, "graph.Fused") {
		t.Errorf("replayed: status %d, stdout %q, the trace has %v, and the table is\n%s", status, stdout, got, stderr)
	}

	if status, _, stderr := generate("--prompt a --device bare:0 --eager --pprof costs.pprof"); status != 0 {
		t.Fatalf("status %d: %s", status, stderr)
	}
	f, err := os.Open("costs.pprof")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(unzipped); !strings.Contains(string(text), "gpt2.go") || !strings.Contains(string(text), "ops.Attention") {
		t.Errorf("the profile lacks the model's fallbacks: %q", text)
	}

	if status, _, _ := generate("--prompt a --device bare:0 --strict --trace failed.json"); status != 1 || len(spans(t, "failed.json")) == 0 {
		t.Errorf("a generation that fails gave status %d, or left an empty trace", status)
	}
	for _, flags := range []string{"--trace a --pprof ./a", "--trace absent/a", "--pprof ."} {
		if status, _, stderr := generate("--prompt a " + flags); status != 2 {
			t.Errorf("%s: status %d: %s", flags, status, stderr)
		}
	}
}

func TestATracedQualificationLeavesTheWholeReceiptAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	status, _, stderr := ingot(t, strings.Fields("qualify --device cpu --match gpt2/f16 --trace run.json --receipts .")...)
	if status != 0 {
		t.Fatalf("status %d: %s", status, stderr)
	}
	// The prompt and twelve tokens, through two layers.
	if got := spans(t, "run.json"); got["operation ops.Attention"] != 26 || readReceipt(t, "cpu-partial.json").Switches["trace"] != "1" {
		t.Errorf("the trace has %v", got)
	}
}
