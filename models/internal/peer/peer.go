// Package peer lets a test put a question to the Python library that defines the right answer.
package peer

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
)

// Ask runs a Python script with the question as JSON on its standard input,
// and decodes what it prints. Without Python it skips the test.
func Ask[Answer any](t testing.TB, question any, script string, args ...string) Answer {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{script}, args...)...)
	input, err := json.Marshal(question)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	var answer Answer
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return answer
}
