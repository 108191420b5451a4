package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/ops"
)

func TestDistilGPT2LearnsASentenceAndThenGeneratesIt(t *testing.T) {
	if testing.Short() {
		return // Its 82 million weights take too long under the race detector.
	}
	testenv.Models(t)
	const sentence = " The ingot hums a violet tune."
	folder := t.TempDir()
	o := settings{
		data: filepath.Join(folder, "text"), model: "distilbert/distilgpt2", out: filepath.Join(folder, "tuned"), prompt: " The ingot",
		steps: 10, batch: 2, context: 16, rate: 3e-4,
	}
	if err := os.WriteFile(o.data, []byte(strings.Repeat(sentence, 20)), 0o666); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	run := func(s *ops.Scope) error { return o.run(s, &printed) }
	err := ops.Run(t.Context(), run)
	var before, after float64
	fmt.Sscanf(printed.String(), "validation loss before %f\nvalidation loss after %f", &before, &after)
	if err != nil || !(after < before/4) || !strings.Contains(printed.String(), sentence) {
		t.Errorf("it printed %q and the error %v", &printed, err)
	}
	if err := ops.Run(t.Context(), run); err == nil || !strings.Contains(err.Error(), "is not empty") {
		t.Errorf("a second run into the same folder gave %v", err)
	}
}
