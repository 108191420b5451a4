package parity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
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
	// Formats names, by letter, the format of each quantized input. The file has its bytes.
	Formats map[string]string `json:"formats"`
	// Gradients, unless it is empty, names the inputs whose gradients are the answers, as 7a and so on.
	Gradients string `json:"gradients"`

	check check
}

// TestTheReferenceMatchesPyTorch holds the reference, by which all devices are
// judged, to an outside authority: every row, dtype and sample, at the row's tolerance,
// and every sample's gradients in F64.
func TestTheReferenceMatchesPyTorch(t *testing.T) {
	var checks []check
	var gradients []gradientCheck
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
		for _, c := range o.exactGradientChecks() {
			if chosen(c.name()) && !departs(c) {
				gradients = append(gradients, c)
			}
		}
	}

	var questions []question
	for _, c := range checks {
		questions = append(questions, ask(c))
	}
	for _, c := range gradients {
		q := ask(c.check)
		q.Name, q.Expression = c.name(), cmp.Or(differentiableForms[c.Name], q.Expression)
		for _, i := range c.differentiated() {
			q.Gradients += string(rune('a' + i))
		}
		questions = append(questions, q)
	}
	answers := consult(t, questions)
	defer answers.Close()

	var cases []qualification.Case
	for n, c := range checks {
		cases = append(cases, qualification.Case{Name: c.name(), Run: func(trial *qualification.Trial) error {
			return ops.Run(trial.Context, func(s *ops.Scope) error {
				return c.compare(trial, c.reference(s, c.place()), s.Own(answers.Load(strconv.Itoa(n))))
			}, ops.Reference())
		}})
	}
	for n, c := range gradients {
		cases = append(cases, qualification.Case{Name: c.name(), Run: func(trial *qualification.Trial) error {
			return ops.Run(trial.Context, func(s *ops.Scope) error {
				var want []*tensor.Tensor
				for _, input := range questions[len(checks)+n].Gradients {
					want = append(want, s.Own(answers.Load(fmt.Sprintf("%d%c", len(checks)+n, input))))
				}
				return c.compareAll(s, trial, c.referenceGradients(s, c.place()), want)
			}, ops.Reference())
		}})
	}
	testdevice.Pass(t, tensor.CPU, qualification.NewWorkload("pytorch", cases...), testdevice.Options(t, ""))
}

// differentiableForms restates the expressions that give PyTorch's values, but not its gradient for every input and shape.
var differentiableForms = map[string]string{
	"ClampTensor":         "torch.clamp(stretched(a, b, c), b, c)",
	"Scatter":             "a.scatter(dim, b.long(), cropped(c, b))",
	"ScatterInPlace":      "a.scatter_(dim, b.long(), cropped(c, b))",
	"ScatterAdd":          "a.scatter_add(dim, b.long(), cropped(c, b))",
	"ScatterAddInPlace":   "a.scatter_add_(dim, b.long(), cropped(c, b))",
	"MaxDim":              "fold(lambda x, dim: x.max(dim)[0], a, dims, keep)",
	"MinDim":              "fold(lambda x, dim: x.min(dim)[0], a, dims, keep)",
	"Hardsigmoid":         "F.relu6(a + 3) / 6", // Its own gradient has a sixth in F32.
	"Interpolate.Nearest": "a.flatten()[pick_pixels(torch.arange(a.numel()).view(a.shape), size, factor, mode)]",
	"BatchNorm":           "batch_normalized(a, b, c, d, e, eps)",

	"BinaryCrossEntropyWithLogits": "weighted_logistic_loss(a, b, c, d, reduction)",
}

// departs reports whether a gradient differs from PyTorch's on purpose. Package ops tests these, and the manual lists them.
func departs(c gradientCheck) bool {
	a := c.sample.Args
	switch strings.TrimSuffix(c.Name, "InPlace") {
	case "Fmod": // PyTorch's quotient is rounded, and may not be the one that left the remainder.
		return c.sample.Note == "edges"
	case "Var", "Std", "VarMean": // With no degrees of freedom the result is infinite, and PyTorch's gradient finite.
		return a["correction"] == 70.0
	case "ScatterReduce": // PyTorch counts an element that was left out among the ties.
		return c.sample.Note == "edges" && a.bool("without") && (a["how"] == "amax" || a["how"] == "amin")
	}
	return false
}

// consult returns PyTorch's answers.
func consult(t *testing.T, questions []question) *safetensors.File {
	python, folder := testenv.Python(t), t.TempDir()
	inputFile, answerFile := filepath.Join(folder, "inputs.safetensors"), filepath.Join(folder, "answers.safetensors")
	err := ops.Run(t.Context(), func(s *ops.Scope) error {
		inputs := map[string]*tensor.Tensor{}
		for n, q := range questions {
			for i, p := range q.check.place() {
				if p == nil {
					continue
				}
				x := p.packed(s)
				if p.dtype.IsQuantized() {
					data, err := x.Bytes()
					s.Check(err)
					x = s.Own(tensor.FromBytes(tensor.CPU, data, tensor.U8, slices.Concat(p.Shape, []int{p.dtype.Size()})...))
					q.Formats[string(rune('a'+i))] = p.dtype.String()
				}
				inputs[fmt.Sprintf("%d%c", n, 'a'+i)] = x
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
	return answers
}

func ask(c check) question {
	q := question{
		check: c, Name: c.name(), Expression: c.Torch, NumPy: c.NumPy, DType: c.dtype.String(), Args: args{}, Formats: map[string]string{},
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
