package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
)

func learn(t *testing.T, text string, bf16, eager bool) (string, error) {
	o := settings{data: filepath.Join(t.TempDir(), "text"), layers: 1, heads: 2, width: 16, context: 4, steps: 80, batch: 8, sample: 7, rate: 0.03, bf16: bf16, eager: eager}
	if err := os.WriteFile(o.data, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	err := ops.Run(t.Context(), func(s *ops.Scope) error { return o.run(s, &printed) })
	return printed.String(), err
}

func TestItLearnsATextThatRepeats(t *testing.T) {
	for _, c := range []struct{ bf16, eager bool }{{}, {bf16: true}, {eager: true}} {
		var loss float64
		printed, err := learn(t, "\ufeff"+strings.Repeat("añb€\r\n", 60), c.bf16, c.eager)
		rest, ok := strings.CutPrefix(printed, "ñb€\nañb\n\n")
		if _, scanErr := fmt.Sscanf(rest, "validation loss %f", &loss); !ok || scanErr != nil || !(loss < 0.02) {
			t.Errorf("with %+v, it printed %q and the error %v", c, printed, err)
		}
	}
}

func TestATextTooShortToValidateOnIsRefused(t *testing.T) {
	if _, err := learn(t, "too short", false, false); err == nil || !strings.Contains(err.Error(), "the text has 9 tokens") {
		t.Errorf("got %v", err)
	}
}
