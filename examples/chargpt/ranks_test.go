package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/mpitest"
	"github.com/ingot/ingot/ops"
)

const victimVariable = "INGOT_TEST_VICTIM"

// TestMain is the command itself in a rank.
func TestMain(m *testing.M) {
	switch {
	case !mpitest.InRank():
		m.Run()
	case os.Getenv(victimVariable) == "":
		main()
	default:
		o := small(os.Getenv(victimVariable))
		o.checkpoint = o.data + ".killed"
		ctx := context.Background()
		if os.Getenv("PMI_RANK") == "1" || os.Getenv("OMPI_COMM_WORLD_RANK") == "1" {
			ctx = doom{ctx, o.checkpoint}
		}
		if err := ops.Run(ctx, func(s *ops.Scope) error { return o.run(s, os.Stdout) }); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
}

// A doom kills the process in its first operation after a file has appeared, since each asks its context.
type doom struct {
	context.Context
	file string
}

func (d doom) Err() error {
	if _, err := os.Stat(d.file); err == nil {
		self, _ := os.FindProcess(os.Getpid())
		self.Kill()
	}
	return nil
}

// small takes a few steps beyond its first checkpoint.
func small(data string) settings {
	return settings{data: data, layers: 1, heads: 2, width: 16, context: 8, steps: 110, batch: 8, rate: 0.01}
}

// brief is small with, under -short, no time to reach a checkpoint.
func brief(data string) settings {
	o := small(data)
	if testing.Short() {
		o.steps = 10
	}
	return o
}

// babble returns the path of a text that is too irregular to learn, so that the loss depends on each example.
func babble(t *testing.T) string {
	words, random := strings.Fields("iron ore is melted and poured into moulds where it cools"), rand.New(rand.NewPCG(1, 2))
	var text []byte
	for range 500 {
		text = fmt.Append(text, words[random.IntN(len(words))], " ")
	}
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func (o settings) alone(t *testing.T) string {
	var printed strings.Builder
	if err := ops.Run(t.Context(), func(s *ops.Scope) error { return o.run(s, &printed) }); err != nil {
		t.Fatal(err)
	}
	return printed.String()
}

func (o settings) asJob(t *testing.T, job mpitest.Job) string {
	t.Helper()
	job.Ranks = 2
	job.Arguments = append(strings.Fields(fmt.Sprintf("--layers %d --heads %d --width %d --context %d --steps %d --batch %d --rate %g --sample 0 --eager=%t",
		o.layers, o.heads, o.width, o.context, o.steps, o.batch, o.rate, o.eager)), "--data", o.data, "--checkpoint", o.checkpoint)
	output, err := job.Run(t)
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return output
}

// number returns what stands for the one # in a phrase, which is printed once.
func number(t *testing.T, output, phrase string) float64 {
	t.Helper()
	found := regexp.MustCompile(strings.Replace(phrase, "#", `([\d.]+)`, 1)).FindAllStringSubmatch(output, -1)
	if len(found) != 1 {
		t.Fatalf("%q is %d times in:\n%s", phrase, len(found), output)
	}
	n, _ := strconv.ParseFloat(found[0][1], 64)
	return n
}

// wantLoss allows for a last printed digit that rounds the other way.
func wantLoss(t *testing.T, got, want string) {
	t.Helper()
	a, b := number(t, got, "validation loss #"), number(t, want, "validation loss #")
	if t.Logf("the loss is %.4f, and one process's %.4f", a, b); !(math.Abs(a-b) < 1.5e-4) {
		t.Fail()
	}
}

func TestTwoRanksReachTheLossOfOneProcess(t *testing.T) {
	o := brief(babble(t))
	want := o.alone(t)
	mpitest.OnBoth(t, func(t *testing.T, m mpitest.MPI) {
		for _, o.eager = range []bool{false, true} {
			wantLoss(t, o.asJob(t, mpitest.Job{MPI: m}), want)
		}
	})
}

func TestTwoMachinesReachTheLossOfOneProcess(t *testing.T) {
	o := brief(babble(t))
	want := o.alone(t)
	mpitest.OnBoth(t, func(t *testing.T, m mpitest.MPI) {
		output := o.asJob(t, mpitest.Job{MPI: m, Apart: true})
		wantLoss(t, output, want)
		sent, crossed := number(t, output, "# bytes to collectives"), number(t, output, "link: # bytes")/2/float64(o.steps)
		if t.Logf("in a step, each rank gave %.0f bytes to collectives and put %.0f on the link", sent, crossed); sent == 0 || crossed < sent {
			t.Error("the gradients did not cross the link")
		}
	})
}

func TestAKilledRankEndsTheJobWhichThenResumes(t *testing.T) {
	mpitest.OnBoth(t, func(t *testing.T, m mpitest.MPI) {
		whole := small(babble(t))
		killed, shrunk := whole, whole
		whole.checkpoint, killed.checkpoint, shrunk.checkpoint = whole.data+".whole", whole.data+".killed", whole.data+".shrunk"
		read := func(o settings) []byte {
			file, err := os.ReadFile(o.checkpoint)
			if err != nil {
				t.Fatal(err)
			}
			return file
		}
		want := whole.asJob(t, mpitest.Job{MPI: m})

		output, err := mpitest.Job{MPI: m, Ranks: 2, Environment: []string{victimVariable + "=" + killed.data}}.Run(t)
		if err == nil || !strings.Contains(output, "Killed") || strings.Contains(output, "validation loss") {
			t.Fatalf("with a rank killed, the launcher's error is %v, after:\n%s", err, output)
		}
		if err := os.WriteFile(shrunk.checkpoint, read(killed), 0o666); err != nil {
			t.Fatal(err)
		}
		if step := number(t, killed.asJob(t, mpitest.Job{MPI: m}), "resuming after step #"); step != 100 || !bytes.Equal(read(killed), read(whole)) {
			t.Errorf("resumed after step %v, the job ends with another checkpoint than one that never stopped", step)
		}
		output = shrunk.alone(t)
		number(t, output, "resuming after step #")
		wantLoss(t, want, output)
	})
}
