package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// childVariable holds a childJob, and makes this program do that and nothing else.
const childVariable = "INGOT_BENCH_CHILD"

// childPrompt is the tokens that a child starts from.
const childPrompt = 16

type childJob struct {
	Model           string
	Quantize        tensor.DType
	Threads, Tokens int
	Network         string // To train, in place of generating.
	Compiled        bool
}

// peakMemory is the most resident memory, mapped files included, of a process
// that loads the model and generates that many tokens. Its rival is the size of the weights.
func peakMemory(tokens int) work {
	return work{unit: mebibytes, once: true, prepare: func(ctx context.Context, s *session) ([]contender, error) {
		weights, err := weightBytes(ctx, s.model)
		return []contender{
			{name: "ingot", turn: func() (float64, error) {
				return childJob{Model: s.model, Threads: s.threads, Tokens: tokens}.spawn(ctx)
			}},
			{name: "weights", turn: func() (float64, error) { return float64(weights), nil }},
		}, err
	}}
}

func weightBytes(ctx context.Context, model string) (total int, err error) {
	repo, err := hub.Open(ctx, model, hub.Options{})
	if err != nil {
		return 0, err
	}
	file, err := safetensors.OpenFS(repo.FS(ctx), "model.safetensors")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for _, name := range file.Names() {
		if strings.HasSuffix(name, ".attn.bias") { // a causal mask, 48 MiB of GPT-2's file
			continue
		}
		spec, _ := file.Spec(name)
		total += elements(spec.Shape) * spec.DType.Size()
	}
	return total, nil
}

// spawn does the job in a new process, and returns that one's peak in bytes.
func (j childJob) spawn(ctx context.Context) (peak float64, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	job, _ := json.Marshal(j)
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), childVariable+"="+string(job))
	return printedBy(child)
}

// printedBy runs a process that prints one number.
func printedBy(child *exec.Cmd) (peak float64, err error) {
	var stderr strings.Builder
	child.Stderr = &stderr
	output, err := child.Output()
	if err != nil {
		return 0, fmt.Errorf("%s%w", stderr.String(), err)
	}
	_, err = fmt.Sscan(string(output), &peak)
	return peak, err
}

// exitIfChild does the job that this process was spawned for, if there is one.
func exitIfChild() {
	job := os.Getenv(childVariable)
	if job == "" {
		return
	}
	peak, err := doJob(context.Background(), job)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(peak)
	os.Exit(0)
}

func doJob(ctx context.Context, text string) (peak int64, err error) {
	var job childJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return 0, err
	}
	cpu.SetThreads(job.Threads)
	if job.Network != "" {
		return growthInTraining(ctx, job.Network, job.Compiled)
	}
	model, prompt, err := loadModel(ctx, job.Model, job.Quantize, childPrompt)
	if err != nil {
		return 0, err
	}
	defer model.Release()
	if _, _, err := greedy(ctx, model, prompt, job.Tokens-1); err != nil {
		return 0, err
	}
	return peakResident()
}
