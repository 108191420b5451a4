package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

func TestTheModelQualifies(t *testing.T) {
	// A test has just been built from its module, so those files are its source.
	r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{golden()}, qualification.Options{Source: os.DirFS("..")})
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Err(); err != nil {
		t.Error(err)
	}
	if r.Source.Binding != receipt.Files || !r.Workloads[0].Isolated {
		t.Errorf("the binding is %q, and isolation %t", r.Source.Binding, r.Workloads[0].Isolated)
	}
}

func TestTheSubcommandWritesAReceipt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "receipt.json")
	if err := run(t.Context(), []string{"qualify", "--device", "cpu", "--match", "classifier", "--out", path}); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), "classifier/f32") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestAnotherModelOrAMissingGoldenDoesNot(t *testing.T) {
	unbiased := func(s *ops.Scope, in qualification.Tensors) qualification.Tensors {
		in["head.bias"] = nil
		return classifier(s, in)
	}
	for path, want := range map[string]string{checkpoint: "elements differ", "absent.safetensors": "skipped"} {
		w := qualification.MustParse(declaration, qualification.NewWorkload("model", qualification.Golden("classifier/f32", files, path, unbiased)))
		r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, qualification.Options{InProcess: true})
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(fmt.Sprint(r.Err()), want) {
			t.Errorf("with %s: got %v, want %q", path, r.Err(), want)
		}
	}
}
