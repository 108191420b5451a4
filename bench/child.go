package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/tensor"
)

// childVariable holds a childJob, and makes this program do that and nothing else.
const childVariable = "INGOT_BENCH_CHILD"

// childPrompt is the tokens that a child starts from.
const childPrompt = 16

type childJob struct {
	Model           string
	Quantize        tensor.DType
	Threads, Tokens int
	Network         network // To train, in place of generating.
	Compiled        bool
	Spin            bool // In place of either.
}

// command returns a new process that does the job.
func (j childJob) command(ctx context.Context) (*exec.Cmd, error) {
	self, err := os.Executable()
	job, _ := json.Marshal(j)
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), childVariable+"="+string(job))
	return child, err
}

// spawn does the job in a new process, and returns that one's peak in bytes.
func (j childJob) spawn(ctx context.Context) (peak float64, err error) {
	child, err := j.command(ctx)
	if err != nil {
		return 0, err
	}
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
	if job.Spin {
		spinUntilLetGo()
		return 0, nil
	}
	if job.Network.Name != "" {
		return growthInTraining(ctx, job.Network, job.Compiled)
	}
	model, prompt, err := loadModel(ctx, job.Model, models.LoadOptions{Quantize: job.Quantize}, childPrompt)
	if err != nil {
		return 0, err
	}
	defer model.Release()
	if _, _, err := greedy(ctx, model, prompt, job.Tokens-1); err != nil {
		return 0, err
	}
	return peakResident()
}
