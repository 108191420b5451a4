package parity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// A question is a case as testdata/pytorch.py takes it. The inputs of question
// 7 are in a file under the names 7a, 7b and so on, and its answer is named 7.
type question struct {
	Name       string `json:"name"`
	Expression string `json:"expression"`
	NumPy      string `json:"numpy"`
	DType      string `json:"dtype"`
	Args       args   `json:"args"`
	AsGiven    bool   `json:"as_given"`
	Ordered    bool   `json:"ordered"`
	Counts     bool   `json:"counts"`
	Widens     bool   `json:"widens"`
}

// TestTheReferenceMatchesPyTorch holds the reference, by which all devices are
// judged, to an outside authority: every row, dtype and sample, at the row's tolerance.
func TestTheReferenceMatchesPyTorch(t *testing.T) {
	python, folder := testenv.Python(t), t.TempDir()
	inputFile, answerFile := filepath.Join(folder, "inputs.safetensors"), filepath.Join(folder, "answers.safetensors")
	var checks []check
	pattern := strings.Split(cmp.Or(testdevice.Options(t, "").Case, "*"), "/")
	// PyTorch is asked only about the cases that the pattern may select.
	chosen := func(name string) bool {
		parts := strings.Split(name, "/")
		n := min(len(parts), len(pattern))
		matched, _ := path.Match(path.Join(pattern[:n]...), path.Join(parts[:n]...))
		return matched
	}
	for _, o := range table() {
		if !chosen(o.Name) {
			continue
		}
		for _, c := range o.checks(qualification.Full) {
			if c.layout.name == contiguous.name && c.sample.Err == nil && (c.sample.Weight != large || c.dtype == o.usual()) && chosen(c.name()) {
				checks = append(checks, c)
			}
		}
	}

	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		var questions []question
		inputs := map[string]*tensor.Tensor{}
		for n, c := range checks {
			questions = append(questions, ask(c))
			for i, p := range c.place() {
				if p != nil {
					inputs[fmt.Sprintf("%d%c", n, 'a'+i)] = p.packed(s)
				}
			}
		}
		s.Check(safetensors.Save(inputFile, inputs, nil))
		text, err := json.Marshal(questions)
		s.Check(err)
		command := exec.CommandContext(t.Context(), python, "testdata/pytorch.py", inputFile, answerFile)
		command.Stdin = bytes.NewReader(text)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}

	answers, err := safetensors.Open(answerFile)
	if err != nil {
		t.Fatal(err)
	}
	defer answers.Close()
	var cases []qualification.Case
	for n, c := range checks {
		cases = append(cases, qualification.Case{Name: c.name(), Run: func(trial *qualification.Trial) error {
			return ops.Run(trial.Context, func(s *ops.Scope) error {
				return c.compare(trial, c.reference(s, c.place()), s.Own(answers.Load(strconv.Itoa(n))))
			}, ops.Reference())
		}})
	}
	testdevice.Pass(t, tensor.CPU, qualification.List("pytorch", cases...), testdevice.Options(t, ""))
}

func ask(c check) question {
	q := question{
		Name: c.name(), Expression: c.Torch, NumPy: c.NumPy, DType: c.dtype.String(), Args: args{},
		AsGiven: c.Oracle&asGiven != 0, Ordered: c.Oracle&ordered != 0, Counts: c.Oracle&counts != 0, Widens: c.Oracle&widens != 0,
	}
	for name, value := range c.sample.Args {
		switch v := value.(type) {
		case tensor.DType:
			value = v.String()
		case float64: // JSON would turn a whole one into an integer, and has no infinity.
			value = map[string]string{"float": strconv.FormatFloat(v, 'g', -1, 64)}
		}
		q.Args[name] = value
	}
	return q
}
